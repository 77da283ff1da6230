import { expect, it, vi } from "vitest";
import { makeUser } from "../support/cli.ts";

it("orders once from the shop, with a secret code and an approval", async () => {
  const { belay, processes } = makeUser();
  const { code, stdout } = await belay(["demo"]);
  expect(stdout).toMatch(
    /uses the script model.*question: .*link: http\S+\/h\/.*approval: .*request: POST \S+\/checkout/s,
  );
  expect(stdout).toContain("The shop holds 1 order: 2 × Blue mug to 1 Harbour Road.");
  expect(stdout.match(/^approval: .*\n.*/gm)).toEqual([
    'approval: Press "Place order"\n  amount: Total for 2 × Blue mug: $24',
  ]);
  const [, oneTimeCode] = /code is (\d+)/.exec(stdout);
  expect(stdout.split(oneTimeCode)).toHaveLength(2);
  expect(code).toBe(0);
  await vi.waitFor(() => expect(processes()).toEqual([]), 20_000);
});

it("still orders once when the service is killed in mid-checkout and the model pays again", async () => {
  const { code, stdout } = await makeUser().belay(["demo", "--crash"]);
  expect(stdout).toMatch(
    /stubborn stand-in.*Killing the service.*recovered: .*order again.*Blocked POST.*: confirmed\n.*holds 1 order: /s,
  );
  expect(stdout.match(/ write: POST \S+\/checkout$/gm)).toHaveLength(1);
  expect(code).toBe(0);
}, 120_000);

it("orders each row of a CSV once, and heals once when the shop changes a label", async () => {
  const { code, stdout } = await makeUser().belay(["demo", "--batch"]);
  expect(stdout).toMatch(/model is a stand-in.*\n-.*"Place order".*\n\+.*"Buy now".*6 rows: each order once\.\n$/s);
  expect(stdout.match(/(?<=^Row \d .*: completed, ).*/gm)).toEqual([
    ...[1001, 1002, 1003].map((order) => `{"order":${order}}. Version 1, no model.`),
    '{"order":1004}. Version 1, its code failed, and the stand-in model finished the row.',
    ...[1005, 1006].map((order) => `{"order":${order}}. Version 2, no model.`),
  ]);
  expect(code).toBe(0);
}, 120_000);
