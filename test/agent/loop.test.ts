import { describe, expect, it } from "vitest";
import { History, NO_USAGE, scriptModel } from "../../src/agent/index.ts";
import { call, PROVIDERS } from "../support/fake-models.ts";
import { DONE, startRig } from "./rig.ts";

const echo = (text, more = {}) => ({ name: "echo", args: { text, ...more } });
const toolThat = (name, run) => ({ name, description: "", parameters: { type: "object" }, run });
const start = (decide, options) => startRig("anthropic", decide, options);

describe("the loop", () => {
  it("sends a bad tool name and bad arguments back to the model", async () => {
    const rig = await start([{ calls: [{ name: "ecko" }, { name: "echo", args: { txt: 1 } }] }, DONE]);
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.seen().news).toMatch(/no tool "ecko". The tools are: echo, page, done.*required.*text/s);
  });

  it("runs nothing after done, and can be followed up", async () => {
    const rig = await start([{ calls: [...DONE.calls, echo("late")] }, DONE]);
    await rig.run();
    new History(rig.journal).append({ kind: "user", text: "Once more." });
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.ran).toEqual([]);
    expect(rig.seen().news).toMatch(/Not run.*Once more/s);
  });

  it("leaves a suspended call for the host, and resumes without running anything twice", async () => {
    const rig = await start([{ calls: [echo("before"), { name: "ask" }, echo("after")] }, DONE]);
    const tools = [...rig.tools, toolThat("ask", async () => ({ stop: "suspend", value: 7 }))];
    expect(await rig.run({ tools })).toEqual({ stop: "suspend", value: 7 });
    const history = new History(rig.journal);
    history.answer(history.unansweredCalls()[0], { text: "the answer" });
    await rig.run({ tools });
    expect(rig.seen().news).toBe("before\nthe answer\nafter");
    expect(rig.ran).toEqual(["before", "after"]);
  });

  it("lets the host stop it between two calls", async () => {
    const rig = await start([{ calls: [echo("a"), echo("b")] }]);
    const beforeStep = () => (rig.ran.length > 0 ? { stop: "suspend", value: "pause" } : undefined);
    expect(await rig.run({ beforeStep })).toEqual({ stop: "suspend", value: "pause" });
    expect(rig.ran).toEqual(["a"]);
  });

  it("makes no call that the journal refused to record", async () => {
    const rig = await start([call("echo", { text: "a" })]);
    const save = () => {
      throw new Error("Disk full.");
    };
    await expect(rig.run({ history: new History({ ...rig.journal, save }) })).rejects.toThrow("Disk full.");
    expect(rig.ran).toEqual([]);
  });

  it("ends on a reply without calls only in cli mode", async () => {
    const cli = await start([{ text: " It is 42. " }], { mode: "cli" });
    expect(await cli.run()).toEqual({ stop: "done", message: "It is 42.", success: true, data: null });
    const autonomous = await start([{ text: "It is 42." }, DONE]);
    expect(await autonomous.run()).toMatchObject({ message: "Finished." });
    expect(autonomous.seen().news).toContain("call done");
  });

  it("nudges three times in a row at most, restarts or not, and again after a new message", async () => {
    const rig = await start([{ text: "Hm." }]);
    await rig.run({ limits: { maxSteps: 2 } });
    expect(await rig.run()).toMatchObject({ code: "model_stalled" });
    expect(rig.fake.requests).toHaveLength(4);
    new History(rig.journal).append({ kind: "user", text: "Try again." });
    await rig.run();
    expect(rig.fake.requests).toHaveLength(8);
  });
});

