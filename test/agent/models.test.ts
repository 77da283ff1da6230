import { getEventListeners } from "node:events";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createModel, History, resolveModelName, scriptModel } from "../../src/agent/index.ts";
import { computeCostUsd, findPrice } from "../../src/agent/models/prices.ts";
import { probeModel } from "../../src/durable/doctor-model.ts";
import { readSettings } from "../../src/protocol/settings.ts";
import { call, DIALECTS, PROVIDERS } from "../support/fake-models.ts";
import { AT_ONCE, DONE, startRig } from "./rig.ts";

const echo = (text, more = {}) => ({ name: "echo", args: { text, ...more } });
const replies = (view) => view.messages.filter((message) => message.role === "assistant");
const results = (view) => view.messages.filter((message) => message.role === "result");

describe.each(PROVIDERS)("%s", (provider) => {
  it("carries parallel calls, images, failures and its own reasoning through a task", async () => {
    const calls = [
      echo("one", { image: true }),
      echo("two", { failed: true }),
      echo("3", { failed: true, image: true }),
    ];
    const rig = await startRig(provider, [{ text: "Looking.", calls }, call("echo", { text: "four" }), DONE]);
    expect(await rig.run()).toEqual({ stop: "done", message: "Finished.", success: true, data: null });
    const view = rig.seen();
    expect(rig.refusals()).toEqual([]);
    expect(view.system).toBe("The system prompt.");
    expect(view.tools.map((tool) => tool.name)).toEqual(["echo", "page", "done"]);
    expect(replies(view)).toMatchObject([{ text: "Looking.", calls, reasoning: true }, { reasoning: true }]);
    expect(results(view).map((it) => it.text.replace("Error: ", ""))).toEqual(["one", "two", "3", "four"]);
    expect(results(view).map((it) => it.failed || it.text.startsWith("Error"))).toEqual([false, true, true, false]);
    expect(view.messages.reduce((sum, message) => sum + (message.images ?? 0), 0)).toBe(2);
  });

  it("keeps the prefix byte for byte across restarts, and counts what the cache saved", async () => {
    const rig = await startRig(provider, (view) => (view.step < 3 ? call("page", { n: view.step }) : DONE));
    for (let step = 0; step < 4; step++) await rig.run({ limits: { maxSteps: 1 } });
    expect(rig.fake.requests.map((request) => request.edited)).toEqual([false, false, false, false]);
    const usages = rig.ofType("reply").map((event) => event.entry.usage);
    expect(usages.map((it) => it.cachedInputTokens)).toEqual([0, ...usages.slice(0, -1).map((it) => it.inputTokens)]);
    expect(usages[3].inputTokens).toBeGreaterThan(9000);
    expect(usages[3].outputTokens).toBe(50);
  });

  it("prices cache reads, cache writes and thought", async () => {
    const rig = await startRig(provider, [call("page", { n: 1 }), DONE]);
    await rig.run();
    const { inputTokens, cachedInputTokens: cached, costUsd } = rig.ofType("reply")[1].entry.usage;
    const [fresh, read, out] =
      { anthropic: [2.5, 0.2, 10], openai: [2, 0.1, 10], google: [1.5, 0.075, 7.5] }[provider] ?? [];
    if (provider === "compatible") expect(costUsd).toBeNull();
    else expect(costUsd * 1e6).toBeCloseTo((inputTokens - cached) * fresh + cached * read + 50 * out);
  });

  it("sends nothing empty or ill-formed, whatever the tools and the model gave", async () => {
    const odd = [{ text: "", calls: [echo(""), echo(" ", { failed: true })] }, {}, { text: " \n" }, DONE];
    const rig = await startRig(provider, odd, { system: " " });
    new History(rig.journal).append({ kind: "user", text: "cut 😀".slice(0, -1) });
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.refusals()).toEqual([]);
  });

  it("shows a message that came during a call after that call's result", async () => {
    const rig = await startRig(provider, [{ calls: [echo("a"), echo("b")] }, DONE]);
    const history = new History(rig.journal);
    const beforeStep = () => {
      if (history.unansweredCalls().length === 1 && !rig.ran[1]) history.append({ kind: "user", text: "Hurry." });
    };
    await rig.run({ history, beforeStep });
    expect(rig.seen().news).toBe("a\nb\nHurry.");
  });

  it("takes over from a script, whose calls have no reasoning", async () => {
    const rig = await startRig(provider, [call("echo", { text: "mended" }), DONE]);
    const steps = [
      { tool: "echo", args: { text: "fine" } },
      { tool: "echo", args: { text: "broken", failed: true } },
      { tool: "echo", args: { text: "never" } },
    ];
    expect(await rig.run({ model: scriptModel(steps, rig.model) })).toMatchObject({ message: "Finished." });
    expect(rig.ran).toEqual(["fine", "broken", "mended"]);
    expect(rig.refusals()).toEqual([]);
  });

  it("drops its reasoning on a signature error, for good, and tries once more", async () => {
    const rig = await startRig(provider, [
      call("echo", { text: "a" }),
      { fail: "signature" },
      call("echo", { text: "b" }),
      DONE,
    ]);
    await rig.run({ limits: { maxSteps: 2 } });
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(replies(rig.seen()).map((reply) => reply.reasoning)).toEqual([false, true]);

    const hopeless = await startRig(provider, [call("echo", { text: "a" }), { fail: "signature" }]);
    expect(await hopeless.run()).toMatchObject({ code: "model_rejected" });
    expect(hopeless.fake.requests).toHaveLength(3);
  });

  it("compacts on an overflow error", async () => {
    const rig = await startRig(provider, [call("page", { n: 1 }), { fail: "overflow" }, { text: "My notes." }, DONE]);
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.seen().messages).toEqual([{ role: "user", text: expect.stringMatching(/^The task\..*My notes\./s) }]);
  });

  it("retries rate limits and overload itself, with the SDK's retries off", async () => {
    const failures = [{ fail: "rate_limit" }, { fail: "overloaded" }, { status: 500 }];
    const rig = await startRig(provider, [
      ...failures.map((it) => ({ ...it, headers: { "retry-after": "0.02" } })),
      DONE,
    ]);
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.ofType("retry")).toMatchObject([1, 2, 3].map((attempt) => ({ attempt, delayMs: 20 })));
    expect(rig.fake.requests).toHaveLength(4);
  });

  it.each([
    ["quota", "model_quota", /Add credit.*_API_KEY/],
    ["unknown_model", "model_rejected", /Check the model's name/],
    ["overflow", "model_rejected", /Shorten the task/],
    ["region", "model_rejected", /refuse the region.*LOCATION_HINT/],
  ])("does not retry %s, and says what to do", async (fail, code, advice) => {
    const rig = await startRig(provider, [{ fail }]);
    expect(await rig.run()).toMatchObject({ code, retryable: false, message: expect.stringMatching(advice) });
    expect(rig.fake.requests).toHaveLength(1);
  });

  it("names the setting of a wrong key, and never the key", async () => {
    const setting = `${provider === "google" ? "GEMINI" : provider.toUpperCase()}_API_KEY`;
    const rig = await startRig(provider, [DONE], { settings: { [setting]: "wrong-key-123" } });
    const outcome = await rig.run();
    expect(outcome).toMatchObject({ code: "model_auth", message: expect.stringContaining(`Set ${setting}`) });
    expect(outcome.message).not.toMatch(/wrong-key-123|[{}]/);
  });

  it("gets through a gateway with its header, names the setting without it, and masks an echo of any header", async () => {
    const setting = `${DIALECTS[provider].prefix}_HEADERS`;
    const headers = { "CF-AIG-Authorization": "Bearer gateway-token", "x-team": 'the "A" team' };
    const echoed = { status: 400, message: `No: gateway-token of ${headers["x-team"]}.` };
    const options = { settings: { [setting]: JSON.stringify(headers) }, account: { gatewayToken: "gateway-token" } };
    const rig = await startRig(provider, [echoed, DONE], options);
    expect((await rig.run()).message).toContain('"No: [header] of [header].');
    expect(await rig.run({ model: createModel(rig.fake.model, rig.fake.settings) })).toMatchObject({
      code: "model_auth",
      message: expect.stringMatching(`"Unauthorized".*${setting}`),
    });
    expect(await rig.run()).toMatchObject({ stop: "done" });
  });

  it("hangs up on the provider when it is aborted", async () => {
    const abort = new AbortController();
    const hungUp = Promise.withResolvers();
    const rig = await startRig(provider, ({ signal }) => {
      signal.addEventListener("abort", () => hungUp.resolve(DONE));
      abort.abort(new Error("Cancelled."));
      return hungUp.promise;
    });
    await expect(rig.run({ signal: abort.signal })).rejects.toThrow("Cancelled.");
    await hungUp.promise;
  });

  it("leaves no timer, which would keep a parked session awake, and no listener", async () => {
    const rig = await startRig(provider, [DONE]);
    const [set, clear] = [vi.spyOn(globalThis, "setTimeout"), vi.spyOn(globalThis, "clearTimeout")];
    onTestFinished(() => vi.restoreAllMocks());
    const { signal } = new AbortController();
    await rig.model.reply({ system: "", tools: [], messages: [{ kind: "user", text: "Hi" }], signal });
    const long = set.mock.results.filter((_, index) => set.mock.calls[index][1] > 500_000);
    expect(long.length).toBeGreaterThan(0);
    expect(long.filter(({ value }) => !clear.mock.calls.flat().includes(value))).toHaveLength(0);
    expect(getEventListeners(signal, "abort")).toHaveLength(0);
  });

  it("gives up on a reply that stops halfway, after ten minutes", async () => {
    const asked = Promise.withResolvers();
    const rig = await startRig(provider, () => {
      asked.resolve();
      const body = new ReadableStream({ start: (stream) => stream.enqueue(new TextEncoder().encode("{")) });
      return new Response(body, { headers: { "content-type": "application/json" } });
    });
    const set = vi.spyOn(globalThis, "setTimeout");
    onTestFinished(() => vi.restoreAllMocks());
    const { signal } = new AbortController();
    const reply = rig.model.reply({ system: "", tools: [], messages: [{ kind: "user", text: "Hi" }], signal });
    await asked.promise;
    set.mock.calls.find(([, ms]) => ms === 600_000)[0]();
    await expect(reply).rejects.toMatchObject({
      message: expect.stringContaining("10 minutes"),
      advice: { remedy: "wait" },
    });
  });

  it("retries a 200 that is not a reply", async () => {
    const rig = await startRig(provider, [
      new Response("<h1>Sign in</h1>", { headers: { "content-type": "text/html" } }),
    ]);
    const request = {
      system: "",
      tools: [],
      messages: [{ kind: "user", text: "Hi" }],
      signal: new AbortController().signal,
    };
    await expect(rig.model.reply(request)).rejects.toMatchObject({
      message: expect.stringContaining("_BASE_URL"),
      advice: { remedy: "wait" },
    });
    expect(rig.refusals()).toEqual([]);
  });
});

