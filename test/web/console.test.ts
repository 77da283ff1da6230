import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, it } from "vitest";
import { Belay } from "../../src/client/index.ts";
import { startService } from "../support/service.ts";
import { startSite } from "../support/site.ts";
import { ask, click, done, fill } from "../support/steps.ts";
import { expectPlainText, MARKUP, PHONE, press, startVisitor } from "../support/visitor.ts";

let service, site, visitor, belay;
const slowPage = Promise.withResolvers();

beforeAll(async () => {
  [service, visitor] = await Promise.all([startService({ pooled: true }), startVisitor()]);
  belay = new Belay(service);
  site = await startSite({
    "GET /": `<p>${MARKUP.replaceAll("<", "&lt;")}</p><form method=post action=/order><label>Mugs <input name=mugs></label><button>Order</button></form>`,
    "POST /order": "<a href=/receipt>Receipt</a>",
    "/receipt": () =>
      new Response("2 mugs", { headers: { "content-disposition": 'attachment; filename="receipt.txt"' } }),
    "/slow": () => slowPage.promise,
  });
});
afterAll(() => Promise.all([service?.stop(), site?.stop(), visitor?.stop()]));

const shows = (page, status) => page.getByRole("status").getByText(status, { exact: true }).waitFor();
const signIn = (key, options, route = "") => visitor.signIn(`${service.url}/${route}`, key, options);

async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, name)]);
  return readFileSync(await file.path(), "utf8");
}

it("refuses a wrong key, starts empty, and forgets the key on signing out", async () => {
  const page = await signIn("wrong");
  await page.getByRole("alert").getByText("does not know that key").waitFor();
  await page.getByLabel("API key").fill(` ${service.otherKey} `);
  await press(page, "Sign in");
  await expectPlainText(page, "No runs yet", "0 of 8", "0 of 10");
  await page.reload();
  await press(page, "Sign out");
  await page.reload();
  await page.getByLabel("API key").waitFor();
});

it("starts a task, answers its question and its approval, and steps through the replay", async () => {
  const page = await signIn(service.key);
  await page.getByLabel("What should the browser do?").fill("Order mugs");
  await page.getByLabel("Ask me first").check();
  await page.getByText("Options").click();
  await page.getByLabel("Start address").fill("ftp://shop");
  await page.getByLabel("Ask before sending to").fill("*/order");
  const script = [
    ask("question", "How many?", [{ name: "mugs", label: "Number of mugs", type: "number" }]),
    ...[fill("Mugs", "{{answer:mugs}}"), click("Order"), click("Receipt", "link"), done("Ordered them")],
  ];
  await page.getByLabel("Other fields").fill(JSON.stringify({ script, allow: [{ action: "Search" }] }));
  await press(page, "Start task");
  await page.getByRole("alert").getByText("start_url: must be an http or https address").waitFor();
  await page.getByLabel("Start address").fill(site.url);
  await press(page, "Start task");

  await page.getByLabel("Number of mugs").fill("two");
  await press(page, "Send answer");
  expect(await page.locator("[aria-invalid=true]").inputValue()).toBe("two");
  await page.getByLabel("Number of mugs").fill("2");
  await press(page, "Send answer");
  await page.getByRole("region", { name: "What will be sent" }).getByText("Mugs", { exact: true }).waitFor();
  expect(site.writes()).toEqual([]);
  const actions = page.getByRole("list", { name: "Actions" });
  await actions.getByText("held for approval").waitFor();
  await press(page, "Yes, always");
  await shows(page, "Completed");
  await page.getByRole("region", { name: "Outcome" }).getByText("Ordered them").waitFor();
  await page.getByRole("alert").getByText("never matched").waitFor();
  await actions.getByText("sent", { exact: true }).waitFor();
  expect(site.writes().map(({ body }) => body)).toEqual(["mugs=2"]);
  expect(await download(page, "Download receipt.txt")).toBe("2 mugs");

  const step = page.getByRole("region", { name: "Step" });
  await page.getByRole("list", { name: "Steps" }).getByText("1 write").click();
  await step.getByText(`POST ${site.url}/order`, { exact: true }).waitFor();
  await expect
    .poll(() => step.getByRole("img").evaluate((image) => image.naturalWidth), { timeout: 30_000 })
    .toBeGreaterThan(300);
  await press(page, "Previous step");
  await step.getByText("fill", { exact: true }).waitFor();
  await press(page, "Writes");
  await page.getByRole("list", { name: "Writes" }).getByText("200", { exact: true }).waitFor();
  await press(page, "Safe points");
  await page.getByRole("list", { name: "Safe points" }).getByText("consumed").nth(1).waitFor();
  await press(page, "Script");
  expect(JSON.parse(await download(page, "Download script"))).toContainEqual(expect.objectContaining(click("Order")));
});

