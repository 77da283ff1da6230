import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { clipAddress, clipMethod } from "../../../src/browser/addresses.ts";
import { readBody } from "../../../src/browser/gate/body.ts";
import { refuseCdp } from "../../../src/browser/gate/cdp-guard.ts";
import { decide } from "../../../src/browser/gate/decide.ts";
import { inspectRequest, listChanges } from "../../../src/browser/gate/grant.ts";
import { readGraphql } from "../../../src/browser/gate/graphql.ts";
import { isPrivateHost } from "../../../src/browser/gate/private-address.ts";
import { matchesPattern } from "../../../src/browser/gate/url-pattern.ts";

fc.configureGlobal({ seed: 4, numRuns: 300 });
const FORM = "application/x-www-form-urlencoded";

async function describeRequest(method, url, text = "", type = "application/json", redact = (shown) => shown) {
  const postDataEntries = [{ bytes: Buffer.from(text).toString("base64") }];
  const body = readBody({ url, headers: { "Content-Type": type }, hasPostData: true, postDataEntries });
  return { method, url, graphql: body.graphql, ...(await inspectRequest({ method, url }, body, redact)) };
}

function given({ doubts = [], grants = [], driver = "agent", ...policy } = {}) {
  return {
    policy: { allowPrivate: false, rules: [], onDoubt: "block", ...policy },
    driver: () => driver,
    doubts: () => doubts,
    grants: () => grants,
    redact: (text) => text,
  };
}

describe("the gate's decision", () => {
  it("never lets out what is fenced, in doubt or unapproved, never leaves a write unrecorded, and stops nothing else", async () => {
    const sketch = fc.record({
      method: fc.constantFrom("GET", "POST", "POST", "DELETE"),
      host: fc.constantFrom("shop.example", "shop.example", "evil.example", "10.0.0.1"),
      path: fc.constantFrom("/pay", "/cart"),
      price: fc.constantFrom(1, 2),
      csrf: fc.nat(3),
    });
    const toUrl = ({ host, path, csrf }) => `https://${host}${path}?csrf=${csrf}`;
    const toRequest = (one) => describeRequest(one.method, toUrl(one), `price=${one.price}`, FORM);
    const world = fc.record({
      sent: sketch,
      doubted: fc.array(sketch, { maxLength: 6 }),
      granted: fc.array(sketch, { maxLength: 12 }),
      driver: fc.constantFrom("agent", "agent", "person", "nobody", "restore"),
      onDoubt: fc.constantFrom("block", "warn"),
      allowPrivate: fc.boolean(),
      allowedDomains: fc.constantFrom(undefined, ["shop.example"]),
    });
    const seen = new Set();
    const property = fc.asyncProperty(world, async ({ sent, doubted, granted, ...rest }) => {
      const doubts = doubted.map((one) => ({ id: "w", method: one.method, url: toUrl(one), operation: null }));
      const grants = await Promise.all(granted.map(async (one) => ({ id: "g", ...(await toRequest(one)).grant })));
      const rules = [{ url: "*/pay*", ignore_fields: ["csrf"] }];
      const decision = decide(await toRequest(sent), given({ doubts, grants, rules, ...rest }));

      const isLike = (keys) => (other) => keys.every((key) => other[key] === sent[key]);
      const expected = () => {
        if (rest.allowedDomains && sent.host !== "shop.example") return "allow_list";
        if (!rest.allowPrivate && sent.host === "10.0.0.1") return "private";
        if (sent.method === "GET") return "pass";
        if (rest.onDoubt === "block" && doubted.some(isLike(["method", "host", "path"]))) return "doubt";
        if (sent.path !== "/pay" || rest.driver === "person") return "record";
        if (rest.driver !== "agent") return "unattended";
        return granted.some(isLike(["method", "host", "path", "price"])) ? "g" : "hold";
      };
      expect(decision.reason ?? decision.grantId ?? decision.action).toBe(expected());
      seen.add(expected());
    });
    await fc.assert(property, { numRuns: 600 });
    expect(seen.size).toBe(8);
  });

  it.each([
    ["{ cart { id } }", "pass"],
    ["mutation { addItem(id: 1) { id } }", "record"],
    ["mutation Renamed { other: pay { id } }", "block"],
    ["mutation { addItem pay }", "block"],
    ["mutation { ...hidden } fragment hidden on Mutation { addItem }", "block"],
    [undefined, "block"],
  ])("with the mutation pay in doubt, answers %s with %s", async (query, action) => {
    const url = "https://shop.example/graphql";
    const request = await describeRequest("POST", url, JSON.stringify({ query, extensions: {} }));
    expect(decide(request, given({ doubts: [{ id: "w", method: "POST", url, operation: "pay" }] })).action).toBe(
      action,
    );
  });

  it.each([
    ["/graphql", undefined, "pass"],
    ["/graphql", "POST", "hold"],
    ["/graphql?query=mutation{pay}", undefined, "hold"],
    ["/checkout", undefined, "hold"],
  ])("answers a GraphQL query to %s under a rule for method %s with %s", async (path, method, action) => {
    const request = await describeRequest("POST", `https://shop.example${path}`, '{"query":"{a}"}');
    expect(decide(request, given({ rules: [{ url: "*", method, ignore_fields: [] }] })).action).toBe(action);
  });

  it.each(["file:///a", "ftp://shop.example/a", "chrome://version"])("blocks %s", (url) => {
    expect(decide({ method: "GET", url }, given({ allowPrivate: true }))).toEqual({
      action: "block",
      reason: "scheme",
    });
  });
});

