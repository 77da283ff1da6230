import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { clipAddress } from "../../../src/browser/addresses.ts";
import { decide } from "../../../src/browser/gate/decide.ts";
import { findFence } from "../../../src/browser/gate/forbidden.ts";
import { showRequest } from "../../../src/browser/requests/shown.ts";
import { makeAction } from "../actions/support.ts";
import { makeMessage, makeRequest, SHOP } from "../requests/support.ts";

fc.configureGlobal({ seed: 4, numRuns: 300 });

function given({ earlier = [], grants = [], standing = [], actor = "agent", approve = [], ...policy } = {}) {
  const rules = approve.map((rule) => ({ ignore_fields: [], ...rule }));
  return {
    policy: { allowPrivate: false, writes: "allow", approve: rules, allow: [], onDoubt: "block", ...policy },
    ...{ actor: () => actor, earlier: () => earlier, grants: () => grants, standing: () => standing, redact: String },
  };
}

const by = (action, isTimed = false) => ({ suspects: [action], isTraced: true, isTimed });
const inDoubt = (request, more = {}) => {
  return { ...request, id: "w1", action: null, own: null, isTimed: false, standing: "doubted", ...more };
};
const toGrant = (request, action) => {
  return {
    id: "g",
    ...showRequest(request, String).copy,
    endpoint: request.endpoint,
    operation: request.operation,
    action,
  };
};

function judge(request, cause, circumstances) {
  const decision = decide(request, cause, `${SHOP}/`, given(circumstances));
  if (decision.is !== "send") return decision.reason?.is ?? decision.is;
  if (decision.isApproved) return decision.grantId ? "granted" : "always";
  return decision.watched ? "sent" : "logged";
}

/** Mostly the first value, so that two sketches are often the same and often differ in one thing. */
const mostly = (usual, ...others) => fc.constantFrom(usual, usual, usual, usual, ...others);
const few = (one) => fc.array(one, { maxLength: 2 });
const SENDING = fc.record({
  path: mostly("/pay", "/cart"),
  operation: mostly("order", "save"),
  price: mostly(1, 2),
  csrf: fc.nat(9),
});
const PRESS = fc.record({
  name: mostly("Buy", "Save", undefined),
  row: mostly("Mug", "Cup"),
  total: mostly(5, 4, 6),
  execution: mostly(null, "e1", "e1", "e2"),
  again: mostly(false, true),
  isSignIn: fc.nat(11).map((n) => n === 5),
  approval: mostly("open", "given", "denied", "required"),
});
const EARLIER = fc.record({
  sent: SENDING,
  press: fc.option(PRESS),
  standing: fc.constantFrom("open", "doubted", "claimed", "happened", "happened"),
  isTimed: mostly(false, true),
});
const RULE = fc.constantFrom(
  { url: "/pay" },
  { operation: "order" },
  { action: "Buy" },
  { url: "/cart", action: "Save" },
);
const APPROVED = fc.record({ sent: SENDING, press: fc.option(PRESS, { freq: 4 }) });
const WORLD = fc.record({
  sent: SENDING,
  isRead: fc.nat(19).map((n) => n === 9),
  press: PRESS,
  own: mostly(undefined, undefined, "load", "timer", "analytics"),
  isTimed: mostly(false, true),
  isRestored: mostly(false, true, true),
  actor: mostly("agent", "person", "nobody", "restore"),
  writes: fc.constantFrom("allow", "allow", "ask", "ask", "none"),
  onDoubt: mostly("block", "warn"),
  approve: few(RULE),
  allow: fc.oneof(fc.constant([]), few(RULE)),
  earlier: few(EARLIER),
  grants: few(APPROVED),
  standing: fc.oneof(fc.constant([]), few(APPROVED)),
});

const toRequest = ({ path, operation, price, csrf }, more?) =>
  makeRequest(path, `action=${operation}&price=${price}&csrf=${csrf}`, more);
const toAction = ({ name, total, ...press }) => makeAction(name, { ...press, total: `$${total}` });

