// Calls in the style of Chrome's extension APIs. Browser Run loads no extensions, so they are built on CDP.
import { z } from "zod";
import { isOnDomains } from "../../protocol/domains.ts";
import type { Browser } from "../browser.ts";
import { matchesGlob } from "../gate/url-pattern.ts";
import { whileFree } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";
import type { Tab } from "../tabs/tab.ts";
import { again, browserTool } from "./define.ts";
import { findTab, moveInHistory, reload, toAddress } from "./navigate.ts";
import { reportRaw, reportResult, runScript } from "./raw.ts";

type Api = (browser: Browser, args: unknown[]) => unknown;

/** All tabs are in this one window. */
const WINDOW_ID = 1;
const Id = z.int().nullish();
const Loose = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((given) => given ?? {}, z.object(shape).partial());
const TabChange = Loose({ url: z.string(), active: z.boolean() });
const CookieFilter = Loose({ url: z.string(), domain: z.string(), name: z.string(), path: z.string() });
const CookieKey = z.object({ url: z.url(), name: z.string() });
const Permission = z.object({ permissions: z.array(z.string()), origins: z.array(z.string()).optional() });

function api<const Items extends [z.ZodType, ...z.ZodType[]]>(
  items: Items,
  run: (browser: Browser, ...args: z.output<z.ZodTuple<Items, null>>) => unknown,
): Api {
  return (browser, given) => {
    // As in Chrome, a tab's id may be left out at the front.
    const args = items[0] === Id && typeof given[0] === "object" && given[0] ? [null, ...given] : given;
    const parsed = z.tuple(items).safeParse(items.map((_, index) => args[index]));
    if (!parsed.success) throw new Error(`Bad args:\n${z.prettifyError(parsed.error)}`);
    return run(browser, ...parsed.data);
  };
}

async function pick(browser: Browser, id?: number | null): Promise<Tab> {
  return typeof id === "number" ? findTab(browser, id) : browser.currentTab();
}

function showTab({ tabs }: Browser, tab: Tab) {
  const url = tab.navigation?.url ?? tab.url;
  const status = tab.navigating || tab.parsing ? "loading" : "complete";
  return { id: tab.number, windowId: WINDOW_ID, active: tab === tabs.active, url, title: tab.title, status };
}

function showWindow(browser: Browser) {
  const tabs = browser.tabs.list().map((tab) => showTab(browser, tab));
  return { id: WINDOW_ID, focused: true, ...browser.options.viewport, tabs };
}

async function changeTab(browser: Browser, tab: Tab, { url, active }: z.output<typeof TabChange>) {
  if (url) tab.go(toAddress(url, tab.url));
  if (active) await browser.tabs.activate(tab.id);
  return showTab(browser, tab);
}

async function createTab(browser: Browser, { url, active }: z.output<typeof TabChange>) {
  const before = await browser.currentTab();
  const tab = await browser.tabs.open(url && toAddress(url, before.url));
  if (active === false) await browser.tabs.activate(before.id);
  return showTab(browser, tab);
}

async function listCookies(browser: Browser, { url, domain, name, path }: z.output<typeof CookieFilter>) {
  const { cookies } = url
    ? await (await pick(browser)).cdp.send("Network.getCookies", { urls: [url] })
    : await browser.connection.send("Storage.getCookies", { browserContextId: browser.contextId });
  const host = domain?.replace(/^\./, "");
  return cookies
    .filter((cookie) => (name ?? cookie.name) === cookie.name && (path ?? cookie.path) === cookie.path)
    .filter((cookie) => !host || isOnDomains(cookie.domain, [host, `*.${host}`]))
    .map(({ name, value, domain, path, secure, httpOnly, sameSite, expires, session }) => {
      return { name, value, domain, path, secure, httpOnly, sameSite, ...(!session && { expirationDate: expires }) };
    });
}

/** Extension names that differ from the web's. */
const PERMISSIONS: Record<string, string> = { clipboardRead: "clipboard-read", clipboardWrite: "clipboard-write" };