describe("a rule's pattern", () => {
  it.each([
    ["shop.example/pay*", "http://shop.example/pay?x=1", true],
    ["https://shop.example/pay", "http://shop.example/pay", false],
    ["shop.example/pay", "https://shop.example/pay/more", false],
    ["shop.example/pay", "https://evil.example/?shop.example/pay", false],
    ["HTTPS://Shop.Example:443/Pay", "https://shop.example/pay", true],
    ["shop.example/pay", "https://me:pw@shop.example.//%70AY", true],
    ["shop.example", "https://shop.example/", true],
    ["shop.example*", "https://shop.example/a/b", true],
    ["*.shop.example/*", "https://pay.shop.example/a", true],
    ["*://localhost:*/pay", "http://localhost:81/pay", true],
    ["localhost:81/pay", "http://localhost:81/pay", true],
    ["/pay*", "https://shop.example/pay", true],
    ["bücher.example/zahlen/ä b", "https://xn--bcher-kva.example/zahlen/%C3%A4%20b", true],
    ["*bestätigen*", "https://shop.example/BEST%C3%84TIGEN", true],
    ["*place order*", "https://shop.example/place%20order", true],
    ["*%C3%A4*", "https://shop.example/ä", true],
    ["*://bücher.example/zahlen/ä", "https://xn--bcher-kva.example/zahlen/%C3%A4", true],
    ["http*://shop.example:443/pay", "https://shop.example/pay", true],
    ["ws*://shop.example/pay", "https://shop.example/pay", false],
    ["bücher.example*", "https://xn--bcher-kva.example/a", true],
    ["*?to=a+b&n=[1]", "https://shop.example/?to=a+b&n=%5B1%5D", true],
    ["shop.example/a.c", "https://shop.example/abc", false],
  ])("%s against %s is %s", (pattern, url, expected) => expect(matchesPattern(pattern, url)).toBe(expected));

  it("agrees with a regular expression", async () => {
    const text = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
    await fc.assert(
      fc.property(text("ab*"), text("ab"), (glob, path) => {
        const expected = new RegExp(`^${glob.replaceAll("*", ".*")}$`).test(path);
        expect(matchesPattern(`x.example/${glob}`, `https://x.example/${path}`)).toBe(expected);
      }),
      { numRuns: 3000 },
    );
  });

  it("ends on a pattern that would stall a backtracking matcher", () => {
    expect(matchesPattern(`${"*a".repeat(499)}*b`, `https://x.example/${"a".repeat(200_000)}`)).toBe(false);
  });
});

