import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { readInputs } from "../../src/cli/commands/batch.ts";
import { checkOutput } from "../../src/cli/repeating/results.ts";
import { toVisible } from "../../src/cli/repeating/versions.ts";
import { readInputFlag } from "../../src/cli/request.ts";
import { Belay } from "../../src/client/index.ts";
import { MAIN, makeUser } from "../support/cli.ts";
import { call } from "../support/fake-models.ts";
import { useRig } from "../support/rig.ts";

const rig = useRig({ blank: true });
const makeCaller = () => makeUser({ BELAY_URL: rig.service.url, BELAY_API_KEY: rig.service.key });
const input_schema = { type: "object", properties: { name: { type: "string" }, qty: { type: "integer" } } };
const ASK = `return (await ask_human({ kind: "question", message: "Which colour?" })).answer;`;

it("stores a routine, types its input, and says what a new version has lost and changed", async () => {
  const { belay, start, save } = makeCaller();
  const storing = start(["secret", "put", "PIN", "--domain", "shop.example"]);
  storing.child.stdin.end("pin-7731\n");
  expect(await storing.ended).toMatchObject({ code: 0, stdout: expect.stringMatching(/^PIN is stored, for shop/) });

  const client = new Belay(rig.service);
  const secrets = { PIN: { stored: "PIN" } };
  await client.routines.put("double", { code: "return 0;", input_schema, secrets, writes: "ask" });
  const schema = save("schema.json", input_schema);
  const put = await belay([
    "routine",
    "put",
    "double",
    save("a.js", "return input.qty * 2;"),
    "--input-schema",
    schema,
  ]);
  expect(put.stderr).toMatch(/no longer has: secrets, writes\. To undo: belay routine use double 1\n/);

  const cron = ["--cron", "30 8 * * MON", "--timezone", "Asia/Tokyo"];
  const [ran, diff, scheduled, leaked] = await Promise.all([
    belay(["routine", "run", "double", "--input", '{"qty": 1}', "--input", "Qty=21"]),
    belay(["routine", "diff", "double"]),
    belay(["schedule", "put", "weekly", "--routine", "double", "--input", "qty=3", ...cron]),
    belay(["secret", "put", "PIN", "pin-7731", "--domain", "shop.example"]),
  ]);
  expect(ran).toMatchObject({ code: 0, stdout: expect.stringMatching(/\n42\n$/) });
  expect(diff.stdout).toMatch(/\n-writes: "ask"\n.*\n-return 0;\n\+return input\.qty \* 2;\n$/s);
  expect(scheduled.stdout).toMatch(/input +\{"qty":3\}\n.*next +\S+ 08:30\n/s);
  expect([leaked.code, leaked.stderr.includes("7731")]).toEqual([2, false]);
});

it("runs a CSV, names the row that failed, and does not take its being skipped later for success", async () => {
  const { belay, save, folder } = makeCaller();
  const code = `if (input.qty > 9) throw new Error("Too many"); return { twice: input.qty * 2 };`;
  await new Belay(rig.service).routines.put("order", { code, model: "script", input_schema, unique_by: ["name"] });
  const csv = save("rows.csv", "\uFEFFName;Qty\r\nAnn;2\r\nBob;12\r\n");
  const first = await belay(["batch", "order", csv, "--output", "out.csv", "--idempotency-key", "monday"]);
  expect(first.stdout).toMatch(/^bat_\w+: completed\. 1 done, 1 failed\. 0 tokens\.\n$/);
  expect(first.stderr).toMatch(/\nRow 2 \(Bob, 12\), ses_\w+: script_failed: .*Too many.*belay batch retry bat_/s);
  expect(readFileSync(join(folder, "out.csv"), "utf8")).toMatch(/\n0,Ann,2,completed,4,.*\n1,Bob,12,failed,/s);

  const [repeated, second] = await Promise.all([
    belay(["batch", "order", csv, "--idempotency-key", "monday"]),
    belay(["batch", "order", save("rows.json", [{ name: "Ann" }, { name: "Bob" }]), "--output", "out.json"]),
  ]);
  expect(repeated.stdout).toBe(first.stdout);
  expect(second.stderr.match(/^Row .* has not succeeded/gm)).toEqual([expect.stringContaining("(Bob) was skipped")]);
  const { rows } = JSON.parse(readFileSync(join(folder, "out.json"), "utf8"));
  expect([first.code, second.code, ...rows.map(({ status }) => status)]).toEqual([1, 1, "skipped", "skipped"]);
});

