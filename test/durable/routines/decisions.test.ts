import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { createInputChecker, fillTemplates } from "../../../src/durable/routines/input.ts";
import * as changes from "../../../src/durable/routines/versions.ts";
import { findLiteral } from "../../../src/durable/session/routine/literals.ts";
import { placesOf } from "../../../src/durable/session/routine/places.ts";
import { readTextInput } from "../../../src/protocol/inputs.ts";
import { LIMITS } from "../../../src/protocol/limits.ts";
import { PLACEHOLDER } from "../../../src/protocol/placeholders.ts";
import { RoutineRequest } from "../../../src/protocol/routines.ts";

it("keeps its versions sound under any order of puts, repairs, reviews and runs", async () => {
  const event = fc.record({
    is: fc.constantFrom("put", "learn", "learn", "learn", "use", "run"),
    flag: fc.boolean(),
    // Mostly the current version, and otherwise one that a slow run or a stale page still knows.
    back: fc.option(fc.nat(4), { freq: 2 }),
    outcome: fc.constantFrom("succeeded", "needed_model", "failed"),
  });
  const origin = { session_id: "ses_1", created_at: "" };
  let mostSeen = 0;
  const property = fc.property(fc.array(event, { maxLength: 250, size: "max" }), (events) => {
    let versions = changes.addByCaller(changes.NO_VERSIONS, { ...origin, hasCode: false });
    const [unreviewed, proven] = [new Set(), new Set()];
    for (const { is, flag, back, outcome } of events) {
      const before = versions;
      const next = before.all.at(-1).version + 1;
      const version = back === null ? before.current : Math.max(1, next - 1 - back);
      if (is === "put") versions = changes.addByCaller(before, { ...origin, hasCode: flag });
      if (is === "learn") versions = changes.addByModel(before, { ...origin, based_on: version, needsReview: flag });
      if (is === "use") versions = changes.chooseVersion(before, version);
      if (is === "run") versions = changes.countRun(before, version, outcome);

      const isTaken = version === before.current && changes.findAwaitingReview(before) === null;
      if (is === "learn" && isTaken && flag) unreviewed.add(next);
      if (is === "use") unreviewed.delete(version);
      if (is === "run" && outcome === "succeeded" && !unreviewed.has(version)) proven.add(version);
      const current = { put: next, learn: isTaken && !flag ? next : before.current, use: version, run: before.current };
      const waiting = versions.all.filter(({ state }) => state === "awaiting_review");
      const promises = {
        "only the expected version is current": versions.current === current[is],
        "the current version is kept": versions.all.some((facts) => facts.version === versions.current),
        "nothing unreviewed is current": !unreviewed.has(versions.current),
        "a late repair changes nothing": is !== "learn" || isTaken || versions === before,
        "one review at most, of the current policy": waiting.every(({ based_on }) => based_on === versions.current),
        "a model's code is ready exactly once it has succeeded alone": versions.all.every(
          (facts) => facts.made_by === "caller" || (facts.state === "ready") === proven.has(facts.version),
        ),
        "numbers rise": versions.all.every((facts, at) => facts.version > (versions.all[at - 1]?.version ?? 0)),
        "the count is bounded": waiting.length <= 1 && versions.all.length <= LIMITS.routine_versions,
      };
      const broken = Object.keys(promises).filter((promise) => !promises[promise]);
      if (broken.length > 0) throw new Error(`Broken after ${is}: ${broken}`);
      mostSeen = Math.max(mostSeen, next);
    }
  });
  await fc.assert(property, { seed: 13, numRuns: 150 });
  expect(mostSeen).toBeGreaterThan(LIMITS.routine_versions);
});

