// What the console shows when replies are lost, tabs are many, and things change while it looks.
import { afterAll, beforeAll, expect, it } from "vitest";
import { call, findRef } from "../support/fake-models.ts";
import { SOON, useRig, WAIT } from "../support/rig.ts";
import { ask, click, done } from "../support/steps.ts";
import { expectAccessible, expectPlainText, PHONE, press, startVisitor } from "../support/visitor.ts";

let visitor;
const slow = Promise.withResolvers();
const rig = useRig({
  pages: {
    "/": `<form method=post action=/order><button>Order</button></form>
      <button onclick="fetch('/slow', { method: 'POST', keepalive: true })">Slow</button>`,
    "/order": "Ordered",
    "/slow": () => slow.promise,
  },
});
beforeAll(async () => {
  visitor = await startVisitor();
});
afterAll(() => visitor?.stop());

const signIn = (route = "", options = {}, key = rig.service.key) =>
  visitor.signIn(`${rig.service.url}/#/${route}`, key, options);

it("starts one run when the reply to Start is lost and it is pressed again", async () => {
  const page = await signIn();
  await page.getByText("Options").click();
  await page.getByLabel("Other fields").fill(JSON.stringify({ start_url: rig.site.url, script: [click("Order")] }));
  await page.route("**/v1/sessions", async (route) => {
    await route.fetch();
    await route.abort();
  });
  await press(page, "Start task");
  await page.getByRole("alert").getByText("Cannot reach Belay").waitFor();
  await page.unrouteAll({ behavior: "wait" });
  await press(page, "Start task");
  await page.getByRole("status").getByText("Completed").waitFor();
  expect((await rig.api("GET", "/v1/sessions")).body.sessions).toHaveLength(1);
  expect(rig.site.writes()).toHaveLength(1);
});

it("answers seven runs in seven tabs, and signs them all out from one", async () => {
  const context = (await signIn()).context();
  const tabs = [];
  for (let count = 0; count < 7; count++) {
    const { id } = await rig.start({ script: [ask("question", "Which?")], limits: { warm_seconds: 0 } });
    const tab = await context.newPage();
    await tab.goto(`${rig.service.url}/#/sessions/${id}`);
    await tab.getByLabel("API key").fill(rig.service.key);
    await press(tab, "Sign in");
    await tab.getByLabel("Answer", { exact: true }).fill("Blue");
    tabs.push(tab);
  }
  for (const tab of tabs) await press(tab, "Send answer");
  for (const tab of tabs) await tab.getByRole("status").getByText("Completed").waitFor();
  await press(tabs[0], "Sign out");
  for (const tab of tabs) await tab.getByLabel("API key").waitFor();
  await tabs[1].reload();
  await tabs[1].getByLabel("API key").waitFor();
});

it("follows a run in the list, shows an early write's doubt, and calls a skipped call skipped", async () => {
  const turns = Array.from({ length: 5 }, () => Promise.withResolvers());
  const task = rig.play(async ({ step, text }) => {
    await turns[step].promise;
    if (step === 0) return call("click", { ref: findRef(text, '"Slow"') });
    return step < 4 ? call("evaluate", { expression: "document.title + 'Site text'" }) : call("read_page");
  });
  const session = await rig.start({ task, start_url: rig.site.url, limits: { max_steps: 5 } }, "");
  const page = await signIn();
  const row = page.getByRole("link").filter({ hasText: task });
  await row.getByText("Running").waitFor();
  for (const turn of turns.slice(0, 3)) turn.resolve();
  await row.getByText("3 steps").waitFor();
  await row.click();

  const steps = page.getByRole("list", { name: "Steps" });
  await steps.getByText("Site text").nth(1).waitFor();
  expect(await page.locator("main").innerText()).not.toContain("untrusted");
  await expect.poll(() => rig.model.requests.at(-1).view.step, SOON).toBe(3);
  await rig.send(session, "messages", { text: "Not that" });
  turns[3].resolve();
  await steps.getByText("skipped").waitFor();
  expect(await steps.getByText("failed").count()).toBe(0);

  await steps.getByText("1 write").click();
  await page.getByRole("region", { name: "Step" }).getByText("no answer", { exact: true }).waitFor();
  await rig.send(session, "cancel");
  await page.getByRole("region", { name: "Step" }).getByText("in doubt", { exact: true }).waitFor();
  await press(page, "Script");
  await page.getByText("or the repeat sends everything with no approval").waitFor();
  slow.resolve("");
  turns[4].resolve();
});

