import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { MAIN, makeUser } from "../support/cli.ts";
import { startService } from "../support/service.ts";
import { startSite } from "../support/site.ts";

let service;
let site;
beforeAll(async () => {
  service = await startService({ pooled: true });
  site = await startSite({
    "/": `<form method="post" action="/pay"><label>Code <input name="code"></label><label>Pin <input name="pin"></label>
      <button>Pay</button></form>`,
    "POST /pay": '<h1>Paid</h1><a href="/receipt">Receipt</a>',
    "/send": `<button onclick="fetch('/sent', { method: 'POST' })">Send</button>`,
    "/sent": () => new Response("Busy", { status: 503 }),
    "/receipt": () =>
      new Response("paid", { headers: { "content-disposition": 'attachment; filename="receipt.txt"' } }),
  });
});
afterAll(() => Promise.all([service.stop(), site.stop()]));

const makeCaller = () => makeUser({ BELAY_URL: service.url, BELAY_API_KEY: service.key, PIN: "pin-9731" });
const ask = { tool: "ask_human", args: { kind: "question", message: "Which code?" } };
const payment = [
  ask,
  { tool: "fill", on: { role: "textbox", name: "Code" }, args: { value: "{{answer:answer}}" } },
  { tool: "fill", on: { role: "textbox", name: "Pin" }, args: { value: "{{secret:PIN}}" } },
  { tool: "click", on: { role: "button", name: "Pay" } },
  { tool: "click", on: { role: "link", name: "Receipt" } },
  { tool: "done", args: { message: "Paid \u001b[2Jin full", data: { total: 24 } } },
];

it("leaves a task waiting when no terminal is attached, and finishes it by respond", async () => {
  const { belay, save, folder } = makeCaller();
  const flags = ["--start-url", site.url, "--secret", "PIN", "--approve", "*/pay", "--json"];
  const asked = await belay(["run", "Pay", "the", "bill", "--script", save("pay.json", payment), ...flags]);
  const { id, task, interrupt } = JSON.parse(asked.stdout);
  expect([asked.code, task, interrupt.message]).toEqual([4, "Pay the bill", "Which code?"]);
  expect(asked.stderr).toContain(interrupt.respond_url);

  const held = await belay(["respond", id, "a=b 7"]);
  expect(held.code).toBe(4);
  expect(held.stderr).toContain(`request: POST ${site.url}/pay\n    code: a=b 7\n`);
  expect(held.stderr).not.toContain("pin-9731");
  expect(site.writes()).toEqual([]);

  save("receipt.txt", "an older file");
  const done = await belay(["respond", id, "--approve", "--download", "."]);
  expect(done).toMatchObject({ code: 0, stdout: 'Paid [2Jin full\n{\n  "total": 24\n}\n' });
  expect(site.writes().map(({ body }) => body)).toEqual(["code=a%3Db+7&pin=pin-9731"]);
  const receipts = readdirSync(folder).filter((name) => name.startsWith("receipt"));
  expect(receipts.map((name) => [name, readFileSync(join(folder, name), "utf8")])).toEqual([
    ["receipt (2).txt", "paid"],
    ["receipt.txt", "an older file"],
  ]);

  const [listed, shown, replayed, script] = await Promise.all([
    belay(["list", "--status", "Completed"]),
    belay(["show", id]),
    belay(["replay", id]),
    belay(["replay", id, "--script"]),
  ]);
  expect(listed.stdout).toMatch(new RegExp(`^${id}  completed  \\S+  Pay the bill\n$`));
  expect(shown.stdout).toContain('data      {"total":24}\n');
  expect(shown.stdout).toContain('actions   Press "Pay" (step 4): sent\n');
  expect(replayed.stdout).toContain(`write: POST ${site.url}/pay → 200`);
  expect(JSON.parse(script.stdout).map(({ tool }) => tool)).toEqual([
    "navigate",
    ...payment.slice(0, -1).map(({ tool }) => tool),
  ]);
});

