// What the person's page shows and keeps, row by row.
import { afterAll, beforeAll, beforeEach, expect, it } from "vitest";
import { SOON, useRig, WAIT } from "../support/rig.ts";
import { ask, click, fill } from "../support/steps.ts";
import { expectAccessible, expectPlainText, PHONE, press, startVisitor } from "../support/visitor.ts";

const CARD = "4012888888881881";
let [price, visitor] = [24];
const items = Array.from({ length: 70 }, (_, at) => `A rather long name for item number ${at}`);
const rig = useRig({
  pages: {
    "GET /pass": `<form method=post><label>Ski pass <input name=ski_pass value=Weekend></label>
      <input type=hidden name=seasonPass.price value=349><select name=pass aria-label=Kind><option>Adult</select>
      <label>Card <input name=card_number value=${CARD}></label><label>Check <input name=cvv value=737></label>
      <label>Spare <input name=f9 autocomplete=cc-number value=5555555555554444></label><button>Buy</button></form>`,
    "GET /cart": `<form method=post><p>Order total: $1,234.00</p><ul>${items.map((name, at) => `<li>${name} $${at + 1}.50 <input type=hidden name=item${at} value="${name}">`).join("")}</ul>
      <button>Buy</button></form>`,
    "GET /pay": () => `<form method=post><p>Total: $${price}</p><button>Buy</button></form>`,
    "GET /form": `<form method=post>${["A", "B", "C"].map((name) => `<input aria-label=${name} name=${name}>`).join("")}<button>Send</button></form>`,
    "POST /pay": "Paid",
    "POST /form": "Sent",
  },
});
beforeAll(async () => {
  visitor = await startVisitor();
});
afterAll(() => visitor?.stop());
beforeEach(() => void rig.site.requests.splice(0));

const heading = (page, name) => page.getByRole("heading", { name, exact: true }).waitFor();
const hold = (path, more) =>
  rig.start({ start_url: rig.site.url + path, writes: "ask", script: [click("Buy")], ...more });
const ended = ({ id, last_seq }) => rig.get({ id }, `${WAIT}&after=${last_seq}`);

async function askForForm(fields) {
  const fills = fields.map(({ name }, at) => fill("ABC"[at], `{{answer:${name}}}`));
  const script = [ask("question", "Tell me", fields), ...fills, click("Send")];
  const session = await rig.start({ start_url: `${rig.site.url}/form`, script });
  return { session, page: await visitor.open(session.interrupt.respond_url, PHONE) };
}

it("shows what is bought, and masks the card by its name or its autocomplete", async () => {
  const session = await hold("/pass");
  const page = await visitor.open(session.interrupt.respond_url, PHONE);
  const fields = Object.fromEntries(session.interrupt.request.fields.map(({ name, value }) => [name, value]));
  expect(fields).toMatchObject({ ski_pass: "Weekend", "seasonPass.price": "349", pass: "Adult", cvv: "••••••" });
  expect(await page.content()).toContain("Weekend");
  for (const shown of [await page.content(), JSON.stringify(await rig.events(session))])
    expect(shown).not.toMatch(/4012888|5555555|[>"=]737\b/);
  await expectAccessible(page);
  await rig.send(session, "cancel");
});

it.each([
  ["pressed", click("Buy")],
  ["sent by code", { tool: "evaluate", args: { expression: "document.forms[0].submit()" } }],
])("shows a phone both buttons and the total of 70 items at once, when it is %s", async (how, step) => {
  const session = await hold("/cart", { script: [step] });
  const page = await visitor.open(session.interrupt.respond_url, PHONE);
  const buttons = ["Approve", "Deny"].map((name) => page.getByRole("button", { name }));
  for (const part of [...buttons, page.getByText("$1,234.00").first()]) {
    const { y, height } = await part.boundingBox();
    expect(y + height, how).toBeLessThanOrEqual(PHONE.viewport.height);
  }
  expect(await page.evaluate(() => document.body.scrollHeight)).toBeLessThan(2000);
  expect(await page.content()).toContain(items.at(-1));
  await expectPlainText(page);
  await rig.send(session, "cancel");
});

it.each([
  ["Approve", "Approved"],
  ["Deny", "Denied"],
])("says after %s that it was %s and when, also with a slash and past the link's time", async (button, verdict) => {
  const { interrupt } = await hold("/pay", { limits: { wait_seconds: 8 } });
  const page = await visitor.open(`${interrupt.respond_url}/`, PHONE);
  expect(await page.getByRole("img").evaluate((image) => image.naturalWidth)).toBeGreaterThan(300);
  await press(page, button);
  await page.getByText("You can close this page").waitFor();
  await expect.poll(Date.now, SOON).toBeGreaterThan(Date.parse(interrupt.expires_at) + 1000);
  await page.goto(interrupt.respond_url);
  await heading(page, verdict);
  expect(Date.now() - Date.parse(await page.locator("time").getAttribute("datetime"))).toBeLessThan(60_000);
  await expectAccessible(page);
});

it("asks again on the same page when a late approval no longer fits", async () => {
  const session = await hold("/pay", { limits: { warm_seconds: 0 } });
  await expect.poll(async () => (await rig.get(session)).browser, SOON).toBe("parked");
  price = 990;
  const page = await visitor.open(session.interrupt.respond_url, PHONE);
  await press(page, "Approve");
  await expectPlainText(page, "This differs from what was approved before", "$990");
  await expectAccessible(page);
  expect(rig.site.writes()).toEqual([]);
  await press(page, "Approve");
  await page.getByText("The agent was told to go ahead").waitFor();
  await expect.poll(rig.site.writes, SOON).toHaveLength(1);
});

it("keeps the digits of a number as typed, and names a comma as the cause", async () => {
  const { session, page } = await askForForm(["zip", "account", "litres"].map((name) => ({ name, type: "number" })));
  for (const [name, typed] of Object.entries({ zip: "007", account: "12345678901234567890", litres: "1,5" }))
    await page.getByLabel(name).fill(typed);
  await press(page, "Send answer");
  await page.getByText("has a comma").waitFor();
  await expectAccessible(page);
  const asJson = '{"answer": {"zip": 7, "account": 12345678901234567890, "litres": 1}}';
  expect((await rig.api("POST", session.interrupt.respond_url, asJson)).body.error.message).toMatch("Send it as text");
  await page.getByLabel("litres").fill("1.5");
  await press(page, "Send answer");
  await ended(session);
  expect(rig.site.writes().map(({ body }) => body)).toEqual(["A=007&B=12345678901234567890&C=1.5"]);
});

it("fills a name that holds the secret as typed, goes on past a blank field, and never sends the secret back", async () => {
  const { session, page } = await askForForm([
    { name: "pw", type: "secret" },
    { name: "name", type: "text" },
    { name: "age", type: "number", required: false },
  ]);
  await page.getByLabel("pw").fill("martin");
  await page.getByLabel("age").fill("old");
  await page.getByLabel("name").fill("Green");
  await press(page, "Send answer");
  await page.getByText("Please enter it again").waitFor();
  expect(await page.content()).not.toContain("martin");

  await page.getByLabel("pw").fill("martin");
  await page.getByLabel("name").fill("Martin Green");
  await page.getByLabel("age").fill("");
  await press(page, "Send answer");
  expect((await ended(session)).status).toBe("completed");
  expect(rig.site.writes().map(({ body }) => body)).toEqual(["A=martin&B=Martin+Green&C="]);
  expect(JSON.stringify([await rig.events(session), await rig.get(session, "/replay")])).not.toMatch(/martin/i);
});
