// Storing routines and starting their runs. test/durable/routines/learning.test.ts has the runs that need a page.
import { expect, it } from "vitest";
import { call } from "../support/fake-models.ts";
import { useRig, WAIT } from "../support/rig.ts";
import { ask, done } from "../support/steps.ts";

const rig = useRig({ blank: true, settings: { MAX_SLOTS: 1, MAX_QUEUED: 1 } });

const script = [done("Done")];
const input_schema = { type: "object", properties: { user: { type: "string" }, qty: { type: "integer" } } };
const PIN = { value: "pin-value-4711", domains: ["shop.example"] };
const hook = () => ({ url: `${rig.site.url}/hook`, secret: btoa("a secret of at least 24 bytes") });

const put = (name, body) => rig.api("PUT", `/v1/routines/${name}`, body);
const read = async (path) => (await rig.api("GET", `/v1/routines${path}`)).body;
const create = (body, query = WAIT, init = {}) => rig.api("POST", `/v1/sessions${query}`, body, init);
const keyed = (key) => ({ headers: { "idempotency-key": key } });

function expectRefusal({ status, body }, wanted, words) {
  expect({ status, message: body.error?.message }).toEqual({ status: wanted, message: expect.stringContaining(words) });
}

it("makes a version for each change and none for a repeat, and hides secrets through a round trip", async () => {
  const body = { task: "Greet {{input:user}}", script, input_schema, secrets: { PIN }, webhook: hook() };
  const first = (await put("Greet", body)).body;
  expect(first).toMatchObject({ name: "greet", version: 1, state: "ready", made_by: "caller", learn: "review" });
  expect((await put("greet", body)).body).toEqual(first);
  expect((await put("greet", await read("/greet"))).body).toEqual(first);
  expect((await put("greet", { ...first, task: "Wave" })).body).toMatchObject({ version: 2, task: "Wave" });
  // The values survived the trip: giving them again is no change.
  expect((await put("greet", { ...body, task: "Wave" })).body.version).toBe(2);
  expectRefusal(await put("greet", { ...first, secrets: { PIN: { domains: ["x.example"] } } }), 400, "secrets.PIN");
  expectRefusal(await put("greet", { ...first, webhook: { url: rig.site.url } }), 400, "webhook.secret");

  expect((await rig.api("POST", "/v1/routines/greet/versions/1/use")).body.version).toBe(1);
  expectRefusal(await rig.api("POST", "/v1/routines/greet/versions/3/use"), 404, "no version 3");
  const [list, second, { versions }] = await Promise.all(["", "/greet@2", "/greet/versions"].map(read));
  expect(list.routines).toMatchObject([{ name: "greet", version: 1 }]);
  expect(second).toMatchObject({ version: 2, current_version: 1 });
  expect(versions).toMatchObject([{ current: true }, { current: false }]);
  for (const hidden of [PIN.value, hook().secret])
    expect(JSON.stringify([first, list, second, versions]) + rig.service.logs()).not.toContain(hidden);

  const asBob = { key: rig.service.otherKey };
  expectRefusal(await rig.api("GET", "/v1/routines/greet", undefined, asBob), 404, "greet");
  expectRefusal(await create({ routine: "greet" }, "", asBob), 404, "greet");
});

it.each([
  [{ task: "Greet {{input:usr}}", input_schema }, 'task: input_schema has no field "usr"'],
  [{ task: "Greet", input_schema, unique_by: ["id"] }, 'unique_by: input_schema has no field "id"'],
  [{ task: "Greet", input_schema: { user: "string" } }, "input_schema: must describe an object"],
  [{ task: "Greet", input_schema: { type: "thing" } }, "input_schema"],
  [{ task: "Greet", start_url: "https://{{input:user}}.example/" }, "start_url: may hold"],
  [{ task: "Greet", start_url: "a.example", allowed_domains: ["b.example"] }, "start_url: its host"],
  [{ task: "Greet", deny_tools: ["clack"] }, "deny_tools"],
  [{ task: "Greet", secrets: { KEY: { stored: "NONE" } } }, "secrets.KEY"],
  [{ code: "return (;" }, "code: line 1"],
  [{ task: "Greet", routine: "other" }, "unknown field routine"],
  [{ code: "return '{{input:user}}';" }, "Write input.user"],
  [{ input_schema }, "task: required"],
])("refuses to store %j", async (body, words) => {
  expectRefusal(await put("wrong", body), 400, words);
  expect((await read("/wrong")).error.code).toBe("not_found");
});

it("lets a run add to the routine's policy, and refuses what would take from it", async () => {
  const task = rig.play(() => call("done", { message: "Seen" }));
  await put("strict", {
    ...{ task: `${task} Greet {{input:user}}.`, input_schema, learn: "off", writes: "ask", secrets: { PIN } },
    ...{ allowed_domains: ["*.shop.example"], deny_tools: ["cdp"], limits: { max_steps: 9 }, metadata: { team: "a" } },
  });
  const run = { routine: "strict", input: { user: "Ann" } };
  const loosenings = {
    writes: "allow",
    on_doubt: "warn",
    allow: [{ url: "*" }],
    allowed_domains: ["other.example"],
    limits: { max_steps: 10 },
    secrets: { PIN: { ...PIN, domains: ["other.example"] } },
    start_url: "https://other.example",
    task: "Something else",
    code: "return 1;",
    input: { user: "Ann", qty: "many" },
  };
  for (const [field, value] of Object.entries(loosenings))
    expectRefusal(await create({ ...run, [field]: value }), 400, field === "input" ? "input.qty" : field);
  expectRefusal(await create({ routine: "strict" }), 400, "input.user: required");

  const added = { writes: "none", deny_tools: ["evaluate"], metadata: { row: 1 }, allowed_domains: ["a.shop.example"] };
  const session = await rig.start({ ...run, ...added });
  expect(session).toMatchObject({
    ...{ status: "completed", task: `${task} Greet Ann.`, routine: { name: "strict", version: 1 }, batch_id: null },
    metadata: { team: "a", row: 1 },
  });
  const { system, tools } = rig.model.requests.at(-1).body;
  expect(JSON.stringify(system)).toMatch(/secret:PIN.*only these hosts: a\.shop\.example.*may only read/);
  expect(tools.filter(({ name }) => ["cdp", "evaluate", "save_routine"].includes(name))).toEqual([]);
});