/** Gives the gate what a world sketches. */
async function play({ sent, isRead, press, own, isTimed, isRestored, earlier, grants, standing, ...rest }, cause?) {
  const toEarlier = async ({ sent, press, ...write }) =>
    inDoubt(await toRequest(sent), {
      ...write,
      ...(press ? { action: { ...toAction(press), id: "a1" } } : { own: "load" }),
    });
  const toApproved = async ({ sent, press }) => toGrant(await toRequest(sent), press ? toAction(press) : undefined);
  const request = await toRequest(sent, isRead ? { method: "GET", kind: "other" } : {});
  return judge(request, cause ?? (own ? { own, isRestored } : by(toAction(press), isTimed)), {
    ...rest,
    earlier: await Promise.all(earlier.map(toEarlier)),
    grants: await Promise.all(grants.map(toApproved)),
    standing: await Promise.all(standing.map(toApproved)),
  });
}

const agree = (one, other, ...keys) => keys.every((key) => one[key] === other[key]);
const isSameRequest = (one, other) => agree(one, other, "path", "operation", "price");
const isSameName = (one, other) => Boolean(one?.name) && one.name === other?.name;
const isSameView = (one, other) => isSameName(one, other) && agree(one, other, "row", "total");

/** The table of doubt, for one earlier write. */
function expectRepeat({ sent, own }, press, earlier) {
  const { standing } = earlier;
  if (own === "analytics") return undefined;
  // The write of a load: only that same request, and only once it has failed.
  if (!earlier.press)
    return isSameRequest(sent, earlier.sent) && ["doubted", "claimed"].includes(standing) ? "doubt" : undefined;
  const isSame = isSameRequest(sent, earlier.sent) || isSameView(press, earlier.press);
  if (standing === "claimed") return isSame ? "doubt" : undefined;
  if (standing === "happened") {
    const isMeant = !press || press.again || (press.execution && agree(press, earlier.press, "execution"));
    return isSame && !isMeant ? "repeat" : undefined;
  }
  const isHeartbeat = own === "timer" && earlier.isTimed;
  const isSimilar =
    isSameName(press, earlier.press) || (agree(sent, earlier.sent, "path", "operation") && !isHeartbeat);
  return isSame || isSimilar ? "doubt" : undefined;
}

/** What the docs promise, said of the sketch and with none of the gate's code. */
function expectOutcome(world) {
  const { sent, own, actor, writes } = world;
  const press = own ? undefined : world.press;
  if (world.isRead) return "pass";
  const fits = ({ url = sent.path, operation = sent.operation }) => url === sent.path && operation === sent.operation;
  // Code has no control to judge by, so it meets every approval rule for a control, and no allow rule for one.
  const rules = world.approve.filter(
    (rule) => fits(rule) && (!rule.action || (press && (press.name ?? rule.action) === rule.action)),
  );
  const isHarmless =
    press?.isSignIn || world.allow.some((rule) => fits(rule) && (!rule.action || rule.action === press?.name));
  if (isHarmless && rules.length === 0) return "logged";
  const leaves = press || own === "load" || rules.length > 0 ? "sent" : "logged";
  if (actor === "person") return leaves;
  if (own === "load" && world.isRestored) return "restoring";
  if (press && writes === "none" && !isHarmless) return "read_only";
  if (press?.approval === "denied") return "denied";

  const repeats = world.onDoubt === "block" ? world.earlier.map((write) => expectRepeat(world, press, write)) : [];
  const stop = ["doubt", "repeat"].find((reason) => repeats.includes(reason));
  if (stop) return stop;

  if (rules.length === 0 && !(press && (writes === "ask" || press.approval === "required"))) return leaves;
  if (press?.approval === "given" && !rules.some(({ url }) => url)) return leaves;
  const isSameCode = (other) => press && !press.name && !other.name;
  const wasSeen = (grant) =>
    isSameRequest(sent, grant.sent) && (!grant.press || isSameView(press, grant.press) || isSameCode(grant.press));
  if (actor === "agent" && world.grants.some(wasSeen)) return "granted";
  const isAlways = (grant) =>
    agree(sent, grant.sent, "path", "operation") &&
    (grant.press
      ? isSameCode(grant.press) || (isSameName(press, grant.press) && press.total <= grant.press.total)
      : !press);
  if (press?.approval !== "required" && world.standing.some(isAlways)) return "always";
  return actor === "agent" ? "hold" : "unattended";
}