async function setPermissions(browser: Browser, asked: z.output<typeof Permission>, setting: "granted" | "denied") {
  const { url } = await pick(browser);
  for (const pattern of asked.origins ?? [url]) {
    const { origin } = new URL(toAddress(pattern, url));
    for (const name of asked.permissions) {
      const permission = { name: PERMISSIONS[name] ?? name };
      await browser.connection.send("Browser.setPermission", {
        permission,
        setting,
        origin,
        browserContextId: browser.contextId,
      });
    }
  }
  return true;
}

/** An extension's scripts have a world of their own. */
async function runIsolated(browser: Browser, frame: Frame, source: string): Promise<unknown> {
  const world = { frameId: frame.id, worldName: "belay-extension" };
  await whileFree(frame, () => browser.gate.guardWorld(frame.cdp, world.worldName));
  const { executionContextId } = await whileFree(frame, () => frame.cdp.send("Page.createIsolatedWorld", world));
  return runScript(browser, frame, source, executionContextId);
}

/** Through a hidden field, since a page on plain http has no clipboard API and a page should not gain a permission. */
async function useClipboard(browser: Browser, command: "copy" | "paste", text = ""): Promise<unknown> {
  const { main, cdp } = await pick(browser);
  const prepare = `globalThis.before = document.activeElement; globalThis.field = document.createElement("textarea");
    field.style = "position:fixed;opacity:0"; field.value = ${JSON.stringify(text)};
    (before?.closest("dialog") ?? document.documentElement).append(field); field.focus(); field.select()`;
  await runIsolated(browser, main, prepare);
  await whileFree(main, () => cdp.send("Input.dispatchKeyEvent", { type: "rawKeyDown", commands: [command] }));
  return runIsolated(browser, main, "field.remove(); before?.focus(); field.value");
}

const Injection = z.object({
  target: Loose({ tabId: z.int(), allFrames: z.boolean() }),
  func: z.string(),
  args: z.array(z.unknown()).default([]),
  world: z.enum(["ISOLATED", "MAIN"]).default("ISOLATED"),
});

async function inject(browser: Browser, { target, func, args, world }: z.output<typeof Injection>) {
  const tab = await pick(browser, target.tabId);
  if (world === "MAIN" && target.allFrames) throw new Error("allFrames works only in the ISOLATED world.");
  const source = `await (${func}\n)(...${JSON.stringify(args)})`;
  const results = [];
  for (const frame of target.allFrames ? [...tab.frames.values()] : [tab.main]) {
    results.push({
      url: frame.url,
      result: await (world === "MAIN" ? runScript : runIsolated)(browser, frame, source),
    });
  }
  return results;
}

