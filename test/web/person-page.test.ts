import { afterAll, beforeAll, expect, it } from "vitest";
import { Belay } from "../../src/client/index.ts";
import { startService } from "../support/service.ts";
import { startSite } from "../support/site.ts";
import { ask, click, fill } from "../support/steps.ts";
import { expectPlainText, MARKUP, PHONE, startVisitor } from "../support/visitor.ts";

let service, site, visitor, belay;
let price = 12;

const behindLogin = (page) => (request) =>
  request.headers.get("cookie") === "sid=ada" ? page : new Response("Log in first", { status: 401 });

beforeAll(async () => {
  [service, visitor] = await Promise.all([startService({ pooled: true }), startVisitor()]);
  belay = new Belay(service);
  site = await startSite({
    "GET /login": "<form method=post><label>User <input name=user></label><button>Log in</button></form>",
    "POST /login": () =>
      new Response(null, { status: 303, headers: { location: "/claim", "set-cookie": "sid=ada; HttpOnly" } }),
    "GET /claim": behindLogin(`<form method=post><label>Name <input name=name></label>
      <label>Code <input name=code></label><button>Submit</button></form>`),
    "POST /claim": behindLogin("Thanks"),
    "GET /pay": () => `<form method=post><input type=hidden name=total value=${price}>
      <label>Gift note <input name=gift></label><button>Pay</button></form>`,
    "POST /pay": "Paid",
    "GET /bills": `<ul>${["Gas", MARKUP.replaceAll("&", "&amp;").replaceAll("<", "&lt;")]
      .map(
        (name, at) => `<li>${name} <p>Total: $${30 - at}</p>
        <button onclick="fetch('/settle', { method: 'POST', body: 'bill=${at}' })">Settle</button>`,
      )
      .join("")}</ul>`,
    "POST /settle": "Settled",
    "GET /send": `<button onclick="fetch('/send', { method: 'POST' })">Send</button>`,
    "POST /send": () => new Response("Busy", { status: 503 }),
  });
});
afterAll(() => Promise.all([service?.stop(), site?.stop(), visitor?.stop()]));

const start = (request) => belay.create(request, { wait: 50 });
const sentTo = (path) => site.writes().filter((write) => write.path === path);
const heading = (page, name) => page.getByRole("heading", { name }).waitFor();
const parked = (id) => expect.poll(async () => (await belay.get(id)).browser, { timeout: 30_000 }).toBe("parked");
const answersOf = async (id) => (await belay.replay(id)).steps.flatMap(({ answers }) => answers);

it("finishes a half-filled form behind a login, after parking and a kill, with one right submission", async () => {
  const { id, interrupt } = await start({
    task: "File my claim",
    start_url: `${site.url}/login`,
    limits: { warm_seconds: 0 },
    script: [
      ...[fill("User", "ada"), click("Log in"), fill("Name", "Ada Lovelace")],
      ask("question", "What code did you get?", [{ name: "code", label: "Your code", type: "text" }]),
      ...[fill("Code", "{{answer:code}}"), click("Submit")],
    ],
  });
  await parked(id);
  await service.restart();

  const page = await visitor.open(interrupt.respond_url, PHONE);
  await expectPlainText(page, "What code did you get?", "File my claim", "alice", `${site.url}/claim`, "23 hours");
  expect(await page.getByRole("img").evaluate((image) => image.naturalWidth)).toBeGreaterThan(300);
  await page.getByLabel("Your code").fill("  481516 ");
  await page.keyboard.press("Enter");
  await heading(page, "Answered");

  expect((await belay.follow(id)).result.success).toBe(true);
  expect(sentTo("/claim").map(({ body, headers }) => [body, headers.get("cookie")])).toEqual([
    ["name=Ada+Lovelace&code=481516", "sid=ada"],
  ]);
  expect(sentTo("/login")).toHaveLength(1);
});