describe("odd stops", () => {
  it.each([
    ...["max_tokens", "refusal", "pause_turn", "schema_enforcement_failed"].map((stop) => ["anthropic", stop]),
    ...["max_output_tokens", "content_filter", "refusal"].map((stop) => ["openai", stop]),
    ...["MAX_TOKENS", "MALFORMED_FUNCTION_CALL", "SAFETY", "CONTINUATION", "no candidates"].map((it) => ["google", it]),
    ...["length", "content_filter"].map((stop) => ["compatible", stop]),
  ])("never runs the calls of a reply that %s ended with %s", async (provider, stop) => {
    const rig = await startRig(provider, [{ text: "Half", calls: [echo("half")], stop }, DONE], { mode: "cli" });
    expect(await rig.run()).toMatchObject({ message: "Finished." });
    expect(rig.ran).toEqual([]);
    expect(rig.seen().news).toContain("cut short");
  });

  it("compacts after Anthropic's model_context_window_exceeded", async () => {
    const full = { text: "And th", stop: "model_context_window_exceeded" };
    const rig = await startRig("anthropic", [call("page", { n: 1 }), full, { text: "My notes." }, DONE]);
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.seen().task).toContain("My notes.");
  });

  it.each(["openai", "compatible"])("tells %s about arguments that are not JSON", async (provider) => {
    const rig = await startRig(provider, [call("echo", '{"text": "a'), DONE]);
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.seen().news).toContain("not valid JSON");
  });
});

