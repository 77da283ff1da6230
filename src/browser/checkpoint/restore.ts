import { sleep, within } from "../../agent/index.ts";
import type { Browser } from "../browser.ts";
import { clip } from "../clip.ts";
import { ignore } from "../connection/cdp.ts";
import type { Frame } from "../tabs/frame.ts";
import type { Tab } from "../tabs/tab.ts";
import { askPage } from "./ask-page.ts";
import { writeCookies } from "./cookies.ts";
import type { RestoreReport } from "./restore-report.ts";
import type { Checkpoint, FrameState, Origin, TabState } from "./shape.ts";
import { followStorage } from "./take.ts";

const LOAD_MS = 20_000;
const ASK_MS = 5000;
/** How long a page gets to render the controls and the height that it had. */
const RENDER_MS = 3000;
const ROUND_MS = 50;
const MAX_FILLS = 5;
const MAX_LOSSES = 10;
const EMPTY_PAGE = '<link rel="icon" href="data:,">';
const BLANK_TAB: TabState = { url: "about:blank", active: true, frames: [], sessionStorage: [] };

/** Puts a checkpoint into a new browser, sending no write. */
export async function restoreCheckpoint(browser: Browser, checkpoint: Checkpoint): Promise<RestoreReport> {
  followStorage(browser, checkpoint.origins);
  const losses = [...checkpoint.omitted];
  const refused = await writeCookies(browser, checkpoint.cookies);
  if (refused > 0) losses.push(`${refused} of the cookies, which the browser refused`);

  const opened: { tab: Tab; state: TabState }[] = [];
  for (const state of checkpoint.tabs.length > 0 ? checkpoint.tabs : [BLANK_TAB]) {
    const isFirst = opened.length === 0;
    const tab = (isFirst && browser.tabs.active) || (await browser.tabs.open());
    // The site has seen these loads before, and a refilled value can make a page save or submit.
    browser.actions.markRestored(tab);
    for (const { value } of state.frames.flatMap(({ values }) => values))
      browser.actions.noteEntered(tab, String(value));
    losses.push(...(await writeStorage(browser, tab, state, isFirst ? checkpoint.origins : [])));
    opened.push({ tab, state });
  }
  losses.push(...(await Promise.all(opened.map(({ tab, state }) => reopen(browser, tab, state)))).flat());
  const active = opened.find(({ state }) => state.active)?.tab;
  if (active && !active.closed && active !== browser.tabs.active) await browser.tabs.activate(active.id);

  const formAnswers = opened.flatMap(({ state: { posted, url } }) =>
    posted ? { url: clip(url, 200), hasCopy: posted.html !== undefined } : [],
  );
  return { tabs: checkpoint.tabs.length, formAnswers, losses: losses.slice(0, MAX_LOSSES) };
}

async function load(browser: Browser, tab: Tab, url: string): Promise<boolean> {
  const { document } = tab.main;
  const started = await tab.cdp.send("Page.navigate", { url }, { timeout: LOAD_MS }).catch(ignore);
  if (!started) await tab.cdp.send("Page.stopLoading").catch(ignore);
  if (!started || started.errorText) return false;
  const hasArrived = () => tab.main.document !== document;
  for (const isReached of [hasArrived, () => !tab.parsing]) {
    await within(LOAD_MS).until(browser.tabs.changes, () => tab.closed || !!tab.dialog || isReached());
  }
  return hasArrived();
}

/** Storage can be written only from a page of its origin, so an empty one stands in for each. */
async function writeStorage(browser: Browser, tab: Tab, state: TabState, origins: Origin[]): Promise<string[]> {
  const losses: string[] = [];
  const names = new Set([...origins, ...state.sessionStorage].map(({ origin }) => origin));
  for (const origin of names) {
    const stored = origins.find((other) => other.origin === origin) ?? { origin, localStorage: [] };
    const session = state.sessionStorage.find((other) => other.origin === origin)?.items ?? [];
    // A path of its own, since going from it to the same path with a fragment would load nothing.
    const url = `${origin}/.belay-restore`;
    await browser.gate.documents.withStandIn(tab.main.id, url, EMPTY_PAGE, () => load(browser, tab, url));
    const isWritten = await within(LOAD_MS).race(askPage(tab.main, "writeStorage", stored, session).catch(ignore));
    if (!isWritten) losses.push(`the storage of ${origin}`);
  }
  if (names.size > 0 && !state.url.startsWith("http")) await load(browser, tab, "about:blank");
  return losses;
}

async function reopen(browser: Browser, tab: Tab, { url, posted, frames }: TabState): Promise<string[]> {
  const losses: string[] = [];
  if (url.startsWith("http")) {
    const html = posted?.html;
    const open = () => load(browser, tab, url);
    if (!(await (html === undefined ? open() : browser.gate.documents.withStandIn(tab.main.id, url, html, open))))
      losses.push(`${clip(url, 200)}, which did not load`);
    else if (toPage(tab.url) !== toPage(url))
      losses.push(`${clip(url, 200)}, which now leads to ${clip(tab.url, 200)}`);
    else {
      const taken = new Set<Frame>();
      losses.push(...(await Promise.all(frames.map((state) => refill(browser, tab, state, taken)))).flat());
    }
  } else if (url !== "about:blank") losses.push(`the tab at ${clip(url, 50)}`);
  await tab.cdp.send("Page.resetNavigationHistory", undefined, { timeout: ASK_MS }).catch(ignore);
  return losses;
}

/** Values go back only to the page that they came from, since they may be secrets. */
function toPage(url: string): string {
  return url.replace(/[?#].*/, "");
}

async function refill(_browser: Browser, tab: Tab, state: FrameState, taken: Set<Frame>): Promise<string[]> {
  const { values, scroll, unkept, url } = state;
  let differing = values.map(({ label }) => label);
  let frame: Frame | undefined;
  let fills = 0;
  const ask = <T>(question: Promise<T>) => within(ASK_MS).race(question.catch(ignore));
  for (const deadline = Date.now() + RENDER_MS; !tab.dialog && !tab.closed; await sleep(ROUND_MS)) {
    frame ??= [...tab.frames.values()].find((other) => !taken.has(other) && toPage(other.url) === toPage(url));
    if (frame && toPage(frame.url) === toPage(url)) {
      const page = frame;
      taken.add(page);
      let found = await ask(askPage(page, "compare", values));
      if (found?.canFill && fills++ < MAX_FILLS) {
        await ask(askPage(page, "fill", values)).then(() => sleep(ROUND_MS));
        found = await ask(askPage(page, "compare", values));
      }
      differing = found?.differing ?? differing;
      if ((await ask(askPage(page, "scroll", ...scroll))) && differing.length === 0) break;
    }
    if (Date.now() > deadline) break;
  }
  const labels = [...new Set([...unkept, ...differing])].slice(0, MAX_LOSSES);
  return labels.length > 0 ? [`the value of ${labels.map((label) => JSON.stringify(label)).join(", ")}`] : [];
}