describe("reading GraphQL", () => {
  it("finds a mutation's root fields whatever stands in its strings, comments, arguments and aliases", async () => {
    const name = fc.stringMatching(/^[a-z]{1,6}$/);
    const noise = fc.string({ unit: fc.constantFrom(...'{}()"#\\ ', "mutation", "query") });
    await fc.assert(
      fc.property(fc.array(name, { minLength: 1 }), name, noise, fc.boolean(), (fields, alias, text, mutates) => {
        const body = fields.map(
          (field) => `${alias}: ${field}(a: { b: ${JSON.stringify(text)} }) @skip(if: $x) { id }`,
        );
        const query = `#${text}\nquery A { a } ${mutates ? "mutation" : "query"} B($x: T = { y: 1 }) { ${body} }`;
        const expected = mutates ? { kind: "mutation", fields: [...new Set(fields)].sort() } : { kind: "query" };
        expect(readGraphql([{ query: "{ a }" }, { query }])).toEqual(expected);
      }),
    );
  });

  it.each([
    [{ query: "blue mugs" }],
    [{ query: "{ a }", buy: 1 }],
    [{ query: "{ a } }" }],
    [{ query: "" }],
    [[]],
    [null],
    [{ query: '"""'.repeat(60_001) }],
  ])("does not take body %# for a query", (body) => expect(readGraphql(body)).toBeUndefined());
});

describe("what an approval covers", () => {
  const URL = "https://shop.example/pay";
  const compare = async (was, now, type?, ignored = []) =>
    listChanges(
      (await describeRequest("POST", URL, was, type)).grant,
      (await describeRequest("POST", URL, now, type)).grant,
      ignored,
    );

  it("differs whenever two JSON bodies do, and only then", async () => {
    const value = fc.letrec((tie) => ({
      any: fc.oneof(
        { maxDepth: 2 },
        fc.constantFrom(1, "1", null, "null", "", true),
        tie("object"),
        fc.array(tie("any"), { maxLength: 2 }),
      ),
      object: fc.dictionary(fc.constantFrom("a", "0"), tie("any")),
    })).object;
    const sort = (json) => JSON.stringify(json, ["0", "a"]);
    await fc.assert(
      fc.asyncProperty(value, value, async (one, other) => {
        expect(await compare(JSON.stringify(one), JSON.stringify(one, null, 2))).toEqual([]);
        expect((await compare(JSON.stringify(one), JSON.stringify(other))).length === 0).toBe(
          sort(one) === sort(other),
        );
      }),
    );
  });

  it.each([
    ['{"to":9007199254740993}', '{"to":9007199254740992}', undefined, ["to"]],
    ['{"meta":{"CSRF":1},"items":[{"n":1}]}', '{"meta":{"CSRF":2},"items":[{"n":2}]}', undefined, ["items[0].n"]],
    ["f[csrf]=1&csrf_fee=1", "f[csrf]=2&csrf_fee=2&tip=5", FORM, ["csrf_fee", "tip"]],
    ["item=a", "item=a&item=a", FORM, ["item"]],
    ["to=%E4", "to=%F6", FORM, ["to"]],
    ["password=a", "password=b", FORM, ["password"]],
    [`a=${"x".repeat(5000)}1`, `a=${"x".repeat(5000)}2`, FORM, ["a"]],
    ["<pay n='1'/>", "<pay n='2'/>", "text/xml", ["(body)"]],
    ["[".repeat(100_000) + "]".repeat(100_000), "[]", undefined, ["(body)"]],
  ])("names the changed fields of pair %#", async (was, now, type, names) => {
    expect((await compare(was, now, type, ["csrf"])).map(({ name }) => name)).toEqual(names);
  });

  it("never covers a second body that the browser does not show", async () => {
    const inspect = () =>
      inspectRequest({ method: "POST", url: URL }, readBody({ url: URL, headers: {}, hasPostData: true }), String);
    expect(listChanges((await inspect()).grant, (await inspect()).grant, [])).toHaveLength(1);
  });

  it("shows and stores no secret, however the body encodes it or where a value is cut", async () => {
    const redact = (text) => text.replaceAll("s3 cret", "[secret]");
    const body = `a=${"x".repeat(997)}s3+cret&b=%733%20cret`;
    const { request, grant } = await describeRequest("POST", `${URL}?c=s3+cret&cvc=s3`, body, FORM, redact);
    expect(JSON.stringify([request, grant.address, grant.fields.map(({ value }) => value)])).not.toMatch(/s3|%733/);
    expect(request.fields[1]).toEqual({ name: "b", value: "[secret]" });
  });

  it("masks a field that is named like a password in any style, and no other", async () => {
    const body = "cardCvc=1&userPwd=1&new_pin=1&PINCode=1&passWord=1&shipping=1&passengerName=1";
    const { request } = await describeRequest("POST", URL, body, FORM, String);
    expect(request.fields.filter(({ value }) => value === "1").map(({ name }) => name)).toEqual([
      "shipping",
      "passengerName",
    ]);
  });
});