const LEAVING = ["pass", "logged", "sent", "granted", "always"];
const STOPPED = ["hold", "unattended", "doubt", "repeat", "read_only", "denied", "restoring"];

describe("the gate's decision", () => {
  it("lets out nothing unapproved, in doubt or read-only, never blocks a person, and stops nothing else", async () => {
    const seen = new Set();
    const property = fc.asyncProperty(WORLD, async (world) => {
      const outcome = await play(world);
      expect(outcome).toBe(expectOutcome(world));
      if (world.actor === "person") expect(LEAVING).toContain(outcome);
      seen.add(outcome);
    });
    await fc.assert(property, { numRuns: 3000 });
    expect(seen).toEqual(new Set([...LEAVING, ...STOPPED]));
  });

  it("gives an untraced write the strictest policy among its suspects", async () => {
    const strictness = [["pass"], ["logged"], ["sent", "always"], ["granted"], ["denied"], ["hold"], STOPPED];
    const rank = (outcome) => strictness.findIndex((outcomes) => outcomes.includes(outcome));
    const property = fc.asyncProperty(
      WORLD,
      fc.array(PRESS, { minLength: 2, maxLength: 3 }),
      async (world, presses) => {
        const alone = presses.map((press) => expectOutcome({ ...world, own: undefined, press }));
        const outcome = await play(world, { suspects: presses.map(toAction), isTraced: false, isTimed: false });
        expect([alone.includes(outcome), rank(outcome)]).toEqual([true, Math.max(...alone.map(rank))]);
      },
    );
    await fc.assert(property, { numRuns: 1000 });
  });

  it("uses up the approval that an untraced write needed", async () => {
    const [request, buy] = [await makeRequest("/pay", "n=1"), makeAction("Buy")];
    const cause = { suspects: [makeAction("Close"), buy], isTraced: false, isTimed: false };
    expect(judge(request, cause, { approve: [{ action: "Buy" }], grants: [toGrant(request, buy)] })).toBe("granted");
  });

  it.each([
    ["the same request while it is open", "open", "n=1", "doubt"],
    ["another value while the first is open", "open", "n=2", "sent"],
    ["another value after a failure", "doubted", "n=2", "doubt"],
    ["plainly other fields after a failure", "doubted", "error=1", "sent"],
    ["the same request after it went through", "happened", "n=1", "repeat"],
    ["another value after it went through", "happened", "n=2", "sent"],
  ])("within one action, answers %s", async (_, standing, body, outcome) => {
    const action = makeAction("Buy", { id: "a1" });
    const earlier = [inDoubt(await makeRequest("/pay", "n=1"), { action, standing })];
    expect(judge(await makeRequest("/pay", body), by(action), { earlier })).toBe(outcome);
  });

  it("stops a similar write that another control sends by a timer, but not the next round of an earlier action's poll", async () => {
    const [first, later] = [makeAction("Buy", { id: "a1" }), makeAction("Try again")];
    const earlier = [inDoubt(await makeRequest("/pay", "n=1"), { action: first, isTimed: true, standing: "open" })];
    const request = await makeRequest("/pay", "n=2");
    expect(judge(request, by(later, true), { earlier })).toBe("doubt");
    expect(judge(request, { ...by(first, true), suspects: [first, later] }, { earlier })).toBe("sent");
  });

  it.each([
    ["{ cart { id } }", "pass"],
    ["mutation { addItem(id: 1) { id } }", "sent"],
    ["mutation Renamed { other: pay { id } }", "doubt"],
    ["mutation { addItem pay }", "doubt"],
    ["mutation { ...hidden } fragment hidden on Mutation { addItem }", "doubt"],
    [undefined, "doubt"],
  ])("with the mutation pay in doubt, answers %s with %s", async (query, outcome) => {
    const request = await makeRequest("/graphql", { query, extensions: {} });
    const doubted = await makeRequest("/graphql", { query: "mutation { pay }", variables: { cart: 1 } });
    // The first release stored no names of fields.
    for (const earlier of [[inDoubt(doubted)], [inDoubt(doubted, { names: null, hash: "" })]])
      expect(judge(request, by(makeAction()), { earlier })).toBe(outcome);
  });

  it.each([
    ["/graphql", undefined, "pass"],
    ["/graphql", "POST", "hold"],
    ["/graphql?query=mutation{pay}", undefined, "hold"],
    ["/checkout", undefined, "hold"],
  ])("answers a GraphQL query to %s under a rule for method %s with %s", async (path, method, outcome) => {
    const request = await makeRequest(path, { query: "{a}" });
    for (const cause of [by(makeAction("Buy")), { own: "load", isRestored: false }])
      expect(judge(request, cause, { approve: [{ url: "*", method }] })).toBe(outcome);
  });

  it("knows a mutation in doubt again when it comes as a persisted query, and lets another one go", async () => {
    const persisted = {
      operationName: "Order",
      variables: { cart: 1 },
      extensions: { persistedQuery: { id: "abcd" } },
    };
    const earlier = [inDoubt(await makeRequest("/graphql", { ...persisted, query: "mutation Order { pay }" }))];
    const send = async (body) => judge(await makeRequest("/graphql", body), by(makeAction("Try again")), { earlier });
    const other = { ...persisted, operationName: "History", variables: { page: 1 } };
    expect([await send(persisted), await send(other)]).toEqual(["doubt", "sent"]);
  });

  it("takes a socket's message for a write only if an action sends it", async () => {
    const message = await makeMessage({ type: "order" });
    const causes = [by(makeAction("Buy")), { own: "timer", isRestored: false }];
    expect(causes.map((cause) => judge(message, cause, { writes: "ask" }))).toEqual(["hold", "pass"]);
  });

  it("lets an approved field differ only if every matching rule ignores it", async () => {
    const action = makeAction("Buy");
    const grants = [toGrant(await makeRequest("/pay", "stamp=1"), action)];
    const [request, lax] = [await makeRequest("/pay", "stamp=2"), { url: "/pay", ignore_fields: ["stamp"] }];
    const outcomes = [[lax], [lax, { action: "Buy" }]].map((approve) =>
      judge(request, by(action), { approve, grants }),
    );
    expect(outcomes).toEqual(["granted", "hold"]);
  });

  it("blocks the repeat of a write in doubt whose address was cut, and no other write", async () => {
    const lengths = fc.oneof(fc.integer({ min: 1955, max: 1995 }), fc.constantFrom(1, 9000));
    const methods = fc.constantFrom("POST", "M".repeat(99));
    const property = fc.asyncProperty(lengths, lengths, methods, async (path, query, method) => {
      const address = `${SHOP}/${"a".repeat(path)}`;
      const doubted = await makeRequest(`${address}?q=${"q".repeat(query)}`, "", { method });
      const send = async (url) =>
        judge(await makeRequest(url, "", { method }), by(makeAction()), { earlier: [inDoubt(doubted)] });
      expect(clipAddress(doubted.url).length).toBeLessThanOrEqual(2000);
      const sent = [address, `${address.toUpperCase()}/?q=other`, `${address}b`];
      expect(await Promise.all(sent.map(send))).toEqual(["doubt", "doubt", "sent"]);
    });
    await fc.assert(property, { numRuns: 100 });
  });
});

it.each([
  ["file:///a", { allowPrivate: true }, "scheme"],
  ["ftp://shop.example/a", { allowPrivate: true }, "scheme"],
  ["chrome://version", { allowPrivate: true }, "scheme"],
  ["https://other.example", { allowedDomains: ["shop.example"] }, "allow_list"],
  ["http://10.0.0.1", { allowedDomains: ["shop.example"], allowPrivate: true }, "allow_list"],
  ["http://10.0.0.1", {}, "private"],
  ["http://10.0.0.1", { allowPrivate: true }, undefined],
  ["https://shop.example", { allowedDomains: ["shop.example"] }, undefined],
  ["https://other.example", {}, undefined],
])("finds for %s under %j the fence %s", (url, policy, fence) => expect(findFence(url, policy)).toBe(fence));
