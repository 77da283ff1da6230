import { afterAll, beforeAll, expect, it } from "vitest";
import { Belay } from "../../src/client/index.ts";
import { startService } from "../support/service.ts";
import { startSite } from "../support/site.ts";
import { ask, click } from "../support/steps.ts";
import { expectAccessible, expectPlainText, MARKUP, PHONE, press, startVisitor } from "../support/visitor.ts";

const VIEWPORT = { width: 800, height: 600 };
/** Each control fills a band of 100 px, so that the test can aim at the picture of it. */
const BANDS =
  "<meta charset=utf-8><style>body{margin:0;height:4000px} input,button,a{display:block;box-sizing:border-box;width:100%;height:100px}</style>";
const patiently = { timeout: 30_000 };

let service, site, visitor, belay;

beforeAll(async () => {
  [service, visitor] = await Promise.all([startService({ pooled: true }), startVisitor()]);
  belay = new Belay(service);
  site = await startSite({
    "GET /login": `${BANDS}<form method=post><input name=user><input name=password type=password><button>Log in</button></form>`,
    "POST /login": () =>
      new Response(null, { status: 303, headers: { location: "/account", "set-cookie": "sid=ada; HttpOnly" } }),
    "/account": (request) =>
      request.headers.get("cookie")
        ? "<title>Account</title><form method=post action=/order><button>Order</button></form>"
        : "Log in first",
    "/order": "Ordered",
    "/widgets": `${BANDS}<title>Widgets</title><script>const tell = (news) => fetch("/news?" + new URLSearchParams({ news }))</script>
      <button onclick="tell('prompt ' + prompt('Your <b>pet</b>?'))">Ask</button>
      <button onclick="window.open('/popup')">Open</button>
      <input type=range value=0 onchange="tell(this.value > 60 ? 'dragged' : 'slipped')">
      <input oninput="tell('typed ' + this.value)">
      <script>onscroll = () => scrollY > 150 && tell(scrollY > 1000 ? "scrolled far" : "scrolled")</script>`,
    "/popup": `<script>document.title = ${JSON.stringify(MARKUP).replaceAll("</", "<\\/")}</script>Popup`,
    "/news": "",
    "/card": `${BANDS}<form action=/review><input name=n><input name=v autocomplete=cc-csc><button>Next</button></form>`,
    "/review": ({ url }) => {
      const { n, v } = Object.fromEntries(new URL(url).searchParams);
      return `<p>Card ${n}, code ${v}<form method=post action=/order?n=${n}><input type=hidden name=v value=${v}><button>Pay</button></form>`;
    },
    "GET /own": `${BANDS}<form method=post enctype=multipart/form-data><input name=a value=Copied><input name=b>
      <input type=date name=day><input type=file name=scan onchange="fetch('/news?news=file')"><button>Send</button></form>`,
    "/gate": `${BANDS}<a href=/private>Staff only</a>`,
    "POST /own": "Sent",
    "/private": ({ headers }) =>
      headers.get("authorization") === `Basic ${btoa("ada:open-sesame")}`
        ? "<title>Inside</title><p>The word is open-sesame<form method=post action=/order><button>Order</button></form>"
        : new Response("Who?", { status: 401, headers: { "www-authenticate": 'Basic realm="Staff"' } }),
  });
});
afterAll(() => Promise.all([service?.stop(), site?.stop(), visitor?.stop()]));

async function takeControl(link, options) {
  const page = await visitor.open(link, options);
  await page.getByRole("button", { name: "Take control" }).click();
  await page.getByText("You are in control").waitFor();
  /** Where a point of the remote page is in the person's window. */
  async function locate(x, y) {
    const screen = page.getByRole("img");
    await screen.scrollIntoViewIfNeeded();
    const box = await screen.boundingBox();
    return [box.x + (x * box.width) / VIEWPORT.width, box.y + (y * box.height) / VIEWPORT.height];
  }
  return { page, locate };
}

const hear = (news) =>
  expect.poll(() => site.requests.map(({ query }) => query.get("news")), patiently).toContain(news);

