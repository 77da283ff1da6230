import { describe, expect, it } from "vitest";
import { isCoveredAlways } from "../../../src/browser/actions/approval.ts";
import { makeAction } from "./support.ts";

describe("an answer's `always`", () => {
  const grant = (action, more = {}) => ({ endpoint: "pay", operation: "order", action, ...more });
  const buy = (total) => grant(makeAction("Buy", { total }));

  it.each([
    ["$9.99", "$10"],
    ["$999.00", "$1,000"],
    ["$1,234.5", "$1,234.56"],
    ["999,99 €", "1.000,00 €"],
    ["12,50 €", "1 200 €"],
    ["950 kr", "1\u00a0050 kr"],
    ["CHF 999.95", "CHF 1'000.00"],
    ["CHF 1’200.00", "CHF 2’100.00"],
    ["₹99,999", "₹1,00,000"],
    ["0.0005 BTC", "0.01 BTC"],
    ["0.125 BTC", "2.5 BTC"],
  ])("covers %s after %s, and not the other way", (low, high) => {
    const covers = (approved, sent) => isCoveredAlways(buy(approved), buy(sent));
    expect([covers(high, low), covers(low, low), covers(low, high)]).toEqual([true, true, false]);
  });

  it.each([
    ["another row", grant(makeAction("Buy", { total: "$5", row: "Cup" })), true],
    ["another currency", buy("£4"), false],
    ["another name", grant(makeAction("Buy all", { total: "$5" })), false],
    ["another role", grant(makeAction("Buy", { control: { role: "link", name: "Buy" } })), false],
    ["another endpoint", { ...buy("$5"), endpoint: "refund" }, false],
    ["another operation", { ...buy("$5"), operation: "subscribe" }, false],
    ["a quantity that was not there", grant(makeAction("Buy", { values: [{ label: "Qty", value: "2" }] })), false],
    ["code", grant(makeAction()), false],
    ["the page's own write", grant(undefined), false],
  ])("knows whether it covers %s", (_, sent, isCovered) => expect(isCoveredAlways(buy("$5"), sent)).toBe(isCovered));
});