describe("quirks", () => {
  const reading = (view) => (view.step < 10 ? call("page", { n: view.step }) : DONE);

  it.each([
    ["claude-sonnet-5-6", true],
    ["claude-fable-5-1", true],
    ["claude-opus-6", true],
    ["claude-sonnet-5", false],
    ["claude-haiku-4-5-20251001", false],
    ["claude-sonnet-4-20250514", false],
  ])("edits the history of %s without a 400 (drop_block: %s)", async (name, isSent) => {
    const rig = await startRig("anthropic", reading, { model: `anthropic/${name}` });
    await rig.run();
    expect(rig.fake.requests.some((request) => request.edited)).toBe(true);
    expect(rig.refusals()).toEqual([]);
    expect("thinking" in rig.fake.requests[0].body).toBe(isSent);
  });

  it("gets past bound thinking under a gateway's own name for a Claude model", async () => {
    const rig = await startRig("anthropic", reading, { model: "anthropic/our-default" });
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.refusals()).toEqual([expect.stringContaining("different conversation")]);
  });

  it("marks Anthropic's system prompt for the cache", async () => {
    const rig = await startRig("anthropic", [DONE]);
    await rig.run();
    expect(rig.fake.requests[0].body.system).toMatchObject([{ cache_control: { type: "ephemeral" } }]);
  });

  it("stores nothing with OpenAI, and names a stable cache", async () => {
    const rig = await startRig("openai", [DONE], { modelOptions: { cacheKey: "session-1" } });
    await rig.run();
    expect(rig.fake.requests[0].body).toMatchObject({ store: false, prompt_cache_key: "session-1" });
    expect(rig.fake.requests[0].body.input[0].role).toBe("developer");
  });

  it.each([
    ["openai", { object: "response", status: "failed", output: [], error: { code: "invalid_prompt", message: "No." } }],
    ["compatible", { error: { code: 400, message: "No." } }],
    ["compatible", { choices: [{ finish_reason: "error", message: {}, error: { code: 400, message: "No." } }] }],
  ])("reads a failure inside a 200 of %s", async (provider, body) => {
    const rig = await startRig(provider, [Response.json(body)]);
    expect(await rig.run()).toMatchObject({ code: "model_rejected", message: expect.stringContaining('"No."') });
  });

  it("waits as long as Google's RetryInfo says, though its message says quota", async () => {
    const rig = await startRig("google", [{ fail: "rate_limit" }, DONE]);
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.ofType("retry")).toMatchObject([{ delayMs: 7 }]);
  });

  it("answers Google's calls without an id when they came without one", async () => {
    const part = { functionCall: echo("a"), thoughtSignature: "context_engineering_is_the_way_to_go" };
    const candidates = [
      { content: { role: "model", parts: [part, { functionCall: echo("b") }] }, finishReason: "STOP" },
    ];
    const rig = await startRig("google", [Response.json({ candidates }), DONE]);
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect([rig.ran, rig.refusals()]).toEqual([["a", "b"], []]);
  });

  it("mends a local server's repeated ids, object arguments and missing usage", async () => {
    const tool_calls = ["a", "b"].map((text) => ({ id: "0", function: { name: "echo", arguments: { text } } }));
    const reply = Response.json({ choices: [{ message: { content: null, tool_calls }, finish_reason: "stop" }] });
    const rig = await startRig("compatible", [reply, DONE]);
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.ran).toEqual(["a", "b"]);
  });

  it("goes on with one provider where another left off", async () => {
    const journal = (await startRig("anthropic", [])).journal;
    for (const provider of [...PROVIDERS, ...PROVIDERS]) {
      const rig = await startRig(provider, [{ text: "Next.", calls: [echo("a"), echo("b")] }]);
      expect(await rig.run({ history: new History(journal), limits: { maxSteps: 1 } })).toMatchObject({
        code: "max_steps",
      });
      expect(rig.refusals()).toEqual([]);
    }
  });
});

