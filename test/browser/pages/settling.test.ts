import { describe, expect, it } from "vitest";
import { after, startDriver } from "../../support/driver.ts";

const { open, act, run, fail, click, fill, ref, js, site, other, reopen, current } = await startDriver();
const never = () => new Promise(() => {});
const endless = (type) => () =>
  new Response(new ReadableStream({ start: (stream) => stream.enqueue(Buffer.from("data: 1\n\n")) }), {
    headers: { "content-type": type },
  });
const SHOW =
  "<p id=out></p><script>const show = (text = 'Arrived') => out.textContent = text; const get = async (path) => (await fetch(path)).text()</script>";

describe("the result shows late content", () => {
  it("of an autocomplete that waits 300 ms and then asks its server, each time", async () => {
    await open(
      `${SHOW}<input aria-label=City onkeyup="clearTimeout(window.timer); timer = setTimeout(() => get('/suggest').then((text) => show(this.value + text)), 300)">`,
      { "/suggest": after(100, " Central") },
    );
    for (const city of ["Oslo", "北京", "Lima", "Rome"]) expect(await fill("City", city)).toContain(`${city} Central`);
  });

  it.each([
    ["fetches, then renders", "get('/slow').then(show)"],
    [
      "fetches twice, with pauses",
      "get('/slow').then(() => setTimeout(() => get('/slow?2').then((text) => setTimeout(show, 150, text)), 150))",
    ],
    ["renders two frames later", "requestAnimationFrame(() => requestAnimationFrame(() => show()))"],
    ["says that it is loading, for longer than a toast lasts", "show('Loading…'); setTimeout(show, 1800)"],
    ["loads a script", "document.body.append(Object.assign(document.createElement('script'), { src: '/late.js' }))"],
    [
      "shows it when a transition ends",
      "show('Wait'); out.ontransitionend = () => show(); out.style.cssText = 'transition:opacity .3s;opacity:.5'",
    ],
    ["loads a cross-site frame that renders late", "out.innerHTML = `<iframe src='OTHER/framed'></iframe>`"],
    ["navigates from a timer", "setTimeout(() => location = '/framed', 200)"],
    ["changes a message far out of view", "this.style.marginTop = '20000px'; this.scrollIntoView(); show()"],
    ["shows a toast that is gone again", "out.role = 'status'; show(); setTimeout(show, 200, '')"],
  ])("of a click that %s", async (_name, script) => {
    await open(`${SHOW}<button onclick="${script.replace("OTHER", other)}">Go</button>`, {
      "/slow": after(300, "Arrived"),
      "/late.js": () => after(200, "")().then(() => new Response("show()")),
      "/framed": `${SHOW}<script>setTimeout(show, 200)</script>`,
    });
    expect(await click("Go")).toContain("Arrived");
  });

  it("of a list that grows as it is scrolled", async () => {
    await open(
      `${SHOW.replace("<p", "<div style='height:3000px'></div><p style='height:9px'")}
      <script>new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && get('/more').then(show)).observe(out)</script>`,
      { "/more": after(100, "Arrived") },
    );
    expect(await act("scroll", { direction: "bottom" })).toContain("Arrived");
  });

  it("of what takes longer, by waiting for it", async () => {
    await open(`${SHOW}<button onclick="show('Queued'); setTimeout(show, 1500)">Go</button>`);
    expect(await click("Go")).toContain("Queued");
    expect(await act("wait", { text: "arrived", gone: "Queued" })).toContain("Arrived");
    expect(await fail("wait", { text: "Never", seconds: 0.2 })).toMatch(/in vain/);
  });
});

it("does not wait for a page that polls, streams and animates for ever", async () => {
  await open(
    `${SHOW}<style>@keyframes spin{to{rotate:1turn}}</style><p style="animation:spin 1s infinite">Live</p><p id=tick></p>
    <button onclick="show()">Go</button><script>
    (async function poll() { await get("/poll?at=" + Date.now()); setTimeout(poll, 20) })();
    (function draw(time) { tick.style.marginLeft = time % 100 + "px"; requestAnimationFrame(draw) })(0);
    setInterval(() => tick.textContent = Date.now(), 50); new EventSource("/events"); get("/events")</script>`,
    { "/poll": after(100, "ok"), "/events": endless("text/event-stream") },
  );
  // An action that gave up on a request would say so.
  const text = await click("Go");
  expect(text).toContain("Arrived");
  expect(text).not.toContain("Still loading");
});

