import { describe, expect, it } from "vitest";
import { unframe } from "../../../src/browser/requests/body.ts";
import { isActingRead, isAnalytics, isSignInStep, isSocketUpkeep } from "../../../src/browser/requests/guesses.ts";
import { makeMessage, makeRequest, SHOP } from "./support.ts";

describe("a link", () => {
  const acts = async (url, name, { role = "link", ...more } = {}) =>
    isActingRead(await makeRequest(url, undefined, { kind: "page", ...more }), { role, name });

  it.each([
    ["/posts/17/delete", "×"],
    ["/remove/17", "×"],
    ["/delete.php?id=17", "×"],
    ["/delete_user.php?user_id=17", "×"],
    ["/post.php?post=17&action=trash", "×"],
    ["/cart?remove=17", "×"],
    ["/unsubscribe?u=1", "here"],
    ["/plugins.php?plugin=a&_wpnonce=1", "Activate"],
    ["/items?n=17", "Delete"],
    ["/items?n=17", "Move “Hello” to the Trash"],
    ["/posts/17/delete", "×", { kind: "call", role: "button" }],
  ])("to %s named %s plainly acts", async (...link) => expect(await acts(...link)).toBe(true));

  it.each([
    ["/posts/17", "Hello"],
    ["/posts?status=trash", "Trash"],
    ["/deleted-items", "Deleted items"],
    ["/help/delete-your-account", "How to delete your account"],
    ["/search?q=delete", "Search"],
    ["/post.php?post=17&action=edit", "Edit"],
    ["/authorize?client_id=1&nonce=2", "Sign in"],
    ["/search?q=mug&csrf=1", "Search", { role: "button" }],
    ["/list?_wpnonce=1", "Next", { kind: "call" }],
    ["/icons/delete.svg", "Menu", { kind: "other" }],
    ["/list?_wpnonce=1", "Delete", { isHop: true }],
  ])("to %s named %s does not count", async (...link) => expect(await acts(...link)).toBe(false));
});

it.each([
  ["https://www.google-analytics.com/g/collect", SHOP, true],
  ["https://stats.g.doubleclick.net/j/collect", SHOP, true],
  ["https://api.mixpanel.com/track", SHOP, true],
  ["https://api.mixpanel.com/track", "https://mixpanel.com/settings", false],
  ["https://www.google-analytics.com.other.example/collect", SHOP, false],
  ["https://analytics.other.example/collect", SHOP, false],
  ["https://api.stripe.com/v1/payment_intents", SHOP, false],
  ["https://www.paypal.com/checkout", SHOP, false],
  ["https://graph.microsoft.com/v1.0/me/sendMail", SHOP, false],
  ["https://acme.my.salesforce.com/services/data", SHOP, false],
  ["https://www.googleapis.com/drive/v3/files", SHOP, false],
])("takes %s, sent from %s, for analytics: %s", (url, page, expected) => expect(isAnalytics(url, page)).toBe(expected));

it.each([
  ['42["chat","hi"]', "chat", false],
  ['42/shop,17["order",{"sku":1}]', "order", false],
  ['42["join","lobby"]', "join", true],
  ['["4","9","room:1","new_msg",{"body":"hi"}]', "new_msg", false],
  ['[null,"9","phoenix","heartbeat",{}]', "heartbeat", false],
  ['{"type":1,"target":"Order","arguments":[1]}\x1e', "Order", false],
  ['{"type":6}\x1e', "6", true],
])("reads the socket's message %j as the operation %s, which is upkeep: %s", async (text, ...expected) => {
  const message = await makeMessage(unframe(text));
  expect([message.operation, isSocketUpkeep(message)]).toEqual(expected);
});

it.each([
  ["/login/stay  Yes", true],
  ["/kmsi Sign in to your account Yes", true],
  ["/auth/device  Continue", true],
  ["/oauth2/consent  Allow", true],
  ["/admin/auth/user/5/delete/ Are you sure? Yes, I'm sure", false],
  ["/authors/7 Ana Follow", false],
  ["/courses/3 Designing for print Enrol", false],
  ["/login Your basket Order again", false],
])("takes the bare step %j, straight after a sign-in, for part of it: %s", (words, expected) =>
  expect(isSignInStep(words)).toBe(expected),
);
