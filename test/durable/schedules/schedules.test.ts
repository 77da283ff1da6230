import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { SOON, useRig } from "../../support/rig.ts";
import { batchCalls } from "../batch/support.ts";

const rig = useRig({ blank: true });
const { call, routine } = batchCalls(rig);

const EACH_SECOND = "* * * * * *";
const input_schema = { type: "object", properties: { week: { type: "integer" } }, required: ["week"] };
const put = (name: string, body: object) => rig.api("PUT", `/v1/schedules/${name}`, body);
const read = (name: string) => call("GET", `/v1/schedules/${name}`);
const listReasons = async (name: string) => (await read(name)).skipped.map(({ reason }) => reason);

it("stores a schedule that can run, refuses one that cannot, and turns it off with its routine", async () => {
  const name = await routine({ code: "return input", input_schema });
  const body = { routine: name, input: { week: 1 }, cron: "30 8 1 7 *", timezone: "Europe/Berlin" };
  const stored = (await put("Report", body)).body;
  expect(stored).toMatchObject({ ...body, name: "report", enabled: true, sessions: [], skipped: [] });
  expect(stored.next_at).toMatch(/-07-01T06:30:00/);

  const unique = await routine({ code: "return 1", input_schema, unique_by: ["week"] });
  for (const [wrong, cause] of [
    [{ routine: unique }, /^routine: has unique_by/],
    [{ input: { week: "one" } }, /^input\.week: /],
    [{ cron: "0 0 31 2 *" }, /^cron: .*never/],
    [{ timezone: "Mars/Olympus" }, /^timezone: /],
    [{ routine: "other" }, /no routine/],
  ] as const)
    expect((await put("report", { ...body, ...wrong })).body.error.message).toMatch(cause);
  expect(await call("GET", "/v1/schedules")).toEqual({ schedules: [stored] });
  expect((await rig.api("GET", "/v1/schedules/report", undefined, { key: rig.service.otherKey })).status).toBe(404);

  await call("DELETE", `/v1/routines/${name}`);
  expect(await read("report")).toMatchObject({
    enabled: false,
    next_at: null,
    disabled_reason: expect.stringContaining("deleted"),
  });
  await call("DELETE", "/v1/schedules/report");
  expect((await rig.api("DELETE", "/v1/schedules/report")).status).toBe(404);
});

it("starts no run beside one that waits, makes up for missed times with one run, and shows a start that failed", async () => {
  const code = `await ask_human({ kind: "question", message: "Week " + input.week })`;
  const name = await routine({ code, metadata: { test: "ticks" } });
  const countSessions = async () => (await call("GET", "/v1/sessions?metadata.test=ticks")).sessions.length;
  const body = { routine: name, input: { week: 7 }, cron: EACH_SECOND };
  await put("tick", body);
  await expect.poll(() => read("tick"), SOON).toMatchObject({ sessions: [{ status: "waiting_human" }] });
  await expect.poll(() => listReasons("tick"), SOON).toContain("still_running");
  const [first] = (await read("tick")).sessions;
  expect([(await rig.get(first)).interrupt.message, await countSessions()]).toEqual(["Week 7", 1]);

  await rig.send(first, "cancel");
  await rig.service.kill();
  await sleep(2000);
  await rig.service.restart();
  await expect.poll(() => listReasons("tick"), SOON).toContain("missed");
  await expect
    .poll(() => read("tick"), SOON)
    .toMatchObject({ sessions: [{ status: "waiting_human" }, { id: first.id, status: "cancelled" }] });
  expect(await countSessions()).toBe(2);

  await routine({ code, input_schema: { ...input_schema, required: ["year"] } }, name);
  await rig.send((await read("tick")).sessions[0], "cancel");
  const failure = { reason: "start_failed", message: expect.stringContaining("year") };
  await expect.poll(async () => (await read("tick")).skipped[0], SOON).toMatchObject(failure);
  const off = await put("tick", { ...body, input: { year: 1 }, enabled: false });
  expect(off.body).toMatchObject({ next_at: null, sessions: { length: 2 } });
});
