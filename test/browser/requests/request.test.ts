import { describe, expect, it } from "vitest";
import { isToken } from "../../../src/browser/requests/tokens.ts";
import { makeMessage, makeRequest } from "./support.ts";

describe("a token", () => {
  it.each(
    `csrf ?csrf_token csrfmiddlewaretoken _csrf X-XSRF-TOKEN _wpnonce _ajax_nonce authenticity_token _token form[_token]
     meta.csrfToken __RequestVerificationToken idempotency_key input.idempotencyKey form_key sesskey`.split(/\s+/),
  )("is known by the name %s", (name) => expect(isToken(name)).toBe(true));

  it.each(
    "token payee_id cart_token card_nonce payment_method_nonce csrf_fee nonce.amount announce key (body)".split(" "),
  )("is not taken for %s", (name) => expect(isToken(name)).toBe(false));

  it("may be named by the caller, with all below that name", () => {
    const names = ["stamp", "?stamp", "meta.Stamp", "form[stamp][0]", "stamps", "time_stamp"];
    expect(names.filter((name) => isToken(name, ["stamp"]))).toEqual(names.slice(0, 4));
  });

  it("does not make two requests different, though a value that looks as random does", async () => {
    const bodies = ["to=9f3a1c&csrf=1", "csrf=2&to=9f3a1c", "to=77be02&csrf=1"];
    const [first, ...others] = await Promise.all(bodies.map((body) => makeRequest("/pay", body)));
    expect(others.map(({ hash }) => hash === first.hash)).toEqual([true, false]);
  });
});

describe("a request's operation", () => {
  const extensions = { persistedQuery: { version: 1, sha256Hash: "abcdef" } };
  const rpc = (method) => ({ jsonrpc: "2.0", id: 1, method });
  it.each([
    ["/graphql", { query: "mutation Harmless { b: pay addItem }" }, "addItem,pay"],
    ["/graphql", { query: "{ cart }", variables: { action: "pay" } }, null],
    ["/graphql", { operationName: "PlaceOrder", extensions }, "PlaceOrder"],
    [
      "/graphql",
      [
        { operationName: "Cart", extensions },
        { operationName: "Pay", extensions },
      ],
      "Cart,Pay",
    ],
    ["/graphql", { extensions }, "abcdef"],
    ["/api", "doc_id=12345&variables=1", "12345"],
    ["/ajax", "action=heartbeat&n=1", "heartbeat"],
    ["/ajax?action=save", "n=1", "save"],
    ["/list", "action=-1", null],
    ["/notes", "action=call+the+bank", null],
    ["/?rest_route=/wp/v2/posts/17", { title: "a" }, "/wp/v2/posts/:id"],
    ["/posts/1", "_method=delete", "delete"],
    ["/rpc", rpc("order.place"), "order.place"],
    ["/rpc", [rpc("read"), rpc("write"), rpc("read")], "read,write"],
    ["/pay", { method: "card", type: "gift" }, null],
  ])("at %s with %j is %s", async (url, content, operation) =>
    expect((await makeRequest(url, content)).operation).toBe(operation),
  );

  it("is the Next-Action header before any field", async () =>
    expect((await makeRequest("/", "action=x", { headers: { "next-action": "7f3a" } })).operation).toBe("7f3a"));

  it("is a socket message's type", async () => expect((await makeMessage({ type: "order" })).operation).toBe("order"));
});

it.each([
  ["/posts/17", "/Posts/18/?draft", true],
  ["/carts/9f3a1c77-be02/pay", "/carts/0c11d2aa-41f0/pay", true],
  ["/v1/pay", "/v2/pay", false],
  ["/posts/17/publish", "/posts/17/autosaves", false],
  ["/pay", "https://other.example/pay", false],
])("takes %s and %s for one endpoint: %s", async (one, other, isSame) =>
  expect((await makeRequest(one, "")).endpoint === (await makeRequest(other, "")).endpoint).toBe(isSame),
);
