import { beforeEach, describe, expect, it } from "vitest";
import { call } from "../../support/fake-models.ts";
import { fold, progressOf, SOON, useRig, WAIT } from "../../support/rig.ts";

const COOKIE = "c00kie-value";
const PIN = "p1n-of-alice";
const FORM = `<h1>Shop</h1><form method=post action=/order><input name=note aria-label=Note>
  <input name=pin type=password aria-label=PIN><input name=gift type=checkbox aria-label=Gift><button>Buy</button></form>
  <a href=/>Again</a><script>document.cookie = "sid=${COOKIE}"</script>`;
const thank = () => new Response(null, { status: 303, headers: { location: "/thanks" } });

/** Runs before the site answers, and may answer in its place. */
let intercept;
const rig = useRig({
  pages: async (request) =>
    (await intercept?.(new URL(request.url).pathname)) ??
    { "/": FORM, "/order": thank(), "/thanks": "<h1>Thank you</h1><a href=/>Again</a>" }[new URL(request.url).pathname],
});
beforeEach(() => {
  rig.site.requests.length = 0;
  intercept = undefined;
});

const BUY = 'await click({ on: { role: "button", name: "Buy" } });';
const fill = (name, value) => `await fill({ on: { role: "textbox", name: "${name}" }, value: ${value} });`;
const HEADING = "evaluate({ expression: \"document.querySelector('h1').innerText\" })";
const secrets = { PIN: { value: PIN, domains: ["127.0.0.1"] } };

const start = (code, more = {}, query = WAIT) => rig.start({ start_url: rig.site.url, code, ...more }, query);
const orders = () => rig.site.writes().map(({ body }) => Object.fromEntries(new URLSearchParams(body)));
const followUp = (session) => rig.send(session, `messages${WAIT}`, { text: "Go on." });
const killBrowser = () => process.kill(rig.service.browserPids()[0], "SIGKILL");
const untilParked = (session) => expect.poll(async () => (await rig.get(session)).browser, SOON).toBe("parked");

describe("a request's code", () => {
  it("runs with its input and no model, fills only its own placeholders, and may mean a repeat", async () => {
    const order = `${fill("Note", "input.note")}\n${fill("PIN", '"{{secret:PIN}}"')}\n${BUY}`;
    const code = `for (const n of [1, 2]) {\nawait navigate({ url: "/" });\n${order}\n}\nreturn { said: await ${HEADING} }`;
    const note = "{{secret:PIN}}";
    const session = await start(code, { input: { note }, secrets, limits: { max_steps: 1 } });
    expect(session).toMatchObject({ model: "script", result: { success: true, data: { said: "Thank you" } } });
    expect(orders()).toEqual(Array(2).fill({ note, pin: PIN }));

    const [events, replay] = await Promise.all([rig.events(session), rig.get(session, "/replay")]);
    expect(fold(events).status).toBe("completed");
    expect(progressOf(events, "action_result").filter(({ tool }) => tool === "click")).toHaveLength(2);
    expect(JSON.stringify([events, replay])).not.toMatch(new RegExp(`${PIN}|marked:`));
    expect(replay.steps[0].calls.slice(0, 3)).toMatchObject([{ tool: "run_code" }, { line: 2 }, { line: 3, ok: true }]);
    await rig.start({ script: replay.script, secrets });
    expect(orders()).toEqual(Array(4).fill({ note, pin: PIN }));
  });

  it("is refused before it starts if it cannot run", async () => {
    const refusal = async (body) => (await rig.api("POST", "/v1/sessions", body)).body.error?.message;
    expect(await refusal({ code: "await wait({});\nif (" })).toMatch(/^code: line 2: SyntaxError/);
    expect(await refusal({ code: "return 1", script: [{ tool: "wait" }] })).toMatch(/^code: cannot go with a script/);
    expect(await refusal({ code: "```js\n```" })).toBe("code: must not be empty");
    expect(await refusal({ code: " ".repeat(100_001) })).toMatch(/^code: .*100000/);
  });

  it("names the line, the call and the page's own controls, keeps raw values back, and goes on when asked", async () => {
    intercept = (path) => (path === "/" ? FORM.replace("Buy", "Purchase") : undefined);
    const code = `console.log(await evaluate({ expression: "document.cookie" }));\n${fill("Note", '"x"')}\n${BUY}`;
    const session = await start(code);
    expect(session.error.code).toBe("script_failed");
    expect(session.error.message).toMatch(/line 3, in click\(.*Buy.*\).*Purchase/s);
    expect(JSON.stringify(await rig.events(session))).not.toContain(COOKIE);
    intercept = undefined;
    expect((await followUp(session)).body).toMatchObject({ status: "completed", run: 2 });
    expect(orders()).toEqual([{ note: "x", pin: "" }]);
    expect(progressOf(await rig.events(session), "action").filter(({ tool }) => tool === "fill")).toHaveLength(1);
  });

  it("hands over to a named model where it throws, with what it has sent", async () => {
    const task = rig.play(({ text }) => call("done", { message: text }));
    const session = await start(`${BUY}\n${BUY}`, { task, model: rig.model.model, input: { who: "Ann" } });
    expect(session.result.message).toMatch(/failed at line 2.*line 1: click.*w1: POST.*"Ann".*heading "Thank you"/s);
    expect(orders()).toHaveLength(1);
  });

  it("opens start_url again on a follow-up, and holds its value against output_schema", async () => {
    intercept = () => new Response(null, { status: 204 });
    const session = await start(`return await ${HEADING}`, { output_schema: { type: "number" } });
    expect(session.error.message).toContain("start_url could not be opened");
    intercept = undefined;
    expect((await followUp(session)).body.error.message).toMatch(/value was not accepted.*number/s);
  });

  it("ends alone in an endless loop, a runaway array or endless recursion", async () => {
    const waiting = await start('return (await ask_human({ kind: "question", message: "Which?" })).answer');
    const codes = ["for (;;);", "const a = []; for (;;) a.push([1, 2, 3])", "const f = () => f() + 1; f()"];
    const ended = await Promise.all(codes.map((code) => rig.start({ code })));
    expect(ended.map(({ error }) => error.message.match(/CPU limit|memory limit|stack overflow/)?.[0])).toEqual([
      "CPU limit",
      "memory limit",
      "stack overflow",
    ]);
    expect((await rig.answer(waiting, { answer: "This" })).body.result.data).toBe("This");
  });
});

