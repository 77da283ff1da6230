import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { readAnswer } from "../../src/cli/commands/respond.ts";
import { buildRequest } from "../../src/cli/commands/run.ts";
import { saveFiles } from "../../src/cli/downloads.ts";
import { describeInterrupt } from "../../src/cli/print.ts";
import { readVars } from "../../src/cli/settings.ts";
import { makeUser } from "../support/cli.ts";

function save(content) {
  const user = makeUser();
  return join(user.folder, user.save("file", content));
}

it.each([
  ["plain", "MAX_SLOTS=2\nDEFAULT_MODEL=a/b\n"],
  ["with a byte-order mark and CRLF", "\uFEFFMAX_SLOTS=2\r\nDEFAULT_MODEL=a/b\r\n"],
  ["as for a shell", "# slots\nexport MAX_SLOTS=2 # few\n\nexport DEFAULT_MODEL='a/b'"],
  ["with spaces, quotes and lower case", '  max_slots = 2  \nDEFAULT_MODEL = "a/b"\n'],
])("reads settings saved %s", (_, text) => {
  expect(readVars(save(text))).toEqual({ MAX_SLOTS: "2", DEFAULT_MODEL: "a/b" });
});

it.each([
  ["a list", '[{"tool": "done"}]'],
  ["a saved replay", '{"steps": [], "script": [{"tool": "done"}]}'],
  ["Notepad's UTF-8", '\uFEFF[\r\n{"tool": "Done"}\r\n]'],
])("reads a script from %s", (_, text) => {
  expect(buildRequest(undefined, { script: save(text) }).script).toEqual([{ tool: "done", args: {} }]);
});

it.each([
  [Buffer.from('\uFEFF[{"tool": "done"}]', "utf16le"), /file is not UTF-8 text/],
  ['{"tool": "done"}', /file must hold a JSON list of steps/],
  ['[{"args": {}}]', /script\[0\]\.tool: required/],
  ['[{"tool": "fill", "args": {"value": hunter2}}]', /file is not valid JSON: Unexpected token 'h'\.$/],
])("names what is wrong with a script file, without quoting it (%#)", (content, cause) => {
  expect(() => buildRequest(undefined, { script: save(content) })).toThrow(cause);
});

it("adds the flags' rules, secrets and limits to those of a request file", () => {
  vi.stubEnv("PIN", "1234");
  const secrets = { word: { value: "w", domains: ["a.example"] } };
  const request = save({ task: "Old", approve: [{ url: "*/pay" }], secrets, limits: { max_seconds: 9 } });
  const flags = { request, approve: ["*/send"], secret: ["PIN"], startUrl: "Shop.example/in", maxSteps: 3 };
  expect(buildRequest("New", flags)).toMatchObject({
    task: "New",
    approve: [{ url: "*/pay" }, { url: "*/send" }],
    secrets: { ...secrets, PIN: { value: "1234", domains: ["shop.example"] } },
    limits: { max_seconds: 9, max_steps: 3 },
  });
});

it("adds rules by action to those of a request file, and keeps --allow for domains", () => {
  const request = save({ task: "Post", approve: [{ url: "*/pay" }], allow: [{ operation: "preview" }] });
  const flags = { request, writes: "Ask", approveAction: ["Publish*"], allowAction: ["Search"], allow: ["a.example"] };
  expect(buildRequest(undefined, flags)).toMatchObject({
    writes: "ask",
    approve: [{ url: "*/pay" }, { action: "Publish*" }],
    allow: [{ operation: "preview" }, { action: "Search" }],
    allowed_domains: ["a.example"],
  });
  expect(() => buildRequest("Post", { writes: "" })).toThrow(/^writes: .*ask/);
});

it("refuses an empty name for the request file, whose rules would be lost", () => {
  expect(() => buildRequest("Order", { request: "" })).toThrow("--request needs the name of a file");
});

it("takes a domain as a cookie names it, and a comma that belongs to a URL", () => {
  const approve = ["maps.example/@1.5,2.5/*", "*/pay?back=a,/b"];
  expect(buildRequest("Order", { allow: [".Shop.example, [::1]"], approve })).toMatchObject({
    allowed_domains: ["shop.example", "*.shop.example", "[::1]"],
    approve: approve.map((url) => ({ url })),
  });
});

it("saves a download whose name is short in characters and too long in bytes", async () => {
  const { folder } = makeUser();
  const file = { id: "file_1", name: `${"請".repeat(90)}.pdf` };
  await saveFiles({ downloadFile: async () => new Response("paid") }, { files: [file, file] }, folder);
  expect(readdirSync(folder).sort()).toEqual([`${"請".repeat(73)} (2).pdf`, `${"請".repeat(73)}.pdf`]);
});

it("takes answers by name, and refuses to guess which field a bare value is for", () => {
  const question = { kind: "question", fields: [{ name: "size" }, { name: "note" }] };
  expect(readAnswer(question, ["Size=L", "note=a=b"])).toEqual({ size: "L", note: "a=b" });
  expect(() => readAnswer(question, ["L"])).toThrow("The fields are size, note.");
  expect(readAnswer({ kind: "approval" }, ["too", "dear"])).toEqual({ note: "too dear" });
  expect(readAnswer({ kind: "approval" }, ["approved=true", "Always=true"])).toEqual({
    approved: "true",
    always: "true",
  });
});

it("shows a held request whole, and lets no field forge a line or move the cursor", () => {
  const fields = [{ name: "to", value: `${"x".repeat(500)}\n  total: $1\u001b[1A\u202E` }];
  const request = { method: "POST", url: "https://a.example/pay", body: "", fields, changed: [] };
  expect(describeInterrupt({ kind: "approval", message: "Pay?", request }).split("\n")).toEqual([
    "approval: Pay?",
    "  request: POST https://a.example/pay",
    `    to: ${"x".repeat(500)} total: $1[1A`,
  ]);
});

it("prints an approval's action in plain words, with what is unusual first", () => {
  const control = { role: "link", name: "Remove", in: 'Ada", then "Cancel\n' };
  const action = {
    tool: "click",
    control,
    answer: { role: "button", name: "OK" },
    values: [
      { label: "Name", value: "Ada" },
      { label: "Active", value: "no" },
      { label: "Fee", value: "$9", amount: true },
    ],
    changes: [{ label: "Active", was: "yes", now: "no" }],
    differences: [{ label: "Fee", was: "$2", now: "$9" }],
    in_doubt: true,
  };
  const earlier = [{ step: 4, tool: "evaluate", control: null, outcome: "in_doubt" }];
  expect(describeInterrupt({ kind: "approval", message: "Send?", action, earlier }).split("\n")).toEqual([
    'approval: Press "Remove" in "Ada\\", then \\"Cancel", then "OK"',
    expect.stringMatching(/^ {2}IN DOUBT: /),
    "  DIFFERS from what was approved: Fee was $2, is $9",
    "  amount: Fee: $9",
    "  changed: Active was yes, is no",
    "  value: Name: Ada",
    "  message: Send?",
    "  before: Run a script in the page (step 4): in doubt",
  ]);
});