describe("limits", () => {
  const forEver = (view) => ({ text: `Note ${view.step}.`, calls: [echo(`result ${view.step}`)] });

  it.each([
    ["max_steps", { maxSteps: 12 }, () => 1],
    ["max_tokens", { maxTokens: 12_000 }, (usage) => usage.inputTokens + usage.outputTokens],
    ["max_cost_usd", { maxCostUsd: 1.003 }, (usage) => usage.costUsd],
  ])("ends at %s with what was achieved, counting what was spent before a wait", async (code, limits, measure) => {
    const rig = await start(forEver);
    const spent = { steps: 10, seconds: 0, usage: { ...NO_USAGE, inputTokens: 10_000, costUsd: 1 } };
    const outcome = await rig.run({ limits, spent });
    expect(outcome).toMatchObject({ stop: "error", code, progress: expect.stringMatching(/Note 1.*result 1/s) });
    const steps = rig.ofType("reply").map((event) => measure(event.entry.usage));
    const total = steps.reduce((sum, step) => sum + step, code === "max_steps" ? spent.steps : measure(spent.usage));
    const [limit] = Object.values(limits);
    expect([total - steps.at(-1) < limit, total >= limit]).toEqual([true, true]);
  });

  it("counts a done on the last step as done", async () => {
    const rig = await start([DONE]);
    expect(await rig.run({ limits: { maxSteps: 1, maxTokens: 1 } })).toMatchObject({ stop: "done" });
  });

  it("does not run on under a cost limit that it cannot count", async () => {
    const rig = await startRig("compatible", forEver);
    expect((await rig.run({ limits: { maxCostUsd: 5 } })).message).toContain("no known price");
  });

  it("ends at max_seconds during a model call that never returns", async () => {
    const rig = await start(() => new Promise(() => {}));
    const spent = { steps: 0, seconds: 3599.95, usage: NO_USAGE };
    expect(await rig.run({ limits: { maxSeconds: 3600 }, spent })).toMatchObject({ code: "max_seconds" });
  });

  it("ends at max_seconds during a tool that ignores its signal, and never runs that call again", async () => {
    const rig = await start([DONE]);
    const calls = [
      { id: "a", name: "hang", args: {} },
      { id: "b", ...echo("next") },
    ];
    new History(rig.journal).append({ kind: "reply", text: "", calls, usage: NO_USAGE });
    const tools = [...rig.tools, toolThat("hang", () => new Promise(() => {}))];
    expect(await rig.run({ tools, limits: { maxSeconds: 0.05 } })).toMatchObject({ code: "max_seconds" });
    expect(await rig.run({ tools })).toMatchObject({ stop: "done" });
    expect(rig.seen().news).toMatch(/may or may not.*Not run/s);
  });
});

describe("a long history", () => {
  const pagesIn = (view) => view.messages.filter((message) => message.text.startsWith("page ")).length;

  it.each(PROVIDERS)("stays under 300 KB for 200 steps on %s, and is edited once in nine", async (provider) => {
    let step = 0;
    const rig = await startRig(provider, (view) => {
      if (view.wantsNotes) return { text: `I read ${step} pages.` };
      return ++step < 200 ? { text: "Thinking aloud. ".repeat(30), ...call("page", { n: step }) } : DONE;
    });
    expect(await rig.run()).toMatchObject({ stop: "done" });
    const { requests } = rig.fake;
    const edits = requests.flatMap((request, index) => (request.edited ? index : []));
    expect(Math.max(...requests.map((request) => request.bytes))).toBeLessThan(300_000);
    expect(Math.min(...edits.slice(1).map((index, at) => index - edits[at]))).toBeGreaterThanOrEqual(9);
    expect(rig.ofType("compacted")).toHaveLength(1);
    expect(rig.refusals()).toEqual([]);
    expect(pagesIn(requests[edits[0]].view)).toBe(2);
    expect(requests[edits[0]].view.text).toContain("Read page 1.");
  });

  it("is left alone while blanking would save little", async () => {
    const rig = await start((view) => (view.step < 30 ? call("echo", { text: "ok" }) : DONE));
    await rig.run();
    expect(rig.fake.requests.filter((request) => request.edited)).toEqual([]);
  });

  it("never loses an output that the model has not seen", async () => {
    const five = { calls: [1, 2, 3, 4, 5].map((n) => ({ name: "page", args: { n } })) };
    const rig = await start((view) => (view.step < 9 ? five : DONE));
    await rig.run();
    expect(pagesIn(rig.seen())).toBe(5);
  });

  it("is compacted near the context limit, keeping the task, answers and facts through every compaction", async () => {
    let step = 0;
    const decide = (view) => {
      if (view.wantsNotes) return { text: `Notes at ${step}.` };
      if (++step === 1) return call("echo", { text: "The code is 4711.", pinned: true });
      return step < 14 ? call("echo", { text: "filler ".repeat(500) }) : DONE;
    };
    const rig = await start(decide, { modelOptions: { contextTokens: 10_000 }, facts: () => "Sent: POST /order" });
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.ofType("compacted").length).toBeGreaterThan(1);
    expect(rig.ofType("compacted")[0].usage.cachedInputTokens).toBeGreaterThan(5000);
    expect(rig.seen().task).toMatch(/^The task\..*The code is 4711\..*Notes at \d+.*Sent: POST \/order/s);
    expect(rig.seen().task.split("4711")).toHaveLength(2);
    expect(Math.max(...rig.ofType("reply").map((event) => event.entry.usage.inputTokens))).toBeLessThan(10_000);
  });

  it.each([
    ["calls a tool", call("echo", { text: "not run" })],
    ["overflows again", { fail: "overflow" }],
  ])("gets a digest for a summary when the model %s instead of writing one", async (_, instead) => {
    const rig = await start([call("page", { n: 7 }), { fail: "overflow" }, instead, DONE]);
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.seen().task).toContain("Read page 7.");
    expect(rig.ran).toEqual([]);
  });
});

