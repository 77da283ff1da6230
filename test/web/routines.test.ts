import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, it } from "vitest";
import { Belay } from "../../src/client/index.ts";
import { markGivenInput, markInput, toInputSchema } from "../../src/web/app/routines/mark-inputs.ts";
import { call } from "../support/fake-models.ts";
import { SOON, useRig } from "../support/rig.ts";
import { expectPlainText, MARKUP, PHONE, press, startVisitor } from "../support/visitor.ts";

const rig = useRig({ blank: true });
let visitor, belay;
beforeAll(async () => {
  visitor = await startVisitor();
  belay = new Belay(rig.service);
});
afterAll(() => visitor?.stop());

async function open(route) {
  const page = await visitor.signIn(`${rig.service.url}/#/${route}`, rig.service.key, PHONE);
  page.on("dialog", (dialog) => dialog.accept());
  return page;
}

const follow = (page, name) => page.getByRole("link", { name }).first().click();
const textsOf = (locator) => expect.poll(() => locator.allTextContents(), SOON);

it("marks only whole values as inputs, and none that the run's code would ignore", () => {
  const wording = { task: "Send 2 of 25 at 2.5 to a b, 2.", start_url: "https://2.example/2?q=a%20b&r=a+b" };
  expect(markInput(markInput(wording, "2", "a b"), "qty", "2")).toEqual({
    task: "Send {{input:qty}} of 25 at 2.5 to {{input:2}}, {{input:qty}}.",
    start_url: "https://2.example/{{input:qty}}?q={{input:2}}&r={{input:2}}",
  });
  const given = {
    task: "Pay Ann (Lee) for Ann",
    code: "return input",
    input: { first: "Ann", full: "Ann (Lee)", n: 3 },
  };
  const marked = markGivenInput(given);
  expect(marked.task).toBe("Pay {{input:full}} for {{input:first}}");
  expect(toInputSchema(marked, given).properties).toMatchObject({ first: { type: "string" }, n: { type: "number" } });
  expect(() => toInputSchema({ task: "Pay {{input:sum}}" }, given)).toThrow("does not read an input named sum");
});

it("saves a run as a routine with its policy, reviews what a model wrote, rolls back and deletes", async () => {
  const code = `// ${MARKUP}\u202e\nreturn { greeted: input.who };`;
  const play = rig.play(({ step, text }) =>
    step === 0 && text.includes("Bob")
      ? call("save_routine", { code })
      : call("done", { message: "Greeted", success: true }),
  );
  const secrets = { PIN: { value: "4711", domains: ["shop.example"] } };
  const { id } = await rig.start({ task: `${play} Greet Ann. ${MARKUP}`, secrets, approve: [{ action: "Pay" }] });
  const page = await open(`sessions/${id}`);
  await follow(page, "Save as routine");
  await page.getByLabel("Routine's name").fill(" Greet ");
  await page.getByLabel("Value in this run").fill("An");
  await page.getByLabel("Input's name").fill("who");
  await page.keyboard.press("Enter");
  await expectPlainText(page, "does not stand above as a whole word");
  await page.getByLabel("Value in this run").fill("Ann");
  await press(page, "Save routine");
  await expectPlainText(page, "is no input yet");
  await press(page, "Make it an input");
  await page.getByRole("checkbox", { name: "who" }).check();
  await press(page, "Save routine");
  await expectPlainText(page, "No code yet", `Greet {{input:who}}. ${MARKUP}`);
  expect(await belay.routines.get("greet")).toMatchObject({
    approve: [{ action: "Pay" }],
    secrets: { PIN: { domains: ["shop.example"] } },
    unique_by: ["who"],
  });

  await page.getByLabel("who").fill("Bob");
  await press(page, "Run");
  await expectPlainText(page, "Greeted");
  await follow(page, "Routines");
  await expectPlainText(page, "Awaiting review");
  await follow(page, "greet");
  await textsOf(page.locator("ins")).toEqual([`// ${MARKUP}\\u{202e}`, "return { greeted: input.who };"]);
  await expectPlainText(page, "Settings, against version 1: no change");
  await press(page, "Use this version");
  await page.getByRole("status").getByText("On trial").waitFor();
  await page.getByLabel("who").fill("Bob");
  await press(page, "Run");
  await expectPlainText(page, "Nothing new was started");

  await belay.routines.put("greet", {
    ...(await belay.routines.get("greet")),
    approve: [],
    code: `// ${MARKUP}\u202e\nreturn 3;`,
  });
  await page.getByRole("button", { name: "Version 3" }).click();
  await page.getByRole("heading", { name: "Version 3 (current)" }).waitFor();
  await press(page, "Changes");
  await textsOf(page.locator("del")).toEqual([
    "return { greeted: input.who };",
    expect.stringMatching(/^approve: .*"Pay"/),
  ]);
  await page.getByRole("button", { name: "Version 2" }).click();
  await textsOf(page.locator("ins")).toEqual([expect.stringMatching(/^approve: .*"Pay"/)]);
  await press(page, "Use this version");
  await expect.poll(() => belay.routines.get("greet"), SOON).toMatchObject({ version: 2 });
  await press(page, "Delete");
  await expectPlainText(page, "No routines yet");
});

