import { expect, it } from "vitest";
import { matchesAllowance, matchesApproval } from "../../../src/browser/actions/rules.ts";
import { makeRequest, SHOP } from "../requests/support.ts";
import { makeAction } from "./support.ts";

const SENDERS = {
  code: makeAction(),
  "a scroll": makeAction(undefined, { tool: "scroll", isRaw: false }),
  "the page": undefined,
  "Delete, then OK": makeAction("Delete", { answer: { role: "button", name: "OK" } }),
};

/** Where a rule is unsure, it matches in `approve` and not in `allow`. */
async function match(rule, sender, url = "/pay", content = "") {
  const action = sender in SENDERS ? SENDERS[sender] : makeAction(sender);
  const subject = { request: await makeRequest(url, content), page: `${SHOP}/`, action };
  const [approves, allows] = [matchesApproval(rule, subject), matchesAllowance(rule, subject)];
  return approves ? (allows ? "both" : "approve") : allows ? "allow" : "neither";
}

it.each([
  ["place order", "Place  Order", "both"],
  ["Place order", "🛒 Place order…", "both"],
  ["Pay *", "Pay $12.50", "both"],
  ["Pay", "Pay now", "approve"],
  ["Search", "Search and replace", "approve"],
  ["Pay", "Repay", "neither"],
  ["×", "×", "both"],
  ["×", "Buy", "neither"],
  ["Delete", "Delete, then OK", "approve"],
  ["OK", "Delete, then OK", "both"],
  ["Pay", "code", "approve"],
  ["Pay", "a scroll", "neither"],
  ["*", "the page", "neither"],
])("matches the action rule %s to %s in %s", async (action, sender, lists) =>
  expect(await match({ action }, sender)).toBe(lists),
);

it.each([
  ["placeorder", "mutation { placeOrder }", "both"],
  ["*Order", "mutation { cancelOrder placeOrder }", "both"],
  ["search", "mutation { search placeOrder }", "approve"],
  ["order", "mutation { placeOrder }", "neither"],
  ["*", "{ cart }", "neither"],
])("matches the operation rule %s to %s in %s", async (operation, query, lists) => {
  for (const sender of ["Buy", "the page"])
    expect(await match({ operation }, sender, "/graphql", { query })).toBe(lists);
});

it.each([
  [{ url: "/pay", method: "POST", action: "Buy", page: "shop.example" }, "Buy", "/pay", "both"],
  [{ url: "/pay", method: "PUT" }, "Buy", "/pay", "neither"],
  [{ url: "/pay", action: "Save" }, "Buy", "/pay", "neither"],
  [{ page: "/admin/*" }, "Buy", "/pay", "neither"],
  [{ url: "/pay" }, "the page", "/pay", "both"],
  [{ page: "shop.example" }, "the page", "/pay", "allow"],
  [{ url: "search" }, "Buy", "/search?q=mug", "both"],
  [{ url: "search" }, "Buy", "/pay?from=search", "approve"],
  [{ url: "/search*" }, "Buy", "/pay?next=/search", "approve"],
  [{ url: "*view=search*" }, "Buy", "/index.php?view=search", "both"],
])("matches %j to what %s sends to %s in %s", async (rule, sender, url, lists) =>
  expect(await match(rule, sender, url)).toBe(lists),
);
