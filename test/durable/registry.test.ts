import { beforeAll, expect, it } from "vitest";
import { SOON, useRig, WAIT } from "../support/rig.ts";
import { ask, done } from "../support/steps.ts";

const rig = useRig({ blank: true, entry: "test/support/faulty-worker.ts" });
const list = async (query = "", init = {}) => (await rig.api("GET", `/v1/sessions?${query}`, undefined, init)).body;
const names = async (query) => (await list(query)).sessions.map(({ metadata }) => metadata.n);
const sessions = [];

beforeAll(async () => {
  const scripts = [[done("ok")], [done("no", { success: false })], [ask("question", "?")], [{ tool: "click" }]];
  for (let n = 0; n < 8; n++) {
    sessions.push(await rig.start({ script: scripts[n % 4], metadata: { n, half: n < 4 ? "a=b" : "'%_ 中" } }));
  }
});

it("lists newest first, by any mix of filters", async () => {
  expect(await names()).toEqual([7, 6, 5, 4, 3, 2, 1, 0]);
  expect(await names("status=%20Waiting_Human")).toEqual([6, 2]);
  expect(await names("success=false")).toEqual([5, 1]);
  expect(await names(`status=completed&metadata.half=${encodeURIComponent("'%_ 中")}`)).toEqual([5, 4]);
  expect(await names("metadata.n=3&metadata.half=a%3Db&status=")).toEqual([3]);
  expect(await names("status=error&success=true")).toEqual([]);
  expect(await names(`created_after=${sessions[2].created_at}&created_before=${sessions[5].created_at}`)).toEqual([
    4, 3,
  ]);
  expect((await list("", { key: rig.service.otherKey })).sessions).toEqual([]);
  for (const query of ["status=done", "cursor=x", "created_after=yesterday", "limit=0", "metdata.n=1"]) {
    expect((await list(query)).error.message).toContain(query.split("=")[0]);
  }
});

it("pages without a gap or a repeat while sessions come and change", async () => {
  const first = await list("limit=3");
  await rig.start({ script: [done("new")], metadata: { n: 8 } });
  await rig.answer(sessions[2], { answer: "x" });
  const second = await list(`limit=5&cursor=${first.next_cursor}`);
  expect([...first.sessions, ...second.sessions].map(({ metadata }) => metadata.n)).toEqual([7, 6, 5, 4, 3, 2, 1, 0]);
  expect([second.next_cursor, second.sessions[2].status]).toEqual([null, "completed"]);
});

it("erases all of a deleted session, and frees its key but not its links", async () => {
  const init = { headers: { "idempotency-key": "again" } };
  const session = await rig.start({ script: [ask("question", "?")], metadata: { n: 9 } }, WAIT, init);
  expect((await rig.api("DELETE", `/v1/sessions/${session.id}`)).status).toBe(204);
  expect((await rig.get(session)).error.code).toBe("not_found");
  expect(await names("metadata.n=9")).toEqual([]);
  expect((await rig.api("GET", `/test/storage/${session.id}`)).body).toEqual({ tables: 0, alarm: null });
  expect(JSON.stringify((await rig.api("GET", "/test/state")).body.objects)).not.toContain(session.id.slice(4));

  const again = await rig.start({ script: [ask("question", "Other")] }, WAIT, init);
  expect(again.id).toBe(session.id);
  expect((await fetch(session.links.events)).status).toBe(404);
  expect((await rig.api("POST", session.interrupt.respond_url, { answer: { answer: "x" } })).status).toBe(409);
});

it("erases an ended session after RETENTION_DAYS by itself, and keeps a waiting one", async () => {
  await rig.service.restart({ RETENTION_DAYS: 1 / 86_400 });
  const waiting = await rig.start({ script: [ask("question", "?")], metadata: { n: 10 } });
  const ended = await rig.start({ script: [done("ok")], metadata: { n: 11 } }, "");
  await expect.poll(() => names("metadata.n=11"), SOON).toEqual([]);
  await expect.poll(async () => (await rig.api("GET", `/test/storage/${ended.id}`)).body.tables, SOON).toBe(0);
  expect((await rig.get(waiting)).status).toBe("waiting_human");
});