describe("a script", () => {
  const say = (text, more) => ({ tool: "echo", args: { text, ...more } });

  it("runs with no tokens, turns `on` into a ref, and ends by itself", async () => {
    const rig = await start([]);
    const on = { role: "button", name: "Pay", nth: 1 };
    const outcome = await rig.run({ model: scriptModel([{ ...say("a"), on }], rig.model) });
    expect(outcome).toMatchObject({ stop: "done", success: true });
    expect(JSON.parse(rig.ofType("call")[0].call.args.ref)).toEqual(on);
    expect(rig.fake.requests).toEqual([]);
  });

  it("fills in the latest answers, as text", async () => {
    const rig = await start([]);
    const answer = (it) => say("asked", { details: { answer: it } });
    await rig.run({
      model: scriptModel([answer({ a: 1, b: 2 }), answer({ a: '"$&\\' }), say("{{answer:a}} {{answer:b}}")]),
    });
    expect(rig.ran[2]).toBe('"$&\\ 2');
  });

  it.each([
    [[say("a"), say("No such button.", { failed: true }), say("c")], /Step 2 .*echo.*No such button/],
    [[say("a"), say("{{answer:code}}")], /Step 2 .*answer:code/],
  ])("ends at the step that fails, and names it (%#)", async (steps, message) => {
    const rig = await start([]);
    const outcome = await rig.run({ model: scriptModel(steps) });
    expect(outcome).toMatchObject({ code: "script_failed", message: expect.stringMatching(message) });
    expect(rig.ran).not.toContain("c");
  });

  it("makes a step again when the host says that it took no effect", async () => {
    const rig = await start([]);
    const model = scriptModel([say("a"), say("b")]);
    await rig.run({ model, beforeStep: () => (rig.ofType("reply").length > 0 ? { stop: "suspend" } : undefined) });
    const history = new History(rig.journal);
    history.answer(history.unansweredCalls()[0], { text: "Do it again.", failed: true, redo: true });
    expect(await rig.run({ model })).toMatchObject({ stop: "done" });
    expect(rig.ran).toEqual(["a", "b"]);
  });

  it("keeps its place over 2,000 steps", async () => {
    const rig = await start([]);
    const steps = Array.from({ length: 2000 }, (_, index) => say(String(index)));
    await rig.run({ model: scriptModel(steps) });
    expect(rig.ran).toEqual(steps.map((step) => step.args.text));
  });

  it("does not start again after the model that took over has compacted", async () => {
    const rig = await start([{ fail: "overflow" }, { text: "Notes." }, call("echo", { text: "mine" }), DONE]);
    await rig.run({ model: scriptModel([say("order"), say("broken", { failed: true })], rig.model) });
    expect(rig.ran).toEqual(["order", "broken", "mine"]);
  });
});