describe("real accounts", () => {
  it("names ANTHROPIC_WORKSPACE_ID for a key that spans workspaces, sends it, and keeps a header's own betas", async () => {
    const rig = await startRig("anthropic", [DONE], { account: { workspaceId: "wrkspc_1" } });
    expect(await rig.run()).toMatchObject({ code: "model_auth", message: expect.stringContaining("_WORKSPACE_ID") });
    const added = { ANTHROPIC_WORKSPACE_ID: " wrkspc_1 ", ANTHROPIC_HEADERS: '{"Anthropic-Beta": "ours"}' };
    const model = createModel(rig.fake.model, { ...rig.fake.settings, ...added });
    expect(await rig.run({ model })).toMatchObject({ stop: "done" });
    expect(rig.fake.requests.at(-1).headers.get("anthropic-beta")).toMatch(/^thinking-binding.*,ours$/);
  });

  it.each([
    ["@cf/meta/llama-3.3-70b", {}, { max_tokens: 8192 }],
    ["@cf/meta/llama-3.3-70b", { COMPATIBLE_MAX_TOKENS: " 2000 " }, { max_tokens: 2000 }],
    ["gpt-6-sol", {}, { max_completion_tokens: 8192 }],
    ["small", {}, {}],
  ])("gets a long reply from compatible/%s with %j", async (name, settings, limit) => {
    const long = call("done", { message: "Many words. ".repeat(200) });
    const rig = await startRig("compatible", [long], { model: `compatible/${name}`, settings });
    expect(await rig.run()).toMatchObject({ stop: "done" });
    const { max_tokens, max_completion_tokens } = rig.fake.requests.at(-1).body;
    expect({ max_tokens, max_completion_tokens }).toEqual(limit);
  });

  it("returns Gemini's signature through a compatible endpoint, and stands in for that of a script's call", async () => {
    const decisions = [{ calls: [echo("a"), echo("b")] }, call("echo", { text: "c" }), DONE];
    const rig = await startRig("compatible", decisions, { model: "compatible/gemini-4-hydrogen" });
    const model = scriptModel([{ tool: "echo", args: { text: "broken", failed: true } }], rig.model);
    expect(await rig.run({ model })).toMatchObject({ stop: "done" });
    expect(replies(rig.seen()).map((reply) => reply.reasoning)).toEqual([false, true, true]);
    expect(rig.refusals()).toHaveLength(1);
    expect(rig.ofType("reply").at(-1).entry.usage.outputTokens).toBe(50);
  });

  it.each([
    ["ANTHROPIC_HEADERS", "authorization: Bearer s3cret"],
    ["ANTHROPIC_HEADERS", '{"authorization: Bearer s3cret": ""}'],
    ["ANTHROPIC_HEADERS", '{"authorization": "s3cret\\nmore"}'],
    ["MODEL_PRICES", '{"anthropic/x": {"input": "s3cret", "output": 1}}'],
    ["MODEL_PRICES", '{"anthropic/x": {"input": -1, "output": 1}}'],
    ["COMPATIBLE_MAX_TOKENS", "s3cret"],
  ])("refuses %s=%s by name, and does not quote it", (name, value) => {
    const settings = { BELAY_API_KEYS: "k", BELAY_SECRET: "s".repeat(32), ANTHROPIC_API_KEY: "k", [name]: value };
    for (const read of [() => readSettings(settings), () => createModel("anthropic/x", settings)])
      expect(read).toThrow(new RegExp(`^(?!.*s3cret).*${name}`, "s"));
  });

  it("prices a model by MODEL_PRICES first, and Haiku 5.5 higher for a long prompt", () => {
    const given = { " Compatible/Llama ": { input: 1, output: 2 }, "openai/gpt-5.5": { input: 0, output: 0 } };
    const settings = readSettings({ BELAY_API_KEYS: "k", BELAY_SECRET: "s".repeat(32), MODEL_PRICES: given });
    const cost = (name, input) =>
      computeCostUsd({ input, cacheRead: 50_000, cacheWrite: 0, output: 1000 }, findPrice(name, settings));
    expect(cost("compatible/llama", 100_000)).toBeCloseTo(0.057, 6);
    expect(cost("openai/gpt-5.5-2026-04-23", 100_000)).toBe(0);
    expect(cost("anthropic/claude-opus-5-6", 100_000)).toBeCloseTo(0.23, 6);
    expect(cost("anthropic/claude-haiku-5-5", 100_000)).toBeCloseTo(0.006, 6);
    expect(cost("anthropic/claude-haiku-5-5", 150_000)).toBeCloseTo(0.055, 6);
  });
});

