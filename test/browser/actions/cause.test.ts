import { expect, it } from "vitest";
import { findCause } from "../../../src/browser/actions/cause.ts";
import { makeMessage, makeRequest, SHOP } from "../requests/support.ts";
import { makeAction } from "./support.ts";

const [SOON, LATE] = [100, 10_000];
const LOAD = { action: 0, via: "direct" };
const OLD_INTERVAL = { action: 0, via: "interval" };

/** A page to act on. `send` names the kind of the page's own write, or the suspects, with `?` if it is untraced. */
function openPage(more = {}) {
  const page = {
    url: `${SHOP}/`,
    isRestored: false,
    actions: [],
    entered: [],
    habits: new Map(),
    timed: new Map(),
    ...more,
  };
  const recent = [...(more.recent ?? [])];
  return {
    recent,
    press(name?, entered?) {
      const action = makeAction(name, { number: recent.length + 1 });
      for (const list of [recent, page.actions]) list.push(action);
      if (entered !== undefined) page.edit = action;
      if (entered) page.entered.push(entered);
      return action;
    },
    async send(request, mark?, now = LATE) {
      const { own, suspects, isTraced } = findCause(await request, { page, recent, mark, now });
      return own ?? suspects.map(({ control }) => control?.name ?? "code").join() + (isTraced ? "" : "?");
    },
  };
}

const order = () => makeRequest("/pay", "cart=1");
const sync = (text = "") => makeRequest("/sync", { text });

it.each([
  ["its load", order(), LOAD, "load"],
  ["an unmarked script", order(), undefined, "load"],
  ["its interval", sync(), OLD_INTERVAL, "timer"],
  ["a heartbeat", makeRequest("/ajax", "action=heartbeat"), undefined, "timer"],
  ["a socket's upkeep", makeMessage({ type: "subscribe" }), undefined, "timer"],
])("leaves to an untouched page what comes from %s", async (_, request, mark, cause) =>
  expect(await openPage().send(request, mark)).toBe(cause),
);

it.each([
  ["a marked write", order(), { action: 2, via: "direct" }, SOON, "Close"],
  ["a prompt unmarked write", order(), undefined, SOON, "Close"],
  ["a late order from a timer", order(), { action: 1, via: "timeout" }, LATE, "Buy,Close"],
  ["a late unmarked write", order(), undefined, LATE, "Close,Buy?"],
  ["a much later unmarked write", order(), undefined, 600_000, "Close?"],
  ["an old interval's first write", sync(), OLD_INTERVAL, LATE, "Close,Buy?"],
  ["an old loop's first write", sync(), { action: 0, via: "loop" }, LATE, "Close,Buy?"],
  ["an unmarked vote in a poll", makeRequest("/poll/7/vote", ""), undefined, SOON, "Close"],
  ["the load's slow write", sync(), LOAD, SOON, "load"],
  ["a heartbeat", makeRequest("/heartbeat", ""), OLD_INTERVAL, SOON, "timer"],
  [
    "a pressed request that is named like a heartbeat",
    makeRequest("/poll", "vote=1"),
    { action: 2, via: "direct" },
    SOON,
    "Close",
  ],
  [
    "analytics",
    makeRequest("https://www.google-analytics.com/collect", ""),
    { action: 2, via: "direct" },
    SOON,
    "analytics",
  ],
  ["a write to another site", makeRequest("https://other.example/pay", ""), undefined, SOON, "Close"],
])("after Buy and Close, finds the cause of %s", async (_, request, mark, now, cause) => {
  const page = openPage();
  for (const name of ["Buy", "Close"]) page.press(name);
  expect(await page.send(request, mark, now)).toBe(cause);
});

it("leaves a habit to the page until it carries what was entered", async () => {
  const page = openPage();
  await page.send(sync(), OLD_INTERVAL);
  page.press("Note", "ring twice");
  expect(await page.send(sync(), OLD_INTERVAL)).toBe("timer");
  expect(await page.send(sync("<p>Ring twice</p>"), OLD_INTERVAL)).toBe("Note?");
});

const beat = (fields) => makeRequest("/heartbeat", fields);
const syncs = (...texts) => texts.map((text) => sync(text));

