// Waits for an input's consequences: a navigation, requests, timers, transitions. Each wait has a bound.

import { within } from "../../agent/index.ts";
import { clip } from "../clip.ts";
import { ignore } from "../connection/cdp.ts";
import { Blocked } from "./ask.ts";
import { findPatienceMs } from "./patience.ts";
import { findSlackMs, type Input, Question } from "./question.ts";
import type { Tab } from "./tab.ts";
import type { Tabs } from "./tabs.ts";

const LOADED_PAGE_MS = 12_000;
/** Signing in through other sites takes a few. */
const MAX_LOADS = 15;
const DOWNLOAD_MS = 60_000;
const DOWNLOAD_MISSING = "Some of the page's downloads may not have arrived. Use wait, and check the files.";
/** Chrome drops those past this many in a row, and tells nobody. */
const DOWNLOADS_IN_A_ROW = 10;

interface Watched {
  tabs: Tabs;
  gate: { readonly held: unknown };
  downloads: { readonly isBusy: boolean; readonly patienceMs: number; countSince(time: number): number };
  timeouts: { loadMs: number; pageMs: number };
}

/** Returns notes for the model on what did not come to rest. `first` is a question that went out with the input. */
export async function settle({ tabs, gate, downloads, timeouts }: Watched, input: Input, first?: Question) {
  const startedAt = Date.now();
  const loadDeadline = startedAt + timeouts.loadMs;
  let loadedAt = startedAt;
  let stirredAt = startedAt;
  let followed = -1;
  let isParsingAwaited = true;
  let loads = 0;

  for (let sent = first; ; sent = undefined) {
    const tab = tabs.active;
    if (!tab?.cdp.connection() || tab.dialog || gate.held || (tab.crashed && !tab.navigating)) return [];
    const isUpset = () =>
      tabs.active !== tab || !tab.cdp.connection() || tab.dialog !== undefined || gate.held !== undefined;
    const waitFor = async (holds: () => boolean, ms: number) => {
      const held = await within(ms).until(tabs.changes, () => isUpset() || holds());
      stirredAt = Date.now();
      return held;
    };
    const pendingMs = () => Math.max(tab.expectedUntil + tabs.lag.ms - Date.now(), tab.traffic.awaitedMs);
    const isBusy = () => isUpset() || tab.navigating || downloads.isBusy || (tab.parsing && isParsingAwaited);
    // A page that waits for its requests by itself has been read by the time that their end is heard of here.
    const mayFollow = followed !== tab.traffic.begun && tab.expectedUntil < Date.now() && tab.traffic.awaitedMs > 0;
    const requests = mayFollow ? tab.traffic.listAwaited(tab.id) : undefined;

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
    } else if (pendingMs() > 0 && !requests) {
      await waitFor(() => isBusy() || pendingMs() <= 0, Math.min(pendingMs(), 100));
    } else {
      try {
        followed = tab.traffic.begun;
        const question =
          sent?.tab === tab && !requests
            ? sent
            : new Question(tab, input, { requests, calmMs: Date.now() - stirredAt });
        const heard = await question.hear(isBusy);
        if (requests || followed !== tab.traffic.begun) stirredAt = Date.now();
        if (!heard || pendingMs() > 0) continue;
        const rests = [...heard.values()];
        tab.title = heard.get(tab.main)?.title ?? "";
        const patienceMs = findPatienceMs(rests, input.expectsChange);
        if (patienceMs > 0 && !rests.some(({ unrest }) => unrest)) await within(patienceMs).until(tabs.changes, isBusy);
        // A frame that came to rest late may have changed another that had answered already.
        if (patienceMs > 0 || (rests.length > 1 && rests.some(({ hasWaited }) => hasWaited))) continue;
        const started = rests.reduce((sum, rest) => sum + rest.downloads, 0);
        const isDownloadDue = () => downloads.countSince(input.startedAt - findSlackMs(tab)) < started;
        if (!isDownloadDue()) for (const [frame, settled] of heard) frame.settled = settled;
        else if (await waitFor(() => !isDownloadDue(), downloads.patienceMs)) continue;
        else return [DOWNLOAD_MISSING];
        break;
      } catch (error) {
        if (!(error instanceof Blocked)) throw error;
        if (error.isHang) return [error.message];
        if (error.reason === "replaced") await waitFor(isBusy, 20);
      }
    }
  }
  if (downloads.countSince(input.startedAt) >= DOWNLOADS_IN_A_ROW) return [DOWNLOAD_MISSING];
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