it("brings the list's scroll position back, and drops the old rows for a wrong filter", async () => {
  const page = await signIn("", { viewport: { width: 800, height: 400 } });
  const rows = page.getByRole("list", { name: "Runs" }).getByRole("link");
  await rows.last().scrollIntoViewIfNeeded();
  const top = await page.evaluate(() => scrollY);
  expect(top).toBeGreaterThan(300);
  await rows.last().click();
  await page.getByRole("list", { name: "Steps" }).waitFor();
  expect(await page.evaluate(() => scrollY)).toBe(0);
  await page.goBack();
  await expect.poll(() => page.evaluate(() => scrollY), SOON).toBe(top);

  await page.getByLabel("Metadata").fill("ticket");
  await page.keyboard.press("Enter");
  await page.getByRole("alert").getByText("key=value").waitFor();
  expect(await rows.count()).toBe(0);
});

it("makes a key, shows it once, and revokes it", async () => {
  const page = await signIn("keys", PHONE);
  await page.getByLabel("Name").fill("buyer");
  await page.getByLabel("Dollars a day").fill("2.5");
  await page.getByLabel("Routines", { exact: true }).fill("Orders; refunds");
  await press(page, "Make key");
  const key = await page.getByText(/^belay_/).innerText();
  expect((await rig.api("GET", "/v1/keys")).body.keys).toMatchObject([
    { scopes: ["run", "read"], max_cost_usd_per_day: 2.5, policy: { writes: "ask", routines: ["orders", "refunds"] } },
  ]);
  await expectPlainText(page, "$0.00 of $2.50 today");
  await expectAccessible(page);
  await (await signIn("keys", PHONE, key)).getByText("needs the scope admin").waitFor();
  page.on("dialog", (dialog) => dialog.accept());
  await press(page, "Revoke buyer");
  await page.getByText("No scoped keys yet").waitFor();
  expect((await rig.api("GET", "/v1/sessions", undefined, { key })).status).toBe(401);
});

it("passes axe on every page, and fits a phone", async () => {
  await rig.api("PUT", "/v1/routines/order", { code: "return input.item;", learn: "off" });
  await rig.api("PUT", "/v1/schedules/weekly", { routine: "order", cron: "0 9 * * 1" });
  await rig.api("PUT", "/v1/secrets/pin", { value: "246810", domains: ["shop.example"] });
  const batch = (await rig.api("POST", `/v1/batches${WAIT}`, { routine: "order", inputs: [{ item: "mug" }] })).body;
  const held = await rig.start({ start_url: rig.site.url, writes: "ask", script: [click("Order"), done("Done")] });
  const page = await visitor.open(rig.service.url, PHONE);
  await expectAccessible(page);
  await page.getByLabel("API key").fill(rig.service.key);
  await press(page, "Sign in");
  async function check(address, text) {
    await page.goto(new URL(address, rig.service.url).href);
    await expectPlainText(page, text);
    await expectAccessible(page);
  }
  await check("#/", "just now");
  await check(`#/sessions/${held.id}`, "Your approval is needed");
  await rig.answer(held, { approved: true });
  await page.getByRole("region", { name: "Outcome" }).waitFor();
  for (const view of ["Writes", "Safe points", "Events", "Script"]) {
    await press(page, view);
    await expectAccessible(page);
  }
  await check(`#/sessions/${held.id}/save`, "Name");
  await check("#/routines", "order");
  await check("#/routines/order", "return input.item;");
  await check("#/batches", "order");
  await check(`#/batches/${batch.id}`, "mug");
  await check("#/schedules", "weekly");
  await check("#/secrets", "shop.example");
  await check("#/sessions/gone", "This run is not here");
  await check(`${held.links.watch}/`, "Completed");
  await check("/h/wrong", "This link does not work");
});