it("lets a person log in on a parked session and hand back, and the agent is logged in", async () => {
  const request = { start_url: `${site.url}/login`, viewport: VIEWPORT, limits: { warm_seconds: 0 } };
  const { id, interrupt } = await belay.create(
    { ...request, script: [ask("takeover", "Please log in"), click("Order")] },
    { wait: 50 },
  );
  await expect.poll(async () => (await belay.get(id)).browser, patiently).toBe("parked");

  const { page, locate } = await takeControl(interrupt.respond_url, { permissions: ["clipboard-write"] });
  await page.mouse.click(...(await locate(400, 50)));
  await page.keyboard.type("wrong");
  await page.keyboard.press("Control+a");
  await page.keyboard.type("Ada!x");
  await page.keyboard.press("Backspace");
  const cdp = await page.context().newCDPSession(page);
  await cdp.send("Input.imeSetComposition", { text: "ai", selectionStart: 2, selectionEnd: 2 });
  await cdp.send("Input.insertText", { text: "爱" });
  await page.keyboard.press("Tab");
  await page.evaluate(() => navigator.clipboard.writeText("pasted-pässword"));
  await page.keyboard.press("Control+v");
  await page.keyboard.press("Enter");
  await page.locator("#address", { hasText: `${site.url}/account` }).waitFor();
  await page.keyboard.press("Escape");
  await page.keyboard.press("Escape");
  expect(await page.locator(":focus").innerText()).toBe("Zoom");
  await page.getByRole("button", { name: "Hand back" }).click();

  expect((await belay.follow(id)).result.success).toBe(true);
  const [login, ...later] = site.writes();
  expect(Object.fromEntries(new URLSearchParams(login.body))).toEqual({ user: "Ada!爱", password: "pasted-pässword" });
  expect(later.map(({ path, headers }) => [path, headers.get("cookie")])).toEqual([["/order", "sid=ada"]]);
  expect((await belay.writes(id)).map(({ by }) => by)).toEqual(["person", "agent"]);
  expect(JSON.stringify([await belay.eventPage(id), await belay.replay(id), service.logs()])).not.toMatch(
    /pasted-p|Ada!/,
  );
});

it("carries taps, drags, swipes, a phone's keyboard, dialogs and popups, and the wheel", async () => {
  const request = { start_url: `${site.url}/widgets`, viewport: VIEWPORT, script: [ask("takeover", "Try it")] };
  const { id, interrupt } = await belay.create(request, { wait: 50 });
  const { page, locate } = await takeControl(interrupt.respond_url, PHONE);
  const cdp = await page.context().newCDPSession(page);
  async function slide(from, to, restSeconds) {
    const [start, end] = [await locate(...from), await locate(...to)];
    const now = Date.now() / 1000;
    const touch = (type, points, timestamp) =>
      cdp.send("Input.dispatchTouchEvent", { type, touchPoints: points.map(([x, y]) => ({ x, y })), timestamp });
    await touch("touchStart", [start], now - restSeconds);
    await touch("touchMove", [end], now);
    await touch("touchEnd", [], now);
  }

  await page.touchscreen.tap(...(await locate(400, 50)));
  await page.getByRole("dialog").getByText("Your <b>pet</b>?").waitFor();
  await page.getByLabel("Your reply").fill("Rex");
  await page.getByRole("button", { name: "OK" }).tap();
  await hear("prompt Rex");

  await slide([10, 255], [700, 255], 1);
  await hear("dragged");

  await page.touchscreen.tap(...(await locate(400, 355)));
  await page.getByRole("button", { name: "Keyboard" }).tap();
  await page.keyboard.insertText("hello");
  await cdp.send("Input.dispatchKeyEvent", {
    type: "keyDown",
    key: "Unidentified",
    windowsVirtualKeyCode: 229,
    commands: ["deleteBackward"],
  });
  await hear("typed hell");

  await page.touchscreen.tap(...(await locate(400, 150)));
  await expectPlainText(page, MARKUP, `${site.url}/popup`);
  await page.getByRole("button", { name: "Widgets" }).tap();
  await expectPlainText(page, `${site.url}/widgets`);
  await slide([400, 550], [400, 250], 0.05);
  await hear("scrolled");

  await page.mouse.move(...(await locate(400, 300)));
  await page.mouse.wheel(0, 3000);
  await hear("scrolled far");

  await belay.cancel(id);
  await page.getByRole("heading", { name: "This task was cancelled" }).waitFor();
});