const SAME_SITE: Record<string, "Lax" | "Strict" | "None"> = { lax: "Lax", strict: "Strict", no_restriction: "None" };
const Nothing = z.unknown();
const APIS: Record<string, Api> = {
  "tabs.query": api(
    [Loose({ active: z.boolean(), url: z.union([z.string(), z.array(z.string())]), title: z.string() })],
    (browser, query) =>
      showWindow(browser).tabs.filter(
        ({ active, url, title }) =>
          (query.active ?? active) === active &&
          [query.url ?? "*"].flat().some((pattern) => matchesGlob(pattern, url)) &&
          matchesGlob(query.title ?? "*", title),
      ),
  ),
  "tabs.get": api([Id], async (browser, id) => showTab(browser, await pick(browser, id))),
  "tabs.create": api([TabChange], createTab),
  "tabs.update": api([Id, TabChange], async (browser, id, change) =>
    changeTab(browser, await pick(browser, id), change),
  ),
  "tabs.remove": api([z.union([z.int(), z.array(z.int())])], async (browser, ids) => {
    for (const tab of [ids].flat().map((id) => findTab(browser, id))) await browser.tabs.close(tab.id);
  }),
  "tabs.reload": api([Id], async (browser, id) => reload(browser, await pick(browser, id))),
  "tabs.goBack": api([Id], async (browser, id) => moveInHistory(browser, await pick(browser, id), -1)),
  "tabs.goForward": api([Id], async (browser, id) => moveInHistory(browser, await pick(browser, id), 1)),
  "windows.getAll": api([Nothing], (browser) => [showWindow(browser)]),
  "windows.getCurrent": api([Nothing], showWindow),
  "windows.create": api([TabChange], (browser, change) => createTab(browser, change).then(() => showWindow(browser))),
  "cookies.getAll": api([CookieFilter], listCookies),
  "cookies.get": api([CookieKey], async (browser, key) => (await listCookies(browser, key))[0] ?? null),
  "cookies.set": api(
    [
      CookieKey.extend({ value: z.string().default("") }).and(
        z
          .object({
            domain: z.string(),
            path: z.string(),
            secure: z.boolean(),
            httpOnly: z.boolean(),
            sameSite: z.string(),
            expirationDate: z.number(),
          })
          .partial(),
      ),
    ],
    async (browser, { expirationDate: expires, sameSite: stated, ...cookie }) => {
      const sameSite = SAME_SITE[stated?.toLowerCase() ?? ""];
      await (await pick(browser)).cdp.send("Network.setCookie", { ...cookie, expires, sameSite });
      return (
        (await listCookies(browser, { name: cookie.name, url: new URL(cookie.path ?? "", cookie.url).href }))[0] ?? null
      );
    },
  ),
  "cookies.remove": api([CookieKey], async (browser, key) => {
    await (await pick(browser)).cdp.send("Network.deleteCookies", key);
    return key;
  }),
  "scripting.executeScript": api([Injection], inject),
  "scripting.insertCSS": api(
    [z.object({ target: Injection.shape.target, css: z.string() })],
    async (browser, { target, css }) => {
      const func =
        "(css) => { const sheet = new CSSStyleSheet(); sheet.replaceSync(css); document.adoptedStyleSheets.push(sheet) }";
      await inject(browser, { target, func, args: [css], world: "ISOLATED" });
    },
  ),
  "downloads.search": api([Nothing], ({ options }) =>
    options.files.list().map(({ id, name, size }) => ({ id, filename: name, fileSize: size, state: "complete" })),
  ),
  "downloads.download": api(
    [z.object({ url: z.string(), filename: z.string().optional() })],
    async (browser, { url, filename }) => {
      await browser.downloads.fetch(toAddress(url, (await pick(browser)).url), filename);
    },
  ),
  "history.search": api(
    [Loose({ text: z.string(), maxResults: z.int().min(0) })],
    async (browser, { text = "", maxResults = 100 }) => {
      const histories = await Promise.all(browser.tabs.list().map((tab) => tab.cdp.send("Page.getNavigationHistory")));
      const visits = histories.flatMap(({ entries }) => entries).sort((a, b) => b.id - a.id);
      return visits
        .filter(
          ({ url, title }) => url !== "about:blank" && `${url} ${title}`.toLowerCase().includes(text.toLowerCase()),
        )
        .slice(0, maxResults)
        .map(({ url, title }) => ({ url, title }));
    },
  ),
  "permissions.request": api([Permission], (browser, asked) => setPermissions(browser, asked, "granted")),
  "permissions.remove": api([Permission], (browser, asked) => setPermissions(browser, asked, "denied")),
  "clipboard.readText": api([Nothing], (browser) => useClipboard(browser, "paste")),
  "clipboard.writeText": api([z.string()], (browser, text) => useClipboard(browser, "copy", text).then(() => true)),
};

export const chrome = browserTool({
  name: "chrome",
  isRaw: true,
  description:
    'Extension-style calls on tabs, windows, cookies, scripting, downloads, history, permissions (of sites) and clipboard, such as api "cookies.getAll" with args [{"domain":"example.com"}].',
  schema: z.object({
    api: z.string().trim().max(100),
    args: z.preprocess((args) => (Array.isArray(args) ? args : [args]), z.array(z.unknown())).optional(),
    again,
  }),
  async run({ api: typed, args = [] }, browser, options) {
    const wanted = typed.replace(/^(chrome|browser)\./, "").toLowerCase();
    const [, call] = Object.entries(APIS).find(([name]) => name.toLowerCase() === wanted) ?? [];
    if (!call) throw new Error(`${typed} is not supported. These are: ${Object.keys(APIS).join(", ")}.`);
    browser.beginInput((await browser.currentTab()).main, false);
    browser.hadRawCommand = true;
    const value = await call(browser, args);
    if (value === undefined) return reportRaw(browser, "Done.");
    return reportResult(browser, value, options);
  },
});
