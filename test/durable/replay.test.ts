import { expect, it } from "vitest";
import { call, findRef } from "../support/fake-models.ts";
import { SOON, useRig } from "../support/rig.ts";

let button = "Pay";
const rig = useRig({
  pages: {
    "/": () =>
      `<form method=post action=/order><input aria-label=Colour name=colour><input aria-label=Card name=card><button>${button}</button></form>`,
    "POST /order": "<h1>Thanks</h1>",
  },
});
const secrets = { card: { value: "4242424242424242", domains: ["127.0.0.1"] } };
const orders = () => rig.site.writes().map(({ body }) => body);

it("shows a run step by step, and gives a script that repeats it with no tokens, or with a model where the page changed", async () => {
  const steps = [
    () => call("ask_human", { kind: "question", message: "Which colour?", fields: [{ name: "colour" }] }),
    () => call("click", { ref: "e999" }),
    () => call("read_page"),
    ({ text }) => ({
      text: "Filling.",
      calls: [
        { name: "fill", args: { ref: findRef(text, '"Colour"'), value: "blue" } },
        { name: "fill", args: { ref: findRef(text, '"Card"'), value: "{{secret:card}}" } },
      ],
    }),
    ({ text }) => call("click", { ref: findRef(text, 'button "Pay"') }),
    () => call("done", { message: "Ordered" }),
  ];
  const asking = await rig.start({
    task: rig.play((view) => steps[view.step](view)),
    start_url: rig.site.url,
    secrets,
  });
  const recorded = (await rig.answer(asking, { colour: "blue" })).body;
  await expect.poll(async () => (await rig.get(recorded, "/replay")).steps[4].screenshot, SOON).toBe("5.jpg");
  const replay = await rig.get(recorded, "/replay");
  expect(replay.steps).toMatchObject([
    { step: 1, answers: [{ answer: { colour: "blue" }, answered_by: "api" }] },
    { calls: [{ tool: "click", ok: false }] },
    { calls: [{ tool: "read_page", result: expect.stringContaining("Colour") }] },
    { message: "Filling.", calls: [{ ok: true }, { ok: true }], safe_points: [{}, {}] },
    { writes: [{ method: "POST", status: 200 }] },
    { calls: [{ tool: "done" }] },
  ]);
  expect(replay.steps.reduce((sum, { usage }) => sum + usage.input_tokens, 0)).toBe(recorded.usage.input_tokens);
  expect(await rig.get(recorded, "/replay?after=3&limit=2")).toMatchObject({
    steps: [{ step: 4 }, { step: 5 }],
    has_more: true,
  });
  const { screenshot } = replay.steps.find((step) => step.screenshot);
  const jpeg = await (await fetch(`${recorded.links.watch}/session/screenshots/${screenshot}`)).bytes();
  expect([...jpeg.subarray(0, 2)]).toEqual([0xff, 0xd8]);

  const { script } = replay;
  expect(script.map(({ tool }) => tool)).toEqual(["navigate", "ask_human", "fill", "fill", "click"]);
  const repeated = (await rig.answer(await rig.start({ script, secrets }), { colour: "blue" })).body;
  expect(repeated).toMatchObject({
    result: { message: "The script ran to its end.", data: null },
    usage: { input_tokens: 0, output_tokens: 0, cost_usd: 0 },
  });
  expect(orders()).toEqual(Array(2).fill("colour=blue&card=4242424242424242"));
  expect((await rig.get(repeated, "/replay")).script).toEqual(script);

  button = "Buy now";
  const task = rig.play(({ news, text }) =>
    news.includes("Thanks") ? call("done", { message: "Mended" }) : call("click", { ref: findRef(text, "Buy now") }),
  );
  const mended = (
    await rig.answer(await rig.start({ script, secrets, task, model: rig.model.model }), { colour: "red" })
  ).body;
  expect([mended.result?.message, orders()[2]], JSON.stringify(mended.error)).toEqual([
    "Mended",
    "colour=red&card=4242424242424242",
  ]);
});
