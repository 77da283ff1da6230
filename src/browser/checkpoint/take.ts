import { within } from "../../agent/index.ts";
import type { Browser } from "../browser.ts";
import { ignore } from "../connection/cdp.ts";
import { clipPageUrl, type Frame } from "../tabs/frame.ts";
import type { Tab } from "../tabs/tab.ts";
import { askPage } from "./ask-page.ts";
import { readCookies } from "./cookies.ts";
import { fitWhole } from "./fit-whole.ts";
import { CHECKPOINT_LIMITS, type Checkpoint, type FrameState, type Origin, type TabState } from "./shape.ts";
import { SiteStorage } from "./site-storage.ts";

const ACTIVE_PAGE_MS = 3000;
const OTHER_FRAME_MS = 500;
const WHOLE_MS = 8000;
const MAX_FRAMES = 20;

const storages = new WeakMap<Browser, SiteStorage>();
const lastStates = new WeakMap<Frame, FrameState>();
const unanswered = new WeakSet<Frame>();
const postedPages = new WeakMap<Tab, { document: number; posted: TabState["posted"] }>();

/** Starts, at its first call for a browser, to follow what the sites store. */
export function followStorage(browser: Browser, origins: Origin[]): SiteStorage {
  const known = storages.get(browser);
  if (known) return known;
  const storage = new SiteStorage(origins);
  storages.set(browser, storage);
  const watchTabs = () => {
    for (const tab of browser.tabs.list()) storage.watch(tab);
  };
  browser.tabs.onChange(watchTabs);
  watchTabs();
  return storage;
}

/** Undefined if the active page cannot be read now: it is loading, hung or behind a dialog. Never hangs or throws. */
export async function takeCheckpoint(browser: Browser, previous?: Checkpoint): Promise<Checkpoint | undefined> {
  const storage = followStorage(browser, previous?.origins ?? []);
  const { active } = browser.tabs;
  // While any tab is loading the answer to a write, no page shows what came of that write.
  const isPosting = browser.tabs.list().some(({ navigation }) => navigation?.method === "POST");
  if (isPosting || (active && !isReadable(active))) return undefined;
  return within(WHOLE_MS).race(read(browser, storage).catch(ignore));
}

function isReadable(tab: Tab): boolean {
  return !tab.dialog && !tab.navigating && !tab.crashed;
}

async function read(browser: Browser, storage: SiteStorage): Promise<Checkpoint> {
  const [cookies, tabs] = await Promise.all([
    readCookies(browser),
    Promise.all(browser.tabs.list().map((tab) => readTab(browser, tab, storage))),
  ]);
  return fitWhole({ cookies, ...storage.list(), tabs });
}

async function readTab(browser: Browser, tab: Tab, storage: SiteStorage): Promise<TabState> {
  const active = tab === browser.tabs.active;
  const { url, main } = tab;
  const frames = [...tab.frames.values()]
    .filter((frame) => /^(https?:|about:srcdoc)/.test(frame.url))
    .slice(0, MAX_FRAMES);
  const readFrame = async (frame: Frame) => {
    // A frame that still owes an answer is hung, and waiting for it again would slow every step.
    if (unanswered.has(frame) || !isReadable(tab)) return false;
    unanswered.add(frame);
    const asked = askPage(frame, "read", frame === main).finally(() => unanswered.delete(frame));
    const databases = frame === main ? storage.readAhead(tab) : undefined;
    // A late answer still counts, since a page tells of each change to its storage only once.
    const taken = asked.then((reading) => {
      lastStates.set(frame, { ...reading.frame, url: clipPageUrl(reading.frame.url) });
      storage.noteUnreachable(reading, tab.url);
      return { stored: frame === main && storage.update(tab, reading, databases) };
    });
    const patienceMs = (active && frame === main ? ACTIVE_PAGE_MS : OTHER_FRAME_MS) + 2 * browser.tabs.lag.ms;
    const answer = await within(patienceMs).race(taken.catch(ignore));
    await answer?.stored;
    return answer !== undefined;
  };
  const [posted, answered] = await Promise.all([findPosted(browser, tab), Promise.all(frames.map(readFrame))]);
  if (active && frames[0] === main && !answered[0]) throw new Error("The active page did not answer.");
  const states = frames
    .flatMap((frame) => lastStates.get(frame) ?? [])
    .filter(({ scroll, values, unkept }) => scroll.some(Boolean) || values.length + unkept.length > 0);
  return { url, active, frames: states, sessionStorage: storage.listSession(tab), posted };
}

async function findPosted(browser: Browser, tab: Tab): Promise<TabState["posted"]> {
  const { document } = tab.main;
  const known = postedPages.get(tab);
  if (known?.document === document) return known.posted;
  const requestId = browser.gate.findPosted(tab.id);
  if (!requestId) return undefined;
  if (tab.parsing || !isReadable(tab)) return {};
  const answer = await within(OTHER_FRAME_MS + browser.tabs.lag.ms).race(
    tab.cdp.send("Network.getResponseBody", { requestId }).catch(ignore),
  );
  const fits = answer && !answer.base64Encoded && answer.body.length <= CHECKPOINT_LIMITS.postedPage;
  const posted = fits ? { html: answer.body } : {};
  if (answer) postedPages.set(tab, { document, posted });
  return posted;
}
