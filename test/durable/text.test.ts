import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { readAnswer } from "../../src/durable/session/interrupts/answers.ts";
import { createRedactor } from "../../src/durable/session/secrets/redaction.ts";
import { Refusal } from "../../src/protocol/errors.ts";

describe("redaction", () => {
  const mask = "{{secret:s}}";
  const redactorFor = (value) => createRedactor([{ value, mask }]);

  it("masks a value in every form that a page gives it back, and masking twice changes nothing", () => {
    const forms = [
      (value) => value,
      encodeURIComponent,
      encodeURI,
      (value) => encodeURIComponent(encodeURIComponent(value)),
      (value) => encodeURIComponent(value).toLowerCase(),
      (value) => new URLSearchParams({ v: value }).toString().slice(2),
      (value) => JSON.stringify(value).slice(1, -1),
      (value) => value.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;"),
      (value) => value.replace(/\s+/g, " "),
      (value) => JSON.stringify(value.replaceAll("&", "&amp;").replaceAll('"', "&quot;")).slice(1, -1),
      (value) => new URL(`http://host/?${encodeURIComponent(value)}`).search.slice(1),
      (value) => encodeURIComponent(value.replaceAll("\n", "\r\n")),
      (value) => encodeURIComponent(value.replaceAll("\n", " ")),
      (value) => value.replaceAll("\n", ""),
    ];
    const values = fc
      .string({ unit: fc.constantFrom(..."aZ09 &<>\"'\\/+%#?.*$é中😀\n"), minLength: 4 })
      .map((text) => `q${text}q`);
    const property = fc.property(values, fc.constantFrom(...forms), (value, form) => {
      const redact = redactorFor(value);
      expect(redact(redact(`before=${form(value)};after`))).toBe(`before=${mask};after`);
    });
    return fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  it("masks the start of a value that was cut off", () => {
    expect(redactorFor("correct horse")('"is correct ho…" and corr')).toBe(`"is ${mask}…" and corr`);
  });

  it("masks a short value only as a word of its own", () => {
    expect(redactorFor("123")("cvc=123 [ref=e123] 41234")).toBe(`cvc=${mask} [ref=e123] 41234`);
    expect(redactorFor("secret")(`secret ${mask}`)).toBe(`${mask} ${mask}`);
  });
});

describe("answers", () => {
  const read = (field, value) =>
    readAnswer({ kind: "question", fields: [{ name: "a", label: "A", ...field }] }, { a: value }).a;
  const choice = { type: "choice", options: ["Red", "Dark blue"] };

  it.each([
    [{ type: "secret" }, " 012 345\r\n", "012 345"],
    [{ type: "text" }, "one\r\ntwo", "one\ntwo"],
    [{ type: "number" }, " -1.50 ", -1.5],
    [{ type: "number" }, 0, 0],
    [{ type: "boolean" }, " FALSE", false],
    [choice, " dark BLUE ", "Dark blue"],
    [{ type: "text", required: false }, " ", undefined],
  ])("reads %j given %j", (field, given, value) => expect(read(field, given)).toBe(value));

  it.each([
    [{ type: "number" }, "1,500"],
    [{ type: "number" }, "0x10"],
    [{ type: "number" }, "1e999"],
    [{ type: "boolean" }, "maybe"],
    [{ type: "text" }, 7],
    [{ type: "text" }, null],
    [{ type: "text" }, "x".repeat(10_001)],
    [choice, "Blue"],
  ])("refuses case %#", (field, given) => expect(() => read(field, given)).toThrow(/^answer\.a: /));

  it("approves on nothing but true, and throws only refusals", () => {
    const given = fc.dictionary(
      fc.constantFrom("approved", "note", "__proto__"),
      fc.oneof(fc.jsonValue(), fc.constantFrom("true", true)),
    );
    const property = fc.property(given, (answer) => {
      let approved = false;
      try {
        ({ approved } = readAnswer({ kind: "approval", fields: [] }, answer));
      } catch (error) {
        expect(error).toBeInstanceOf(Refusal);
      }
      if (approved) expect([true, "true"]).toContain(answer.approved);
    });
    return fc.assert(property, { seed: 2, numRuns: 500 });
  });
});
