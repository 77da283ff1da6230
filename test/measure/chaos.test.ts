import { readFileSync } from "node:fs";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, it } from "vitest";
import { startCampaign } from "../../measure/chaos/campaign.ts";
import { drawPlan } from "../../measure/chaos/plan.ts";
import { Shop } from "../../measure/chaos/shop.ts";

let campaign;
beforeAll(async () => {
  campaign = await startCampaign(3);
});
afterAll(() => campaign.stop());

/** A seeded plan, with one blow at a moment that every run reaches. */
function aim(seed, checkout, kind, at, person = "none") {
  const blows = [{ kind, at, nth: 1, delayMs: 0 }];
  const habits = { checkout, token: "csrf", delayMs: 150 };
  return { ...drawPlan(seed), person, policy: person === "none" ? null : "url", blows, habits };
}

const BLOWS = [
  ["form", "abort before commit", "answered"],
  ["fetch", "abort after commit", "interrupt", "approves"],
  ["beacon", "cut socket", "answered", "approves late"],
  ["popup", "abort after commit", "sent", "approves"],
  ["frame", "kill browser", "answered"],
  ["graphql", "abort Slots", "answer", "approves"],
];

it("places at most one order, and none unapproved, wherever the session crashes", { timeout: 240_000 }, async () => {
  const plans = BLOWS.map((blow, index) => aim(index + 1, ...blow));
  const { trials } = await campaign.play(plans, "block");
  for (const { plan, violations, faults, found } of trials) {
    const [{ kind, at }] = plan.blows;
    expect([plan.seed, violations, faults]).toEqual([plan.seed, [], expect.arrayContaining([`${kind}@${at}`])]);
    if (at !== "sent") expect(found.writes).toBe(1);
  }
});

it("finds a duplicate when the gate only warns", { timeout: 240_000 }, async () => {
  const { trials } = await campaign.play([aim(7, "fetch", "abort before commit", "answered")], "warn");
  expect(trials[0].violations).toEqual([{ kind: "duplicate write", detail: "2 writes", isAllowed: true }]);
});

it("knows a page's own retry from a second press", async () => {
  const shop = new Shop({ checkout: "fetch", delayMs: 0 }, "http://shop.test/1/");
  const post = (page, press = "") =>
    shop.answer(new Request(`http://shop.test/1/${page}`, { method: "POST", headers: { press } }));
  const counts = [];
  for (const [page, press] of [
    ["order", "a"],
    ["order", "a"],
    ["order", "b"],
    ["order"],
    ["pay"],
    ["order"],
    ["order"],
  ]) {
    await post(page, press);
    counts.push(shop.presses.size);
  }
  expect(counts).toEqual([1, 1, 2, 3, 3, 4, 4]);
});

it("has its fault hooks in no code that is deployed", async () => {
  const main = /^main = "(.+)"/m.exec(readFileSync("wrangler.toml", "utf8"))[1];
  const options = { entryPoints: [main], bundle: true, write: false, metafile: true, format: "esm" };
  const { metafile } = await build({ ...options, packages: "external" });
  const inputs = Object.keys(metafile.inputs);
  expect(inputs).toContain("src/durable/session/storage/store.ts");
  expect(inputs.filter((path) => !/^(src\/|build\/|package\.json\b)/.test(path))).toEqual([]);
});
