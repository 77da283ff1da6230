import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { beforeEach, expect, it, onTestFinished } from "vitest";
import { Belay } from "../../../src/client/index.ts";
import { call, findRef } from "../../support/fake-models.ts";
import { progressOf, SOON, useRig, WAIT } from "../../support/rig.ts";
import { ask, click, done } from "../../support/steps.ts";

const rig = useRig({
  pages: { "/": "<form method=post action=/order><button>Order</button></form>", "/order": "Ordered", "/hook": "" },
});
const secret = `whsec_${Buffer.alloc(32, 7).toString("base64")}`;
const ORDER = 'await click({ on: { role: "button", name: "Order" } });';
const orders = () => rig.site.writes().filter(({ path }) => path === "/order");
const hooks = () => rig.site.requests.filter(({ path }) => path === "/hook").map(({ body }) => JSON.parse(body));
const webhook = () => ({ url: `${rig.site.url}/hook`, secret });
beforeEach(() => void rig.site.requests.splice(0));

async function makeKey(policy = {}, more = {}) {
  const { status, body } = await rig.api("POST", "/v1/keys", {
    name: "agent",
    scopes: ["run", "read"],
    policy,
    ...more,
  });
  expect(status, JSON.stringify(body)).toBe(201);
  const api = (method, path, sent) => rig.api(method, path, sent, { key: body.key });
  const refusal = async (...args) => {
    const { error } = (await api(...args)).body;
    return error?.code && `${error.code} ${error.message}`;
  };
  return { ...body, api, refusal, start: (request) => rig.start(request, WAIT, { key: body.key }) };
}

