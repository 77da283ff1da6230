import { build } from "esbuild";
import { chromium as playwright } from "playwright-core";
import { describe, expect, it } from "vitest";
import {
  fromStorageState,
  restoreCheckpoint,
  takeCheckpoint,
  toStorageState,
} from "../../../src/browser/checkpoint/index.ts";
import { describeRestore } from "../../../src/browser/checkpoint/restore-report.ts";
import { CHECKPOINT_LIMITS } from "../../../src/browser/checkpoint/shape.ts";
import { describeGateReport } from "../../../src/browser/gate/report-text.ts";
import { ensureChromium } from "../../../src/cli/local/chromium.ts";
import { StorageState } from "../../../src/protocol/storage-state.ts";
import { eventually, run, script, until, useChromium } from "../gate/support.ts";

const rig = useChromium();

/** Takes a checkpoint, closes the browser, and restores the stored JSON in a new one. */
async function carry(first, options = {}) {
  const checkpoint = JSON.parse(JSON.stringify(await takeCheckpoint(first.browser)));
  await first.close();
  const second = await rig.open(options);
  return { ...second, checkpoint, told: describeRestore(await restoreCheckpoint(second.browser, checkpoint)) };
}

async function openAt(routes, path = "/") {
  const site = await rig.site(routes);
  const first = await rig.open();
  await takeCheckpoint(first.browser);
  await first.go(site.url + path);
  return { site, first };
}

/** Chrome tells of a write to local storage some time after the script has ended. */
async function store({ browser, run }, source, lastKey) {
  const heard = new Promise((resolve) =>
    browser.tabs.active.cdp.on("DOMStorage.domStorageItemAdded", ({ key }) => key === lastKey && resolve()),
  );
  await run(source);
  await heard;
}

const OPEN_DB = `new Promise((resolve) => {
  const opening = indexedDB.open("app", 3);
  opening.onupgradeneeded = () => {
    opening.result.createObjectStore("loose");
    opening.result.createObjectStore("rows", { keyPath: "id", autoIncrement: true }).createIndex("tags", "tags", { multiEntry: true });
  };
  opening.onsuccess = () => resolve(opening.result);
})`;
const put = (store, args) =>
  `${OPEN_DB}.then((db) => new Promise((done) => { const t = db.transaction("${store}", "readwrite"); t.objectStore("${store}").put(${args}); t.oncomplete = () => done(db.close()); }))`;
const get = (store, query, show = "v") =>
  `${OPEN_DB}.then((db) => new Promise((done) => { db.transaction("${store}").objectStore("${store}").${query}.onsuccess = ({ target: { result: v } }) => { db.close(); done(${show}); }; }))`;
const RICH = `(() => { const shared = { a: 1 }; return { at: new Date(5), bytes: new Uint16Array([1, 258]), map: new Map([[1, new Set([2n])]]), none: null, nan: NaN, twice: [shared, shared], text: "中😀" }; })()`;
const SHOW_RICH =
  "[+v.at, [...v.bytes], String([...v.map.get(1)]), v.none, String(v.nan), v.twice[0] === v.twice[1], v.text]";
const RICH_SHOWN = [5, [1, 258], "2", null, "NaN", true, "中😀"];

const login = () =>
  new Response("in", { headers: { "content-type": "text/html", "set-cookie": "sid=s3cret; HttpOnly; Path=/" } });