describe("an input", () => {
  const input_schema = {
    type: "object",
    required: ["first_name"],
    properties: {
      first_name: { type: "string" },
      qty: { type: "integer", minimum: 1, default: 1 },
      price: { type: "number" },
      staff: { type: "boolean" },
      size: { enum: ["S", "XL"] },
      tags: { type: "array", items: { type: "string" } },
    },
  };
  const check = createInputChecker({ input_schema });
  const checkRow = (row) => check(readTextInput(input_schema, { first_name: "Al", ...row }));

  it("is read from a spreadsheet's row as its schema's types", () => {
    const row = { " First Name ": " 007 ", QTY: "", staff: "TRUE", size: "xl", tags: '["a"]', Note: "x" };
    expect(check(readTextInput(input_schema, row))).toEqual({
      input: { first_name: "007", qty: 1, staff: true, size: "XL", tags: ["a"], Note: "x" },
    });
    const prices = ["1234.5", "1,234.50", "1.234,50", "1 234,5", "1'234.5", "1234,5"];
    for (const price of prices) expect(checkRow({ price }), price).toMatchObject({ input: { price: 1234.5 } });
    expect(checkRow({ price: "1.234" })).toMatchObject({ input: { price: 1.234 } });
  });

  it.each([
    ["first_name", " "],
    ["qty", "0"],
    ["qty", "2.5"],
    ["qty", "1.23E+15"],
    ["qty", "12345678901234567890"],
    ["price", "1,234"],
    ["price", "$5"],
    ["staff", "perhaps"],
    ["size", "M"],
    ["tags", "[1]"],
  ])("is refused by its field where %s is %j", (field, text) => {
    expect(checkRow({ [field]: text })).toMatchObject({ fault: { field } });
  });

  it("is told what was wanted and what it has", () => {
    expect([{ qty: "two" }, { qty: "0" }, { size: "M" }].map((row) => checkRow(row))).toMatchObject([
      { fault: { cause: 'must be a whole number, not "two"' } },
      { fault: { cause: "must be at least 1, not 0" } },
      { fault: { cause: 'must be one of "S", "XL", not "M"' } },
    ]);
  });

  it("needs what the task, the address and unique_by name, even with no schema", () => {
    const bare = createInputChecker({
      task: "{{input:a}}",
      start_url: "https://x.example/{{input:b}}",
      unique_by: ["c"],
    });
    const whole = { a: 1, b: 2, c: 3 };
    expect(bare(whole)).toEqual({ input: whole });
    for (const wrong of [{ a: undefined }, { a: "x".repeat(LIMITS.task_chars + 1) }, { b: ".." }, { c: " " }])
      expect(bare({ ...whole, ...wrong })).toMatchObject({ fault: { field: Object.keys(wrong)[0] } });
  });

  it("never changes the address's host or shape, and never makes a secret's placeholder", async () => {
    const routine = RoutineRequest.parse({
      task: "Enter {{secret:PIN}} for {{input:a}}{{ input: b }}",
      start_url: "shop.example/users/{{input:a}}/edit?q={{ input:b }}",
    });
    const pieces = [
      "{{",
      "{",
      "secret:",
      "PIN}}",
      "{{input:b}}",
      "/",
      "..",
      "@evil.example",
      "?",
      "#",
      "&x=",
      "$&",
      "\\",
    ];
    const text = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 4 }).map((parts) => parts.join(""));
    const property = fc.property(text, text, (a, b) => {
      fc.pre("input" in createInputChecker(routine)({ a, b }));
      const { task, start_url } = fillTemplates(routine, { a, b });
      const url = new URL(start_url);
      expect([url.origin, ...url.pathname.split("/").map(decodeURIComponent), ...url.searchParams]).toEqual([
        ...["https://shop.example", "", "users", a, "edit"],
        ["q", b],
      ]);
      expect(task.match(PLACEHOLDER)).toHaveLength(1);
    });
    await fc.assert(property, { seed: 13, numRuns: 500, examples: [["{{secret:", "PIN}}"]] });
  });
});

describe("code that a model saves", () => {
  const given = "Make {{input:user}} a Member.\nhttps://shop.example/admin/";

  it.each([
    [{ user: "alice" }, 'await fill({ on: { role: "textbox" }, value: "alice" });'],
    [{ user: "alice" }, "await navigate({ url: 'https://shop.example/?q=Alice' }); return input.user;"],
    [{ user: "Ann O'Neil" }, 'await navigate({ url: "https://shop.example/?q=Ann+O%27Neil" });'],
    [{ order: 48213 }, "return { order: 48213 };"],
    [{ items: [{ sku: "A-17" }] }, 'await click({ on: { in: "A-17" } });'],
    [{ qty: 3 }, 'await fill({ on: { name: "qty" }, value: "3" });'],
  ])("is refused where it holds %j", (input, code) => {
    expect(findLiteral(code, input, given)?.field).toBe(Object.keys(input)[0]);
  });

  it.each([
    [
      { qty: 1, gift: true },
      'const { qty } = input; await fill({ on: { nth: 1 }, value: input.gift ? "true" : qty });',
    ],
    [{ qty: 1 }, "await click({ on: { nth: 1 } }); await wait({ seconds: 1 });"],
    [{ user: "admin", role: "member" }, 'await navigate({ url: "/admin/" }); await click({ on: { name: "Member" } });'],
    [{ user: "test" }, '// For example "test".\nreturn /latest/.test("latest" + input.user);'],
    [{ user: "al", kind: "button", note: "" }, 'await click({ on: { role: "button", name: "Save all" } });'],
  ])("is accepted where %j is in it by chance", (input, code) => {
    expect(findLiteral(code, input, given)).toBeUndefined();
  });
});

it("takes writes about other records for the same place, and no other endpoint or operation", () => {
  const at = (path, input, operation = null, method = "POST") =>
    placesOf({ method, url: `https://git.example${path}`, operation }, input);
  const known = [...at("/ann/my-notes/issues/7/edit?a=1", { repo: "Ann/My Notes" }), ...at("/api", {}, "addItem")];
  const isKnown = (places) => places.some((place) => known.includes(place));
  expect(isKnown(at("/bob/tools/issues/912/edit?a=2", { repo: "bob/tools" }))).toBe(true);
  expect(isKnown(at("/api", { item: "api" }, "addItem"))).toBe(true);
  expect(isKnown(at("/eve/tools/issues/912/edit", { repo: "bob/tools" }))).toBe(false);
  expect(isKnown(at("/bob/tools/issues/912/delete", { repo: "bob/tools" }))).toBe(false);
  expect(isKnown(at("/api", {}, "deleteItem"))).toBe(false);
  expect(isKnown(at("/api", {}, "addItem", "DELETE"))).toBe(false);
});
