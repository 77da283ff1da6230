import { Validator } from "@cfworker/json-schema";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { checkOutputSchema, doneTool } from "../../src/agent/index.ts";
import { call, PROVIDERS } from "../support/fake-models.ts";
import { startRig } from "./rig.ts";

const finish = (schema, data, success = true) =>
  doneTool(schema).run({ message: "m", data, success }, undefined, new AbortController().signal);
const fits = async (schema, data) => (await finish(schema, data)).stop === "done";
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const TREE = {
  $schema: "http://json-schema.org/draft-07/schema#",
  type: "object",
  properties: { name: { $ref: "#/definitions/name" }, children: { type: "array", items: { $ref: "#" } } },
  required: ["name"],
  additionalProperties: false,
  definitions: { name: { type: "string", pattern: "^[A-Z]" } },
};

describe("output_schema", () => {
  it.each(PROVIDERS)("sends a mismatch back to %s, with the schema's references intact", async (provider) => {
    const done = (data) => call("done", { message: "m", data });
    const tree = (name) => ({ name: "A", children: [{ name }] });
    const rig = await startRig(provider, [done(tree("b")), done(tree("B"))], { tools: [doneTool(TREE)] });
    expect(await rig.run()).toMatchObject({ stop: "done", data: tree("B") });
    expect(rig.seen().news).toMatch(/corrected\.\ndata\/children\/0\/name: .*\^\[A-Z\][^\n]*$/);
    const offered = new Validator(rig.seen().tools[0].parameters);
    expect(["B", "b"].map((name) => offered.validate({ message: "m", data: tree(name) }).valid)).toEqual([true, false]);
  });

  it("needs data for a success, takes a failure without any, and never lets bad data through", async () => {
    expect(await finish(TREE, undefined)).toMatchObject({ failed: true });
    expect(await finish(TREE, undefined, false)).toMatchObject({ stop: "done", success: false, data: null });
    expect(await finish(TREE, { name: 1 }, false)).toMatchObject({ failed: true });
  });

  it.each([
    [z.email(), "a@shop.example", "a@"],
    [z.uuid(), crypto.randomUUID(), "1234"],
    [z.iso.datetime(), "2026-02-28T10:00:00Z", "2026-02-30T10:00:00Z"],
    [z.iso.duration(), "P1D", "1D"],
    [z.url(), "https://shop.example/a", "shop"],
    [z.ipv6(), "::1", "1"],
    [z.string().startsWith("a.").endsWith("z"), "a.z", "abz"],
    [z.string().regex(/^\p{L}{1,100}$/u), "中文", "1"],
    [z.tuple([z.string(), z.int()]), ["a", 1], ["a", 1.5]],
    [z.record(z.enum(["a"]), z.number().multipleOf(0.01).nullable()), { a: 19.99 }, { a: 19.999 }],
    [z.discriminatedUnion("k", [z.object({ k: z.literal(1) }), z.object({ k: z.literal(2) })]), { k: 2 }, { k: 3 }],
  ])("checks what zod writes, in both drafts (%#)", async (type, good, bad) => {
    for (const target of ["draft-2020-12", "draft-07"]) {
      const schema = z.toJSONSchema(type, { target });
      expect([await fits(schema, good), await fits(schema, bad)]).toEqual([true, false]);
    }
  });

  it("agrees with the plain validator on random schemas and data", async () => {
    const key = fc.constantFrom("a", "ab", "b.", "pattern", "$ref", "", "a/b");
    const pattern = fc.constantFrom("^a", "b", "\\.$", "^$", "^a+b?$");
    const { schema, data } = fc.letrec((tie) => ({
      data: fc.oneof(
        { maxDepth: 2 },
        key,
        fc.nat(2),
        fc.array(tie("data"), { maxLength: 2 }),
        fc.dictionary(key, tie("data")),
      ),
      sub: fc.oneof({ maxDepth: 2 }, fc.boolean(), tie("schema")),
      schema: fc
        .array(
          fc.oneof(
            fc.record({ type: fc.constantFrom("string", "object", "array") }),
            fc.record({ pattern }),
            fc.record({ minLength: fc.nat(2) }),
            fc.record({ uniqueItems: fc.boolean() }),
            fc.record({ enum: fc.array(tie("data"), { minLength: 1, maxLength: 3 }) }),
            fc.record({ properties: fc.dictionary(key, tie("sub"), { maxKeys: 2 }) }),
            fc.record({ patternProperties: fc.dictionary(pattern, tie("sub"), { maxKeys: 3 }) }),
            fc.record({ oneOf: fc.tuple(tie("sub"), tie("sub")) }),
            fc.dictionary(fc.constantFrom("not", "items", "additionalProperties", "propertyNames"), tie("sub"), {
              maxKeys: 1,
            }),
          ),
          { maxLength: 3 },
        )
        .map((parts) => Object.assign({}, ...parts)),
    }));
    const agrees = fc.asyncProperty(schema, data, async (...generated) => {
      const [given, value] = JSON.parse(JSON.stringify(generated));
      expect(await fits(given, value)).toBe(new Validator(structuredClone(given), "2020-12").validate(value).valid);
    });
    await fc.assert(agrees, { seed: 1, numRuns: 600 });
  });

  const doubling = Object.fromEntries(times(40, (n) => [n, { allOf: times(2, () => ({ $ref: `#/$defs/${n + 1}` })) }]));

  it.each([
    [{ type: "strng" }, "#/type: must be one or more of"],
    [{ properties: { a: { required: true } } }, "#/properties/a/required"],
    [{ properties: { a: "string" } }, "#/properties/a: must be a schema"],
    [{ $ref: "https://example.com/schema" }, "must point into this schema"],
    [{ items: { $ref: "#/$defs/gone" } }, "no schema at #/$defs/gone"],
    [{ $ref: "#/%" }, "#/$ref"],
    [{ $ref: "#" }, "leads back"],
    [{ $defs: { a: { not: { $ref: "#/$defs/b" } }, b: { anyOf: [{ $ref: "#/$defs/a" }] } } }, "leads back"],
    [{ $defs: { ...doubling, 40: {} } }, "more than 1000 subschemas"],
    [{ pattern: "(" }, "#/pattern: must be a regular expression"],
    [{ pattern: "^(?=a)" }, "without lookaround"],
    [{ pattern: `(${"ab".repeat(900)}){1000}` }, "too large"],
    [{ anyOf: times(500, (n) => ({ pattern: `${n}a{999}` })) }, "too large"],
  ])("refuses a bad schema with the place and the cause (%#)", (schema, cause) => {
    expect(checkOutputSchema(schema)).toContain(cause);
  });

  // Unguarded, each of these takes from minutes to years.
  it.each([
    ["a pattern that backtracks", { pattern: "^(a+)+$" }, `${"a".repeat(5000)}!`],
    [
      "a key pattern that backtracks",
      { patternProperties: { "^(a+)+$": true }, additionalProperties: false },
      { [`${"a".repeat(99)}!`]: 1 },
    ],
    ["a format that backtracks", { format: "url", maxLength: 9 }, `http://${"a".repeat(99)}!`],
    [
      "branches that double at each level",
      { anyOf: times(2, () => ({ items: { $ref: "#" }, maxItems: 0 })) },
      times(60, () => 0).reduce((it) => [it], 0),
    ],
    ["many comparisons of many items", { allOf: times(900, () => ({ uniqueItems: true })) }, times(20_000, (n) => n)],
    [
      "many scans of a long text",
      { items: { $ref: "#/$defs/a" }, $defs: { a: { allOf: times(900, (n) => ({ pattern: `(a|b)*${n}$` })) } } },
      times(50, () => "ab".repeat(50_000)),
    ],
  ])("cannot be stalled by %s", async (_, schema, data) => {
    expect(await finish(schema, data)).toMatchObject({ failed: true });
  });

  it("has fuel for more rows than a model can write in a reply", async () => {
    const row = z.object({
      id: z.int(),
      name: z.string().min(1),
      mail: z.email().nullable(),
      tags: z.array(z.enum(["a"])),
    });
    const rows = times(3000, (id) => ({ id, name: `Name ${id}`, mail: "a@shop.example", tags: ["a"] }));
    expect(await fits(z.toJSONSchema(z.array(row)), rows)).toBe(true);
  });
});