it.runIf(process.platform === "linux")(
  "leaves a waiting batch running, and answers its row in a terminal",
  async () => {
    const { belay, start, launch, save } = makeCaller();
    const client = new Belay(rig.service);
    await client.routines.put("ask", { code: ASK });
    const left = await belay(["batch", "ask", save("one.csv", "name\nAnn\n")]);
    const [, id] = /^Batch (\S+)/.exec(left.stderr);
    expect(left.stderr).toMatch(/Row 1 \(Ann\) waits.*link: http.*belay respond ses_\w+ answer=/s);

    const waiting = start(["batch", "watch", id, "--wait"]);
    await waiting.see(/Which colour/);
    waiting.child.kill("SIGINT");
    const stopped = await waiting.ended;
    expect(stopped.stderr).toContain(`belay batch watch ${id}`);
    expect([left.code, stopped.code, (await client.batches.get(id)).status]).toEqual([4, 130, "running"]);

    const command = `stty cols 120 rows 40; '${process.execPath}' '${MAIN}' batch watch ${id}`;
    const run = launch("script", ["--quiet", "--return", "--command", command, "/dev/null"], { TERM: "xterm" });
    await run.see(/◆/);
    run.child.stdin.write("Blue\r");
    expect(await run.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("█ 1/1: 1 done") });
    expect(await Array.fromAsync(client.batches.rows(id))).toMatchObject([{ result: { data: "Blue" } }]);
  },
);

it("reads a pipe to its end though it is slower than the command, and continues a session by message", async () => {
  const { belay, start } = makeCaller();
  const piped = start(["run", "--code", "-", "--json"]);
  // More than a pipe holds, so the command is reading by the time that this is written.
  await new Promise((written) => piped.child.stdin.write(" ".repeat(1_000_000), written));
  piped.child.stdin.end("return 1;");
  expect((await piped.ended).stderr).toMatch(/^belay: code: .*100000/);

  let turns = 0;
  const { id } = await rig.start({ task: rig.play(() => call("done", { message: `Turn ${++turns}` })) });
  expect(await belay(["message", id, "Once", "more"])).toMatchObject({ code: 0, stdout: "Turn 2\n" });
});

it("reads an input as a pair, as JSON or from a file, and names what is none of them", () => {
  const { save, folder } = makeUser();
  expect(readInputFlag("url=https://a.example/?q=1")).toEqual({ texts: { url: "https://a.example/?q=1" } });
  expect(readInputFlag(' {"a": "b=c"}')).toEqual({ values: { a: "b=c" } });
  expect(readInputFlag(join(folder, save("a=1.json", { a: 2 })))).toEqual({ values: { a: 2 } });
  expect(() => readInputFlag("typo.json")).toThrow(/name=value, a JSON object, or the name of a file/);
  expect(() => readInputFlag("[{}]")).toThrow(/belay batch/);
  expect(() => readInputFlag("{a: 1}")).toThrow(/--input is not valid JSON/);
});

it("tells JSON from CSV, and refuses an output that would be lost or would replace the rows", () => {
  expect(readInputs("-", Buffer.from('\uFEFF [ {"a": 1}]'))).toEqual([{ a: 1 }]);
  expect(readInputs("-", Buffer.from("[id],name\n1,Ann"))).toBeUndefined();
  expect(() => readInputs("rows.json", Buffer.from('{"a": 1}'))).toThrow(/one object for each row/);
  const { save, folder } = makeUser();
  const rows = join(folder, save("rows.csv", "a\n1"));
  expect(() => checkOutput(`${folder}/./rows.csv`, rows)).toThrow(/would replace/);
  expect(() => checkOutput(join(folder, "missing/out.csv"), rows)).toThrow(/no such file or directory/);
});

it("shows all of the code that a person is to review", () => {
  expect(toVisible("// harmless\u2028pay();\rmore(\u001b[8m\u202e)")).toBe(
    "// harmless\npay();\nmore(\\u{1b}[8m\\u{202e})",
  );
});
