// Asks about a held write, carries out the answer, and says truly whether the write left.
import type { Press } from "../../../browser/actions/action.ts";
import { listLosses } from "../../../browser/actions/approval.ts";
import type { Browser } from "../../../browser/browser.ts";
import type { Observation } from "../../../browser/reading/observation.ts";
import type { Write } from "../../../protocol/actions.ts";
import { describeWrites } from "../run/notes.ts";
import type { Ask, Asked } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { nameAction } from "./account.ts";

interface Parts {
  store: Pick<Store, "writes" | "grants" | "spec">;
  browser: Browser;
  executor: { pressAgain(press: Press, actionId: string): Promise<Observation> };
}

/** What the caller is to be told. With `redo`, a script makes its step again. */
export type Settlement = Observation & { redo?: boolean; pinned?: boolean };

export function askForHeld({ gate }: Pick<Browser, "gate">): Ask | undefined {
  if (!gate.held) return undefined;
  const { request, grant, differences, actionId: id } = gate.held;
  const place = URL.parse(request.url)?.host ?? "the site";
  const facts = grant.action;
  const subject = facts?.control ? `The ${nameAction(facts)}` : "The browser";
  const changes = differences
    .slice(0, 3)
    .map(({ label, was, now }) => ` ${label}: was ${was ?? "missing"}, is now ${now ?? "missing"}.`);
  const message =
    differences.length + request.changed.length > 0
      ? `The ${differences.length > 0 ? "page" : "request"} for ${place} has changed since it was approved, and nothing was sent.${changes.join("")} Send it as it is now?`
      : `${subject} is about to send this request to ${place}. Nothing of it has been sent yet.`;
  const ask: Ask = { kind: "approval", message, fields: [], request, grant };
  if (!facts || !id) return ask;
  const { tool, control, answer, values } = facts;
  return {
    ...ask,
    action: { id, tool, control, answer, values, changes: facts.changes, differences, in_doubt: false },
  };
}

/** `since` are the writes that no checkpoint shows. Gives nothing if the action is held anew, as a changed one. */
export async function settleHeld(
  parts: Parts,
  asked: Asked,
  note: string,
  since: Write[],
): Promise<Settlement | undefined> {
  const { store, browser } = parts;
  const fail = (...notes: string[]): Settlement => ({ ...browser.observer.observe(notes), outcome: "failed" });
  const request = `${asked.request?.method} ${asked.request?.url.slice(0, 200)}`;
  if (asked.answer?.shown.approved !== true) {
    await browser.gate.deny();
    return {
      ...fail(`The person denied ${request}, and it was not sent. Do not try to send it another way.${note}`),
      pinned: true,
    };
  }
  const approved = `The person approved ${request}.${note}`;
  const isUnused = () => store.grants.list().some(({ id }) => id === asked.interrupt.safe_point_id);
  const succeed = ({ notes: [, ...notes], ...observation }: Observation): Settlement => ({
    ...observation,
    ...{
      notes: [`${approved} It was sent.`, ...notes],
      outcome: "ok",
      on: asked.details?.on,
      scriptArgs: asked.details?.args,
    },
  });
  if (!asked.lapsed && !isUnused()) return fail(`${approved} It was sent, and then the browser was lost.`);
  // A form that goes through a service worker comes back as a new request, which then takes the grant.
  if ((await browser.gate.release()) || (!asked.lapsed && !isUnused())) return succeed(await browser.report(""));
  if (browser.gate.held) return undefined;

  const [why, outlook] = asked.lapsed
    ? ["the run ended first", "needs a new approval"]
    : ["the page no longer held it", "goes through if all is as it was"];
  const unsent = `${approved} It was NOT sent, since ${why}.`;
  const left = asked.action
    ? store.writes.listLeft(asked.action.id)
    : since.filter(({ id }) => asked.sentBeside?.includes(id));
  if (left.length > 0) {
    const advice = `${unsent} The same request ${outlook}, but look at the site before you do that step again.`;
    const warning = describeWrites("It would repeat these writes, which did leave", left);
    return { ...fail(advice, warning), redo: store.spec.request.on_doubt === "warn" };
  }
  const facts = asked.grant?.action;
  if (asked.lapsed || !asked.action || !facts?.presses.length) {
    return { ...fail(`${unsent} Do that step again: the same request ${outlook}.`), redo: true };
  }

  // The gate lets the press through only if its control, its view and its request are those that were approved.
  let pressed: Observation | undefined;
  for (const press of facts.presses) {
    if (pressed?.outcome === "failed" || browser.gate.held || !isUnused()) break;
    pressed = await parts.executor.pressAgain(press, asked.action.id);
  }
  if (pressed && !isUnused()) return succeed(pressed);
  const held = askForHeld(browser);
  const losses = held?.action && held.request ? listLosses(facts, { ...held.action, ...held.request }) : [];
  if (held && losses.length === 0) return undefined;

  await browser.gate.deny();
  const cause = held
    ? `the restored page has lost ${losses.map((label) => JSON.stringify(label)).join(", ")}`
    : `pressing it again on the restored page sent nothing (${pressed?.notes[0]})`;
  const text = `${approved} It was NOT sent: ${cause}. Enter again what is missing, and then do that step again.`;
  return {
    ...(held || !pressed ? await browser.report("") : pressed),
    notes: [text],
    outcome: "failed",
    on: undefined,
  };
}
