import { expect, it } from "vitest";
import { call } from "../support/fake-models.ts";
import { SOON, statesOf, useRig, WAIT } from "../support/rig.ts";
import { ask, done } from "../support/steps.ts";

const rig = useRig({ settings: { MAX_SLOTS: 2 }, pooled: false, entry: "test/support/faulty-worker.ts" });
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const LONG = 180_000;

it(
  "runs 10 sessions on 2 slots, never more than 2 at once, and leaves nothing",
  async () => {
    const sessions = await times(10, () => rig.start({ script: [done("ok")] }, "?wait=150"));
    expect(sessions.map(({ status }) => status)).toEqual(Array(10).fill("completed"));
    const changes = (await Promise.all(sessions.map(rig.events)))
      .flat()
      .filter(({ type, data }) => type === "state" && data.status !== "queued")
      .map(({ at, data }) => ({ at: Date.parse(at), by: data.status === "running" ? 1 : -1 }))
      .sort((a, b) => a.at - b.at || a.by - b.by);
    const running = changes.map((_, index) => changes.slice(0, index + 1).reduce((sum, { by }) => sum + by, 0));
    expect(Math.max(...running)).toBe(2);
    await rig.expectIdle();
  },
  LONG,
);

it(
  "takes 20 sessions to waiting_human on one slot and one browser, and finishes all once answered",
  async () => {
    await rig.useBlank({ MAX_SLOTS: 1, MAX_BROWSERS: 1, MAX_QUEUED: 20 });
    let mostBrowsers = 0;
    const watch = setInterval(async () => {
      mostBrowsers = Math.max(mostBrowsers, (await rig.slots()).browsers.open);
    }, 200);
    const sessions = await times(20, () =>
      rig.start({ script: [ask("question", "?"), done("{{answer:answer}}")] }, "?wait=150"),
    );
    expect(sessions.map(({ status }) => status)).toEqual(Array(20).fill("waiting_human"));
    const replies = await times(20, (index) => rig.answer(sessions[index], { answer: `n${index}` }, {}, "?wait=150"));
    clearInterval(watch);
    expect(replies.map(({ body }) => body.result.message)).toEqual(sessions.map((_, index) => `n${index}`));
    expect(mostBrowsers).toBe(1);
    await rig.expectIdle();
  },
  LONG,
);

it("serves a resumed session first, then takes turns between owners, and refuses past MAX_QUEUED", async () => {
  await rig.service.restart({ MAX_SLOTS: 1, MAX_BROWSERS: 1, MAX_QUEUED: 4 });
  const order = [];
  const task = (name) => rig.play(() => order.push(name) && call("done", { message: name }));
  const asking = await rig.start({
    task: task("resumed"),
    model: "anthropic/any",
    script: [ask("question", "?"), { tool: "click" }],
  });
  const stalled = rig.stall();
  await rig.start({ task: stalled.task }, "");
  await stalled.asked;

  const bob = { key: rig.service.otherKey };
  const queued = [await rig.start({ task: task("alice 1") }, ""), await rig.start({ task: task("alice 2") }, "")];
  const bobs = await rig.start({ task: task("bob") }, "", bob);
  await rig.answer(asking, { answer: "x" }, {}, "");
  const positions = [
    await rig.get(asking),
    await rig.get(bobs, "", bob),
    await rig.get(queued[0]),
    await rig.get(queued[1]),
  ];
  expect(positions.map(({ queue_position }) => queue_position)).toEqual([1, 2, 3, 4]);
  const refused = await rig.api("POST", "/v1/sessions", { task: task("refused") });
  expect([refused.status, refused.body.error.code, refused.headers.get("retry-after")]).toEqual([
    429,
    "queue_full",
    "10",
  ]);

  stalled.release(call("done", { message: "ok" }));
  await rig.get(queued[1], WAIT);
  expect(order).toEqual(["resumed", "bob", "alice 1", "alice 2"]);
});

it("keeps a browser warm for min_warm_seconds while another session waits for it", async () => {
  const warm = await rig.start({ script: [ask("question", "?")], limits: { min_warm_seconds: 2 } });
  const next = await rig.start({ script: [done("ok")] });
  const at = async (session, status) =>
    Date.parse((await rig.events(session)).find(({ data }) => data.status === status).at);
  expect((await at(next, "running")) - (await at(warm, "waiting_human"))).toBeGreaterThanOrEqual(1990);
  expect((await rig.get(warm)).browser).toBe("parked");
});

it("stops a session whose lease has expired, and queues it again", async () => {
  await rig.service.restart({ MAX_BROWSERS: 2 });
  const stalled = rig.stall();
  const first = await rig.start({ task: stalled.task }, "");
  const { signal } = await stalled.asked;
  const second = await rig.start({ script: [done("ok")] }, "");
  await rig.api("POST", "/test/expire-leases");
  await expect.poll(() => signal.aborted, SOON).toBe(true);
  stalled.release(call("done", { message: "again" }));
  expect([(await rig.get(second, WAIT)).status, (await rig.get(first, WAIT)).status]).toEqual([
    "completed",
    "completed",
  ]);
  expect(statesOf(await rig.events(first))).toEqual(["queued", "running", "queued", "running", "completed"]);
  await rig.expectIdle();
});
