// Brings the history up to date before the loop goes on: the task, an answer, a new browser, messages.
import { failed, type History, skipCalls } from "../../../agent/index.ts";
import type { Browser } from "../../../browser/browser.ts";
import { describeLosses, describeRestore } from "../../../browser/checkpoint/restore-report.ts";
import type { Write } from "../../../protocol/actions.ts";
import type { Ask, Asked, State } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { askForHeld, settleHeld } from "../writes/held.ts";
import type { CallResult, Executor } from "./executor.ts";
import { describeDoubts, describeWrites } from "./notes.ts";

const NO_TASK = "Follow the script. Where a step of it fails, finish what the script set out to do.";

interface Parts {
  store: Store;
  browser: Browser;
  history: History;
  executor: Executor;
}

export async function begin({ store, history, executor }: Parts): Promise<void> {
  const { task = NO_TASK, start_url, profile, script } = store.spec.request;
  const page: CallResult = start_url
    ? await executor.callForSession("navigate", { url: start_url })
    : { text: "The browser shows a blank page.", page: await executor.capturePage() };
  const { restored } = store.state;
  const notes = [
    page.text,
    restored && profile && `The saved profile ${JSON.stringify(profile)} is loaded, so you may be logged in.`,
    describeLosses(restored?.report?.losses ?? []),
    describeDoubts(store),
  ];
  const plan = script && `A script runs first:\n${JSON.stringify(script)}`;
  store.commit((state) => {
    history.append({ kind: "user", text: store.secrets.redact(task === NO_TASK ? `${task}\n${plan}` : task) });
    executor.recordAside({ ...page, text: notes.filter(Boolean).join("\n") }, "start_url could not be opened");
    state.restored = null;
  });
}

/** Answers the calls that were left open. If an approved action has changed, its call stays open, and this gives the question. */
export async function catchUp(parts: Parts): Promise<Ask | undefined> {
  const { store, history, browser, executor } = parts;
  const { resumedId, restored } = store.state;
  const asked = resumedId ? store.records.get("asked", resumedId) : undefined;
  if (!asked && !restored) return undefined;
  const since = store.writes.uncovered();
  const result = asked && (await carryOut(parts, asked, since));
  const heldAnew = asked?.grant && !result ? askForHeld(browser) : undefined;
  const needsPage = store.spec.model !== "script" && (restored || asked?.kind === "takeover") && !browser.gate.held;
  const page = needsPage ? await executor.callForSession("read_page", {}) : undefined;
  const notes = restored
    ? [
        describeNewBrowser(restored),
        describeWrites("Writes that left since that checkpoint", since),
        describeDoubts(store),
      ]
    : [];
  const interrupted = {
    ...failed("This call was cut off, and has no result. It may or may not have taken effect."),
    redo: since.length === 0 && store.writes.doubts().length === 0,
  };

  store.commit(() => {
    const [open] = history.unansweredCalls();
    if (open && !asked) executor.record(open, interrupted);
    if (open && result && open.id === asked.callId) executor.record(open, result);
    if (!heldAnew) skipCalls(history, "the run stopped before this call");
    if (result && !asked.callId) executor.recordAside(result, "Between two steps of the script");
    const text = [...notes, page?.text].filter(Boolean).join("\n");
    if (text) history.append({ kind: "user", text: store.secrets.redact(text) });
    if (restored) store.writes.cover(since.map(({ id }) => id));
    store.update({ resumedId: null, restored: null });
  });
  return heldAnew && { ...heldAnew, callId: asked?.callId, details: asked?.details };
}

/** Calls that the model made before it had read a message are not run: the message may say to stop. */
export function readInbox({ store, history }: Pick<Parts, "store" | "history">): void {
  if (store.state.inbox.length === 0) return;
  store.commit((state) => {
    skipCalls(history, "a message from the caller came first");
    for (const sent of state.inbox.splice(0)) {
      const isFollowUp = typeof sent !== "string";
      const message = { text: store.secrets.redact(isFollowUp ? sent.followUp : sent), isFollowUp };
      history.append({ kind: "user", text: `A message from the caller:\n${message.text}`, pinned: true, message });
    }
  });
}

function describeNewBrowser({ lost, report }: NonNullable<State["restored"]>): string {
  const why = lost ? `The browser was lost (${lost})` : "The browser was closed in the meantime";
  return `${why}, and a new one took its place. ${report ? describeRestore(report) : "It is blank."}`;
}

async function carryOut(parts: Parts, asked: Asked, since: Write[]): Promise<CallResult | undefined> {
  const { store, executor } = parts;
  const answer = asked.answer?.shown ?? {};
  const note = answer.note ? ` Their note: ${JSON.stringify(answer.note)}` : "";
  const question = `You asked: ${JSON.stringify(asked.interrupt.message)}`;
  if (asked.kind === "pause") return undefined;
  if (asked.grant) {
    const settled = await settleHeld(parts, asked, note, since);
    if (!settled) return undefined;
    const result = settled.outcome === "ok" ? await executor.finish(settled) : executor.word(settled);
    return { ...result, redo: settled.redo, pinned: settled.pinned };
  }
  if (asked.kind === "question") {
    const hint = asked.fields.some(({ type }) => type === "secret") ? " Fill a secret by its placeholder." : "";
    return {
      text: `${question}\nThe person answered: ${JSON.stringify(answer)}${hint}`,
      pinned: true,
      details: { answer },
    };
  }
  if (asked.kind === "takeover") {
    const theirs = store.writes.list(store.state.step).filter(({ by }) => by === "person");
    const text = [`The person handed the browser back.${note}`, describeWrites("Writes that they sent", theirs)];
    return { text: text.filter(Boolean).join("\n"), pinned: true };
  }
  if (answer.happened === true) {
    return {
      text: `The person says that write ${asked.writeId} went through. Do not send it again.${note}`,
      pinned: true,
    };
  }
  if (answer.approved !== true) return { ...failed(`The person said no.${note}\n${question}`), pinned: true };
  const cleared = asked.writeId ? ` Write ${asked.writeId} is no longer in doubt, and may be sent again.` : "";
  return { text: `The person approved.${note}${cleared}\n${question}`, pinned: true };
}