it("starts a read-only task, and shows what it blocked", async () => {
  const page = await signIn(service.key, PHONE);
  await page.getByLabel("only read").check();
  await page.getByText("Options").click();
  await page.getByLabel("Start address").fill(site.url);
  await page.getByLabel("Other fields").fill(JSON.stringify([click("Order")]));
  await press(page, "Start task");
  await page.getByRole("list", { name: "Actions" }).getByText("blocked").click();
  await expectPlainText(page, "not sent: read-only");
});

it("pauses, steers, resumes, cancels and erases a run", async () => {
  const script = [
    { tool: "navigate", args: { url: `${site.url}/slow` } },
    { tool: "read_page" },
    ask("question", "Still there?"),
  ];
  const { id } = await belay.create({ script });
  const page = await signIn(service.key, {}, `#/sessions/${id}`);
  page.on("dialog", (dialog) => dialog.accept());
  await press(page, "Pause");
  await page.getByText("Pausing…").waitFor();
  slowPage.resolve("Here");
  await page.getByRole("heading", { name: "This task is paused" }).waitFor();
  await page.getByLabel("Steer the agent").fill("Take the blue one");
  await press(page, "Send");
  await page.getByText("Sent. The script stops").waitFor();
  await press(page, "Resume");
  await shows(page, "Error");
  await page.getByRole("list", { name: "Steps" }).getByText("navigate", { exact: true }).click();
  await page.getByText("Then the caller said: Take the blue one").waitFor();
  await press(page, "Events");
  await page.getByRole("list", { name: "Events" }).getByText('"text":"Take the blue one"').waitFor();

  const waiting = await belay.create({ script: script.slice(-1) });
  await page.goto(`${service.url}/#/sessions/${waiting.id}`);
  await page.getByRole("region", { name: "Interrupt" }).getByText("Still there?").waitFor();
  await press(page, "Cancel");
  await shows(page, "Cancelled");
  await press(page, "Erase");
  await page.getByRole("heading", { name: "Runs" }).waitFor();
  await page.goBack();
  await page.getByText("This run is not here").waitFor();
});

it("watches read-only with no key and no way to answer, through a restart, and shows all text as text", async () => {
  const script = [
    { tool: "read_page" },
    ask("question", `Asked ${MARKUP}`),
    done(`Result ${MARKUP}`, { data: { MARKUP } }),
  ];
  const request = { task: `Task ${MARKUP}`, start_url: site.url, metadata: { tag: MARKUP }, script };
  const { id, links, interrupt } = await belay.create(request, { wait: 50 });
  const page = await visitor.open(links.watch, PHONE);
  await expectPlainText(page, `Task ${MARKUP}`, `Asked ${MARKUP}`, `tag=${MARKUP}`);
  expect(await page.locator("form, a, .danger").count()).toBe(0);
  await page.getByRole("list", { name: "Steps" }).getByText("read_page").click();
  await page.getByRole("region", { name: "Step" }).getByText("class=planted").waitFor();
  await expectPlainText(page);

  await service.kill();
  await page.getByRole("alert").getByText("Cannot reach Belay").waitFor();
  await service.restart();
  await belay.respond(id, interrupt.safe_point_id, { answer: MARKUP });
  await expectPlainText(page, `Result ${MARKUP}`);
  expect(await page.getByRole("alert").count()).toBe(0);
  for (const view of ["Events", "Script"]) {
    await press(page, view);
    await expectPlainText(page, "ask_human");
  }
  expect(await page.content()).not.toContain("/h/");
});

it("filters the list by status, metadata and day", async () => {
  const make = (task, ticket, success) =>
    belay.create({ task, metadata: { ticket }, script: [done("Over", { success })] }, { wait: 50 });
  await Promise.all([make(`Good ${MARKUP}`, "a&b=c", true), make("Poor", 7, false)]);
  const page = await signIn(service.key, PHONE);
  const listed = () => expect.poll(() => page.locator("a.row .clip:first-child").allInnerTexts(), { timeout: 30_000 });
  await expectPlainText(page, `Good ${MARKUP}`, "Poor");
  await page.getByLabel("Status").selectOption("Unsuccessful");
  await listed().toEqual(["Poor"]);
  await page.getByLabel("Metadata").fill(" ticket = a&b=c");
  await page.keyboard.press("Enter");
  await page.getByText("No run matches these filters").waitFor();
  await page.getByLabel("Status").selectOption("Completed");
  await listed().toEqual([`Good ${MARKUP}`]);
  await page.getByLabel("To", { exact: true }).fill("2020-01-01");
  await page.getByRole("link", { name: "Show all runs" }).click();
  await listed().toContain("Poor");
});