describe("a refused image", () => {
  const countImages = (view) => view.messages.reduce((sum, message) => sum + (message.images ?? 0), 0);

  it.each([
    ["anthropic", "tall", /8000 pixels/],
    ["openai", "bmp", /valid image/],
    ["google", "gif", /MIME type/],
  ])("of %s is dropped for good, the model is told why, and the earlier one stays", async (provider, odd, why) => {
    const steps = [echo("good", { image: true }), echo("odd", { odd }), echo("next")].map((it) => ({ calls: [it] }));
    const rig = await startRig(provider, [...steps, DONE]);
    // The process dies as soon as the drop is in the journal.
    const abort = new AbortController();
    const onEvent = ({ type }) => type === "retry" && abort.abort(new Error("Crashed."));
    await expect(rig.run({ signal: abort.signal, onEvent })).rejects.toThrow("Crashed.");
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.refusals()).toEqual([expect.stringMatching(why)]);
    expect(results(rig.seen()).map(({ images }) => images)).toEqual([1, 0, 0]);
    expect(results(rig.seen())[1].text).toMatch(new RegExp(`^odd\\n.*removed.*${why.source}`));
  });

  it.each([
    [400, "this model does not support image input"],
    [404, "No endpoints found that support image input"],
    [500, "image input is not supported - hint: you may need to provide the mmproj"],
    [413, "Payload Too Large"],
    [422, "content must be a string"],
  ])("is known by a %i that says %s, and older images go next", async (status, message) => {
    const rig = await startRig("compatible", (view) => {
      if (view.step < 2) return call("echo", { text: "a", image: true });
      return countImages(view) > 0 ? { status, message } : DONE;
    });
    expect(await rig.run()).toMatchObject({ stop: "done" });
    expect(rig.fake.requests.map(({ view }) => countImages(view))).toEqual([0, 1, 2, 1, 0]);
  });

  it("is not seen in a rate limit, and a refusal that has another cause still ends the run", async () => {
    const limited = { status: 429, message: "Rate limit reached on input-images per min.", headers: AT_ONCE };
    const rig = await startRig("openai", [call("echo", { text: "a", image: true }), limited, { status: 400 }]);
    expect(await rig.run()).toMatchObject({ code: "model_rejected" });
    expect(rig.fake.requests.map(({ view }) => countImages(view))).toEqual([0, 1, 1, 0]);
  });
});

