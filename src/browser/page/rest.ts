// Whether the page is still reacting to an action: timers that it set, transitions that it began, changes that it makes.
import type { PageApi, Unrest } from "../page-api.ts";
import { on, send } from "./channel.ts";
import { countDownloads } from "./files/downloads.ts";
import { readText, shorten, tidy, UNREAD_TAGS } from "./text.ts";
import { elementAt, hasCallbacks, is, isShown, lineageOf, listAnimations, listRoots } from "./tree.ts";

/** A longer timer is more often the end of a toast than the start of content, unless the page says it is loading. */
const SHORT_TIMER_MS = 1000;
const LONG_TIMER_MS = 2500;
const MAX_CHANGES = 40;
const LOADING_WORDS =
  /^\W*(loading|please wait|searching|processing|saving|sending|submitting|working)\b|^\p{L}[\p{L} ]{2,30}(…|\.\.\.)$/iu;
const SPLASH_NAME = /(^|[\s_-])(loading|(pre)?loader|splash)(?![a-z])/i;
const LOADING_MARKS = "[aria-busy=true], [role=progressbar], progress, [class*=spinner], [class*=skeleton]";

/** The nodes that changed since the last outline. */
const changed = new Set<Node>();
/** Messages that appeared since then. One may be gone again before the next outline. */
const messages = new Map<Node, string>();
const watched = new WeakSet<Node>();
let mutations = 0;
let changedAt = -1;
/** What a reading has taken that may never be shown. */
let lent: { nodes: Node[]; texts: [Node, string][] } | undefined;

const observer = new MutationObserver((records) => {
  changedAt = performance.now();
  for (const record of records.slice(0, 200)) {
    // Scripts animate by style, for ever.
    if (record.attributeName !== "style") mutations++;
    const added = Array.prototype.slice.call(record.addedNodes, 0, 3);
    for (const node of added.length > 0 ? added : [record.target]) {
      const isContent = node !== document.body && node.parentNode !== document && node !== document;
      if (changed.size < MAX_CHANGES && isContent) changed.add(node);
      if (record.type !== "attributes" && messages.size < 5) noteMessage(node);
    }
  }
});

function noteMessage(node: Node): void {
  const element = lineageOf(node).next().value;
  const region = element?.closest("[role=alert], [role=status], [aria-live], [class*=toast], [class*=snackbar]");
  const text = region && element && isShown(element) ? readText(element) : "";
  if (text && !LOADING_WORDS.test(text)) messages.set(node, text);
}

export function watchChanges(): void {
  for (const root of listRoots()) {
    if (!watched.has(root))
      observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
    watched.add(root);
  }
}

export function readAhead<T>(read: () => T): T {
  takeBack();
  const taken = { nodes: [...changed], texts: [...messages] };
  const reading = read();
  lent = taken;
  return reading;
}

export const keepReading: PageApi["keepReading"] = () => {
  lent = undefined;
};

function takeBack(): void {
  for (const node of lent?.nodes ?? []) if (changed.size < MAX_CHANGES) changed.add(node);
  for (const [node, text] of lent?.texts ?? []) if (!messages.has(node)) messages.set(node, text);
  lent = undefined;
}

export function takeChanges(): { nodes: Node[]; brief: string[] } {
  takeBack();
  const nodes = [...changed].filter((node) => node.isConnected);
  const isGone = (node: Node) => !node.isConnected || !lineageOf(node).take(1).every(isShown);
  const brief = [...messages].filter(([node]) => isGone(node)).map(([, text]) => shorten(text, 200));
  changed.clear();
  messages.clear();
  return { nodes, brief };
}

/** After the next frame is drawn. A frame that is out of sight is never drawn, hence the timer. */
export function nextFrame(): Promise<void> {
  if (!hasCallbacks) return Promise.resolve();
  return new Promise((resolve) => {
    const fallback = setTimeout(resolve, 100);
    requestAnimationFrame(() => {
      clearTimeout(fallback);
      setTimeout(resolve);
    });
  });
}

let shortestDelay: number | null = null;
on("timers", ({ delay }) => {
  shortestDelay = delay;
});

function findShortestTimer(since: number, cutoff: number): number {
  shortestDelay = null;
  send("timers?", { since, cutoff });
  return shortestDelay ?? Number.POSITIVE_INFINITY;
}

function saysLoading(isNewPage: boolean): boolean {
  const elements = [...changed].flatMap((node) => (node.isConnected ? lineageOf(node).take(1).toArray() : []));
  if (isNewPage && document.body) elements.push(...document.body.querySelectorAll("*").values().take(300));
  return elements.some((element) => {
    if (UNREAD_TAGS.has(element.localName)) return false;
    const isSmall = element.childElementCount < 4;
    const hasMark = is(element, LOADING_MARKS);
    return (hasMark || (isSmall && LOADING_WORDS.test(tidy(element.textContent.slice(0, 200))))) && isShown(element);
  });
}

/** An app that is starting fills the window with one box that says so, and has nothing in it to use. */
function showsSplash(): boolean {
  const centre = elementAt(innerWidth / 2, innerHeight / 2);
  const isSplash = (box: Element) => {
    if (is(box, "html, body") || box.clientWidth < innerWidth * 0.9 || box.clientHeight < innerHeight * 0.8)
      return false;
    const words = readText(box, 100);
    const saysSo = LOADING_WORDS.test(words) || SPLASH_NAME.test(`${box.id} ${box.getAttribute("class")}`);
    return saysSo && words.length < 100 && !box.querySelector("a[href], button, input, canvas, iframe");
  };
  return centre !== null && lineageOf(centre).take(6).some(isSplash);
}

/** A transition that the action began and that shows, hides or moves some content. Colours and ripples do not count. */
function isTransitioning(since: number): boolean {
  return listAnimations().some(({ effect, playState, startTime }) => {
    if (!(effect instanceof KeyframeEffect) || playState !== "running" || effect.pseudoElement) return false;
    const isBrief = Number(effect.getComputedTiming().endTime) <= SHORT_TIMER_MS;
    if (!isBrief || Number(startTime ?? since) < since || !effect.target) return false;
    if (!effect.target.textContent.trim() && !readText(effect.target, 20)) return false;
    if (effect.target.matches("a, button")) return false;
    const properties = Object.keys(effect.getKeyframes()[0] ?? {}).join();
    return /opacity|visibility|transform|translate|height|width|left|right|top|bottom|grid/i.test(properties);
  });
}

export const rest: PageApi["rest"] = async (ageMs) => {
  watchChanges();
  takeBack();
  const cutoff = performance.now();
  const since = cutoff - ageMs;
  const before = mutations;
  await nextFrame();
  const hasChanged = changedAt >= since || since < 0;
  const delay = findShortestTimer(since, cutoff);
  let unrest: Unrest = mutations > before ? "changing" : null;
  if (delay <= SHORT_TIMER_MS || isTransitioning(since) || window.closed) unrest = "timer";
  if (Number.isFinite(delay) && (saysLoading(since < 0) || (!hasChanged && delay <= LONG_TIMER_MS))) unrest = "loading";
  if (since < 0 && showsSplash()) unrest = "loading";
  return { unrest, changed: hasChanged, downloads: countDownloads(since), title: shorten(document.title, 200) };
};
