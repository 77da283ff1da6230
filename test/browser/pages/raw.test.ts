import { describe, expect, it } from "vitest";
import { startDriver } from "../../support/driver.ts";

const { open, act, run, fail, click, js, site, other, current } = await startDriver();
const readValue = (text) => /<untrusted>\n(.*?)\n<\/untrusted>/s.exec(text)[1];
const chrome = async (api, ...args) => JSON.parse(readValue(await act("chrome", { api, args })));

describe("evaluate", () => {
  it.each([
    ["1 + 1", "2"],
    ["const a = await fetch('/x'); a.status;", "404"],
    ["const a = 2\nif (a > 5)\n  missing()\na * 3", "6"],
    ["for (const n of [7]) return n", "7"],
    ["() => document.title", "Title"],
    ["{ a: new Set([1n]), b: document.querySelectorAll('b') }", '{"a":["1"],"b":["<b>x</b>"]}'],
    ["const o = { shared: [] }; o.again = o.shared; o.self = o; o", '{"shared":[],"again":[],"self":"[circular]"}'],
    ["void 0", "undefined"],
  ])("gives the value of %s", async (expression, value) => {
    await open("<title>Title</title><b>x</b>");
    expect(readValue(await act("evaluate", { expression }))).toBe(value);
  });

  it("runs a script that throws once, and shows what a script did to the page", async () => {
    await open("<p>Same</p>", { "/next": "Second" });
    expect(await fail("evaluate", { expression: "window.runs = (window.runs ?? 0) + 1; JSON.parse('{')" })).toContain(
      "SyntaxError",
    );
    expect(await js("runs")).toBe(1);
    expect(await act("evaluate", { expression: "location = '/next'; await new Promise(() => {})" })).toContain(
      "Second",
    );
    expect(await act("evaluate", { expression: "confirm('Sure?')" })).toContain("Sure?");
  });
});

describe("cdp", () => {
  it("reaches frames and workers, and waits for an event", async () => {
    await open(`<iframe src="${other}/inner"></iframe><script>new Worker("/worker.js")</script>`, {
      "/inner": "<title>Inner</title>",
      "/worker.js": () => new Response("self.kind = 'worker'", { headers: { "content-type": "text/javascript" } }),
    });
    const list = async () => JSON.parse(readValue(await act("cdp", { method: "Target.getTargets" }))).targetInfos;
    await expect
      .poll(async () => (await list()).map(({ type }) => type).sort(), { timeout: 20_000 })
      .toEqual(["iframe", "page", "worker"]);
    const ask = async (type) => {
      const target = (await list()).find((info) => info.type === type).targetId;
      return act("cdp", { method: "Runtime.evaluate", params: { expression: "location.pathname" }, target });
    };
    expect(await ask("iframe")).toContain("/inner");
    expect(await ask("worker")).toContain("/worker.js");
    const params = { url: `${site.url}/inner` };
    expect(await act("cdp", { method: "Page.navigate", params, wait_for: "Page.loadEventFired" })).toMatch(
      /"event":.*timestamp.*Inner/s,
    );
  });

  it("caps a large result, and refuses what is not the session's", async () => {
    await open("<p>x".repeat(2000));
    const large = await act("cdp", { method: "DOM.getDocument", params: { depth: -1 } });
    expect(large).toContain("The result is cut");
    expect(large.length).toBeLessThan(12_000);
    expect(await fail("cdp", { method: "Fetch.disable" })).toContain("gate");
    expect(await fail("cdp", { method: "Page.nothing" })).toContain("wasn't found");
    const { targetId } = await current().connection.send("Target.createTarget", { url: "about:blank" });
    expect(await fail("cdp", { method: "Target.closeTarget", params: { targetId } })).toContain("no target");
    expect(await fail("cdp", { method: "Runtime.evaluate", target: targetId })).toContain("no target");
    await current().connection.send("Target.closeTarget", { targetId });
  });

  it("stores a printed page as a file", async () => {
    await open("<h1>Receipt 77</h1>");
    expect(await act("cdp", { method: "Page.printToPDF" })).toContain('Downloaded "page.pdf"');
    expect(await act("read_file", { file: "page.pdf" })).toContain("Receipt 77");
    expect((await run("cdp", { method: "Page.captureScreenshot" })).image.mediaType).toBe("image/png");
  });
});

describe("chrome", () => {
  it("manages tabs, windows and history", async () => {
    await open("<title>First</title>", { "/second": "<title>Second</title>" });
    const { id } = await chrome("tabs.create", { url: "/second" });
    expect(await chrome("chrome.tabs.query", { active: true })).toMatchObject([{ id, url: `${site.url}/second` }]);
    expect(await chrome("tabs.query", { url: "*://*/sec*" })).toHaveLength(1);
    expect((await chrome("windows.getAll"))[0].tabs).toHaveLength(2);
    expect(await chrome("history.search", { text: "second" })).toMatchObject([{ url: `${site.url}/second` }]);
    expect(await act("chrome", { api: "tabs.remove", args: [id] })).toContain("has closed");
    expect(await fail("chrome", { api: "tabs.update", args: [{ url: "file:///" }] })).toContain("not an http");
    expect(await fail("chrome", { api: "bookmarks.getTree" })).toMatch(
      /not supported.*tabs\.query.*clipboard\.readText/,
    );
  });

  it("sets, reads and removes cookies", async () => {
    await open("");
    const key = { url: site.url, name: "cart" };
    await chrome("cookies.set", { ...key, value: "7", httpOnly: true, sameSite: "lax" });
    await act("navigate", { url: "reload" });
    expect(site.requests.findLast(({ path }) => path === "/").headers.get("cookie")).toBe("cart=7");
    expect(await chrome("cookies.getAll", { domain: "127.0.0.1" })).toMatchObject([{ value: "7", httpOnly: true }]);
    await chrome("cookies.remove", key);
    expect(await chrome("cookies.get", key)).toBeNull();
  });

  it("runs scripts in all frames, grants permissions and uses the clipboard", async () => {
    await open(
      `<iframe src="${other}/inner"></iframe><input id=a><button onclick="navigator.clipboard.writeText('Coupon 5')">Copy</button>`,
      { "/inner": "" },
    );
    const results = await chrome("scripting.executeScript", {
      target: { allFrames: true },
      func: "(mark) => location.hostname + mark",
      args: ["!"],
    });
    expect(results.map(({ result }) => result)).toEqual(["127.0.0.1!", "localhost!"]);
    await chrome("permissions.request", { permissions: ["geolocation"] });
    expect(await js("navigator.permissions.query({ name: 'geolocation' }).then(({ state }) => state)")).toBe("granted");
    await click("Copy");
    expect(await chrome("clipboard.readText")).toBe("Coupon 5");
    await chrome("clipboard.writeText", "Pasted");
    await js("a.focus()");
    expect(await act("keys", { keys: "Control+v" })).toContain('value="Pasted"');
  });
});
