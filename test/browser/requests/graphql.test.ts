import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { readGraphql } from "../../../src/browser/requests/graphql.ts";

fc.configureGlobal({ seed: 4, numRuns: 300 });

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
