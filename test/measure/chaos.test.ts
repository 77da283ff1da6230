import { readFileSync } from "node:fs";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, it } from "vitest";
import { startCampaign } from "../../measure/chaos/campaign.ts";
import { CHECKOUTS, drawPlan } from "../../measure/chaos/plan.ts";

let campaign;
beforeAll(async () => {
  campaign = await startCampaign(3);
});
afterAll(() => campaign.stop());

/** A seeded plan, with one blow at a moment that every run reaches. */
function aim(seed, checkout, kind, at, person = "none") {
  const blows = [{ kind, at, nth: 1, delayMs: 0 }];
  return { ...drawPlan(seed), checkout, person, blows, answers504: false, shopDelayMs: 150 };
}

const BLOWS = [
  ["abort before commit", "answered"],
  ["abort after commit", "interrupt", "approves"],
  ["cut socket", "answered", "approves late"],
  ["abort after commit", "sent", "approves"],
  ["kill browser", "answered"],
  ["abort Slots", "answer", "approves"],
];

it("places at most one order, and none unapproved, wherever the session crashes", { timeout: 240_000 }, async () => {
  const plans = CHECKOUTS.map((checkout, index) => aim(index + 1, checkout, ...BLOWS[index]));
  const { trials } = await campaign.play(plans, "block");
  for (const { plan, violations, faults, shop } of trials) {
    const [{ kind, at }] = plan.blows;
    expect([plan.seed, violations, faults]).toEqual([plan.seed, [], expect.arrayContaining([`${kind}@${at}`])]);
    if (at !== "sent") expect(shop.orders).toBe(1);
  }
});

it("finds a duplicate when the gate only warns", { timeout: 240_000 }, async () => {
  const { trials } = await campaign.play([aim(7, "fetch", "abort before commit", "answered")], "warn");
  expect(trials[0].violations).toEqual([{ kind: "duplicate order", detail: "2 orders" }]);
});

it("has its fault hooks in no code that is deployed", async () => {
  const main = /^main = "(.+)"/m.exec(readFileSync("wrangler.toml", "utf8"))[1];
  const options = { entryPoints: [main], bundle: true, write: false, metafile: true, format: "esm" };
  const { metafile } = await build({ ...options, packages: "external" });
  const inputs = Object.keys(metafile.inputs);
  expect(inputs).toContain("src/durable/session/storage/store.ts");
  expect(inputs.filter((path) => !/^(src\/|build\/|package\.json$)/.test(path))).toEqual([]);
});
