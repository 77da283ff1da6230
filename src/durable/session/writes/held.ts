// Carries out a person's answer about a held request, and says truly whether it left.
import type { Browser } from "../../../browser/browser.ts";
import { siteOf } from "../../../browser/gate/url-pattern.ts";
import type { Write } from "../../../protocol/actions.ts";
import type { CallResult, Executor } from "../run/executor.ts";
import { describeWrites } from "../run/notes.ts";
import type { Asked } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";

type Parts = { store: Pick<Store, "writes" | "spec">; browser: Browser; executor: Executor };

/** `since` are the writes that no checkpoint shows. */
export async function settleHeld(
  { store, browser, executor }: Parts,
  asked: Asked,
  note: string,
  since: Write[],
): Promise<CallResult> {
  const fail = (...notes: string[]) => executor.word({ ...browser.observer.observe(notes), outcome: "failed" });
  const request = `${asked.request?.method} ${asked.request?.url.slice(0, 200)}`;
  if (asked.answer?.shown.approved !== true) {
    await browser.gate.deny();
    const text = `The person denied ${request}, and it was not sent. Do not try to send it another way.${note}`;
    return { ...fail(text), pinned: true };
  }
  const approved = `The person approved ${request}.${note}`;
  const isUnused = asked.lapsed || store.writes.grants().some(({ id }) => id === asked.interrupt.safe_point_id);
  if (!isUnused && since.length > 0) return fail(`${approved} It was sent, and then the browser was lost.`);
  if (await browser.gate.release()) {
    const observation = await browser.report(`${approved} It was sent.`);
    return executor.finish({ ...observation, on: asked.details?.on, scriptArgs: asked.details?.args });
  }

  const [why, outlook] = asked.lapsed
    ? ["the run ended first", "needs a new approval"]
    : ["the page no longer held it", "now goes through"];
  const unsent = `${approved} It was NOT sent, since ${why}.`;
  const repeats = listRepeats(asked, since);
  if (repeats.length === 0)
    return { ...fail(`${unsent} Do that step again: the same request ${outlook}.`), redo: true };
  const advice = `${unsent} The same request ${outlook}, but look at the site before you do that step again.`;
  const warning = describeWrites("It would repeat these writes, which did leave", repeats);
  return { ...fail(advice, warning), redo: store.spec.request.on_doubt === "warn" };
}

/** Writes to other sites are left out: nearly all are analytics, which would stop every script. */
function listRepeats({ sentBeside = [], request, interrupt }: Asked, since: Write[]): Write[] {
  const sites = [request?.url, interrupt.url].map((url) => siteOf(url ?? ""));
  return since.filter(({ id, url }) => sentBeside.includes(id) && sites.includes(siteOf(url)));
}