it("gives a repeated create its session after the routine has changed or gone", async () => {
  await put("keyed", { script });
  const { id } = await rig.start({ routine: "keyed" }, WAIT, keyed("once"));
  await put("keyed", { script, input_schema: { ...input_schema, required: ["user"] } });
  expect((await rig.start({ routine: "keyed@1" })).routine.version).toBe(1);
  expect((await read("/keyed@1")).runs).toEqual({ succeeded: 2, needed_model: 0, failed: 0 });
  await rig.api("DELETE", "/v1/routines/keyed");
  const repeat = await create({ routine: "keyed" }, "", keyed("once"));
  expect(repeat).toMatchObject({ status: 200, body: { id, routine: { version: 1 } } });
});

it("starts one session for the same unique values, across races, versions and erasure", async () => {
  const routine = { script, unique_by: ["order", "shop"] };
  const order = (input, more = {}, init = {}) => create({ routine: "once", input, ...more }, WAIT, init);
  await put("once", routine);
  expect((await order({ order: 1, shop: "a" }, { writes: "none" })).status).toBe(201);

  const racing = await Promise.all([order({ order: 1, shop: "a" }), order({ shop: " a ", order: "1", note: "x" })]);
  expect(racing.map(({ status, body }) => `${status} ${body.duplicate}`).sort()).toEqual(["200 true", "201 undefined"]);
  const { id } = racing[0].body;
  expect(racing[1].body).toMatchObject({ id, status: "completed" });
  const twins = await Promise.all([1, 2].map(() => order({ order: 2, shop: "a" }, {}, keyed("twin"))));
  expect(twins.map(({ status, body }) => `${status} ${body.duplicate}`).sort()).toEqual([
    "200 undefined",
    "201 undefined",
  ]);

  await put("once", { ...routine, task: "Changed", unique_by: ["shop", "order"] });
  for (const erased of [id, twins[0].body.id]) await rig.api("DELETE", `/v1/sessions/${erased}`);
  expect(await order({ order: 1, shop: "a" })).toMatchObject({
    status: 409,
    body: { error: { code: "duplicate_input", session_id: id } },
  });
  expect((await order({ order: 2, shop: "a" }, {}, keyed("twin"))).status).toBe(409);

  await rig.api("DELETE", "/v1/routines/once");
  await put("once", routine);
  expect((await order({ order: 1, shop: "a" })).status).toBe(201);
  await rig.expectIdle();
});

it("does not use up a unique input on a create that the queue refuses", async () => {
  await put("queued", { script, unique_by: "order" });
  const stalled = rig.stall();
  await rig.start({ task: stalled.task }, "");
  await stalled.asked;
  await rig.start({ script }, "");
  const run = { routine: "queued", input: { order: 1 } };
  expect((await create(run)).body.error.code).toBe("queue_full");
  stalled.release(call("done", { message: "Released" }));
  await rig.expectIdle();
  expect((await rig.start(run)).status).toBe("completed");
});

it("keeps a deleted routine's late report from the next routine of that name", async () => {
  await put("reborn", { script: [ask("question", "Go on?")] });
  const waiting = await rig.start({ routine: "reborn" });
  await rig.api("DELETE", "/v1/routines/reborn");
  await put("reborn", { script });
  expect((await rig.answer(waiting, { answer: "Yes" })).body.status).toBe("completed");
  expect(await read("/reborn")).toMatchObject({ version: 1, runs: { succeeded: 0 } });
});

it("makes a routine from a session, with its policy and without what a person entered", async () => {
  const policy = { writes: "ask", approve: [{ action: "Pay" }], allowed_domains: ["shop.example"] };
  const steps = [ask("question", "Code?", [{ name: "OTP", type: "secret" }])];
  await rig.api("PUT", "/v1/secrets/SHOP", { ...PIN, value: "stored-value-0815" });
  const KEY = { stored: "SHOP" };
  const session = await rig.start({ ...policy, script: steps, secrets: { PIN, KEY }, metadata: { ticket: 1 } });
  await rig.answer(session, { OTP: "otp-value-1234" });
  const body = { from_session: session.id, task: "Pay" };
  const saved = (await put("saved", body)).body;
  expect(saved).toMatchObject({ ...policy, task: body.task, script: steps, session_id: session.id, learn: "review" });
  expect([saved.secrets, saved.metadata]).toEqual([{ PIN: { type: "value", domains: PIN.domains }, KEY }, {}]);
  expect((await put("saved", { ...saved, secrets: { PIN, KEY } })).body.version).toBe(1);
  // The script would pay the same person for every input.
  expect((await put("saved", { ...body, task: "Pay {{input:user}}" })).body).toMatchObject({
    ...policy,
    state: "no_code",
  });
  expectRefusal(await rig.api("PUT", "/v1/routines/saved", body, { key: rig.service.otherKey }), 404, "session");
});