async function lend(path, steps = [], options = {}) {
  site.requests.length = 0;
  const script = [ask("takeover", "Please help"), ...steps];
  const session = await belay.create(
    { start_url: site.url + path, viewport: VIEWPORT, script, ...options.more },
    { wait: 50 },
  );
  return { ...session, ...(await takeControl(session.interrupt.respond_url, options)) };
}

const recordOf = async (id) => JSON.stringify([await belay.eventPage(id), await belay.replay(id), service.logs()]);

it("keeps a typed card out of every event and log, also when the site shows it again", async () => {
  const { id, page, locate } = await lend("/card", [{ tool: "read_page" }, click("Pay")], { more: { writes: "ask" } });
  await page.mouse.click(...(await locate(400, 50)));
  await page.keyboard.type("4012 8888 8888 1881");
  await page.keyboard.press("Tab");
  await page.keyboard.type("7391\n");
  await page.locator("#address").getByText("/review").waitFor();
  await press(page, "Hand back");
  await page.getByRole("heading", { name: "Handed back" }).waitFor();
  await expect.poll(async () => (await belay.get(id)).interrupt?.kind, patiently).toBe("approval");
  const record = await recordOf(id);
  expect(record).toContain("Card [typed by a person], code [typed by a person]");
  expect(record).not.toMatch(/4012[ +%]|8888888|\b7391\b/);
  await belay.cancel(id);
});

it.each([
  ["cancelled", ({ id }) => belay.cancel(id), "This task was cancelled"],
  ["handed back elsewhere", ({ id, interrupt }) => belay.respond(id, interrupt.safe_point_id, {}), "elsewhere"],
])("says so when the run is %s", async (_how, end, words) => {
  const lent = await lend("/own");
  await end(lent);
  await lent.page.getByText(words).waitFor();
});

it("gives a phone paste, copy, a date picker and a file chooser, and leaves composed text in its field", async () => {
  const { id, page, locate } = await lend("/own", [], { ...PHONE, permissions: ["clipboard-read", "clipboard-write"] });
  const tap = async (y) => page.touchscreen.tap(...(await locate(60, y)));
  await expectAccessible(page);
  expect(await page.getByLabel("Pick a value").isVisible()).toBe(false);
  await tap(50);
  await press(page, "Keyboard");
  await page.keyboard.press("Control+a");
  await press(page, "Copy");
  await page.getByText("Copied.").waitFor();
  await press(page, "Keyboard");
  const cdp = await page.context().newCDPSession(page);
  await cdp.send("Input.imeSetComposition", { text: "東京", selectionStart: 2, selectionEnd: 2 });
  await tap(150);
  await press(page, "Paste");
  await tap(250);
  await page.getByLabel("Pick a value").fill("2027-03-04");
  await tap(310);
  await page.getByRole("heading", { name: "The site asks for a file" }).waitFor();
  await expectAccessible(page);
  const text = "scan ".repeat(30_000);
  await page.getByLabel("Files for").setInputFiles({ name: "größe.txt", mimeType: "", buffer: Buffer.from(text) });
  await hear("file");
  await tap(450);
  await expect.poll(site.writes, patiently).toHaveLength(1);
  const [{ body, headers }] = site.writes();
  const { scan, ...typed } = Object.fromEntries(await new Response(body, { headers }).formData());
  expect(typed).toEqual({ a: "東京", b: "Copied", day: "2027-03-04" });
  expect([scan.name, scan.type, await scan.text()]).toEqual(["größe.txt", "text/plain", text]);
  await belay.cancel(id);
});

it("asks the person for a site's HTTP login until it is right, and the agent goes on with it", async () => {
  const { id, page, locate } = await lend("/gate", [{ tool: "read_page" }, click("Order")]);
  await page.mouse.click(...(await locate(20, 10)));
  for (const password of ["wrong-guess", "open-sesame"]) {
    await page.getByRole("dialog").getByText(site.url).waitFor();
    await page.getByLabel("User name").fill("ada");
    await page.getByLabel("Password").fill(password);
    await page.keyboard.press("Enter");
  }
  await page.locator("#address").getByText("/private").waitFor();
  await press(page, "Hand back");
  expect((await belay.follow(id)).result.success).toBe(true);
  expect(await recordOf(id)).not.toContain("sesame");
});
