import * as fc from "fast-check";
import { beforeEach, describe, expect, it } from "vitest";
import { chooseMove } from "../../src/durable/session/run/script.ts";
import { call } from "../support/fake-models.ts";
import { progressOf, SOON, useRig, WAIT } from "../support/rig.ts";
import { click, done } from "../support/steps.ts";

const COOKIE = "c00kie-value";
let slowPage = Promise.withResolvers();
let isBroken = false;
const form = `<form method=post action=/pay><button>Pay</button></form><script>document.cookie = "sid=${COOKIE}"</script>`;
const rig = useRig({
  pages: {
    "/": form,
    "/slow": () => slowPage.promise.then(() => form),
    "/flaky": () => (isBroken ? new Response(null, { status: 204 }) : form),
    "/pay": "Paid",
    "/never": () => new Promise(() => {}),
  },
});
beforeEach(() => {
  rig.site.requests.length = 0;
});

const open = (path) => ({ tool: "navigate", args: { url: rig.site.url + path } });
const evaluate = (expression) => ({ tool: "evaluate", args: { expression } });
const paths = () => rig.site.writes().map(({ path }) => path);
const followUp = (session) => rig.send(session, `messages${WAIT}`, { text: "Go on." });
const refusal = (reason) => ({
  status: 409,
  body: { error: { code: "invalid_state", message: expect.stringMatching(reason) } },
});

describe("a message to a running script", () => {
  async function stopBeforePaying(more = {}) {
    slowPage = Promise.withResolvers();
    const session = await rig.start({ script: [open("/slow"), click("Pay")], ...more }, "");
    await expect.poll(() => rig.site.requests.length, SOON).toBeGreaterThan(0);
    expect((await rig.send(session, "messages", { text: "Stop. Do not pay." })).status).toBe(200);
    slowPage.resolve();
    return rig.get(session, WAIT);
  }

  it("ends a run that has no model, says why, and lets no second message undo that", async () => {
    const session = await stopBeforePaying();
    expect(session.error).toMatchObject({ code: "script_failed", message: expect.stringMatching(/step 2: a message/) });
    expect(await followUp(session)).toMatchObject(refusal(/a message came/));
    expect([paths(), (await rig.get(session, "/replay")).steps[0].messages]).toEqual([[], ["Stop. Do not pay."]]);
  });

  it("goes to a named model, which takes over", async () => {
    const task = rig.play(({ news }) => call("done", { message: news, success: false }));
    const session = await stopBeforePaying({ task, model: rig.model.model });
    expect([session.result?.message, paths()]).toEqual([expect.stringContaining("Do not pay."), []]);
  });
});

describe("a follow-up to a failed script", () => {
  it("goes on from the failed step, and keeps the script's own done", async () => {
    isBroken = true;
    const script = [evaluate('fetch("/pay", { method: "POST" })'), open("/flaky"), done("Mine", { data: { n: 1 } })];
    const session = await rig.start({ start_url: rig.site.url, script });
    expect(session.error?.message).toContain("Step 2");
    isBroken = false;
    expect([(await followUp(session)).body.result, paths()]).toMatchObject([
      { message: "Mine", data: { n: 1 } },
      ["/pay"],
    ]);
  });

  it("is refused if that step wrote, and no error, event or link shows a raw tool's value", async () => {
    const script = [
      evaluate("document.cookie"),
      { tool: "chrome", args: { api: "cookies.getAll", args: [{}] } },
      evaluate('await fetch("/pay", { method: "POST" }); throw new Error(document.cookie)'),
    ];
    const session = await rig.start({ start_url: rig.site.url, script });
    expect(session.error).toMatchObject({ message: expect.stringMatching(/Step 3 .*The script threw/) });
    const refused = await followUp(session);
    const linked = await (await fetch(`${session.links.watch}/session/replay`)).json();
    expect(linked.steps).toHaveLength(3);
    expect(JSON.stringify([session, await rig.events(session), refused.body, linked])).not.toContain(COOKIE);
    expect((await rig.get(session, "/replay")).steps[2].calls[0].result).toContain(COOKIE);
    expect([refused, paths()]).toMatchObject([refusal(/may have acted/), ["/pay"]]);
  });
});

it("keeps a raw value out of error.progress when a summary has quoted it", async () => {
  let asked = 0;
  const replies = [
    call("evaluate", { expression: "document.cookie" }),
    { fail: "overflow" },
    { text: `It is ${COOKIE}` },
  ];
  const task = rig.play(() => replies[asked++] ?? { fail: "quota" });
  const session = await rig.start({ task, start_url: rig.site.url });
  expect(progressOf(await rig.events(session), "compacted")).toHaveLength(1);
  expect(session.error.progress).not.toContain(COOKIE);
  expect(session.error.progress).toContain('evaluate {"expression":"document.cookie"} gave');
});

it("fails a script whose start address does not open, before its first step", async () => {
  isBroken = true;
  const session = await rig.start({ start_url: `${rig.site.url}/flaky`, script: [done("Unreached")] });
  expect(session).toMatchObject({
    step: 0,
    error: { code: "script_failed", message: expect.stringMatching(/start_url.*did not load/) },
  });
});

it.each([
  ["autonomous", call("done", { message: "First" })],
  ["cli", { text: "First" }],
])("keeps the result of a run in %s mode that crashes after its last word", async (mode, last) => {
  // A run waits a few seconds for an unanswered write before it ends, and the crash comes in that wait.
  const replies = [call("evaluate", { expression: 'void fetch("/never", { method: "POST" })' }), last];
  const task = rig.play(({ step }) => replies[step] ?? call("done", { message: "Second" }));
  const session = await rig.start({ task, mode, start_url: rig.site.url }, "");
  await expect.poll(async () => (await rig.get(session)).step, SOON).toBe(2);
  await rig.service.restart();
  expect(await rig.get(session, WAIT)).toMatchObject({ step: 2, result: { message: "First" }, writes_in_doubt: 1 });
});

it("never makes a step after a message, skips one, or repeats one that may have written", async () => {
  const told = fc.constantFrom("nothing", "note", "message", "follow-up", "failure");
  const turn = fc.record({ result: fc.constantFrom("ok", "failed", "redo"), told, wrote: fc.boolean() });
  const ASIDES = {
    note: {},
    message: { message: { text: "Stop", isFollowUp: false } },
    "follow-up": { message: { text: "Go on", isFollowUp: true } },
    failure: { failure: "Denied" },
  };
  const walk = fc.property(fc.array(turn, { maxLength: 12 }), fc.boolean(), (turns, hasModel) => {
    const messages = [{ kind: "user", text: "The task" }];
    let index = 0;
    for (const { result, told, wrote } of turns) {
      messages.push({ kind: "reply", scriptStep: index, calls: [] });
      messages.push({ kind: "result", name: "click", text: "", failed: result !== "ok", redo: result === "redo" });
      if (told !== "nothing") messages.push({ kind: "user", text: "", ...ASIDES[told] });
      const move = chooseMove(messages, { length: 20, hasModel, mayHaveWritten: () => wrote });
      const isRetried = told === "follow-up" && !wrote;
      const isStopped = told === "message" || told === "failure" || (told === "follow-up" && hasModel);
      if (isStopped || (result === "failed" && !isRetried)) {
        expect(move.is).toBe(hasModel ? "hand_over" : "fail");
        return;
      }
      if (result === "ok") index++;
      expect(move).toEqual({ is: "step", index });
    }
  });
  await fc.assert(walk, { seed: 11, numRuns: 300 });
});
