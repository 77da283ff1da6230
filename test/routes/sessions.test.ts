import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { describe, expect, it } from "vitest";
import { LIMITS } from "../../src/protocol/limits.ts";
import { call, findRef } from "../support/fake-models.ts";
import { fold, progressOf, statesOf, useRig, WAIT } from "../support/rig.ts";
import { ask, done } from "../support/steps.ts";

const rig = useRig({
  settings: { MAX_SLOTS: 1, PUBLIC_URL: " Belay.example/ " },
  pages: { "/": `<form method=post action=/order><button>Pay</button></form>`, "POST /order": "<h1>Thanks</h1>" },
});

describe("the main job", () => {
  it("takes a task over HTTP, does it in a browser, and gives events and a result", async () => {
    const task = rig.play(({ step, text }) =>
      step === 0
        ? { text: "Paying.", calls: [{ name: "click", args: { ref: findRef(text, 'button "Pay"') } }] }
        : call("done", { message: text.includes("Thanks") ? "Paid" : "Lost", data: { total: 3 } }),
    );
    const session = await rig.start({
      task,
      start_url: rig.site.url.replace("http://", " "),
      metadata: { ticket: "42" },
    });

    expect(session).toMatchObject({
      status: "completed",
      run: 1,
      step: 2,
      browser: "none",
      url: `${rig.site.url}/order`,
      writes_in_doubt: 0,
      result: { success: true, message: "Paid", data: { total: 3 }, files: [] },
      metadata: { ticket: "42" },
    });
    expect(session.usage.cost_usd).toBeGreaterThan(0);
    expect(session.usage.browser_seconds).toBeGreaterThan(0);
    expect(session.links.watch).toMatch(/^https:\/\/belay\.example\/w\//);
    const events = await rig.events(session);
    expect(session).toMatchObject(fold(events));
    expect(statesOf(events)).toEqual(["queued", "running", "completed"]);
    expect(events.at(-1)).toMatchObject({ type: "state", seq: session.last_seq });
    expect(progressOf(events, "message")).toEqual([{ step: 1, kind: "message", from: "model", text: "Paying." }]);
    expect(progressOf(events, "action").map(({ tool }) => tool)).toEqual(["click", "done"]);
    expect((await rig.get(session, "/writes")).writes).toMatchObject([
      { step: 1, method: "POST", status: 200, by: "agent" },
    ]);
    expect((await rig.get(session, "/safe-points")).safe_points.at(-1)).toMatchObject(session.safe_point);
    expect(await rig.slots()).toEqual({ slots: { max: 1, used: 0 }, browsers: { max: 10, open: 0 }, queued: 0 });
  });

  it("hides a denied tool from the model, and refuses a call of it", async () => {
    const views = [];
    const task = rig.play((view) =>
      views.push(view) === 1 ? call("cdp", { method: "Page.enable" }) : call("done", { message: "x" }),
    );
    await rig.start({ task, deny_tools: [" CDP "], instructions: "Be brief." });
    expect(JSON.stringify(views[0].tools)).not.toContain('"cdp"');
    expect(views[0].system).toContain("Be brief.");
    expect(views[1].news).toContain('There is no tool "cdp"');
  });

  it("serves the basic path, on the same sessions", async () => {
    const { body, status } = await rig.api("POST", "/tasks", { task: rig.play(() => call("done", { message: "42" })) });
    expect([status, body.output]).toEqual([201, null]);
    expect((await rig.api("GET", `/tasks/${body.id}${WAIT}`)).body).toEqual({
      id: body.id,
      status: "completed",
      output: "42",
      error: null,
    });
    expect((await rig.get(body)).result.message).toBe("42");
  });

  it("cancels from any state, hanging up on the model, and again without harm", async () => {
    const stalled = rig.stall();
    const running = await rig.start({ task: stalled.task }, "");
    const queued = await rig.start({ task: stalled.task }, "?wait=0.2");
    expect(queued).toMatchObject({ status: "queued", queue_position: 1, browser: "none" });
    const { signal } = await stalled.asked;
    for (const session of [queued, running, running]) {
      expect(await rig.send(session, "cancel")).toMatchObject({ status: 200, body: { status: "cancelled" } });
    }
    await expect.poll(() => signal.aborted).toBe(true);
    expect(statesOf(await rig.events(queued))).toEqual(["queued", "cancelled"]);
    expect(statesOf(await rig.events(running))).toEqual(["queued", "running", "cancelled"]);
    await rig.expectIdle();
  });
});

describe("Idempotency-Key", () => {
  it("makes one session of racing repeats, per owner, and names it in a conflict", async () => {
    const headers = { "idempotency-key": "order 42" };
    const body = { script: [done("once")], metadata: { a: "1", b: "2" } };
    const replies = await Promise.all(
      Array.from({ length: 8 }, () => rig.api("POST", "/v1/sessions", body, { headers })),
    );
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 200, 200, 200, 200, 200, 201]);
    const { id } = replies[0].body;
    expect(new Set(replies.map(({ body }) => body.id)).size).toBe(1);

    const reordered = await rig.api(
      "POST",
      `/v1/sessions${WAIT}`,
      { metadata: { b: "2", a: "1" }, script: body.script },
      { headers },
    );
    expect(reordered).toMatchObject({ status: 200, body: { id, status: "completed", run: 1 } });
    const other = await rig.api("POST", "/v1/sessions", { script: [done("twice")] }, { headers });
    expect(other).toMatchObject({ status: 409, body: { error: { code: "idempotency_conflict", session_id: id } } });
    expect((await rig.start(body, WAIT, { headers, key: rig.service.otherKey })).id).not.toBe(id);
  });
});