describe("what code cannot catch", () => {
  const stubborn = `try { ${BUY} } catch { await navigate({ url: "/caught" }) } finally { await navigate({ url: "/caught" }) }`;
  const expectUncaught = (session, why) => {
    expect(session.error).toMatchObject({ code: "script_failed", message: expect.stringMatching(why) });
    expect(rig.site.requests.map(({ path }) => path)).not.toContain("/caught");
  };

  it("a denial, a block or a denied tool", async () => {
    expectUncaught((await rig.answer(await start(stubborn, { writes: "ask" }), { approved: false })).body, /denied/);
    expectUncaught(await start(stubborn, { writes: "none" }), /may only read/);
    expectUncaught(await start(stubborn, { deny_tools: ["click"] }), /deny_tools/);
    expect(orders()).toEqual([]);
  });

  it("a doubt, after which a follow-up is refused", async () => {
    intercept = (path) => (path === "/order" ? new Response("Timeout", { status: 504 }) : undefined);
    const session = await start(stubborn);
    expectUncaught(session, /in doubt/);
    expect((await followUp(session)).body.error).toMatchObject({
      code: "invalid_state",
      message: expect.stringContaining("may have acted"),
    });
    expect(orders()).toHaveLength(1);
  });

  it("a crash in a call that has written", async () => {
    intercept = (path) => (path === "/order" && new Promise(() => {})) || undefined;
    const session = await start(stubborn, {}, "");
    await expect.poll(orders, SOON).toHaveLength(1);
    await rig.service.restart();
    expectUncaught(await rig.get(session, WAIT), /cut off/);
    expect([(await followUp(session)).status, orders().length]).toEqual([409, 1]);
  });
});

