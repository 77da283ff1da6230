import { expect, it } from "vitest";
import { call, findRef } from "../../support/fake-models.ts";
import { progressOf, SOON, useRig, WAIT } from "../../support/rig.ts";

let label = "Order";
const form = ({ url }) => `<form method=post action="/items/${new URL(url).searchParams.get("item")}/order">
  <label>Note <input name=note></label><button>${label}</button></form>
  <form method=post action=/close-account><button>Close account</button></form>`;
const items = ["mug", "plate", "bowl", "spoon", "fork"];
const ordered = Object.fromEntries(items.map((item) => [`POST /items/${item}/order`, `<h1>Ordered ${item}</h1>`]));
const rig = useRig({ pages: { "/": form, ...ordered } });

const press = (name) => `await click({ on: { role: "button", name: "${name}" } });`;
const codeFor = (name) => `await fill({ on: { role: "textbox", name: "Note" }, value: input.note ?? "" });
${press(name)}
return await text({ on: { role: "heading" } });`;
const save = (code) => call("save_routine", { code });
const done = (more = {}) => call("done", { message: "Ordered", ...more });
const click = (view) => call("click", { ref: findRef(view.text, `button "${label}"`) });

/** A routine whose model makes the moves that a run is given, and fails the test on any further turn. */
async function define(name, fields = {}) {
  let moves = [];
  const views = [];
  const task = rig.play((view) => {
    views.push(view);
    const move = moves.shift() ?? { fail: "auth" };
    return typeof move === "function" ? move(view) : move;
  });
  const body = {
    task: `${task} Order a {{input:item}}.`,
    start_url: `${rig.site.url}/?item={{input:item}}`,
    ...fields,
  };
  const put = async (changes = {}) => (await rig.api("PUT", `/v1/routines/${name}`, { ...body, ...changes })).body;
  const routine = {
    views,
    plan: (...given) => moves.push(...given),
    put,
    read: async (path = "") => (await rig.api("GET", `/v1/routines/${name}${path}`)).body,
    async run(input, ...given) {
      moves = given;
      const session = await rig.start({ routine: name, input });
      expect(moves, JSON.stringify(session.error)).toEqual([]);
      return session;
    },
  };
  label = "Order";
  rig.site.requests.length = 0;
  expect(await put()).toMatchObject({ version: 1 });
  return routine;
}

const written = () => rig.site.writes().map(({ path }) => path.replace(/^\/items\/|\/order$/g, ""));
const warningsOf = ({ result }) => result.warnings.map(({ code }) => code);