it("runs a routine from a form of its schema, and shows where its program failed", async () => {
  const properties = {
    qty: { type: "integer", title: "How many", description: MARKUP },
    size: { enum: ["S", "XL"] },
    gift: { type: "boolean", default: true },
    note: { type: "string" },
  };
  const code = `for (let i = 0; i < 40; i++) await save_file({ name: "log.txt", text: "x", append: true });
await read_file({ file: JSON.stringify(input) });`;
  await belay.routines.put("typed", { code, learn: "off", input_schema: { properties, required: ["qty"] } });
  const page = await open("routines/typed");
  await page.getByLabel("How many").fill("many");
  await page.getByLabel("size").selectOption("XL");
  await page.getByLabel("gift").selectOption("No");
  await press(page, "Run");
  await expectPlainText(page, "input.qty", MARKUP);
  await page.getByLabel("How many").fill(" 3 ");
  await press(page, "Run");
  await page.getByRole("region", { name: "Outcome" }).getByText("failed at line 2").waitFor();
  expect((await belay.assignment(page.url().split("/").at(-1))).input).toEqual({ qty: 3, size: "XL", gift: false });
  await textsOf(page.locator("mark")).toEqual([code.split("\n")[1]]);
  await expectPlainText(page);
  await press(page, "Show more of 11 earlier calls");
  await textsOf(page.getByRole("list", { name: "Calls of the program" }).locator("li")).toHaveLength(41);
  await follow(page, "typed@1");
  await page.getByRole("heading", { name: "typed" }).waitFor();
});

it("starts one batch from a file though the reply is lost, and follows, pages, retries and cancels it", async () => {
  const code = `if (input.qty === 0) throw new Error(input.who);
if (input.qty === 9) await ask_human({ kind: "question", message: "So many?" });
return { twice: input.qty * 2 };`;
  const input_schema = { properties: { who: { type: "string" }, qty: { type: "integer" } }, required: ["qty"] };
  await belay.routines.put("order", { code, input_schema, learn: "off" });
  const page = await open("routines/order");
  const choose = (...rows) =>
    page
      .getByLabel("CSV file")
      .setInputFiles({ name: "a.csv", mimeType: "text/csv", buffer: Buffer.from(["Who,Qty", ...rows].join("\n")) });
  await choose("Ann,1", "Bob,two");
  await press(page, "Start batch");
  await page
    .getByRole("alert")
    .getByText(/row 3.*column "Qty"/)
    .waitFor();

  await choose("Ann,1", `"${MARKUP.replaceAll('"', '""')}",0`, ...Array(118).fill("Cy,9"));
  await page.route("**/v1/batches", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press(page, "Start batch");
  await expectPlainText(page, "Cannot reach Belay");
  await press(page, "Start batch");
  await expectPlainText(page, "1 of 120 rows completed", "twice: 2", `who: ${MARKUP}`, "So many?");
  expect((await belay.batches.list()).batches).toHaveLength(1);

  const numbers = page.locator(".number");
  await textsOf(numbers).toHaveLength(50);
  await press(page, "Next");
  await textsOf(numbers.first()).toEqual(["51"]);
  await page.getByLabel("From row").fill("119");
  await page.keyboard.press("Enter");
  await textsOf(numbers).toEqual(["119", "120"]);
  await press(page, "Failed 1");
  await textsOf(numbers).toEqual(["2"]);
  await follow(page, "1 row");
  await follow(page, "So many?");
  await page.getByRole("region", { name: "Interrupt" }).waitFor();
  await expectPlainText(page, "who: Cy, qty: 9");
  await follow(page, "bat_");
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, "Download CSV")]);
  expect(readFileSync(await file.path(), "utf8").match(/,Cy,/g)).toHaveLength(118);
  await press(page, "Retry 1 failed row");
  await expectPlainText(page, "Pending 118");
  await press(page, "Cancel");
  await page.getByRole("status").getByText("Cancelled").waitFor();
  await press(page, "Erase");
  await expectPlainText(page, "No batches yet");
});

it("says why a batch has stopped, and does not call it completed once every row has failed", async () => {
  await belay.routines.put("hopeless", { code: "throw new Error('No');", learn: "off" });
  await belay.batches.create({ routine: "hopeless", inputs: Array(6).fill({}) }, { wait: 50 });
  const page = await open("batches");
  await expectPlainText(page, "Stopped");
  await follow(page, "0 of 6 rows completed");
  await expectPlainText(page, "5 rows failed in a row");
  await press(page, "Go on, and retry 5 failed rows");
  await expectPlainText(page, "Ended, 6 failed");
});

it("adds, pauses and removes a schedule, and stores a secret that it never shows", async () => {
  await belay.routines.put("report", { task: "Report on {{input:team}}", code: "return input;" });
  const page = await open("schedules");
  await page.getByLabel("Name").fill("monday");
  await page.getByLabel("Routine").selectOption("report");
  await page.getByLabel("team").fill(MARKUP);
  await page.getByLabel("When").fill("every Monday");
  await page.getByLabel("Time zone").fill("Asia/Tokyo");
  await press(page, "Add schedule");
  await page.getByRole("alert").getByText("cron").waitFor();
  await page.getByLabel("When").fill("30 8 1 1 *");
  await press(page, "Add schedule");
  await expectPlainText(page, `team: ${MARKUP}`, /next on Jan 1, \d+, 8:30/);
  await press(page, "Pause");
  await expectPlainText(page, "Paused");
  expect(await belay.schedules.list()).toMatchObject([
    { enabled: false, input: { team: MARKUP }, timezone: "Asia/Tokyo" },
  ]);
  await press(page, "Remove");
  await expectPlainText(page, "No schedules yet");

  await follow(page, "Secrets");
  await page.getByLabel("Kind").selectOption("Authenticator key");
  await page.getByLabel("Name").fill("SHOP");
  await page.getByLabel("Value").fill("JBSWY3DPEHPK3PXP");
  await page.getByLabel("Sites").fill("shop.example, login.example");
  await press(page, "Store secret");
  await expectPlainText(page, "Authenticator key · shop.example, login.example");
  expect((await page.content()) + (await page.getByLabel("Value").inputValue())).not.toContain("JBSWY");
  await press(page, "Remove SHOP");
  await expectPlainText(page, "No stored secrets yet");
});