it("answers always and happened, and prints a warning beside JSON too", async () => {
  const { belay, save } = makeCaller();
  const script = save("send.json", [
    { tool: "click", on: { role: "button", name: "Send" } },
    { tool: "ask_human", args: { kind: "approval", message: "Again?", write_id: "a1" } },
  ]);
  const flags = ["--start-url", `${site.url}/send`, "--writes", "ask", "--allow-action", "Search", "--json"];
  const held = await belay(["run", "--script", script, ...flags]);
  const { id } = JSON.parse(held.stdout);
  expect(held.stderr).toMatch(/approval: Press "Send"\n.*--always/s);
  expect((await belay(["respond", id, "--always"])).stderr).toMatch(/IN DOUBT: .*--happened/s);
  const ended = await belay(["respond", id, "--happened", "--json"]);
  expect(ended.stderr).toMatch(/action: Press "Send" \(step 1\): confirmed\nwarning: .*Search.*rule_never_matched/);
  expect(site.writes().filter(({ path }) => path === "/sent")).toHaveLength(1);
});

it.each([
  ["a task that was not achieved", { tool: "done", args: { success: false, message: "Sold out" } }, 1, "Sold out"],
  ["a run that ended in error", { tool: "dialog", args: { accept: true } }, 3, "script_failed: "],
])("tells %s by its exit code", async (_, step, code, said) => {
  const { belay, save } = makeCaller();
  const outcome = await belay(["run", "--script", save("script.json", [step])]);
  expect(outcome.stdout + outcome.stderr).toContain(said);
  expect(outcome.code).toBe(code);
});

it("cancels the session on Ctrl-C", async () => {
  const { start, save } = makeCaller();
  const run = start(["run", "--wait", "--script", save("ask.json", [ask])]);
  const [, id] = await run.see(/Session (\S+).*Which code\?/s);
  run.child.kill("SIGINT");
  expect((await run.ended).code).toBe(130);
  expect((await service.api("GET", `/v1/sessions/${id}`)).body.status).toBe("cancelled");
});

it.runIf(process.platform === "linux")("asks in a terminal, and never shows a secret answer", async () => {
  const { launch, save } = makeCaller();
  const fields = [
    { name: "count", label: "How many", type: "number" },
    { name: "pin", label: "Your pin", type: "secret" },
  ];
  save("ask.json", [
    { tool: "ask_human", args: { kind: "question", message: "Details?", fields } },
    { tool: "done", args: { message: "Took {{answer:count}} mugs" } },
  ]);
  // util-linux's `script` gives the command a real terminal.
  const command = `stty cols 120 rows 40; '${process.execPath}' '${MAIN}' run --script ask.json`;
  const run = launch("script", ["--quiet", "--return", "--command", command, "/dev/null"], { TERM: "xterm" });
  await run.see(/◆.*How many/);
  run.child.stdin.write("3\r");
  await run.see(/◆.*Your pin/);
  run.child.stdin.write("pin-5520\r");
  const { code, stdout } = await run.ended;
  expect(stdout).toContain("Took 3 mugs");
  expect(stdout).not.toContain("5520");
  expect(code).toBe(0);
});

it("cancels a session by its id", async () => {
  const { body } = await service.api("POST", "/v1/sessions", { script: [ask] });
  const { code, stdout } = await makeCaller().belay(["cancel", body.id, "--json"]);
  expect([code, JSON.parse(stdout).status]).toEqual([0, "cancelled"]);
});

it("names the id of an upload, and deletes it when the task is refused", async () => {
  const { belay, save } = makeCaller();
  const { code, stderr } = await belay(["run", "Apply", "--file", save("cv.txt", "Me"), "--model", "acme/one"]);
  const [, id] = /Uploaded cv\.txt as (\S+)\n/.exec(stderr);
  expect([code, (await service.api("GET", `/v1/files/${id}`)).status]).toEqual([2, 404]);
});

it("gives one clear line for each bad input", async () => {
  const { belay, save } = makeCaller();
  const down = await startSite({});
  await down.stop();
  const cases = [
    [["list", "--url", down.url], 5, /Cannot reach Belay at/],
    [["list", "--key", "wrong"], 2, /key/],
    [["list", "--url", site.url], 5, /did not answer as Belay does/],
    [["run", "x", "--modle", "y"], 2, /unknown option '--modle' \(Did you mean --model\?\)/],
    [["run", "--script", save("cut.json", '[{"tool": ')], 2, /cut\.json is not valid JSON/],
    [["run", "--script", save("ask.json", [ask]), "--download", "ask.json"], 2, /ask\.json: file already exists/],
    [["show", "nothing"], 2, /session/],
    [["serve", "--port", "http"], 2, /--port/],
  ];
  await Promise.all(
    cases.map(async ([args, code, cause]) => {
      const outcome = await belay(args);
      expect(outcome.stderr).toMatch(/^belay: [^\n]+\n$/);
      expect(outcome).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(cause) });
    }),
  );
});