describe("a checkpoint", () => {
  it("brings back cookies, storages, IndexedDB, tabs and scroll, and asks the site only for the pages", async () => {
    await rig.useFullChromium();
    const { site, first } = await openAt({ "/": login, "/long": "<div style=height:9000px></div>" });
    await first.run(`localStorage.cart = "2 mugs"; sessionStorage.step = "one"; ${put("loose", `${RICH}, [1, "k"]`)}`);
    await first.run(put("rows", `{ tags: ["x", "y"] }`));
    await first.browser.tabs.open();
    await first.go(`${site.url}/long#part`);
    await first.run(`sessionStorage.step = "two"; scrollTo(0, 4000)`);
    await first.browser.tabs.activate(first.browser.tabs.list()[0].id);
    site.requests.length = 0;

    const { browser, run, told } = await carry(first);
    const [home, long] = browser.tabs.list();
    expect([home.url, long.url, browser.tabs.active]).toEqual([`${site.url}/`, `${site.url}/long#part`, home]);
    expect(await run("[localStorage.cart, sessionStorage.step, history.length]")).toEqual(["2 mugs", "one", 1]);
    expect(await run("[sessionStorage.step, scrollY]", long)).toEqual(["two", 4000]);
    expect(await run(get("loose", `get([1, "k"])`, SHOW_RICH))).toEqual(RICH_SHOWN);
    expect(await run(get("rows", `index("tags").get("y")`))).toEqual({ id: 1, tags: ["x", "y"] });
    const asked = site.requests.filter(({ path }) => path !== "/favicon.ico");
    expect(asked.map(({ path, headers }) => `${path} ${headers.get("cookie")}`).sort()).toEqual([
      "/ sid=s3cret",
      "/long sid=s3cret",
    ]);
    expect(await run("document.cookie")).toBe("");
    expect(told).not.toContain("Not restored");
  });

  it("is the same JSON until something changes, and sees a later change to IndexedDB", async () => {
    const { first } = await openAt({ "/": login });
    await first.run(`localStorage.b = 1; localStorage.a = 2; ${put("loose", `"old", "k"`)}`);
    const take = async () => JSON.stringify(await takeCheckpoint(first.browser));
    const before = await take();
    expect(before).toContain("old");
    expect(await take()).toBe(before);
    await first.run(put("loose", `"newer", "k"`));
    await eventually(take).toBe(before.replace('"old"', '"newer"'));
  });

  it("keeps what a site stored just before it left for another", async () => {
    await rig.useFullChromium();
    const { site, first } = await openAt({ "/": "shop", "/login": "login" });
    await first.run(`localStorage.old = 1`);
    await takeCheckpoint(first.browser);
    await first.run(`delete localStorage.old; localStorage.a = "b"; sessionStorage.state = "xyz"`);
    await first.go(`${site.otherUrl}/login`);
    const second = await carry(first);
    // A second parking must not lose what the first one kept.
    const third = await carry(second);
    await third.go(site.url);
    expect(await third.run("[{ ...localStorage }, sessionStorage.state]")).toEqual([{ a: "b" }, "xyz"]);
  });

  it("refills every kind of control, in shadow roots and cross-site frames too, but no password", async () => {
    const { first, site } = await openAt(
      {
        "/": () => `<form><input name=who value=guest><input name=gone value=x><textarea name=note></textarea>
        <input type=checkbox name=gift><input type=checkbox name=news checked><input type=date name=day>
        <input type=radio name=ship value=slow checked><input type=radio name=ship value=fast>
        <select name=sizes multiple><option>S<option>M<option>L</select>
        <input type=hidden name=csrf value=${site.requests.length}><input type=password name=pw><input name=new_password>
        </form><div contenteditable></div><p id=host></p><iframe src=${site.otherUrl}/card></iframe>
        <script>host.attachShadow({ mode: "open" }).innerHTML = "<input>"</script>`,
        "/card": "<input id=card>",
      },
      "/card",
    );
    await first.go(site.url);
    const inCard = (browser, code) => run([...browser.tabs.active.frames.values()][1].cdp, code);
    await eventually(() => inCard(first.browser, "card.value = '4242'").catch(() => {})).toBe("4242");
    const csrf = await first.run(`with (document.forms[0]) {
      who.value = "Ada"; gone.value = ""; note.value = "a\\nb"; gift.click(); news.click(); day.value = "2027-01-02";
      ship.value = "fast"; sizes[0].selected = sizes[2].selected = true; pw.value = new_password.value = "hunter2";
      document.querySelector("div").textContent = "Hello"; host.shadowRoot.firstChild.value = "deep"; csrf.value }`);

    const second = await carry(first);
    const sent = await second.run("String(new URLSearchParams(new FormData(document.forms[0])))");
    expect(sent.replace(/csrf=\d+/, "csrf")).toBe(
      "who=Ada&gone=&note=a%0Ab&gift=on&day=2027-01-02&ship=fast&sizes=S&sizes=L&csrf&pw=&new_password=",
    );
    expect(sent).not.toContain(`csrf=${csrf}&`);
    const others = await second.run(`[document.querySelector("div").textContent, host.shadowRoot.firstChild.value]`);
    expect([...others, await inCard(second.browser, "card.value")]).toEqual(["Hello", "deep", "4242"]);
    expect(JSON.stringify(second.checkpoint)).not.toContain("hunter2");
    expect(second.told).toContain('Not restored: the value of "pw", "new_password".');
  });

  it("fills a React form that renders late, and the fields that other fields reveal", async () => {
    const contents = `
      import { useState } from "react"; import { createRoot } from "react-dom/client";
      function Form() {
        const [state, set] = useState({ who: "", gift: false, wrap: "none" });
        window.state = state; window.set = set;
        return <>
          <input name="who" value={state.who} onChange={(e) => set({ ...state, who: e.target.value })} />
          <input name="gift" type="checkbox" checked={state.gift} onChange={(e) => set({ ...state, gift: e.target.checked })} />
          {state.gift && <select value={state.wrap} onChange={(e) => set({ ...state, wrap: e.target.value })}><option>none</option><option>red</option></select>}
        </>;
      }
      setTimeout(() => createRoot(document.querySelector("main")).render(<Form />), 200);`;
    const stdin = { contents, loader: "jsx", resolveDir: import.meta.dirname };
    const app = await build({ stdin, bundle: true, write: false, minify: true, jsx: "automatic", tsconfigRaw: {} });
    const { first } = await openAt({
      "/": "<main></main><script src=/app.js></script>",
      "/app.js": script(app.outputFiles[0].text),
    });
    const filled = { who: "Ada", gift: true, wrap: "red" };
    await until(() => first.run("!!window.set"));
    await first.run(`set(${JSON.stringify(filled)})`);
    await until(() => first.run("!!document.querySelector('select')"));
    expect(await (await carry(first)).run("state")).toEqual(filled);
  });

  it("keeps empty what was emptied, though a script of the page fills it at each load", async () => {
    const site = await rig.site({
      "/": `<input type=checkbox id=early><input type=checkbox id=late><input type=checkbox id=other><input id=tip>
        <script>early.checked = late.checked = true; tip.value = "5"</script>`,
    });
    const first = await rig.open();
    await first.go(site.url);
    const { cdp } = first.browser.tabs.active;
    await first.run("early.focus()");
    for (const type of ["keyDown", "keyUp"])
      await cdp.send("Input.dispatchKeyEvent", { type, key: " ", text: " ", windowsVirtualKeyCode: 32 });
    await takeCheckpoint(first.browser);
    await first.run("late.click(); tip.select(); document.execCommand('delete')");
    const third = await carry(await carry(first));
    expect(await third.run("[early.checked, late.checked, tip.value]")).toEqual([false, false, ""]);
    expect(third.checkpoint.tabs[0].frames[0].values.map(({ label }) => label)).toEqual(["early", "late", "tip"]);
  });

  it("gives a saved copy only to its own tab, though another has the same address", async () => {
    const { site, first } = await openAt({
      "/": "<form method=post action=/></form>Form",
      "POST /": "Thank you",
    });
    await first.run("document.forms[0].submit()");
    await eventually(() => first.run("document.body?.innerText").catch(() => {})).toBe("Thank you");
    await first.browser.tabs.open();
    await first.go(site.url);
    const second = await carry(first);
    const texts = second.browser.tabs.list().map((tab) => second.run("document.body.innerText", tab));
    expect(await Promise.all(texts)).toEqual(["Thank you", "Form"]);
  });

  it("takes IndexedDB as Playwright wrote it up to 1.63", async () => {
    const { site, first } = await openAt({ "/": "app" });
    const list = { a: [{ d: "1970-01-01T00:00:00.005Z" }], id: 2 };
    const valueEncoded = {
      o: [
        { k: "list", v: list },
        { k: "again", v: { ref: 2 } },
      ],
      id: 1,
    };
    const stores = [{ name: "loose", autoIncrement: false, indexes: [], records: [{ key: "k", valueEncoded }] }];
    const origins = [{ origin: site.url, localStorage: [], indexedDB: [{ name: "app", version: 3, stores }] }];
    await restoreCheckpoint(first.browser, fromStorageState(StorageState.parse({ cookies: [], origins })));
    await first.go(site.url);
    expect(await first.run(get("loose", `get("k")`, "[+v.list[0], v.again === v.list]"))).toEqual([5, true]);
  });

  it("sends no write, though the page saves on every change", async () => {
    const { site, first } = await openAt({ "/": `<input id=a onchange="fetch('/save', { method: 'POST' })">` });
    await first.run("a.value = 'x'");
    const second = await carry(first);
    expect(await second.run("a.value")).toBe("x");
    expect(describeGateReport(second.gate.takeReport()).join()).toContain(
      "/save: the page sent it while it was being restored",
    );
    expect(site.writes()).toEqual([]);
  });

  it("shows the answer to a form again without posting it, however often it is restored", async () => {
    await rig.useFullChromium();
    const { site, first } = await openAt({
      "/": "<form method=post action=/step></form>",
      "POST /step": `Café <form method=post action=/end><input type=hidden name=t value=7><input name=code></form>
        <script src=/app.js></script>`,
      "/app.js": script("navigator.sendBeacon('/seen'); window.ran = true"),
      "POST /end": "done",
    });
    await first.run("document.forms[0].submit()");
    await until(() => site.writes().length === 2 && !first.browser.tabs.active.parsing);
    await first.run("document.forms[0].code.value = '12'");
    const third = await carry(await carry(first));
    expect(third.told).toContain("was the answer to a form, which was not sent again");
    expect(await third.run("[document.body.innerText.trim(), ran]")).toEqual(["Café", true]);
    await third.act("document.forms[0].submit()");
    await eventually(() => site.writes().map(({ path, body }) => path + body)).toEqual([
      "/step",
      "/seen",
      "/endt=7&code=12",
    ]);
    expect(site.requests.filter(({ path }) => path === "/step")).toHaveLength(1);
  });

  it("puts no value into another page when the old one now redirects, and says so", async () => {
    let isMoved = false;
    const { site, first } = await openAt({
      "/": () => (isMoved ? Response.redirect(`${site.otherUrl}/login`) : "<input id=a>"),
      "/login": "<input id=a>",
    });
    await first.run("a.value = 'private'");
    isMoved = true;
    const second = await carry(first);
    expect(await second.run("a.value")).toBe("");
    expect(second.told).toContain(`which now leads to ${site.otherUrl}/login`);
  });

  it("leaves out what is past its limits, keeps the small things, and says so", async () => {
    const { site, first } = await openAt({ "/": "shop" });
    await first.run(`localStorage.cache = "x".repeat(${CHECKPOINT_LIMITS.storage}); localStorage.token = "t"`);
    await first.run(put("loose", `"x".repeat(${CHECKPOINT_LIMITS.indexedDb}), 1`));
    await eventually(async () => (await takeCheckpoint(first.browser)).omitted).toHaveLength(2);
    const second = await carry(first);
    expect(await second.run("({ ...localStorage })")).toEqual({ token: "t" });
    expect(second.told).toContain(`part of the IndexedDB of ${site.url}; part of the storage of ${site.url}`);
  });

  it("does not take back what it left out when the page stores it again", async () => {
    const { first } = await openAt({ "/": "shop" });
    await first.run(`localStorage.token = "t"`);
    for (let round = 0; round < 2; round++) {
      await store(
        first,
        `delete localStorage.cache; localStorage.cache = "x".repeat(${CHECKPOINT_LIMITS.storage})`,
        "cache",
      );
      const { origins } = await takeCheckpoint(first.browser);
      expect(origins[0].localStorage.map(({ name }) => name)).toEqual(["token"]);
    }
  });

  it.each(["localStorage", "sessionStorage"])("holds a left page's %s to the same limit", async (kind) => {
    await rig.useFullChromium();
    const { site, first } = await openAt({ "/": "shop", "/login": "login" });
    const filler = (share) => `"x".repeat(${CHECKPOINT_LIMITS.storage * share})`;
    await store(first, `${kind}.a = ${filler(0.7)}; ${kind}.b = ${filler(0.6)}; ${kind}.token = "t"`, "token");
    await first.go(`${site.otherUrl}/login`);
    const second = await carry(first);
    await second.go(site.url);
    expect(await second.run(`Object.keys(${kind}).sort()`)).toEqual(["b", "token"]);
    expect(second.told).toContain(`part of the storage of ${site.url}`);
  });

  it("is not taken behind a dialog, on a held form or of a hung page", async () => {
    await rig.useFullChromium();
    const site = await rig.site({ "/": "<form method=post action=/pay></form>" });
    const { browser, gate, go, run } = await rig.open({ policy: { approve: [{ url: "*/pay", ignore_fields: [] }] } });
    await go(site.url);
    await run("setTimeout(() => alert(1))");
    await until(() => browser.tabs.active.dialog);
    expect(await takeCheckpoint(browser)).toBeUndefined();
    await browser.tabs.active.answerDialog(true);
    await run("document.forms[0].submit()");
    await until(() => gate.held);
    expect(await takeCheckpoint(browser)).toBeUndefined();
    await gate.deny();
    await eventually(() => takeCheckpoint(browser)).toBeDefined();
    run("for (;;);").catch(() => {});
    expect(await takeCheckpoint(browser)).toBeUndefined();
  });

  it("goes to real Playwright as a storageState, and comes from it, with a cookie that Chrome refuses", async () => {
    const { site, first } = await openAt({ "/": login, "/me": "me" });
    await first.run(`localStorage.token = sessionStorage.token = "t"; ${put("loose", `${RICH}, "k"`)}`);
    await eventually(async () => JSON.stringify(await takeCheckpoint(first.browser))).toContain("twice");
    const storageState = JSON.parse(JSON.stringify(toStorageState(await takeCheckpoint(first.browser))));
    expect(storageState.origins[0].sessionStorage).toEqual([{ name: "token", value: "t" }]);
    const readAll = `Promise.all([localStorage.token, ${get("loose", `get("k")`, SHOW_RICH)}])`;
    const lastCookie = () => site.requests.findLast(({ path }) => path === "/me").headers.get("cookie");
    await first.close();

    const other = await playwright.launch({ executablePath: ensureChromium() });
    let saved;
    try {
      const page = await (await other.newContext({ storageState })).newPage();
      await page.goto(`${site.url}/me`);
      expect([await page.evaluate(readAll), lastCookie()]).toEqual([["t", RICH_SHOWN], "sid=s3cret"]);
      saved = await page.context().storageState({ indexedDB: true });
    } finally {
      await other.close();
    }

    saved.cookies.unshift({ name: "bad;name", value: "1", domain: "127.0.0.1" });
    const second = await rig.open();
    const { losses } = await restoreCheckpoint(second.browser, fromStorageState(StorageState.parse(saved)));
    expect([second.browser.url, losses]).toEqual(["about:blank", [expect.stringContaining("1 of the cookies")]]);
    await second.go(`${site.url}/me`);
    expect([await second.run(readAll), lastCookie()]).toEqual([["t", RICH_SHOWN], "sid=s3cret"]);
  });
});

