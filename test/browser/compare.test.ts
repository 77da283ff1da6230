import { describe, expect, it } from "vitest";
import { compare } from "../../src/browser/input/compare.ts";

describe("what a field holds after a fill", () => {
  it.each([
    ["12,50", "1250"],
    ["$12.50", "$1,250"],
    ["-12.50", "1250"],
    ["-12.50", "12.50"],
    ["-5", "5"],
    ["1.250", "1250"],
    ["12.50", "12,500"],
    ["12.50", "112,50"],
    ["0.0005", "5"],
    ["1,250.50", "125,050"],
    ["12345678901234567890", "12345678901234567891"],
  ])("is another value when %s became %s", (given, held) => expect(compare(given, held)).toBe("different"));

  it.each([
    ["12.5", "$12.50"],
    ["12.50", "12,50 €"],
    ["12,50", "12.50"],
    ["1250.5", "1.250,50"],
    ["1,250", "1250"],
    ["1250", "1.250"],
    ["1250", "USD 1,250.00"],
    ["1234567.5", "₹12,34,567.50"],
    ["-12.50", "($12.50)"],
    ["555.123.4567", "(555) 123-4567"],
    ["555-123-4567", "+1 555 123 4567"],
    ["01.02.2027", "01/02/2027"],
    ["12.2027", "12/2027"],
    ["ab12cd", "AB1 2CD"],
  ])("is the same value when %s became %s", (given, held) => expect(compare(given, held)).toBe("formatted"));
});
