import { afterEach, expect, it } from "vitest";
import { call } from "../support/fake-models.ts";
import { progressOf, SOON, useRig, WAIT } from "../support/rig.ts";
import { ask, click, done } from "../support/steps.ts";

const rig = useRig({
  entry: "test/support/faulty-worker.ts",
  pages: { "/": "<button>Go</button>", "/add": "", "/order": "" },
});
const setFaults = async (faults) => (await rig.api("POST", "/test/faults", faults)).body;
const refuseLaunches = (launch) => Object.assign(rig.service.standIn.faults, { launch });
const listed = async () => (await rig.api("GET", "/v1/sessions")).body.sessions;

afterEach(() => {
  rig.site.requests.length = 0;
  refuseLaunches(undefined);
  return setFaults({ r2: false, registry: false, slots: false });
});

it("backs off when Browser Run answers 500 or 429", async () => {
  const launches = [];
  refuseLaunches(() => ["fault", "rate"][launches.push(Date.now()) - 1]);
  const session = await rig.start({ script: [done("ok")] });
  expect(session.status).toBe("completed");
  expect(progressOf(await rig.events(session), "retry").map(({ delay_ms }) => delay_ms)).toEqual([1000, 2000]);
  const [first, second, third] = launches;
  expect([second - first >= 1000, third - second >= 2000]).toEqual([true, true]);
});

it("says what to do when no browser starts, frees the slot, and can be tried again", async () => {
  refuseLaunches(() => "day");
  const session = await rig.start({ script: [done("ok")] });
  expect(session.error).toMatchObject({
    code: "browser_unavailable",
    retryable: true,
    message: expect.stringContaining("use the paid plan"),
  });
  await rig.expectIdle();
  refuseLaunches(undefined);
  expect((await rig.send(session, `messages${WAIT}`, { text: "Again" })).body.result.message).toBe("ok");
});

it("does not call an approved request sent when the run ended before it could leave", async () => {
  const expression = 'fetch("/add", { method: "POST" }).then(() => fetch("/order", { method: "POST" }))';
  const task = rig.play(({ step, text }) =>
    step ? call("done", { message: text }) : call("evaluate", { expression }),
  );
  const request = { task, start_url: rig.site.url, approve: [{ url: "*/order" }], limits: { warm_seconds: 0 } };
  const session = await rig.start(request);
  await expect.poll(async () => (await rig.get(session)).browser, SOON).toBe("parked");
  refuseLaunches(() => "day");
  expect((await rig.answer(session, { approved: true })).body.error.code).toBe("browser_unavailable");
  refuseLaunches(undefined);
  const { result } = (await rig.send(session, `messages${WAIT}`, { text: "Go on" })).body;
  expect(result.message).toContain("It was NOT sent, since the run ended first. The same request needs a new approval");
  expect(rig.site.writes().map(({ path }) => path)).toEqual(["/add"]);
});

it("finishes a run while R2 and the Registry are down, and catches up after", async () => {
  await setFaults({ r2: true, registry: true });
  const session = await rig.start({ start_url: rig.site.url, script: [click("Go"), done("ok")] });
  expect(session.status).toBe("completed");
  expect((await rig.get(session, "/replay")).steps.map(({ screenshot }) => screenshot)).toEqual([null, null]);
  expect((await listed()).map(({ id }) => id)).not.toContain(session.id);
  await setFaults({ registry: false });
  await expect.poll(async () => (await listed())[0], SOON).toMatchObject({ id: session.id, status: "completed" });

  const lines = rig.service
    .logs()
    .split("\n")
    .filter((line) => line.includes("is down"));
  expect(lines.length).toBeGreaterThan(0);
  for (const line of lines) expect(JSON.parse(line).session_id).toBe(session.id);
});

it("waits for the Registry rather than start without its profile", async () => {
  await setFaults({ registry: true });
  const session = await rig.start({ profile: "late", script: [done("ok")] }, "");
  await expect.poll(async () => progressOf(await rig.events(session), "retry").length, SOON).toBeGreaterThan(0);
  await setFaults({ registry: false });
  expect((await rig.get(session, WAIT)).status).toBe("completed");
});

it("gives its slot back once Slots can be reached again", async () => {
  const stalled = rig.stall();
  const session = await rig.start({ task: stalled.task }, "");
  await stalled.asked;
  await setFaults({ slots: true });
  stalled.release(call("done", { message: "ok" }));
  expect((await rig.get(session, WAIT)).status).toBe("completed");
  expect((await rig.slots()).slots.used).toBe(1);
  await setFaults({ slots: false });
  await rig.expectIdle();
});

