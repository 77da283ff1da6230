// Waits for an input's consequences: a navigation, requests, timers, transitions. Each wait has a bound.

import { within } from "../../agent/index.ts";
import { clip } from "../clip.ts";
import { ignore } from "../connection/cdp.ts";
import type { Unrest } from "../page-api.ts";
import { ask, Blocked } from "./ask.ts";
import type { Tab } from "./tab.ts";
import type { Tabs } from "./tabs.ts";

/** How long each kind of unrest is waited for, since the input or the last answer from the network. */
const UNREST_MS: Record<NonNullable<Unrest>, number> = { changing: 250, timer: 1600, loading: 6000 };
const LOADED_PAGE_MS = 12_000;
/** Signing in through other sites takes a few. */
const MAX_LOADS = 15;
const DOWNLOAD_MS = 60_000;
/** Before "nothing changed" is said, what has no timer or request to tell of it gets this long: workers, databases. */
const SILENCE_MS = 120;
/** A timer that was set this long before the input can still be its effect, given the delays of the connection. */
const SLACK_MS = 50;

export interface Input {
  startedAt: number;
  /** A change on the page is likely, so its absence is worth a moment's doubt. */
  expectsChange: boolean;
}

interface Watched {
  tabs: Tabs;
  gate: { readonly held: unknown };
  downloads: { readonly isBusy: boolean; readonly patienceMs: number; countSince(time: number): number };
  timeouts: { loadMs: number; pageMs: number };
}

async function askRest(tab: Tab, { startedAt }: Input) {
  const frames = [...tab.frames.values()].filter((frame) => frame.inView || frame.stirredAt >= startedAt);
  const ageMs = Date.now() - startedAt + SLACK_MS;
  const others = frames.filter((frame) => frame !== tab.main).slice(0, 8);
  const answers = await Promise.all([
    ask(tab.main, "rest", ageMs),
    ...others.map((frame) => ask(frame, "rest", ageMs).catch(ignore)),
  ]);
  tab.title = answers[0].title;
  const rests = answers.filter((answer) => answer !== undefined);
  return {
    patienceMs: Math.max(0, ...rests.map(({ unrest }) => (unrest ? UNREST_MS[unrest] : 0))),
    changed: rests.some(({ changed }) => changed),
    downloads: rests.reduce((sum, { downloads }) => sum + downloads, 0),
  };
}

/** Returns notes for the model on what did not come to rest. */
export async function settle({ tabs, gate, downloads, timeouts }: Watched, input: Input): Promise<string[]> {
  const startedAt = Date.now();
  const loadDeadline = startedAt + timeouts.loadMs;
  let loadedAt = startedAt;
  let stirredAt = startedAt;
  let isSilenceOver = false;
  let isParsingAwaited = true;
  let loads = 0;

  for (;;) {
    const tab = tabs.active;
    if (!tab?.cdp.connection() || tab.dialog || gate.held || (tab.crashed && !tab.navigating)) return [];
    const isUpset = () =>
      tabs.active !== tab || !tab.cdp.connection() || tab.dialog !== undefined || gate.held !== undefined;
    const waitFor = async (holds: () => boolean, ms: number) => {
      const held = await within(ms).until(tabs.changes, () => isUpset() || holds());
      stirredAt = Date.now();
      return held;
    };
    const pendingMs = () => Math.max(tab.expectedUntil - Date.now(), tab.traffic.awaitedMs);
    const isBusy = () => isUpset() || tab.navigating || downloads.isBusy || (tab.parsing && isParsingAwaited);

    if (downloads.isBusy) {
      if (!(await waitFor(() => !downloads.isBusy, startedAt + DOWNLOAD_MS - Date.now()))) {
        return ["A download is still in progress. Use wait."];
      }
    } else if (tab.navigating) {
      const hasEnded = await waitFor(() => !tab.navigating || downloads.isBusy, loadDeadline - Date.now());
      if (++loads > MAX_LOADS || (!hasEnded && loads > 3))
        return ["The page keeps loading new pages. Navigate elsewhere."];
      if (!hasEnded) return [await giveUpLoading(tab)];
      loadedAt = Date.now();
    } else if (tab.parsing && isParsingAwaited) {
      const patienceMs = Math.min(timeouts.pageMs, loadDeadline - Date.now());
      isParsingAwaited = await waitFor(() => !tab.parsing || tab.navigating, patienceMs);
    } else if (Date.now() > loadedAt + LOADED_PAGE_MS) {
      break;
    } else if (pendingMs() > 0) {
      await waitFor(() => isBusy() || pendingMs() <= 0, Math.min(pendingMs(), 100));
    } else {
      try {
        const rest = await askRest(tab, input);
        if (isBusy() || pendingMs() > 0 || Date.now() - stirredAt < rest.patienceMs) continue;
        const isDownloadDue = () => downloads.countSince(input.startedAt - SLACK_MS) < rest.downloads;
        if (isDownloadDue() && (await waitFor(() => !isDownloadDue(), downloads.patienceMs))) continue;
        if (rest.changed || !input.expectsChange || isSilenceOver) break;
        isSilenceOver = true;
        await waitFor(() => isBusy(), SILENCE_MS);
      } catch (error) {
        if (!(error instanceof Blocked)) throw error;
        if (error.isHang) return [error.message];
        if (error.reason === "replaced") await waitFor(isBusy, 20);
      }
    }
  }
  if (tabs.active?.parsing) return ["The page is still loading. Use wait if something is missing."];
  const overdue = (tabs.active?.traffic.listOverdue() ?? []).slice(0, 2).map((request) => clip(request, 150));
  return overdue.length > 0 ? [`Still loading: ${overdue.join(", ")}. Use wait if you need it.`] : [];
}

async function giveUpLoading(tab: Tab): Promise<string> {
  const url = clip(tab.navigation?.url ?? tab.url, 300);
  const method = tab.navigation?.method ?? "GET";
  // Stopping a write would hide its outcome, while the site may still act on it.
  if (method !== "GET") return `The site has not yet answered ${method} ${url}. Use wait. Do not send it again.`;
  await tab.cdp.send("Page.stopLoading", undefined, { timeout: 2000 }).catch(ignore);
  tab.navigation = undefined;
  return `${url} did not answer in time, so loading it was stopped. Try again later, or go elsewhere.`;
}