describe("the doctor's exchange", () => {
  const turns = (colour) => [call("read_page"), call("screenshot"), call("done", { message: colour })];

  it.each(PROVIDERS)("sends %s the session's tools, an image and an edited history", async (provider) => {
    const rig = await startRig(provider, turns("Yellow"));
    expect(await probeModel(rig.model)).toMatch(/3 turns.*It read an image/);
    expect([rig.refusals(), rig.fake.requests.map(({ edited }) => edited)]).toEqual([[], [false, false, true]]);
    expect(rig.seen().tools.map(({ name }) => name)).toEqual(expect.arrayContaining(["click", "ask_human", "done"]));
    expect(rig.seen().messages.filter(({ images }) => images)).toHaveLength(1);
  });

  it.each([
    [[{ text: "I cannot call tools." }], /Turn 1 of 3.*without a call/],
    [[call("read_page"), { status: 400, message: "Bad pairing." }], /Turn 2 of 3.*Bad pairing/],
    [[{ fail: "overloaded", headers: AT_ONCE }], /Turn 1 of 3.*529/],
    [turns("I see no image."), /did not name its colour/],
    [turns("").toSpliced(2, 0, { status: 400, message: "Bad image." }), /image was refused.*Bad image/],
  ])("fails with the turn and the cause (%#)", async (decisions, cause) => {
    await expect(probeModel((await startRig("anthropic", decisions)).model)).rejects.toThrow(cause);
  });

  it("passes a compatible model that takes no images and has no price, and says both", async () => {
    const rig = await startRig("compatible", turns("None."), { model: "compatible/text-only" });
    expect(await probeModel(rig.model)).toMatch(/takes no images.*not a multimodal.*MODEL_PRICES/);
  });
});