describe("resuming", () => {
  it("places one whole order though the browser dies in each call that does not write", async () => {
    const dying = new Set();
    intercept = (path) => {
      if (!path.startsWith("/die") || dying.has(path)) return undefined;
      dying.add(path);
      killBrowser();
      return new Promise(() => {});
    };
    const die = (n) => `await evaluate({ expression: "(await fetch('/die${n}')).status" });`;
    const steps = [fill("Note", "String(drawn)"), fill("PIN", '"{{secret:PIN}}"'), BUY];
    const code = `const drawn = Math.random() + Date.now();\n${steps.map((step, n) => step + die(n)).join("\n")}\nreturn drawn`;
    const session = await start(code, { secrets });
    expect(orders()).toEqual([{ note: String(session.result?.data), pin: PIN }]);
    expect(progressOf(await rig.events(session), "recovered")).toHaveLength(3);
  });

  it("does not read a page that a restore has rolled back", async () => {
    intercept = (path) => {
      if (path === "/")
        return `<h1>Shop</h1><button onclick="fetch('/order', {method: 'POST'}).then(() => document.body.innerHTML = '<h1>Thank you</h1>')">Buy</button>`;
      if (path !== "/die") return undefined;
      killBrowser();
      return new Promise(() => {});
    };
    const session = await start(`${BUY} await evaluate({ expression: "await fetch('/die')" }); return ${HEADING}`);
    expect([session.error?.message, orders().length]).toEqual([expect.stringMatching(/no longer shows/), 1]);
  });

  it("doubts an action, and does not just fail, when a restore has lost only its one-time confirmation", async () => {
    let loads = 0;
    intercept = (path) => {
      if (path === "/order") return new Response(null, { status: 303, headers: { location: "/list" } });
      if (path === "/list") return `${loads++ === 0 ? "<p>Saved</p>" : ""}<p>All your open orders, by date</p>`;
      return undefined;
    };
    const code = `${BUY} await wait({ seconds: 3 }); if (!(await text({})).includes("Saved")) throw new Error("Not saved");`;
    const session = await start(code, {}, "");
    await expect.poll(async () => JSON.stringify(await rig.events(session)), SOON).toContain('"tool":"wait"');
    killBrowser();
    expect(await rig.get(session, WAIT)).toMatchObject({
      writes_in_doubt: 1,
      error: { message: expect.stringMatching(/Not saved.*may have lost its confirmation/s) },
    });
    expect(orders()).toHaveLength(1);
  });

  it("goes on after a question and an approval that were parked, with the password filled in again", async () => {
    const ask = 'await ask_human({ kind: "question", message: "PIN?", fields: [{ name: "pin", type: "secret" }] })';
    const code = `${fill("Note", '"x"')} const { pin } = ${ask}; ${fill("PIN", "pin")} ${BUY} return ${HEADING}`;
    const asking = await start(code, { approve: [{ action: "Buy" }], limits: { warm_seconds: 0 } });
    await untilParked(asking);
    const holding = (await rig.answer(asking, { pin: PIN })).body;
    await untilParked(holding);
    expect(orders()).toEqual([]);
    expect((await rig.answer(holding, { approved: true })).body.result?.data).toBe("Thank you");
    expect(orders()).toEqual([{ note: "x", pin: PIN }]);
  });

  it("keeps what it has read while it is parked, and opens a confirm() again", async () => {
    const page = `<table><tr><th>User<th>On<tr><td>ann<td><input type=checkbox></table>
      <button onclick="confirm('Sure?') && fetch('/order', { method: 'POST' })">Buy</button>`;
    intercept = (path) => (path === "/" ? page : undefined);
    const code = `await fill({ on: { role: "checkbox", in: input.user }, value: "true" });
      const rows = await table({});
      ${BUY}
      const { colour } = await ask_human({ kind: "question", message: "Which?", fields: [{ name: "colour" }] });
      await dialog({ accept: true });
      await done({ success: false, data: { rows, colour } });`;
    const session = await start(code, { input: { user: "ann" }, limits: { warm_seconds: 0 } });
    await untilParked(session);
    const { result } = (await rig.answer(session, { colour: "red" })).body;
    expect(result).toMatchObject({ success: false, data: { rows: [{ User: "ann", On: "true" }], colour: "red" } });
    expect(orders()).toHaveLength(1);
  });

  it("gives the value of a script that has waited for approval", async () => {
    const code = `return evaluate({ expression: "(await fetch('/order', { method: 'POST' })).status" })`;
    const ended = (await rig.answer(await start(code, { writes: "ask" }), { approved: true })).body;
    expect([ended.result?.data, orders().length]).toEqual([200, 1]);
  });

  it("stops between two calls for a pause, and for a message", async () => {
    const pages = { "/1": Promise.withResolvers(), "/2": Promise.withResolvers() };
    intercept = (path) => pages[path]?.promise.then(() => FORM);
    const reach = (path) => expect.poll(() => rig.site.requests.at(-1)?.path, SOON).toBe(path);
    const session = await start(`await navigate({ url: "/1" }); await navigate({ url: "/2" }); ${BUY}`, {}, "");
    await reach("/1");
    await rig.send(session, "pause");
    pages["/1"].resolve();
    const { interrupt } = await rig.get(session, WAIT);
    await rig.send(session, "resume", { safe_point_id: interrupt.safe_point_id });
    await reach("/2");
    await rig.send(session, "messages", { text: "Do not buy." });
    pages["/2"].resolve();
    expect((await rig.get(session, WAIT)).error.message).toContain("a message came");
    expect([orders(), rig.site.requests.filter(({ path }) => path === "/1").length]).toEqual([[], 1]);
  });
});

describe("run_code", () => {
  it("takes one turn across a restart and an approval, and gives the model the value and a log", async () => {
    const code = `${fill("Note", "input.note")} ${BUY} return evaluate({ expression: "document.cookie" })`;
    const task = rig.play(({ step, news }) =>
      step === 0 ? call("run_code", { code }) : call("done", { message: news }),
    );
    const session = await rig.start({ task, start_url: rig.site.url, input: { note: "x" }, writes: "ask" });
    await rig.service.restart();
    const ended = (await rig.answer(session, { approved: true })).body;
    expect([ended.step, orders()]).toEqual([2, [{ note: "x", pin: "" }]]);
    expect(ended.result.message).toMatch(new RegExp(`${COOKIE}.*Its calls \\(3\\).*w1: POST.*Thank you`, "s"));
    const results = progressOf(await rig.events(session), "action_result");
    expect(JSON.stringify(results)).not.toContain(COOKIE);
  });

  it("can be denied", async () => {
    const task = rig.play(({ step, news }) =>
      step === 0 ? call("run_code", { code: BUY }) : call("done", { message: news }),
    );
    const session = await rig.start({ task, start_url: rig.site.url, deny_tools: ["run_code"] });
    expect([session.result.message, orders()]).toEqual([expect.stringContaining('no tool "run_code"'), []]);
  });
});