describe("bad input", () => {
  const task = "x";
  const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  const nested = (depth) => (depth === 0 ? 1 : { a: nested(depth - 1) });

  it.each(
    [
      ['{"task": "x",}', "not valid JSON"],
      ["[]", "must be an object"],
      [{ task, secrets: { pw: "abc" } }, "secrets.pw: must be an object with the fields value, totp, domains, stored"],
      [{ script: [done("x"), { tool: "clik" }] }, "script[1].tool"],
      [{ task, start_url: "a.example", allowed_domains: ["*.a.example"] }, "allowed_domains"],
      [new Uint8Array([0xff, 0xfe, 0x7b, 0, 0x7d, 0]), "UTF-8"],
      [{ task, allowed_domains: ["a.example,b.example"] }, "allowed_domains[0]: must be a host"],
      [{ task, approve: [{ url: "POST shop.example/pay*" }] }, "approve[0].url: must be the URL alone"],
      [{ task, approve: [{ url: "'shop.example/pay*'" }] }, "approve[0].url: must not stand in quotes"],
      [{ task, approve: [{ url: "a.example/pay*,a.example/send*" }] }, "approve[0].url: must be one pattern"],
      [{}, "task: required"],
      [{ task: "  " }, "task: must not be empty"],
      [{ task, tsak: 1 }, "tsak"],
      [{ task, limits: { max_step: 1 } }, "max_step"],
      [{ task, model: "acme/one" }, "acme"],
      [{ task, model: "openai/gpt" }, "OPENAI_API_KEY"],
      [{ task, model: "script" }, "script: required"],
      [{ task, start_url: "file:///etc/passwd" }, "start_url"],
      [{ task, start_url: "javascript:alert(1)" }, "start_url"],
      [{ task, output_schema: { type: "objekt" } }, "output_schema"],
      [{ task, deny_tools: ["done"] }, "deny_tools"],
      [{ task, files: ["file_nope"] }, "file_nope"],
      [{ task, model: "anthropic/unheard-of", limits: { max_cost_usd: 1 } }, "no known price"],
      [{ task, approvals_by: "link" }, "webhook"],
      [{ task, webhook: { url: "https://hooks.example", secret: "short" } }, "webhook.secret"],
      [{ task: "x".repeat(LIMITS.task_chars + 1) }, "task"],
      [{ task, metadata: Object.fromEntries(many(LIMITS.metadata_keys + 1, (key) => [key, ""])) }, "metadata"],
      [{ task, metadata: { a: "x".repeat(LIMITS.metadata_value_chars + 1) } }, "metadata"],
      [{ script: many(LIMITS.script_steps + 1, () => done("x")) }, "script"],
      [{ task, output_schema: { description: "x".repeat(LIMITS.schema_bytes) } }, "output_schema"],
      [{ task, output_schema: nested(LIMITS.nesting_depth) }, "nested"],
      [`${"[".repeat(400_000)}${"]".repeat(400_000)}`, "nested"],
      [{ task, limits: { max_steps: LIMITS.steps_per_run + 1 } }, "limits.max_steps"],
    ].map(([body, cause]) => [cause, body]),
  )("is a 400 that says %j, and starts nothing", async (cause, body) => {
    const reply = await rig.api("POST", "/v1/sessions", body);
    expect(reply).toMatchObject({
      status: 400,
      body: { error: { code: "invalid_request", message: expect.stringContaining(cause) } },
    });
    expect(await rig.slots()).toMatchObject({ slots: { used: 0 }, queued: 0 });
  });

  it.each(["with", "without"])("gets its refusal to a client that sends 10 MiB %s a length first", async (length) => {
    const session = await rig.start({ script: [ask("question", "Colour?")] });
    const link = new URL(session.interrupt.respond_url).pathname;
    const commands = ["respond", "resume", "pause", "cancel", "messages"].map((verb) => `${session.id}/${verb}`);
    const limited = ["/v1/sessions", ...commands.map((path) => `/v1/sessions/${path}`), "/tasks", "/mcp", link];
    const cases = [
      ...limited.map((path) => [`POST ${path}`, 413]),
      ["PUT /v1/profiles/large", 413],
      ["POST /v1/files?name=a/b", 400],
      ["POST /v1/nowhere", 404],
      ["POST /h/altered", 404],
    ];
    const body = Buffer.alloc(10 * 2 ** 20, " ");
    for (const [route, status] of cases) {
      const [method, path] = route.split(" ");
      const headers = {
        authorization: `Bearer ${rig.service.key}`,
        accept: "application/json, text/event-stream",
        "content-type": "application/json",
        ...(length === "with" ? { "content-length": body.length } : { "transfer-encoding": "chunked" }),
      };
      const request = httpRequest(rig.service.url + path, { method, headers });
      // Many clients read no reply until they have sent everything, so the sending must succeed too.
      const sent = new Promise((resolve) => request.write(body, resolve));
      const [[reply], failure] = await Promise.all([once(request.end(), "response"), sent]);
      expect([route, reply.resume().statusCode, failure ?? null]).toEqual([route, status, null]);
    }
    await rig.send(session, "cancel");
  });

  it("refuses a body past the limit, and never quotes a broken one", async () => {
    const large = await rig.api("POST", "/v1/sessions", { task: "x".repeat(LIMITS.body_bytes) });
    expect(large).toMatchObject({ status: 413, body: { error: { code: "too_large" } } });
    const broken = await rig.api("POST", "/v1/sessions", '{"secrets": {"pw": {"value": hunter2}}}');
    expect(JSON.stringify(broken.body)).not.toContain("hunter");
  });

  it("names a bad query parameter", async () => {
    for (const [query, name] of [
      ["?wait=301", "wait"],
      ["?wait=soon", "wait"],
      ["?wiat=1", "wiat"],
    ]) {
      const { status, body } = await rig.api("POST", `/v1/sessions${query}`, { task });
      expect([status, body.error.message]).toEqual([400, expect.stringContaining(name)]);
    }
  });

  it("takes a body with a byte-order mark, CRLF and no content type, and a scheme in any letter case", async () => {
    const body = `\uFEFF${JSON.stringify({ script: [done("ok")], mode: " CLI ", start_url: null }, null, 2).replaceAll("\n", "\r\n")}\r\n`;
    const session = await rig.start(body, WAIT, {
      key: null,
      headers: { authorization: `bearer  ${rig.service.key}` },
    });
    expect(session.result.message).toBe("ok");
  });

  it("names a missing setting on every route", async () => {
    await rig.service.restart({ BELAY_SECRET: "short" });
    const { status, body } = await rig.api("GET", "/healthz");
    expect([status, body.error.code, body.error.message]).toEqual([
      500,
      "misconfigured",
      expect.stringContaining("BELAY_SECRET"),
    ]);
  });
});
