import { z } from "zod";
import { holdsSecretLogin, toWebUrl } from "../../protocol/addresses.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { unescapePlaceholders } from "../../protocol/placeholders.ts";
import type { Browser } from "../browser.ts";
import { ignore } from "../connection/cdp.ts";
import type { Observation } from "../reading/observation.ts";
import { nameTab } from "../reading/render.ts";
import { ask, Blocked } from "../tabs/ask.ts";
import { clipPageUrl } from "../tabs/frame.ts";
import type { Tab } from "../tabs/tab.ts";
import { again, browserTool } from "./define.ts";

const WOULD_REPOST =
  "is the answer to a form, and loading it again would send that form again. Navigate to an address instead.";

export function toAddress(typed: string, base: string): string {
  if (typed.trim() === "about:blank") return "about:blank";
  if (holdsSecretLogin(typed))
    throw new Error(`An address cannot hold a secret. Only the caller's http_auth answers HTTP authentication.`);
  const isRelative = /^\s*(\.{0,2}\/|[?#])/.test(typed) && base.startsWith("http");
  const url = toWebUrl(isRelative ? (URL.parse(typed, base)?.href ?? typed) : typed);
  if (!url) throw new Error(`${JSON.stringify(typed)} is not an http or https address.`);
  return url.href;
}

export function checkReload(browser: Browser, tab: Tab): void {
  if (browser.gate.findPosted(tab.id)) throw new Error(`This page ${WOULD_REPOST}`);
}

/** A page that hangs would hold up its own navigation, so a new tab takes its place. */
async function ensureLiving(browser: Browser, tab: Tab): Promise<Tab> {
  if (tab.dialog) throw new Blocked("dialog");
  const isUntouched = tab.url === "about:blank" && !browser.actions.latest;
  if (tab.main.hangs.length < 2 && !isUntouched) await ask(tab.main, "hostname").catch(ignore);
  if (tab.main.hangs.length === 1) await ask(tab.main, "rest", 0).catch(ignore);
  if (tab.main.hangs.length < 2 && !tab.crashed) return tab;
  const fresh = await browser.tabs.open();
  await browser.tabs.close(tab.id);
  return fresh;
}

export async function moveInHistory(browser: Browser, tab: Tab, step: -1 | 1): Promise<void> {
  const { currentIndex, entries } = await tab.cdp.send("Page.getNavigationHistory");
  const entry = entries[currentIndex + step];
  if (!entry || entry.url === "about:blank") throw new Error(`This tab has no ${step < 0 ? "earlier" : "later"} page.`);
  if (entry.transitionType === "form_submit" && tab.postedUrls.has(clipPageUrl(entry.url.replace(/#.*/, "")))) {
    throw new Error(`The page at ${browser.observer.showUrl(entry.url)} ${WOULD_REPOST}`);
  }
  browser.beginInput(tab.main, false);
  tab.expectedUntil = Date.now() + 3000;
  await tab.cdp.send("Page.navigateToHistoryEntry", { entryId: entry.id });
}

export function reload(browser: Browser, tab: Tab): void {
  checkReload(browser, tab);
  browser.beginInput(tab.main, false);
  tab.expectedUntil = Date.now() + 3000;
  tab.cdp.send("Page.reload").catch(ignore);
}

/** Waits for the navigation that has begun, and fails if it brought neither a page nor a file. */
async function reportArrival(browser: Browser, tab: Tab, done: string): Promise<Observation> {
  const startedAt = Date.now();
  const before = tab.moves;
  const notes = await browser.settle({ reads: true });
  const hasFile = browser.downloads.countSince(startedAt) > 0;
  const isPending = tab.dialog !== undefined || browser.gate.held !== undefined || tab.closed;
  const hasArrived = tab.moves > before && typeof tab.status !== "string";
  if (hasArrived || hasFile || isPending)
    return browser.describe([hasArrived ? done : "", ...notes], { quiet: !hasArrived });
  return {
    ...(await browser.describe(["The page did not load.", ...notes], { quiet: true })),
    outcome: "failed",
  };
}

export const navigate = browserTool({
  name: "navigate",
  description: 'Opens a URL in the current tab and returns its outline. Also takes "back", "forward" and "reload".',
  schema: z.object({ url: z.string().max(LIMITS.url_chars), again }),
  async run({ url }, browser) {
    const current = await browser.currentTab();
    const word = url.trim().toLowerCase();
    const isMove = word === "back" || word === "forward";
    if (word === "reload") checkReload(browser, current);
    const address = isMove || word === "reload" ? current.url : toAddress(url, current.url);
    const tab = await ensureLiving(browser, current);
    if (isMove) await moveInHistory(browser, tab, word === "back" ? -1 : 1);
    else if (word === "reload" && tab === current) reload(browser, tab);
    else {
      browser.beginInput(tab.main, false);
      tab.go(address);
    }
    browser.observer.forget();
    return reportArrival(browser, tab, isMove ? `Went ${word}.` : word === "reload" ? "Reloaded." : "");
  },
});

export function findTab(browser: Browser, number: unknown): Tab {
  const tab = browser.tabs.list().find((other) => other.number === number);
  const numbers = browser.tabs.list().map((other) => other.number);
  if (!tab) throw new Error(`There is no tab ${number}. Open tabs: ${numbers.join(", ")}.`);
  return tab;
}

export const tabs = browserTool({
  name: "tabs",
  description: "Lists tabs, switches to one, opens a URL in a new one, or closes one (default: the current).",
  schema: z.object({
    action: z.enum(["list", "switch", "open", "close"]).default("list"),
    tab: z.int().optional(),
    url: z.string().max(LIMITS.url_chars).optional(),
  }),
  async run({ action, tab: number, url = "about:blank" }, browser) {
    const current = await browser.currentTab();
    if (action === "open") {
      const address = toAddress(url, current.url);
      const tab = await browser.tabs.open();
      browser.beginInput(tab.main, false);
      tab.go(address);
      return reportArrival(browser, tab, "");
    }
    if (action === "list") {
      const name = (tab: Tab) => nameTab({ tab: tab.number, ...browser.observer.heading(tab) });
      const value = browser.tabs.list().map((tab) => {
        const { title } = browser.observer.heading(tab);
        return { tab: tab.number, title, url: browser.observer.pen.redact(tab.url), current: tab === current };
      });
      return browser.observer.observe(
        browser.tabs.list().map((tab) => name(tab) + (tab === current ? " (current)" : "")),
        { value },
      );
    }
    if (action === "switch" && number === undefined) throw new Error("Say which tab to switch to, by its number.");
    const { id } = findTab(browser, number ?? current.number);
    await (action === "switch" ? browser.tabs.activate(id) : browser.tabs.close(id));
    if (action === "switch") browser.observer.forget();
    return browser.report("");
  },
});

export const dialog = browserTool({
  name: "dialog",
  description: "Answers an open alert, confirm, prompt or leave-page dialog. `text` is a prompt's answer.",
  schema: z.object({ accept: z.boolean(), text: z.string().max(LIMITS.answer_chars).optional(), again }),
  async run({ accept, text }, browser) {
    const tab = [browser.tabs.active, ...browser.tabs.list()].find((other) => other?.dialog);
    if (!tab?.dialog) throw new Error("No such dialog is open. A dialog within the page has buttons to click.");
    if (text?.includes("{{secret:")) throw new Error("A secret can only be filled into a field, with fill.");
    const { type, message } = tab.dialog;
    browser.actions.answerDialog(tab, message, text);
    browser.beginInput(tab.main);
    await tab.answerDialog(accept, text && unescapePlaceholders(text));
    return browser.report(`${accept ? "Accepted" : "Dismissed"} the ${type} dialog.`);
  },
});
