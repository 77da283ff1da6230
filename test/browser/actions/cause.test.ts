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