describe("dialogs are reported, and the model decides", () => {
  it("an alert during load", async () => {
    expect(await open("<script>alert('Welcome')</script><p>After")).toMatch(/dialog \(alert\).*Welcome/s);
    expect(await act("read_page")).toContain("dialog tool");
    expect(await fail("evaluate", { expression: "1" })).toContain("dialog tool");
    expect(await act("dialog", { accept: true })).toContain('"After"');
    expect(await fail("dialog", { accept: true })).toContain("No such dialog");
  });

  it("a confirm from a timer, a prompt, and one in a cross-site frame", async () => {
    await open(
      `${SHOW}<button onclick="setTimeout(() => show('Said ' + confirm('Sure?')), 200)">Delete</button>
      <button onclick="show('Said ' + prompt('Name?', 'Bob'))">Rename</button><iframe src="${other}/inner"></iframe>`,
      { "/inner": "<button onclick=\"this.textContent = 'Inner ' + confirm('Really?')\">Inner</button>" },
    );
    expect(await click("Delete")).toContain("Sure?");
    expect(await act("dialog", { accept: false })).toContain("Said false");
    expect(await click("Rename")).toContain("Bob");
    expect(await act("dialog", { accept: true, text: "Ada" })).toContain("Said Ada");
    expect(await click('button "Inner"')).toContain("Really?");
    expect(await act("dialog", { accept: true })).toContain("Inner true");
  });

  it("one that opens between two calls", async () => {
    await open(`${SHOW}<button onclick="show()">Go</button>`);
    await js("void setTimeout(() => alert('Session ends soon'))");
    await expect.poll(() => current().browser.tabs.active.dialog, { timeout: 20_000 }).toBeDefined();
    expect(await fail("click", { ref: ref("Go") })).toContain("Session ends soon");
    expect(await act("dialog", { accept: true })).not.toContain("Arrived");
  });

  it("beforeunload, by a link and by navigate", async () => {
    await open(
      "<input aria-label=Draft><a href=/next>Leave</a><script>onbeforeunload = (event) => event.preventDefault()</script>",
      { "/next": "Next page" },
    );
    await fill("Draft", "text");
    expect(await click("Leave")).toContain("beforeunload");
    await act("dialog", { accept: false });
    expect(await act("read_page")).toContain('value="text"');
    expect(await act("navigate", { url: "/next" })).toContain("beforeunload");
    expect(await act("dialog", { accept: true })).toContain("Next page");
  });
});

describe("tabs", () => {
  it.each([
    "<a href=/new target=_blank>Open</a>",
    "<button onclick=\"setTimeout(() => window.open('/new'), 100)\">Open</button>",
  ])("reports the tab of %s, which can be used and closed", async (html) => {
    await open(html, { "/new": `${SHOW}<button onclick="show()">Inside</button>` });
    expect(await click("Open")).toMatch(/new tab opened.*\/new.*Inside/s);
    expect(await click("Inside")).toContain("Arrived");
    expect(await act("tabs")).toMatch(/\/\n.*\/new \(current\)/);
    expect(await act("tabs", { action: "close" })).toMatch(/has closed.*"Open"/s);
  });

  it("comes back from a login popup that closes itself", async () => {
    await open(
      `${SHOW}<button onclick="window.open('${other}/login', 'login', 'width=400,height=400')">Sign in</button>
      <script>onmessage = ({ data }) => get('/me').then((text) => show(text + data))</script>`,
      {
        "/login":
          "<input id=user aria-label=User><button onclick=\"opener.postMessage(user.value, '*'); window.close()\">Allow</button>",
        "/me": after(200, "Hello "),
      },
    );
    await click("Sign in");
    await fill("User", "ada");
    expect(await click("Allow")).toMatch(/has closed.*Hello ada/s);
  });

  it("reads a popup that its opener writes, and follows a ref back to its own tab", async () => {
    await open(
      `${SHOW}<button onclick="window.open().document.write('<h1>Receipt</h1>')">Print</button><button onclick="show()">Go</button>`,
    );
    expect(await click("Print")).toContain('heading "Receipt"');
    expect(await click('button "Go"')).toMatch(/You are now in tab.*Arrived/s);
  });
});

