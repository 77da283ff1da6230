import { describe, expect, it } from "vitest";
import { LIMITS } from "../../src/protocol/limits.ts";
import { call } from "../support/fake-models.ts";
import { fold, progressOf, SOON, statesOf, useRig, WAIT } from "../support/rig.ts";
import { ask, click, done } from "../support/steps.ts";

const rig = useRig({
  pages: { "/": `<form method=post action=/order><button>Pay</button></form>`, "POST /order": "<h1>Thanks</h1>" },
});
const refusal = (status, code) => ({ status, body: { error: { code } } });
const byLink = (session, answer) => rig.api("POST", session.interrupt.respond_url, { answer }, { key: null });

describe("answers", () => {
  it("follows the table of cases", async () => {
    const fields = [{ name: "count", label: "How many", type: "number" }];
    const session = await rig.start({
      script: [ask("question", "How many?", fields), ask("approval", "Sure?"), done("{{answer:count}}")],
    });
    const { safe_point_id } = session.interrupt;
    expect(session).toMatchObject({ status: "waiting_human", browser: "warm", safe_point: { id: safe_point_id } });
    expect(await rig.slots()).toMatchObject({ slots: { used: 0 }, browsers: { open: 1 } });

    expect(await rig.answer(session, { count: 2 }, { safe_point_id: "sp_unknown" })).toMatchObject(
      refusal(409, "stale_safe_point"),
    );
    const [earlier] = (await rig.get(session, "/safe-points")).safe_points;
    expect(await rig.answer(session, { count: 2 }, { safe_point_id: earlier.id })).toMatchObject(
      refusal(409, "stale_safe_point"),
    );
    const unfit = await rig.answer(session, { count: "two" });
    expect(unfit).toMatchObject(refusal(400, "invalid_answer"));
    expect(unfit.body.error.fields).toEqual({ count: expect.stringContaining("number") });
    expect(await rig.send(session, "resume", { safe_point_id })).toMatchObject(refusal(409, "answer_required"));

    const kept = await rig.answer(session, { count: " 2 " }, { resume: false });
    expect(kept.body).toMatchObject({ status: "waiting_human", interrupt: { answered: true } });
    expect(kept.body).toMatchObject(fold(await rig.events(session)));
    expect((await rig.answer(session, { count: 2 }, { resume: false })).body).toMatchObject({
      duplicate: true,
      status: "waiting_human",
    });
    expect(await rig.answer(session, { count: 3 })).toMatchObject(refusal(409, "safe_point_consumed"));

    const second = (await rig.send(session, `resume${WAIT}`, { safe_point_id })).body;
    expect(second.interrupt).toMatchObject({ kind: "approval", answered: false });
    expect((await rig.send(session, "resume", { safe_point_id })).body).toMatchObject({
      duplicate: true,
      interrupt: second.interrupt,
    });
    expect((await rig.answer(second, { approved: true })).body.result.message).toBe("2");
    expect((await rig.answer(second, { approved: true })).body).toMatchObject({ duplicate: true, status: "completed" });
    expect(await rig.answer(second, { approved: false })).toMatchObject(refusal(409, "safe_point_consumed"));
    const { safe_points } = await rig.get(session, "/safe-points");
    expect(safe_points.filter(({ consumed }) => consumed)).toHaveLength(2);
  });

  it("resumes once when 50 answers race, by key and by link", async () => {
    const session = await rig.start({ script: [ask("question", "Which?"), done("{{answer:answer}}")] });
    const replies = await Promise.all(
      Array.from({ length: 50 }, (_, index) =>
        index % 2 ? byLink(session, { answer: `n${index}` }) : rig.answer(session, { answer: `n${index}` }, {}, ""),
      ),
    );
    expect(replies.map(({ status }) => status).sort()).toEqual([200, ...Array(49).fill(409)]);
    const winner = replies.findIndex(({ status }) => status === 200);
    expect((await rig.get(session, `${WAIT}&after=${session.last_seq}`)).result.message).toBe(`n${winner}`);
    const events = await rig.events(session);
    expect(statesOf(events)).toEqual(["queued", "running", "waiting_human", "queued", "running", "completed"]);
    expect(progressOf(events, "answer")).toMatchObject([{ answered_by: winner % 2 ? "link" : "api" }]);
  });

  it("gives the answer to the call that asked, and runs none of the later calls of that reply", async () => {
    let heard;
    const calls = [
      { name: "ask_human", args: { kind: "question", message: "Go?" } },
      { name: "navigate", args: { url: `${rig.site.url}/later` } },
    ];
    const task = rig.play(({ step, news }) => {
      heard = news;
      return step === 0 ? { calls } : call("done", { message: "ok" });
    });
    await rig.answer(await rig.start({ task }), { answer: "blue" });
    expect(heard).toMatch(/"answer":"blue"[\s\S]*Not run/);
    expect(rig.site.requests.map(({ path }) => path)).not.toContain("/later");
  });

  it("stops a script at a denial", async () => {
    const session = await rig.start({ start_url: rig.site.url, script: [ask("approval", "Pay?"), click("Pay")] });
    const before = rig.site.writes().length;
    expect((await rig.answer(session, { approved: false, note: "Too dear" })).body.error).toMatchObject({
      code: "script_failed",
      message: expect.stringContaining("Too dear"),
    });
    expect(rig.site.writes()).toHaveLength(before);
  });

  it("ends in human_timeout, refuses a late answer, and goes on after a message", async () => {
    const task = rig.play(({ step, news }) =>
      step === 0 ? call("ask_human", { kind: "question", message: "?" }) : call("done", { message: news }),
    );
    const session = await rig.start({ task, limits: { wait_seconds: 1 } });
    const ended = await rig.get(session, `${WAIT}&after=${session.last_seq}`);
    expect(ended).toMatchObject({
      status: "error",
      interrupt: null,
      browser: "none",
      error: { code: "human_timeout" },
    });
    expect(await rig.answer(session, { answer: "late" })).toMatchObject(refusal(409, "session_ended"));
    expect((await rig.send(session, `messages${WAIT}`, { text: "It is blue" })).body.result.message).toContain(
      "It is blue",
    );
  });

  it("closes a link after too many attempts, and leaves the key able to answer", async () => {
    const session = await rig.start({ script: [ask("question", "?")] });
    const replies = [];
    for (let attempt = 0; attempt <= LIMITS.link_attempts; attempt++) replies.push((await byLink(session, {})).status);
    expect(replies).toEqual([...Array(LIMITS.link_attempts).fill(400), 429]);
    expect((await rig.answer(session, { answer: "x" })).body.status).toBe("completed");
  });
});