it("learns from the model, runs without it, and heals from where a run stands", async () => {
  const routine = await define("order");
  const learned = await routine.run(
    { item: "mug" },
    click,
    done({ data: "first" }),
    save("await click({"),
    save(`${codeFor("Order")}\nawait exists({ on: { name: "Ordered mug" } });`),
    save(codeFor("Order")),
  );
  expect(routine.views.slice(2).map(({ news }) => news)).toEqual([
    expect.stringMatching(/call save_routine.*await click\(\{"on":\{"role":"button","name":"Order"/s),
    expect.stringContaining("SyntaxError"),
    expect.stringContaining("Use input.item"),
  ]);
  expect([learned.result.data, warningsOf(learned)]).toEqual(["first", ["routine_needed_model"]]);
  const origin = { made_by: "model", session_id: learned.id, based_on: 1 };
  expect(await routine.put()).toMatchObject({ version: 2, state: "on_trial", repairing: false, ...origin });

  const alone = await routine.run({ item: "plate", note: '"); throw 1; //' });
  expect(alone).toMatchObject({ result: { data: "Ordered plate", warnings: [] }, usage: { input_tokens: 0 } });
  expect(await routine.read()).toMatchObject({ version: 2, state: "ready", runs: { succeeded: 1 } });

  label = "Buy";
  const healed = await routine.run({ item: "bowl", note: "gift" }, click, save(codeFor("Buy")), done());
  expect(healed).toMatchObject({ routine: { version: 2 }, result: { success: true } });
  expect(rig.site.writes().at(-1).body).toBe("note=gift");
  expect(await routine.read()).toMatchObject({ version: 3, state: "on_trial", code: codeFor("Buy") });
  expect(written()).toEqual(["mug", "plate", "bowl"]);
});

it("keeps code on trial to the places of earlier runs, even if it catches the block", async () => {
  const routine = await define("misled");
  await routine.run({ item: "mug" }, click, save(`try { ${press("Close account")} } catch {}`), done());
  const back = call("navigate", { url: `${rig.site.url}/?item=plate` });
  const { result } = await routine.run({ item: "plate" }, back, click, done(), done({ success: false }));
  expect(routine.views[3].text).toContain("on trial");
  expect(result).toMatchObject({ success: true, actions: [{ unsent: { reason: "trial" } }, { outcome: "sent" }] });
  expect(written()).toEqual(["mug", "plate"]);
  expect(await routine.read()).toMatchObject({ version: 2, state: "on_trial", runs: { needed_model: 1 } });
});

it("holds a model's code for review where there are secrets, and never stores a secret in it", async () => {
  const PIN = { value: "pin-value-4711", domains: ["127.0.0.1"] };
  const routine = await define("reviewed", { secrets: { PIN } });
  const learned = await routine.run({ item: "mug" }, click, save(`"${PIN.value}"`), save(codeFor("Order")), done());
  expect(routine.views[2].news).toContain("the value of a secret");
  expect(warningsOf(learned)).toEqual(["routine_needed_model", "routine_awaits_review"]);
  expect(await routine.read()).toMatchObject({ version: 1, state: "no_code", review_version: 2 });
  const early = await rig.api("POST", "/v1/sessions", { routine: "reviewed@2", input: { item: "bowl" } });
  expect(early.body.error.code).toBe("invalid_state");

  const { body } = await rig.api("POST", "/v1/routines/reviewed/versions/2/use");
  expect(body).toMatchObject({ version: 2, state: "on_trial", review_version: null });
  await routine.run({ item: "plate", note: "{{secret:PIN}}" });
  expect(new URLSearchParams(rig.site.writes().at(-1).body).get("note")).toBe("{{secret:PIN}}");
});

it("takes no code from a run that failed, or that a newer PUT overtook", async () => {
  const routine = await define("overtaken", { code: "throw new Error('Broken');", start_url: undefined });
  await routine.run({ item: "mug" }, save("return 1;"), done({ success: false }));
  expect(await routine.read()).toMatchObject({ version: 1, runs: { failed: 1 } });
  async function overtake() {
    const { repairing } = await routine.put({ code: "return 'mine';" });
    return done({ data: repairing });
  }
  // The model fails when it is asked for the code, and the task stays done.
  const { result } = await routine.run({ item: "mug" }, overtake, { fail: "auth" });
  expect(result).toMatchObject({ success: true, data: true });

  await routine.put();
  await routine.run({ item: "mug" }, save("return 1;"), async () => {
    await routine.put({ code: "return 'newer';" });
    return done();
  });
  expect(await routine.read()).toMatchObject({ version: 4, code: "return 'newer';", repairing: false });
  expect((await routine.read("/versions")).versions).toHaveLength(4);
});

it("has a batch's rows that fail together take turns with the model, and asks only the first for code", async () => {
  const code = "if (input.item !== 'mug') throw new Error('Changed');";
  const routine = await define("crowded", { code, start_url: undefined });
  const asked = Promise.withResolvers();
  const answer = Promise.withResolvers();
  function stall() {
    asked.resolve(undefined);
    return answer.promise;
  }
  routine.plan(stall, done(), done());
  const inputs = items.slice(0, 3).map((item) => ({ item }));
  const { id } = (await rig.api("POST", "/v1/batches", { routine: "crowded", inputs, concurrency: 2 })).body;
  await asked.promise;
  async function listWaits() {
    const { rows } = (await rig.api("GET", `/v1/batches/${id}/rows`)).body;
    const started = rows.filter((row) => row.session_id);
    const events = await Promise.all(started.map(async (row) => (await rig.events({ id: row.session_id })) ?? []));
    return progressOf(events.flat(), "retry");
  }
  await expect.poll(listWaits, SOON).toMatchObject([{ reason: expect.stringContaining("Another row") }]);
  expect(routine.views).toHaveLength(1);
  answer.resolve(save("return input.item;"));
  expect((await rig.api("GET", `/v1/batches/${id}${WAIT}`)).body).toMatchObject({
    status: "completed",
    counts: { failed: 0 },
  });
  expect(routine.views.map(({ text }) => text.includes("save_routine"))).toEqual([true, true, false]);
  expect(await routine.read()).toMatchObject({ version: 2, repairing: false });
});

it("runs code where the service has no model, and then fails instead of healing", async () => {
  const code = "if (input.item === 'fork') throw new Error('No forks'); return input.item;";
  const routine = await define("keyless", { code, start_url: undefined, model: rig.model.model });
  await rig.service.restart({ ANTHROPIC_API_KEY: undefined });
  expect((await routine.run({ item: "mug" })).result.data).toBe("mug");
  const { body } = await rig.api("POST", `/v1/sessions${WAIT}`, { routine: "keyless", input: { item: "fork" } });
  expect(body.error).toMatchObject({ code: "script_failed", message: expect.stringContaining("No forks") });
});