it.each([
  ["the start of the text", syncs("<p></p>", "<p>Ri</p>"), "Note?"],
  ["an emptied field", syncs("Old", ""), "Note?"],
  ["an encoding", syncs("T2xk", "T2xk", "UmluZyB0d2ljZQ"), "Note?"],
  ["an option's id", syncs("2", "2", "3"), "Note?"],
  ["a shorter list", syncs(["a", "b"], ["a"]), "Note?"],
  ["a draft with a clock in it", syncs("1 <p></p>", "2 <p></p>", "3 <p>Ri</p>"), "Note?"],
  ["a heartbeat's draft", [beat({ text: "" }), beat({ text: "Ri" })], "Note?"],
  ["a counter", syncs("1", "1", "2", "2", "3"), "timer"],
  ["a second id", syncs("9f1c-ab", "e07d-77"), "timer"],
  ["a clock that had yet to move", syncs("1798730000", "1798730000", "1798730001"), "timer"],
  ["another address", syncs("/inbox", "/inbox", "/sent"), "timer"],
  ["nothing in place of an address", syncs("https://example.com", ""), "Note?"],
  ["a text that always changes", syncs("a b", "c d", "c d", "e f"), "timer"],
  ["a new token", ["a/b", "a/b", "c+d"].map((csrf) => makeRequest("/sync", { csrf })), "timer"],
  ["a heartbeat's new state", ["idle", "idle", "active"].map((state) => beat({ state })), "timer"],
])("after an edit, finds the cause of a habit that now holds %s", async (_, requests, cause) => {
  const page = openPage();
  for (const request of requests.slice(0, -1)) await page.send(request, OLD_INTERVAL, 0);
  page.press("Note", "ring twice");
  expect(await page.send(requests.at(-1), OLD_INTERVAL)).toBe(cause);
});

it.each([
  [SOON, "Note?"],
  [LATE, "timer"],
])("ties a change to an edit unless the habit went as usual long after it (%i ms)", async (now, cause) => {
  const page = openPage();
  await page.send(sync("Old"), OLD_INTERVAL, 0);
  page.press("Note", "");
  await page.send(sync("Old"), OLD_INTERVAL, now);
  expect(await page.send(sync(""), OLD_INTERVAL)).toBe(cause);
});

it("does not take what a press changed for a field that changes by itself", async () => {
  const page = openPage();
  await page.send(sync("<p>Old</p>"), OLD_INTERVAL, 0);
  page.press("Bold");
  await page.send(sync("<b>Old</b>"), OLD_INTERVAL, 0);
  page.press("Note", "");
  expect(await page.send(sync("<b></b>"), OLD_INTERVAL)).toBe("Note,Bold?");
});

it("believes no mark on a page where the model's code has run", async () => {
  const page = openPage();
  page.press();
  expect([await page.send(order(), LOAD), await page.send(makeRequest("/heartbeat", ""), OLD_INTERVAL)]).toEqual([
    "code?",
    "code?",
  ]);
});

it("gives a form that sends itself on the next page to the action, unless it signs on or the page is restored", async () => {
  const submit = (body, more = {}) =>
    openPage({ recent: [makeAction("Buy")], ...more }).send(
      makeRequest("/next", body, { kind: "page" }),
      undefined,
      SOON,
    );
  const causes = [submit("cart=1"), submit("SAMLResponse=1"), submit("cart=1", { isRestored: true })];
  expect(await Promise.all(causes)).toEqual(["Buy", "load", "load"]);
});

it("takes a timer's retry of a restored load's write for the load's", async () => {
  const page = openPage({ isRestored: true });
  const causes = [
    await page.send(order(), LOAD),
    await page.send(order(), OLD_INTERVAL),
    await page.send(sync(), OLD_INTERVAL),
  ];
  expect(causes).toEqual(["load", "load", "timer"]);
});

it("keeps a stopped write its action's when an outbox tries it again, by a timer or on the next page", async () => {
  const page = openPage();
  page.press("Buy").keptBack.add((await order()).hash);
  const again = () => page.send(order(), OLD_INTERVAL);
  const causes = [await again(), await again(), await openPage({ recent: page.recent }).send(order(), LOAD)];
  expect(causes).toEqual(["Buy?", "Buy?", "Buy?"]);
});

it("learns from a poll that very request, and nothing of its timer's other writes", async () => {
  const page = openPage();
  page.press("Buy");
  const causes = [await page.send(sync("a"), OLD_INTERVAL), await page.send(sync("a"), OLD_INTERVAL)];
  page.press("Sell");
  causes.push(await page.send(sync("a"), OLD_INTERVAL), await page.send(sync("b"), OLD_INTERVAL));
  expect(causes).toEqual(["Buy?", "timer", "timer", "Sell,Buy?"]);
});

it("suspects a press in a popup of what its opener then sends", async () => {
  const page = openPage();
  page.press("Wallet");
  page.recent.push(makeAction("Pay", { number: 2 }));
  expect(await page.send(order())).toBe("Wallet,Pay?");
});

it("does not let a scroll hide the press before it", async () => {
  const page = openPage();
  page.press("Buy");
  page.press("Scroll").tool = "scroll";
  expect(await page.send(order(), undefined, SOON)).toBe("Scroll,Buy?");
});
