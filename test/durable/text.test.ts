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

  it("masks a number in whatever groups it was given and is shown", async () => {
    const group = (gaps: string[]) => (bare: string) =>
      fc
        .array(fc.constantFrom("", "", ...gaps), { minLength: bare.length, maxLength: bare.length })
        .map((chosen) => [...bare].map((char, at) => (at > 0 ? chosen[at] : "") + char).join(""));
    const shownGaps = [" ", "-", ".", "\u00a0", "\u202f", " - ", "+", "%20", "%C2%A0", "%2520", "&nbsp;", "\\u00a0"];
    const cases = fc
      .stringMatching(/^[A-Z]{0,2}\d{8,22}$/)
      .chain((bare) => fc.tuple(group([" ", "-", "."])(bare), group(shownGaps)(bare)));
    const property = fc.property(cases, ([given, shown]) => {
      expect(redactorFor(given)(`pay ${shown}, then`)).toBe(`pay ${mask}, then`);
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
    expect(redactorFor("4000056655665556")("4000 0566 55… 4000 0566 1")).toBe(`${mask}… 4000 0566 1`);
    expect(redactorFor("notable")("not able")).toBe("not able");
  });

  it("masks a value under any escaping of JSON, nested too", async () => {
    const spell = (char: string, way: number) => {
      const hex = char.charCodeAt(0).toString(16).padStart(4, "0");
      return (
        [`\\u${hex}`, `\\u${hex.toUpperCase()}`][way] ??
        (char === "/" && way === 2 ? "\\/" : JSON.stringify(char).slice(1, -1))
      );
    };
    const values = fc
      .string({ unit: fc.constantFrom(...'aZnu0&<"\\/+é😀\n'), minLength: 4 })
      .map((text) => `q${text}q`);
    const layers = fc.array(fc.array(fc.nat(5), { minLength: 1 }), { minLength: 1, maxLength: 3 });
    const property = fc.property(values, layers, (value, ways) => {
      const escaped = ways.reduce(
        (text, way) => text.replace(/./gs, (char, at) => spell(char, way[at % way.length])),
        value,
      );
      expect(redactorFor(value)(`\\"a\\n=${escaped}\\/`)).toBe(`\\"a\\n=${mask}\\/`);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
    expect(redactorFor("p/ss&word")(`?q=${encodeURIComponent("p\\/ss\\u0026word")}`)).toBe(`?q=${mask}`);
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