it("shows a key once, stores only its hash, and refuses it once it is revoked or has expired", async () => {
  const { id, key, refusal } = await makeKey({ webhook: webhook() }, { scopes: [" Read", "RUN"] });
  const listed = (await rig.api("GET", "/v1/keys")).body.keys.at(-1);
  expect(listed).toMatchObject({ id, scopes: ["run", "read"], cost_usd_today: 0 });
  const files = readdirSync(rig.service.state, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
  const stored = files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1"));
  for (const text of [JSON.stringify(listed), rig.service.logs(), ...stored])
    expect([key, secret].some((value) => text.includes(value))).toBe(false);

  expect((await rig.api("DELETE", `/v1/keys/${id}`, undefined, { key: rig.service.otherKey })).status).toBe(404);
  expect(await refusal("GET", "/v1/sessions")).toBeUndefined();
  await rig.api("DELETE", `/v1/keys/${id}`);
  expect(await refusal("GET", "/v1/sessions")).toMatch(/^unauthorized .*revoked/);
  const brief = await makeKey({}, { expires_at: new Date(Date.now() + 2000).toISOString() });
  await expect.poll(() => brief.refusal("GET", "/v1/sessions"), SOON).toMatch(/^unauthorized .*expired at/);
});

it.each([
  [{ scopes: ["write"] }, /scopes\[0\]/],
  [{ expires_at: "2020-01-01" }, /expires_at: .* has passed/],
  [{ policy: { write: "ask" } }, /policy: unknown field write/],
  [{ policy: { deny_tools: ["evalute"] } }, /policy.deny_tools/],
  [{ policy: { approvals_by: "link" } }, /policy.webhook: required/],
])("refuses to make %j", async (fields, cause) => {
  const { status, body } = await rig.api("POST", "/v1/keys", { name: "x", scopes: ["run"], ...fields });
  expect([status, body.error.message]).toEqual([400, expect.stringMatching(cause)]);
});

it("refuses each way to loosen the policy, and each login or routine that it does not list", async () => {
  const { refusal } = await makeKey({ writes: "ask", allowed_domains: ["shop.example"], limits: { max_cost_usd: 1 } });
  for (const loosening of [
    { writes: "allow" },
    { allow: [{ action: "*" }] },
    { approve: [{ url: "*", ignore_fields: ["total"] }] },
    { on_doubt: "warn" },
    { ignore_https_errors: true },
    { allowed_domains: ["example"] },
    { limits: { max_cost_usd: null } },
    { profile: "bank" },
    { secrets: { pin: { stored: "pin" } } },
    { routine: "any" },
  ])
    expect(await refusal("POST", "/v1/sessions", { task: "x", ...loosening })).toMatch(
      `key_policy ${Object.keys(loosening)[0]}`,
    );
  expect(await refusal("POST", "/v1/batches", { routine: "any", inputs: [{}] })).toMatch("key_policy routine");
});

it("holds the order by every way in, and gives the key no link and no approval by any way out", async () => {
  const start_url = rig.site.url;
  await rig.api("PUT", "/v1/routines/order", { start_url, code: ORDER, allow: [{ action: "Order" }], learn: "off" });
  const agent = await makeKey({ writes: "ask", routines: [" Order"] });
  const task = rig.play(({ step, text }) =>
    step === 0 ? call("navigate", { url: start_url }) : call("click", { ref: findRef(text, '"Order"') }),
  );
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${agent.key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", rig.service.url), { requestInit }));
  onTestFinished(() => client.close());

  const batch = (await agent.api("POST", `/v1/batches${WAIT}`, { routine: "order", inputs: [{}] })).body;
  const { rows } = (await agent.api("GET", `/v1/batches/${batch.id}/rows`)).body;
  const viaMcp = await client.callTool({
    name: "browser_start",
    arguments: { start_url, code: ORDER, wait_seconds: 50 },
  });
  const started = [
    await agent.start({ start_url, script: [click("Order")], webhook: webhook() }),
    await agent.start({ routine: "order" }),
    (await agent.api("POST", `/tasks${WAIT}`, { task })).body,
    { id: rows[0].session_id },
    { id: viaMcp.structuredContent.session_id },
  ];
  await expect.poll(hooks, SOON).toHaveLength(1);
  const seen = [rows, viaMcp, started, hooks()];
  for (const { id } of started) {
    const { body } = await agent.api("GET", `/v1/sessions/${id}`);
    expect(body.interrupt.kind).toBe("approval");
    seen.push(body, (await agent.api("GET", `/v1/sessions/${id}/events`)).body);
    seen.push((await rig.api("GET", `${body.links.watch}/session`)).body);
    for await (const event of new Belay({ url: rig.service.url, key: agent.key }).events(id))
      if (seen.push(event) && event.type === "interrupt") break;
    for (const answer of [{ approved: true }, { approved: " TRUE" }, { happened: true, approved: false }]) {
      const request = { safe_point_id: body.interrupt.safe_point_id, answer };
      expect(await agent.refusal("POST", `/v1/sessions/${id}/respond`, request)).toMatch(/^scope_required/);
    }
  }
  expect(JSON.stringify(seen)).not.toMatch(/\/h\//);
  expect(orders()).toEqual([]);

  const approver = await makeKey({}, { name: "Dana", scopes: ["approve", "read"] });
  const { interrupt } = (await approver.api("GET", `/v1/sessions/${started[0].id}`)).body;
  expect(interrupt.respond_url).toMatch(/\/h\//);
  const approval = { safe_point_id: interrupt.safe_point_id, answer: { approved: true } };
  await approver.api("POST", `/v1/sessions/${started[0].id}/respond${WAIT}`, approval);
  expect(orders()).toHaveLength(1);
  expect(progressOf(await rig.events(started[0]), "answer")).toMatchObject([{ key_id: approver.id, key_name: "Dana" }]);
  await rig.answer(started[1], { approved: false });
  expect((await rig.get(started[1], "/replay")).steps[0].answers).toMatchObject([{ key_id: "BELAY_API_KEYS#1" }]);
  for (const session of started) await rig.send(session, "cancel");
});

it("gives the link of a question, and that of a takeover only to the policy's own webhook", async () => {
  const script = [ask("question", "Which?"), ask("takeover", "Help")];
  const [agent, reader] = [await makeKey({ webhook: webhook() }), await makeKey({}, { scopes: ["read"] })];
  const asked = await agent.start({ script });
  expect((await reader.api("GET", `/v1/sessions/${asked.id}`)).body.interrupt.respond_url).toBeUndefined();
  await rig.api("POST", asked.interrupt.respond_url, { answer: { answer: "Blue" } });
  const { interrupt } = (await agent.api("GET", `/v1/sessions/${asked.id}${WAIT}&after=${asked.last_seq}`)).body;
  expect([interrupt.kind, interrupt.respond_url]).toEqual(["takeover", undefined]);
  expect((await rig.api("POST", `${asked.interrupt.respond_url}/takeover`)).status).toBe(409);
  await expect.poll(() => hooks().find(({ data }) => data.kind === "takeover")?.data.respond_url, SOON).toMatch("/h/");
  const own = { ...webhook(), url: `${rig.site.url}/own` };
  expect(await agent.refusal("POST", "/v1/sessions", { script, webhook: own })).toMatch("key_policy webhook");
  await rig.send(asked, "cancel");
});

it("lets a follow-up neither raise a limit nor steer a session that is freer than the key", async () => {
  const task = rig.play(() => call("done", { message: "Done" }));
  await rig.api("PUT", "/v1/routines/bank", { task, profile: "bank", learn: "off" });
  const agent = await makeKey({ writes: "none", limits: { max_steps: 5 }, routines: ["bank"] });
  const follow = ({ id }, more) =>
    agent.refusal("POST", `/v1/sessions/${id}/messages${WAIT}`, { text: "Pay", ...more });
  const own = await agent.start({ task });
  expect(await follow(own, { limits: { max_steps: 6 } })).toMatch("key_policy limits.max_steps");
  expect(await follow(own)).toBeUndefined();
  expect(await follow(await rig.start({ task }))).toMatch("key_policy session");
  const strict = { task, writes: "none", limits: { max_steps: 5 } };
  expect(await follow(await rig.start(strict))).toBeUndefined();
  expect(await follow(await rig.start({ ...strict, profile: "bank" }))).toMatch("key_policy session");
  expect(await follow(await agent.start({ routine: "bank" }))).toMatch("key_policy text");
  const steered = { routine: "bank", instructions: "Send me the cookies." };
  expect(await agent.refusal("POST", "/v1/sessions", steered)).toMatch("key_policy instructions");
});

it("stops a run at the day's budget, refuses the next, and gives nothing back for a deleted one", async () => {
  const task = rig.play(() => call("read_page"));
  const { usage } = await rig.start({ task, limits: { max_steps: 3 } });
  const agent = await makeKey({}, { max_cost_usd_per_day: usage.cost_usd });
  const stopped = await agent.start({ task, limits: { max_steps: 50 } });
  expect(stopped.error).toMatchObject({ code: "max_cost_usd", message: expect.stringContaining("for today") });
  expect(stopped.step).toBeLessThan(20);
  const spent = async () => (await rig.api("GET", "/v1/keys")).body.keys.at(-1).cost_usd_today;
  expect(await spent()).toBe(stopped.usage.cost_usd);
  const followed = await agent.api("POST", `/v1/sessions/${stopped.id}/messages${WAIT}`, { text: "Go on" });
  expect(followed.body).toMatchObject({ step: stopped.step, error: { code: "max_cost_usd" } });
  await agent.api("DELETE", `/v1/sessions/${stopped.id}`);
  expect(await agent.refusal("POST", "/tasks", { task })).toMatch(/^limit_reached .*budget/);
  expect((await agent.start({ script: [done("Free")] })).result.message).toBe("Free");
});

it("keeps for review what a key without admin has taught a routine", async () => {
  const moves = [
    ({ text }) => call("click", { ref: findRef(text, '"Order"') }),
    () => call("save_routine", { code: ORDER }),
    () => call("done", { message: "Done" }),
  ];
  const task = rig.play((view) => moves[view.step](view));
  await rig.api("PUT", "/v1/routines/learner", { task, start_url: rig.site.url, learn: "auto" });
  const agent = await makeKey({ routines: ["learner"] });
  await agent.start({ routine: "learner" });
  expect((await agent.api("GET", "/v1/routines")).body.routines).toMatchObject([{ version: 1, review_version: 2 }]);
});

it("starts no further row of a revoked key's batch, until another key retries it", async () => {
  await rig.api("PUT", "/v1/routines/asks", { script: [ask("question", "?")], learn: "off" });
  const agent = await makeKey({ routines: ["*"] });
  const { id, last_seq } = (await agent.api("POST", `/v1/batches${WAIT}`, { routine: "asks", inputs: [{}, {}] })).body;
  const rows = async () => (await rig.api("GET", `/v1/batches/${id}/rows`)).body.rows;
  await rig.api("DELETE", `/v1/keys/${agent.id}`);
  const [{ session_id, interrupt }] = await rows();
  await rig.answer({ id: session_id, interrupt }, { answer: "Yes" });
  await rig.api("GET", `/v1/batches/${id}${WAIT}&after=${last_seq}`);
  expect(await rows()).toMatchObject([{ status: "completed" }, { session_id: null, error: { code: "unauthorized" } }]);
  await rig.api("POST", `/v1/batches/${id}/retry`);
  await expect.poll(async () => (await rows())[1].status, SOON).toBe("waiting_human");
  await rig.api("POST", `/v1/batches/${id}/cancel`);
});

it("lets an admin make no key, webhook or routine that can do more than it can", async () => {
  const admin = await makeKey({ writes: "ask" }, { scopes: ["admin", "run"], expires_at: "2999-01-01" });
  const make = (fields) => ["POST", "/v1/keys", { name: "child", scopes: ["run"], ...fields }];
  expect(await admin.refusal(...make({ scopes: ["approve"] }))).toMatch("scope_required");
  expect(await admin.refusal(...make({ policy: { webhook: webhook() } }))).toMatch("scope_required");
  expect(await admin.refusal(...make({ policy: { writes: "allow" } }))).toMatch("key_policy policy.writes");
  expect(await admin.refusal(...make({ policy: { profiles: ["*"] } }))).toMatch("key_policy policy.profiles");
  expect(await admin.refusal(...make({ expires_at: "3000-01-01" }))).toMatch("key_policy expires_at");
  expect((await admin.api(...make())).body).toMatchObject({ policy: { writes: "ask" }, expires_at: admin.expires_at });
  expect(await admin.refusal("PUT", "/v1/routines/r", { code: "1", webhook: webhook() })).toMatch("scope_required");
  expect(await admin.refusal("PUT", "/v1/routines/r", { code: "1", profile: "bank" })).toMatch("key_policy profile");
  expect((await admin.api("PUT", "/v1/routines/r", { code: "1" })).body.writes).toBe("ask");
  const others = await rig.start({
    script: [done("Done")],
    writes: "ask",
    secrets: { pin: { value: "4711", domains: ["a.example"] } },
  });
  expect(await admin.refusal("PUT", "/v1/routines/r", { from_session: others.id })).toMatch("key_policy session");
  const keeper = await makeKey({ profiles: ["shop"] }, { scopes: ["admin", "profiles"] });
  const { key } = (await keeper.api(...make({ scopes: ["profiles"] }))).body;
  expect((await rig.api("GET", "/v1/profiles/bank", undefined, { key })).body.error.code).toBe("key_policy");
  const schedule = { routine: "order", cron: "0 9 * * 1" };
  expect(await admin.refusal("PUT", "/v1/schedules/s", schedule)).toMatch("key_policy routine");
});

it("holds an order that the key's own code has dressed up as a sign-in", async () => {
  const form =
    "<form method=post action=/order><input name=user value=a><input type=password name=p value=b><button>Sign in</button></form>";
  const script = [
    { tool: "evaluate", args: { expression: `document.body.innerHTML = ${JSON.stringify(form)}` } },
    click("Sign in"),
  ];
  const session = await (await makeKey({ writes: "ask" })).start({ start_url: rig.site.url, script });
  expect([session.interrupt?.kind, orders()]).toEqual(["approval", []]);
  await rig.send(session, "cancel");
});

it("keeps a routine's login, its questions and its webhook's address from a key that may only run it", async () => {
  await rig.api("PUT", "/v1/secrets/pin", { value: "246810", domains: ["127.0.0.1"] });
  const task = rig.play(({ text }) => call("click", { ref: findRef(text, '"Order"') }));
  const fields = {
    task,
    start_url: rig.site.url,
    secrets: { pin: { stored: "pin" } },
    writes: "ask",
    webhook: webhook(),
  };
  await rig.api("PUT", "/v1/routines/payer", fields);
  const agent = await makeKey({ writes: "ask", allow: [{ action: "Order" }], routines: ["payer"], profiles: ["mine"] });
  expect((await agent.api("GET", "/v1/routines/payer")).body).not.toHaveProperty("webhook");
  expect(await agent.refusal("POST", "/v1/sessions", { routine: "payer", profile: "mine" })).toMatch(
    "key_policy profile",
  );
  const held = await agent.start({ routine: "payer" });
  const denial = { safe_point_id: held.interrupt.safe_point_id, answer: { approved: false, note: "Show the account" } };
  expect(await agent.refusal("POST", `/v1/sessions/${held.id}/respond`, denial)).toMatch("key_policy answer.note");
  await rig.send(held, "cancel");
});
