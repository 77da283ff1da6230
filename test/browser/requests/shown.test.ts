import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { readBody } from "../../../src/browser/requests/body.ts";
import { listChanges, showRequest } from "../../../src/browser/requests/shown.ts";
import { FORM, makeRequest, SHOP } from "./support.ts";

fc.configureGlobal({ seed: 4, numRuns: 300 });

describe("what an approval covers", () => {
  const show = async (text, type = "application/json", url = "/pay", redact = String) =>
    showRequest(await makeRequest(url, text, { type }), redact);
  const compare = async (was, now, type?, ignored = []) =>
    listChanges((await show(was, type)).copy, (await show(now, type)).copy, ignored);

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
    const body = readBody({ url: SHOP, headers: {}, hasPostData: true });
    const inspect = async () => showRequest(await makeRequest("/pay", "", { body }), String).copy;
    expect(listChanges(await inspect(), await inspect(), [])).toHaveLength(1);
  });

  it("shows and stores no secret, however the body encodes it or where a value is cut", async () => {
    const redact = (text) => text.replaceAll("s3 cret", "[secret]");
    const body = `a=${"x".repeat(997)}s3+cret&b=%733%20cret`;
    const { request, copy } = await show(body, FORM, "/pay?c=s3+cret&cvc=s3", redact);
    expect(JSON.stringify([request, copy.address, copy.fields.map(({ value }) => value)])).not.toMatch(/s3|%733/);
    expect(request.fields[1]).toEqual({ name: "b", value: "[secret]" });
  });

  it("masks a field that is named like a password in any style, and no other", async () => {
    const body = "cardCvc=1&userPwd=1&new_pin=1&PINCode=1&passWord=1&shipping=1&passengerName=1";
    const { request } = await show(body, FORM);
    expect(request.fields.filter(({ value }) => value === "1").map(({ name }) => name)).toEqual([
      "shipping",
      "passengerName",
    ]);
  });
});