it("bounds a checkpoint's cookies, frames and addresses together, keeps the login, and says what is missing", async () => {
  const { first } = await openAt({
    "/": login,
    "/full": `<textarea>${"x".repeat(190_000)}</textarea><script>history.replaceState(null, "", "?" + "q".repeat(50_000))</script>`,
    "/frames": "<iframe src=/full></iframe>".repeat(15),
  });
  const { browser } = first;
  const cookies = Array.from({ length: 700 }, (_, n) => ({
    name: `c${n}`,
    value: "v".repeat(4000),
    domain: `flood${n % 7}.test`,
  }));
  await browser.connection.send("Storage.setCookies", { browserContextId: browser.contextId, cookies });
  const url = new URL("/frames", browser.url).href;
  for (const tab of [browser.tabs.active, await browser.tabs.open()]) {
    await first.go(url, tab);
    await first.run(`new Promise((done) => document.readyState === "complete" ? done() : onload = () => done())`, tab);
  }
  await first.run(`history.replaceState(null, "", "#" + "f".repeat(50_000))`);
  await eventually(async () => (await takeCheckpoint(browser))?.omitted.join()).toMatch(
    /cookies.*form values.*address/,
  );

  const { tabs, cookies: kept } = await takeCheckpoint(browser);
  expect(JSON.stringify(kept).length).toBeLessThan(CHECKPOINT_LIMITS.cookies + 1000);
  expect(kept.map(({ name }) => name)).toContain("sid");
  expect(JSON.stringify(tabs).length).toBeLessThan(CHECKPOINT_LIMITS.allTabs + 20_000);
  expect(tabs[1].frames.map((frame) => frame.url.length)).toEqual(Array(15).fill(8192));
});
