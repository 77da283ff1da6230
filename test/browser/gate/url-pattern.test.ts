import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { matchesPattern } from "../../../src/browser/gate/url-pattern.ts";

fc.configureGlobal({ seed: 4, numRuns: 300 });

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

  it.each([
    ["shop.example", "https://shop.example/cart/pay?n=1"],
    ["https://shop.example/", "https://shop.example/pay"],
    ["shop.example/pay", "https://www.shop.example/pay/"],
    ["www.shop.example/pay", "https://shop.example/pay?n=1"],
    ["checkout", "https://shop.example/api/checkout/submit"],
    ["admin-ajax.php", "https://shop.example/wp-admin/admin-ajax.php?action=save"],
    ["api/orders", "https://shop.example/api/orders"],
    ["/orders/:id/pay", "https://shop.example/orders/17/pay"],
    ["/orders/{id}/pay", "https://shop.example/orders/17/pay"],
    ["/orders/<int:id>", "https://shop.example/orders/17"],
    ["/orders/[id]", "https://shop.example/orders/17"],
    ["/orders/.*", "https://shop.example/orders/17"],
    ["localhost/pay", "http://localhost:8080/pay"],
    ["localhost:8080", "http://localhost:8080/pay"],
    ["https://shop.example/live", "wss://shop.example/live"],
    ["wss://shop.example/live", "wss://shop.example/live"],
    ["*#/checkout", "https://shop.example/app#/checkout"],
  ])("reads %s as people mean it, and matches %s", (pattern, url) => expect(matchesPattern(pattern, url)).toBe(true));

  it.each([
    ["shop.example", "https://myshop.example/pay"],
    ["shop.example", "https://shop.example.other.example/pay"],
    ["shop.example", "https://api.shop.example/pay"],
    ["checkout", "https://shop.example/cart"],
    ["/pay", "https://shop.example/repay"],
    ["/pay", "https://shop.example/payees"],
    ["/orders/:id/pay", "https://shop.example/orders/17/cancel"],
    ["localhost:8080/pay", "http://localhost:8081/pay"],
    ["localhost:8080", "http://localhost/pay"],
    ["wss://shop.example/live", "https://shop.example/live"],
  ])("does not stretch %s to %s", (pattern, url) => expect(matchesPattern(pattern, url)).toBe(false));

  it("agrees with a regular expression", async () => {
    const text = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
    await fc.assert(
      fc.property(text("ab*"), text("ab"), (glob, path) => {
        // A host alone stands for its whole site.
        const expected = glob === "" || new RegExp(`^${glob.replaceAll("*", ".*")}$`).test(path);
        expect(matchesPattern(`x.example/${glob}`, `https://x.example/${path}`)).toBe(expected);
      }),
      { numRuns: 3000 },
    );
  });

  it("ends on a pattern that would stall a backtracking matcher", () => {
    expect(matchesPattern(`${"*a".repeat(499)}*b`, `https://x.example/${"a".repeat(200_000)}`)).toBe(false);
  });
});