describe("navigation", () => {
  it("goes back and forward, and names what went wrong", async () => {
    await open("<a href=/next>Next</a>", { "/next": "Second", "/empty": () => new Response(null, { status: 204 }) });
    await click("Next");
    expect(await act("navigate", { url: "Back" })).toContain('link "Next"');
    expect(await click('link "Next"')).toContain("Second");
    expect(await fail("navigate", { url: "forward" })).toContain("no later page");
    expect(await act("navigate", { url: "#part" })).toContain("/next#part");
    expect(await act("navigate", { url: `127.0.0.1:${site.port}/missing` })).toContain("HTTP 404");
    expect(await fail("navigate", { url: "/empty" })).toContain("did not load");
    expect(await fail("navigate", { url: "file:///etc/hostname" })).toContain("not an http or https address");
  });

  it("never sends a form again by reloading or going back", async () => {
    await open("<form method=post action=/order><button>Buy</button></form>", {
      "/order": "Thanks <a href=/next>On</a>",
      "/next": "Second",
    });
    await click("Buy");
    expect(await fail("navigate", { url: "reload" })).toContain("send that form again");
    expect(await fail("cdp", { method: "Page.reload" })).toContain("send that form again");
    expect(await fail("chrome", { api: "tabs.reload" })).toContain("send that form again");
    await click('link "On"');
    expect(await fail("navigate", { url: "back" })).toContain("send that form again");
    expect(site.writes()).toHaveLength(1);
  });

  it.each([
    ["a form", "<form method=post action=/order><button>Buy</button></form>"],
    [
      "a fetch",
      `${SHOW}<button onclick="fetch('/order', { method: 'POST' }).then(async (reply) => show(await reply.text()))">Buy</button>`,
    ],
  ])("returns at once when %s is held, and shows the answer after its release", async (_name, html) => {
    await reopen({ policy: { approve: [{ url: "*/order", ignore_fields: [] }] } });
    await open(html, { "/order": after(300, "Thanks") });
    await click("Buy");
    const { browser, host } = current();
    host.granted.push({ id: "grant", ...browser.gate.held.grant });
    expect(await browser.gate.release()).toBe(true);
    expect((await browser.report("Approved.")).content.lines.join()).toContain("Thanks");
  });
});

describe("a bounded wait, a clear result, and the session goes on", () => {
  const impatient = () => reopen({ timeouts: { pageMs: 2500, loadMs: 3000 } });

  it("after while (true) in a click, and in a script of the model", async () => {
    await impatient();
    await open(`${SHOW}<button onclick="while (true) {}">Spin</button><button onclick="show()">Go</button>`);
    expect((await run("click", { ref: ref("Spin") })).text).toMatch(/click was sent.*did not respond/);
    expect(await fail("evaluate", { expression: "while (true) {}" })).toContain("no result within 3 s");
    expect(await click('button "Go"')).toContain("Arrived");
  });

  it("after a page that hangs again as soon as it is stopped", async () => {
    await impatient();
    expect(await open("<p>Trap<script>setInterval(() => { while (true) {} })</script>", { "/next": "Second" })).toMatch(
      /not respond/,
    );
    expect(await act("navigate", { url: "/next" })).toContain("Second");
  });

  it("after a crash", async () => {
    await open("<button>Go</button>");
    const { browser } = current();
    browser.tabs.active.cdp.send("Page.crash").catch(() => {});
    expect(await fail("click", { ref: ref("Go") })).toContain("crashed");
    expect(await act("navigate", { url: "reload" })).toContain('button "Go"');
  });

  it("after a server that never answers", async () => {
    await impatient();
    await open(`${SHOW}<a href=/never>Link</a><button onclick="show()">Go</button>`, { "/never": never });
    expect(await click("Link")).toContain("did not answer in time");
    expect(await click('button "Go"')).toContain("Arrived");
  });

  it("on a page whose HTML never ends", async () => {
    await impatient();
    await open("", { "/endless": endless("text/html") });
    expect(await act("navigate", { url: "/endless" })).toMatch(/still loading.*data: 1/s);
  });

  it("on a page that reloads itself for ever", async () => {
    await impatient();
    await open("", { "/loop": "<script>location.reload()</script>", "/next": "Second" });
    expect((await run("navigate", { url: "/loop" })).text).toMatch(/keeps loading/);
    expect(await act("navigate", { url: "/next" })).toContain("Second");
  });
});