it("keeps a deleted session's storage until R2 has let go of its files", async () => {
  const session = await rig.start({ start_url: rig.site.url, script: [click("Go"), done("ok")] });
  const objects = async () => (await setFaults({})).objects.filter((key) => key.includes(session.id.slice(4)));
  await expect.poll(objects, SOON).not.toEqual([]);
  await setFaults({ r2: true });
  const deletion = rig.api("DELETE", `/v1/sessions/${session.id}`);
  await expect.poll(async () => (await rig.get(session)).error?.code, SOON).toBe("not_found");
  expect((await rig.api("GET", `/test/storage/${session.id}`)).body.tables).toBeGreaterThan(0);
  await setFaults({ r2: false });
  expect((await deletion).status).toBe(204);
  await expect
    .poll(async () => (await rig.api("GET", `/test/storage/${session.id}`)).body, SOON)
    .toEqual({ tables: 0, alarm: null });
  expect(await objects()).toEqual([]);
});

const setSessionFaults = ({ id }, faults) => rig.api("POST", `/test/session-faults/${id}`, faults);
const LOST_SECRET = { BELAY_SECRET: "n".repeat(32) };

it("waits longer after each commit that fails, and goes on when one succeeds", async () => {
  const session = await rig.start({ script: [ask("question", "Well?")], limits: { warm_seconds: 2 } });
  await setSessionFaults(session, { failCommits: 4 });
  await rig.expectIdle();
  // The first is the commit that parks the browser, and the others try to record that it failed.
  const [, second, third, fourth] = (await setFaults({})).failedCommits;
  expect([third - second >= 250, fourth - third >= 500]).toEqual([true, true]);
  expect((await rig.answer(session, { answer: "Yes" })).body.status).toBe("completed");
});

it("keeps nothing of an answer whose commit failed, and is refused by the first release", async () => {
  const fields = [{ name: "word", type: "secret" }];
  const session = await rig.start({ script: [ask("question", "Which?", fields), done("ok")] });
  await setSessionFaults(session, { failCommits: 1 });
  expect((await rig.answer(session, { word: "violet" })).status).toBe(500);
  expect((await rig.get(session)).interrupt.answered).toBe(false);
  await rig.send(session, "messages", { text: "Take the violet one." });
  expect(progressOf(await rig.events(session), "message").at(-1).text).toBe("Take the violet one.");
  expect((await rig.api("GET", `/test/roll-back/${session.id}`)).body).toContain("stored by a newer version");
  await rig.send(session, "cancel");
});

it("frees the slot and the browser of a run whose secret is gone, and goes on when it is back", async () => {
  const stalled = rig.stall();
  const session = await rig.start({ task: stalled.task }, "");
  await stalled.asked;
  await setSessionFaults(session, { settings: LOST_SECRET });
  await rig.expectIdle();
  expect((await rig.get(session)).error.code).toBe("misconfigured");
  expect((await rig.get(session, "", { key: rig.service.otherKey })).error.code).toBe("not_found");
  stalled.release(call("done", { message: "ok" }));
  await setSessionFaults(session, { settings: {} });
  expect((await rig.get(session, WAIT)).status).toBe("completed");
});

it.each(["its owner", "retention"])("lets %s erase all of a session whose secret is gone", async (who) => {
  const session = await rig.start({ start_url: rig.site.url, script: [click("Go"), ask("question", "Well?")] });
  const objects = async () => (await setFaults({})).objects.filter((key) => key.includes(session.id.slice(4)));
  await expect.poll(objects, SOON).toHaveLength(2);
  await setSessionFaults(session, {
    settings: { ...LOST_SECRET, ...(who === "retention" && { RETENTION_DAYS: 1e-6 }) },
  });
  const erase = async (key) => (await rig.api("DELETE", `/v1/sessions/${session.id}`, undefined, { key })).status;
  expect(await erase(rig.service.otherKey)).toBe(404);
  if (who === "its owner") expect(await erase(rig.service.key)).toBe(204);
  await expect
    .poll(async () => (await rig.api("GET", `/test/storage/${session.id}`)).body, SOON)
    .toEqual({ tables: 0, alarm: null });
  expect(await objects()).toEqual([]);
  expect((await listed()).map(({ id }) => id)).not.toContain(session.id);
  await rig.expectIdle();
});

// Reaching the real figures would take minutes, so these two are lowered.
it("ends a session that is full of writes or events, and lets no unrecorded write leave", async () => {
  await rig.api("POST", "/test/limits", { writes_per_session: 5, events_per_session: 60 });
  const expression = "for (let n = 0; n < 9; n++) await fetch('/', { method: 'POST' }).catch(() => {})";
  const writer = await rig.start({ start_url: rig.site.url, script: [{ tool: "evaluate", args: { expression } }] });
  expect([writer.error?.code, rig.site.writes().length]).toEqual(["session_full", 5]);

  const talker = await rig.start({ script: Array(40).fill({ tool: "tabs" }) });
  expect([talker.error?.code, talker.last_seq < 70]).toEqual(["session_full", true]);
  expect((await rig.send(talker, "messages", { text: "More" })).body.error.code).toBe("limit_reached");
});