describe("retries", () => {
  it("gives up after seven attempts", async () => {
    const rig = await startRig("anthropic", [{ fail: "overloaded", headers: AT_ONCE }]);
    expect(await rig.run()).toMatchObject({ code: "model_unavailable", retryable: true });
    expect(rig.fake.requests).toHaveLength(7);
  });

  it.each(["3600", new Date(Date.now() + 86_400_000).toUTCString()])(
    "does not hold a run until a far Retry-After (%#)",
    async (after) => {
      const rig = await startRig("openai", [{ fail: "rate_limit", headers: { "retry-after": after } }]);
      expect((await rig.run()).message).toMatch(/Try again in \d{4,} s/);
    },
  );

  it("backs off with jitter when the connection fails, and stops waiting on an abort", async () => {
    const rig = await startRig("anthropic", []);
    await rig.fake.stop();
    const [abort, delays] = [new AbortController(), []];
    const onEvent = (event) => delays.push(event.delayMs) === 2 && abort.abort();
    await expect(rig.run({ signal: abort.signal, onEvent })).rejects.toThrow();
    expect(delays[0]).toSatisfy((ms) => ms >= 500 && ms <= 1000);
    expect(delays[1]).toSatisfy((ms) => ms >= 1000 && ms <= 2000);
  });
});

describe("model names", () => {
  const keys = { OPENAI_API_KEY: "k", GEMINI_API_KEY: "k", COMPATIBLE_BASE_URL: "http://127.0.0.1:1/v1" };

  it.each([
    [undefined, keys, "openai/gpt-6.2-sol"],
    [undefined, { ...keys, DEFAULT_MODEL: "google/x" }, "google/x"],
    [" OpenAI / Some-Model ", keys, "openai/Some-Model"],
    ["compatible/@cf/meta/llama", keys, "compatible/@cf/meta/llama"],
    ["Script", {}, "script"],
  ])("reads %s", (typed, settings, name) => {
    expect(resolveModelName(typed, settings)).toBe(name);
  });

  it.each([
    ["acme/x", keys, /unknown provider "acme"/],
    ["gpt-6.2-sol", keys, /provider\/name/],
    ["openai/", keys, /provider\/name/],
    ["anthropic/x", keys, /ANTHROPIC_API_KEY/],
    ["compatible/x", {}, /COMPATIBLE_BASE_URL/],
    [undefined, {}, /Set ANTHROPIC_API_KEY/],
  ])("refuses %s with the cause", (typed, settings, cause) => {
    expect(() => resolveModelName(typed, settings)).toThrow(cause);
  });

  it.each([
    ["anthropic", "ANTHROPIC", "/v1/"],
    ["google", "GEMINI", "/v1beta"],
    ["compatible", "COMPATIBLE", "/v1/chat/completions"],
  ])("takes %s's address as people paste it", async (provider, prefix, path) => {
    const rig = await startRig(provider, [DONE]);
    const model = createModel(rig.fake.model, { ...rig.fake.settings, [`${prefix}_BASE_URL`]: rig.fake.url + path });
    expect(await rig.run({ model })).toMatchObject({ stop: "done" });
  });
});