describe("waiting", () => {
  it("goes on with the live page when warm, and with a restored one when parked", async () => {
    const mark = (expression) => ({ tool: "evaluate", args: { expression } });
    const script = [
      mark("window.live = 1; localStorage.kept = 1"),
      ask("question", "?"),
      mark("[window.live, localStorage.kept].join('+')"),
    ];
    const read = async (session) => (await rig.get(session, "/replay")).steps[2].calls[0].result;

    const warm = await rig.start({ start_url: rig.site.url, script });
    await rig.answer(warm, { answer: "x" });
    expect(await read(warm)).toContain("1+1");

    const parked = await rig.start({ start_url: rig.site.url, script, limits: { warm_seconds: 0.2 } });
    await rig.expectIdle();
    expect(await rig.get(parked)).toMatchObject({ status: "waiting_human", browser: "parked" });
    await rig.answer(parked, { answer: "x" });
    expect(await read(parked)).toMatch(/(?<!1)\+1/);
    expect(progressOf(await rig.events(parked), "browser").map(({ browser }) => browser)).toEqual([
      "live",
      "warm",
      "parked",
      "live",
    ]);
  });
});

describe("steering", () => {
  const paying = () => ({ calls: [{ name: "navigate", args: { url: `${rig.site.url}/steered` } }] });

  it("pauses before the next call, and resumes", async () => {
    const gate = Promise.withResolvers();
    const task = rig.play(({ step }) => (step === 0 ? gate.promise : call("done", { message: "ok" })));
    const session = await rig.start({ task }, "");
    await expect.poll(() => rig.model.requests.at(-1)?.view.task, SOON).toContain(task);
    await rig.send(session, "pause");
    gate.resolve(paying());
    const paused = await rig.get(session, WAIT);
    expect(paused.interrupt.kind).toBe("pause");
    expect((await rig.send(session, "pause")).body.duplicate).toBe(true);
    expect(
      (await rig.send(session, `resume${WAIT}`, { safe_point_id: paused.interrupt.safe_point_id })).body.status,
    ).toBe("completed");
    expect(rig.site.requests.map(({ path }) => path)).not.toContain("/steered");
    expect(await rig.send(session, "pause")).toMatchObject(refusal(409, "session_ended"));
  });

  it("shows a message to the model before it runs what the model decided without it, and only once", async () => {
    const gate = Promise.withResolvers();
    const task = rig.play(({ step, text }) =>
      step === 0 ? gate.promise : call("done", { message: `${text.split("Stop!").length - 1}` }),
    );
    const session = await rig.start({ task }, "");
    await expect.poll(() => rig.model.requests.at(-1)?.view.task, SOON).toContain(task);
    const init = { headers: { "idempotency-key": "m1" } };
    await rig.send(session, "messages", { text: "Stop!" }, init);
    expect((await rig.send(session, "messages", { text: "Stop!" }, init)).body.duplicate).toBe(true);
    expect(await rig.send(session, "messages", { text: "Go!" }, init)).toMatchObject(
      refusal(409, "idempotency_conflict"),
    );
    gate.resolve(paying());
    expect((await rig.get(session, WAIT)).result.message).toBe("1");
    expect(rig.site.requests.map(({ path }) => path)).not.toContain("/steered");
  });

  it("starts a new run from a follow-up, with the history, the page and new limits", async () => {
    const task = rig.play(({ news, text }) =>
      news.includes("Finish")
        ? call("done", { message: `${text.includes(task)} ${news.includes('button "Pay"')}` })
        : call("read_page"),
    );
    const first = await rig.start({ task, start_url: rig.site.url, limits: { max_steps: 1 } });
    expect(first.error).toMatchObject({ code: "max_steps", progress: expect.stringContaining(rig.site.url) });
    const { body } = await rig.send(first, `messages${WAIT}`, { text: "Finish", limits: { max_steps: 5 } });
    expect(body).toMatchObject({ run: 2, step: 2, status: "completed", error: null, result: { message: "true true" } });
    expect(body).toMatchObject(fold(await rig.events(first)));
    expect((await rig.get(first, "/replay")).steps).toMatchObject([{ run: 1, messages: ["Finish"] }, { run: 2 }]);
  });

  it("bounds unread messages, and takes none once cancelled", async () => {
    const session = await rig.start({ script: [ask("question", "?")] });
    for (let sent = 0; sent < LIMITS.unread_messages; sent++) await rig.send(session, "messages", { text: "x" });
    expect(await rig.send(session, "messages", { text: "x" })).toMatchObject(refusal(429, "limit_reached"));
    await rig.send(session, "cancel");
    expect(await rig.send(session, "messages", { text: "x" })).toMatchObject(refusal(409, "session_ended"));
    expect(await rig.answer(session, { answer: "x" })).toMatchObject(refusal(409, "session_ended"));
    await rig.expectIdle();
  });
});
