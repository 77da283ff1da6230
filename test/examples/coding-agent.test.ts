import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { call, startFakeModel } from "../support/fake-models.ts";

const MAIN = join(import.meta.dirname, "../../examples/coding-agent/main.mjs");

async function runExample(args, input, decisions) {
  const folder = mkdtempSync(join(tmpdir(), "coding-agent-"));
  const root = join(folder, "project");
  mkdirSync(root);
  writeFileSync(join(root, "add.mjs"), "export const add = (a, b) => a - b;\n");
  const fake = await startFakeModel("anthropic", (view) => decisions[view.step]);
  onTestFinished(() => fake.stop().then(() => rmSync(folder, { recursive: true })));
  const options = { cwd: root, env: { PATH: process.env.PATH, ...fake.settings } };
  const child = spawn(process.execPath, ["--conditions=belay-source", MAIN, ...args], options);
  child.stdin.end(input);
  const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  const results = fake.requests.at(-1)?.view.messages.filter((message) => message.role === "result");
  return { root, out, err, code, results };
}

it("finds a bug, mends it and proves it, with every tool", async () => {
  const check = call("shell", { command: `"${process.execPath}" test/add.mjs` });
  const { root, code, out, results } = await runExample(["--yes", "Mend", "add."], "", [
    call("todos", { items: [{ text: "Mend add", done: false }] }),
    call("write", { path: "test/add.mjs", content: 'import { add } from "../add.mjs"; process.exit(add(1, 2) - 3);' }),
    check,
    call("glob", { pattern: "**/*.mjs" }),
    call("grep", { regex: "const add" }),
    call("read", { path: "add.mjs" }),
    call("edit", { path: "add.mjs", old_text: "b", new_text: "c" }),
    call("edit", { path: "add.mjs", old_text: "a - b", new_text: "a + b /* $& */" }),
    check,
    call("done", { message: "It subtracted." }),
  ]);
  expect([code, out]).toEqual([0, expect.stringContaining("It subtracted.")]);
  expect(readFileSync(join(root, "add.mjs"), "utf8")).toContain("a + b /* $& */");
  expect(results.flatMap((result, index) => (result.failed ? index : []))).toEqual([2, 6]);
  expect(results[3].text).toBe("add.mjs\ntest/add.mjs");
  expect(results[4].text).toMatch(/^add.mjs:1: export/);
});

it("holds a conversation, asks before a command, and writes nothing outside the project", async () => {
  const { root, code, out } = await runExample([], "Tidy up.\nn\nAgain.\r\n Y \n", [
    call("write", { path: "../outside", content: "x" }),
    call("shell", { command: "touch denied" }),
    { text: "As you wish." },
    call("shell", { command: "touch allowed" }),
    { text: "Tidied." },
  ]);
  expect([code, out]).toEqual([0, expect.stringMatching(/outside the project.*As you wish.*Tidied/s)]);
  expect(["../outside", "denied", "allowed"].map((name) => existsSync(join(root, name)))).toEqual([false, false, true]);
});

it("names a model that it cannot use, in one line", async () => {
  const { code, err } = await runExample(["--model", "openai/x", "Hi"], "", []);
  expect([code, err]).toEqual([2, '"openai/x" needs the setting OPENAI_API_KEY, which is not set.\n']);
});