it("takes typed fields without JavaScript, marks the wrong one and keeps what was typed", async () => {
  const fields = [
    { name: "count", label: `How many ${MARKUP}`, type: "number" },
    { name: "constructor", label: "Builder", type: "text" },
    { name: "size", label: "Size", type: "choice", options: ["Small", MARKUP] },
    { name: "gift", label: "Gift wrap", type: "boolean" },
    { name: "extra", label: "Extra", type: "text", required: false },
  ];
  const task = `Task ${MARKUP}${"x".repeat(400)}`;
  const { id, interrupt } = await start({ task, script: [ask("question", `Asked ${MARKUP}`, fields)] });
  const page = await visitor.open(interrupt.respond_url, { ...PHONE, javaScriptEnabled: false });
  await page.getByLabel("How many").fill("a few");
  await page.getByLabel("Builder").fill(MARKUP);
  await page.getByRole("radio", { name: MARKUP }).check();
  await page.getByRole("radio", { name: "No", exact: true }).check();
  await page.getByRole("button", { name: "Send answer" }).click();

  await page.getByRole("alert").waitFor();
  await expectPlainText(page, `Asked ${MARKUP}`, `Task ${MARKUP}`, `How many ${MARKUP}`);
  const wrong = page.locator("[aria-invalid=true]");
  expect(await wrong.inputValue()).toBe("a few");
  expect(await page.locator(`#${await wrong.getAttribute("aria-describedby")}`).innerText()).toMatch(/number/);
  expect((await belay.get(id)).status).toBe("waiting_human");

  await wrong.fill(" 3 ");
  await page.keyboard.press("Enter");
  await heading(page, "Answered");
  expect(await answersOf(id)).toEqual([
    { answered_by: "link", answer: { count: 3, constructor: MARKUP, size: MARKUP, gift: false } },
  ]);
});

it("shows a held request with what changed since it was approved, and sends nothing on a denial", async () => {
  const { id, interrupt, last_seq } = await start({
    start_url: `${site.url}/pay`,
    approve: [{ url: `${site.url}/pay` }],
    limits: { warm_seconds: 0 },
    script: [fill("Gift note", MARKUP), click("Pay")],
  });
  await parked(id);
  const page = await visitor.open(interrupt.respond_url, PHONE);
  const held = page.getByRole("region", { name: "What will be sent" });
  await held.getByRole("heading", { name: "Press “Pay”" }).waitFor();
  expect(await held.getByRole("definition").allInnerTexts()).toEqual([MARKUP]);
  const request = page.getByRole("group").filter({ hasText: "The request" });
  expect(await request.getByRole("definition").count()).toBe(0);
  await request.getByText("The request", { exact: true }).click();
  expect(await request.getByRole("definition").allInnerTexts()).toEqual(["12", MARKUP]);
  await expectPlainText(page, `POST ${site.url}/pay`);
  await page.getByLabel("Note for the agent").press("Enter");
  expect((await belay.get(id)).interrupt.answered).toBe(false);

  price = "\u202e900";
  await page.getByRole("button", { name: "Approve" }).click();
  await belay.get(id, { wait: 50, after: last_seq });
  await held.getByRole("listitem").waitFor();
  expect(await held.getByRole("listitem").allInnerTexts()).toEqual(["total: was 12, now \ufffd900"]);
  await page.getByLabel("Note for the agent").fill("Too dear");
  await page.getByRole("button", { name: "Deny" }).click();
  await belay.follow(id);
  expect((await answersOf(id)).map(({ answer }) => answer)).toEqual([
    { approved: true },
    { approved: false, note: "Too dear" },
  ]);
  expect(sentTo("/pay")).toEqual([]);
});

it("fits the action, its total and the buttons on a phone, and takes always without JavaScript", async () => {
  const settle = (nth) => ({ tool: "click", on: { role: "button", name: "Settle", nth } });
  const script = [settle(0), settle(1), ask("approval", "Anything else?")];
  const { id, interrupt, last_seq } = await start({ start_url: `${site.url}/bills`, writes: "ask", script });
  const page = await visitor.open(interrupt.respond_url, { ...PHONE, javaScriptEnabled: false });
  for (const text of [/Press “Settle” in “Gas/, "$30", "Approve", "Deny"]) {
    const { y, height } = await page.getByText(text, { exact: true }).boundingBox();
    expect(y + height).toBeLessThan(PHONE.viewport.height);
  }
  await page.getByRole("button", { name: "Yes, always" }).click();
  await heading(page, "Approved");

  // The first page may still be refreshing itself.
  const { respond_url } = (await belay.get(id, { wait: 50, after: last_seq })).interrupt;
  const next = await visitor.open(respond_url, { ...PHONE, javaScriptEnabled: false });
  await expectPlainText(next, "Anything else?", "Sent before in this task", "class=planted");
  expect(await next.getByRole("button").allInnerTexts()).toEqual(["Approve", "Deny"]);
  expect(sentTo("/settle").map(({ body }) => body)).toEqual(["bill=0", "bill=1"]);
});

