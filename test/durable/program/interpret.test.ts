import * as fc from "fast-check";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { interpret } from "../../../src/durable/session/program/interpret.ts";
import { checkCode } from "../../../src/durable/session/program/sandbox.ts";
import { LIMITS } from "../../../src/protocol/limits.ts";
import { fillAroundPlaceholders, PLACEHOLDER, unescapePlaceholders } from "../../../src/protocol/placeholders.ts";
import { Code } from "../../../src/protocol/requests.ts";

const TOOLS = ["click", "fill", "text", "exists", "ask_human"];

/** A journal in memory. A call with `fail` fails, and any other gives its `gives`. */
function start(code, input = {}, key = "k") {
  const made = [];
  const source = { code, input, tools: TOOLS, owner: "alice", key, startedAt: 1_000_000 };
  const resume = (before = async () => undefined) =>
    interpret(source, {
      recall: (place) => made[place],
      async make(request) {
        const stop = await before(made.length);
        if (stop) return stop;
        const { fail, gives } = Object(request.args);
        const at = source.startedAt + 1000 * (made.length + 1);
        made.push({ ...request, reply: fail ? { at, failure: "No such button." } : { at, value: gives } });
      },
    });
  return { made, resume, source };
}

async function run(code, input = {}) {
  const { made, resume } = start(code, input);
  const end = await resume();
  return { ...end, made, value: end.json && JSON.parse(end.json), order: made.map(({ args }) => args.n).join("") };
}

describe("code", () => {
  it("has its input and its calls' values, and no way out", async () => {
    const code = `console.log("seen", { a: 1 });
      return [input.a, await text({ gives: "x" }), new Set([1]), typeof fetch, typeof setTimeout, typeof process];`;
    expect(await run(code, { a: "' + 1" })).toMatchObject({
      value: ["' + 1", "x", [1], "undefined", "undefined", "undefined"],
      logs: ['seen {"a":1}'],
    });
  });

  it("is taken with fences or a byte-order mark, and its errors keep their lines", async () => {
    const code = Code.parse("\uFEFF\n```js\r\nawait click({});\r\nnull.x; // a comment\r\n```\n");
    expect(await run(code)).toMatchObject({ is: "threw", line: 4, message: expect.stringContaining("TypeError") });
    expect(await checkCode("await click({});\nconst = 1;", "alice")).toMatch(/^line 2: SyntaxError/);
    expect(await checkCode("while (true); // fine", "alice")).toBeUndefined();
  });

  it("can catch a failed call, and is otherwise told its line", async () => {
    expect((await run("try { await click({ fail: true }) } catch (e) { return e.message }")).value).toBe(
      "No such button.",
    );
    expect(await run("await click({});\n\nawait click({ fail: true });")).toMatchObject({
      is: "threw",
      line: 3,
      call: 1,
    });
  });

  it("makes its calls in the order in which it asks, awaited or not", async () => {
    const code = "click({ n: 1 }); await Promise.all([click({ n: 2 }), click({ n: 3 })]); click({ n: 4 }); return 7";
    expect(await run(code)).toMatchObject({ order: "1234", value: 7 });
    const failing = "await Promise.all([fill({ n: 1, fail: true }), click({ n: 2 })])";
    expect(await run(failing)).toMatchObject({ is: "threw", order: "1" });
  });

  it.each([
    ["try { click({ fail: true }); await text({}) } catch {}", "No such button."],
    ["[1].forEach(async (n) => { await click({ n }); throw new Error() })", "without awaiting the function"],
    ["async function main() {\n  await click({ n: 1 });\n}", "Give only the function's body"],
    ["(async () => { await click({ fail: true }) })(); await text({})", "No such button."],
    ["if (exists({ gives: false })) await click({ n: 1 })", "exists was not awaited"],
    ["return { title: text({}) }", "Put await"],
    ["await fill({ n: 1, value: 'a' + text({}) })", "Put await"],
    ["await click({ n: 1, on: { role: 'button', in: input.missing } })", "on.in is undefined"],
    ["await click('Buy')", "click takes one object"],
    ["await new Promise(() => {})", "nothing can settle"],
  ])("does not pass for a success: %s", async (code, message) => {
    expect(await run(code)).toMatchObject({ is: "threw", message: expect.stringContaining(message), order: "" });
  });
});