describe("a private address", () => {
  const judge = (host) => isPrivateHost(new URL(`http://${host}`).hostname);
  it.each(
    `localhost a.localhost. printer nas.local db.internal 127.1 0x7f000001 2130706433 0.0.0.0 10.1.2.3 172.31.0.1
     192.168.0.1 169.254.0.1 100.64.0.1 [::] [::1] [::ffff:10.0.0.1] [::10.0.0.1] [fd00::1] [fe80::1] [64:ff9b::a00:1]`.split(
      /\s+/,
    ),
  )("includes %s", (host) => expect(judge(host)).toBe(true));
  it.each(["shop.example", "localhost.example", "10.example", "172.32.0.1", "[2606:4700::1]"])("excludes %s", (host) =>
    expect(judge(host)).toBe(false),
  );
});

describe("the cdp tool's guard", () => {
  it.each([
    ["Fetch.disable", {}, "gate"],
    ["Network.loadNetworkResource", {}, "gate"],
    ["Target.sendMessageToTarget", { message: '{"method":"Fetch.disable"}' }, "second channel"],
    ["Target.exposeDevToolsProtocol", {}, "second channel"],
    ["Target.createBrowserContext", undefined, "context"],
    ["Target.createTarget", { url: "https://a.example" }, "context"],
    ["Storage.getCookies", { browserContextId: "other" }, "context"],
    ["DOM.setFileInputFiles", {}, "disk"],
    ["Input.dispatchDragEvent", { data: { files: ["/a"] } }, "disk"],
    ["Page.navigate", { url: " view-source:file:///a" }, "only http"],
    ["Page.createIsolatedWorld", {}, "gate does not see"],
    ["Fetch.disable ", {}, "Domain.command"],
  ])("refuses %s and says why", (method, params, reason) =>
    expect(refuseCdp(method, params, "mine")).toContain(reason),
  );

  it.each([
    ["Runtime.evaluate", { expression: "Fetch.disable" }],
    ["Page.navigate", { url: "https://a.example" }],
    ["Storage.getCookies", { browserContextId: "mine" }],
    ["Page.printToPDF", undefined],
  ])("leaves %s open", (method, params) => expect(refuseCdp(method, params, "mine")).toBeUndefined());
});

it("blocks the repeat of a write in doubt whose address was cut, and no other write", () => {
  const lengths = fc.oneof(fc.integer({ min: 1955, max: 1995 }), fc.constantFrom(1, 9000));
  const property = fc.property(lengths, lengths, fc.constantFrom("POST", "M".repeat(99)), (path, query, method) => {
    const address = `https://shop.example/${"a".repeat(path)}`;
    const url = clipAddress(`${address}?${"q".repeat(query)}`);
    const circumstances = given({ doubts: [{ id: "w1", method: clipMethod(method), url, operation: null }] });
    const judge = (sent) => decide({ method, url: sent }, circumstances).action;
    expect(url.length).toBeLessThanOrEqual(2000);
    expect([address, `${address.toUpperCase()}/?other`, `${address}b`].map(judge)).toEqual([
      "block",
      "block",
      "record",
    ]);
  });
  return fc.assert(property);
});