it.each([
  ["It went through", { happened: true }, "Marked as gone through"],
  ["Send it again", { approved: true }, "Approved"],
  ["Do not send it", { approved: false }, "Denied"],
])("asks whether an action in doubt went through, and takes “%s”", async (name, answer, verdict) => {
  const doubt = { tool: "ask_human", args: { kind: "approval", message: "Again?", write_id: "a1" } };
  const { id, interrupt } = await start({ start_url: `${site.url}/send`, script: [click("Send"), doubt] });
  const page = await visitor.open(interrupt.respond_url, { ...PHONE, javaScriptEnabled: false });
  await heading(page, "Did this go through?");
  expect(await page.getByRole("listitem").allInnerTexts()).toEqual([expect.stringMatching(/“Send”\s+in doubt/)]);
  expect(await page.getByRole("button").count()).toBe(3);
  const { y, height } = await page.getByRole("button", { name }).boundingBox();
  expect(y + height).toBeLessThan(PHONE.viewport.height);
  await page.getByRole("button", { name }).click();
  await heading(page, verdict);
  expect(await answersOf(id)).toEqual([{ answered_by: "link", answer }]);
});

it("takes one answer as JSON, however often the link was opened, and tells a later person so", async () => {
  const { id, interrupt } = await start({ script: [ask("question", "Which one?")] });
  const link = interrupt.respond_url;
  const page = await visitor.open(link);
  const post = (body, headers) => service.api("POST", link, body, { key: null, headers });
  for (const method of ["GET", "HEAD"]) expect((await fetch(link, { method })).status).toBe(200);
  expect((await post({ answer: {} })).body.error).toMatchObject({
    code: "invalid_answer",
    fields: { answer: expect.any(String) },
  });
  expect((await post({ answer: { answer: "Blue" } })).body).toEqual({ answered: true, duplicate: false });
  const asCurlSendsIt = { "content-type": "application/x-www-form-urlencoded" };
  expect((await post('{"answer":{"answer":"Blue"}}', asCurlSendsIt)).body).toEqual({ answered: true, duplicate: true });

  await page.getByRole("textbox").fill("Red");
  await page.keyboard.press("Enter");
  await heading(page, "Already answered");
  expect(await answersOf(id)).toEqual([{ answered_by: "link", answer: { answer: "Blue" } }]);
});

it("says plainly why a link is of no use, and reveals nothing through it", async () => {
  const request = {
    task: "Private errand",
    start_url: `${site.url}/login`,
    script: [ask("question", "Private question")],
  };
  const [open, late] = await Promise.all([start(request), start({ ...request, limits: { wait_seconds: 1 } })]);
  const link = open.interrupt.respond_url;
  const page = await visitor.open(link);
  async function expectNotice(url, title, status) {
    const reply = await page.goto(url);
    expect([reply.status(), await page.getByRole("heading").innerText()]).toEqual([status, title]);
    expect(await reply.text()).not.toMatch(/Private|alice/);
    expect((await fetch(`${url}/screenshot`)).ok).toBe(false);
  }
  await expectNotice(link.slice(0, -3), "This link does not work", 404);
  await expectNotice(open.links.watch.replace("/w/", "/h/"), "This link does not work", 404);
  await belay.cancel(open.id);
  await expectNotice(link, "This task was cancelled", 410);
  await belay.follow(late.id);
  await expectNotice(late.interrupt.respond_url, "This link has expired", 410);
});

it("keeps every page out of caches, referrers and frames, and runs only its own scripts", async () => {
  for (const path of ["/", "/h/none", "/w/none"]) {
    const headers = Object.fromEntries((await service.api("GET", path)).headers);
    expect(headers).toMatchObject({ "cache-control": "no-store", "referrer-policy": "no-referrer" });
    expect(headers["content-security-policy"]).toMatch(
      /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
  }
});