describe("a runaway program", () => {
  // The service's own test spends the whole of the real limit.
  const { program_operations } = LIMITS;
  beforeAll(() => void Object.assign(LIMITS, { program_operations: 3_000_000 }));
  afterAll(() => void Object.assign(LIMITS, { program_operations }));

  it.each([
    ["while (true) try { for (;;); } finally { continue }", "cpu"],
    ["for (;;) (async () => { for (;;); })()", "cpu"],
    ["for (;;) await null", "cpu"],
    ["/(a+)+$/.test('a'.repeat(60) + 'b')", "cpu"],
    ["const all = []; for (;;) all.push([all.length])", "memory"],
    ["const all = []; try { for (;;) all.push(new Uint8Array(1e6)) } catch {} await click({})", "memory"],
  ])("ends alone: %s", async (code, limit) => {
    const neighbour = start("const a = await text({ gives: 1 }); return a + await text({ gives: 2 })");
    let runaway;
    const end = await neighbour.resume(async (place) => {
      if (place === 1) runaway = await run(code);
    });
    expect(runaway).toMatchObject({ is: "overran", limit, made: [] });
    expect([end.json, neighbour.made.length]).toEqual(["3", 2]);
  });

  it("is told of endless recursion, and may recurse in earnest", async () => {
    expect((await run("const f = () => f() + 1; f()")).message).toContain("stack overflow");
    expect((await run("const f = (n) => n && f(n - 1) + 1; return f(500)")).value).toBe(500);
    expect((await run("JSON.parse('['.repeat(1e6))")).is).not.toBe("returned");
  });

  it("does not make a neighbour fail for the memory that it holds", async () => {
    const hog = "const held = new Uint8Array(18e6); await click({}); return held.length";
    let second;
    const first = await start(hog).resume(async () => {
      second ??= await run(hog);
    });
    expect([first.json, second.json]).toEqual(["18000000", "18000000"]);
  });
});

describe("a replay", () => {
  const statement = fc.constantFrom(
    "seen.push(await text({ gives: Math.random() }));",
    "await fill({ at: Date.now(), day: new Date().toISOString(), seen });",
    "if (await exists({ gives: Math.random() < 0.5 })) await click({ n: seen.length });",
    "try { await click({ fail: true }) } catch (error) { seen.push(error.message) }",
    "seen.push(await Promise.all([1, 2].map(async (n) => text({ gives: n + await text({ gives: n }) }))));",
    "seen.push(await Promise.race([text({ gives: 1 }), text({ gives: 2 })]), await text({}));",
    "click({ n: seen.length });",
  );

  it("makes each call once and gives the same value, wherever the program was stopped", async () => {
    const property = fc.asyncProperty(
      fc.array(statement),
      fc.array(fc.nat(20)),
      fc.string(),
      async (lines, stops, key) => {
        const code = `const seen = []; ${lines.join("\n")} return seen`;
        const [whole, broken] = [start(code, {}, key), start(code, {}, key)];
        const left = new Set(stops);
        let end;
        do end = await broken.resume(async (place) => (left.delete(place) ? "stopped" : undefined));
        while (end === "stopped");
        expect(end).toEqual({ ...(await whole.resume()), is: "returned" });
        expect(broken.made).toEqual(whole.made);
      },
    );
    await fc.assert(property, { seed: 13, numRuns: 40 });
  });

  it("stops where the code asks for another call than the journal holds", async () => {
    const { resume, source, made } = start("await click({ n: 1 });\nawait click({ n: 2 })");
    await resume();
    source.code = "await click({ n: 1 });\nawait click({ n: 3 }); await click({})";
    expect(await resume()).toEqual({ is: "diverged", place: 1, line: 2 });
    source.code = "await click({ n: 1 })";
    expect(await resume()).toMatchObject({ is: "diverged" });
    expect(made).toHaveLength(2);
  });
});

describe("a secret's placeholder", () => {
  const piece = fc.constantFrom("{{", "{", "secret", "SECRET", ":", " ", "PIN", "}}", "\\", "{{secret:PIN}}", "marked");
  const data = fc.array(piece).map((pieces) => pieces.join(""));
  const reveal = (text) => unescapePlaceholders(text.replace(PLACEHOLDER, "1234"));

  it("expands from the code's own text, and never from data", async () => {
    const code = `await fill({ value: input.a + await text({ gives: input.b }) + "{{secret:PIN}}" + input.a })`;
    const property = fc.asyncProperty(data, data, async (a, b) => {
      expect(reveal((await run(code, { a, b })).made[1].args.value)).toBe(`${a}${b}1234${a}`);
      const task = fillAroundPlaceholders("AB{{secret:PIN}}", (part) => part.replace("AB", () => a + b));
      expect(reveal(task)).toBe(`${a}${b}1234`);
    });
    await fc.assert(property, {
      seed: 13,
      numRuns: 60,
      examples: [
        [`{{sec`, "ret:PIN}}"],
        ["{{secret:PIN}}", ""],
      ],
    });
  });

  it("cannot be renamed by data, hidden in a list, or typed by a person", async () => {
    const code = `const fields = [{ name: "code", type: "secret" }, { name: "note" }];
      const answer = await ask_human({ fields, gives: { code: input.code, note: input.pin } });
      for (const value of [answer.code, answer.note, [input.pin], "{{secret:A}}".replace("A", "PIN")]) await fill({ value });
      return answer.code`;
    const { made, value } = await run(code, { code: "{{secret:code}}", pin: "{{secret:PIN}}" });
    expect(made.slice(1).map(({ args }) => args.value.match(PLACEHOLDER))).toEqual([
      ["{{secret:code}}"],
      null,
      null,
      null,
    ]);
    expect(value).toBe("{{secret:code}}");
  });
});
