// Carries out a person's answer about a held request, and says truly whether it left.
import type { ToolResult } from "../../../agent/index.ts";
import { siteOf } from "../../../browser/gate/url-pattern.ts";
import type { Write } from "../../../protocol/actions.ts";
import { describeWrites } from "../run/notes.ts";
import type { Run } from "../run/run.ts";
import { finishCall } from "../run/tools.ts";
import type { Asked } from "../storage/state.ts";

/** `since` are the writes that no checkpoint shows. */
export async function settleHeld(run: Run, asked: Asked, note: string, since: Write[]): Promise<ToolResult> {
  const { store, browser } = run;
  const fail = (...notes: string[]) => ({ ...store.secrets.redactAll(browser.view.compose(notes)), failed: true });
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
    return finishCall(run, { ...(await browser.report(`${approved} It was sent.`)), details: asked.details });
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
