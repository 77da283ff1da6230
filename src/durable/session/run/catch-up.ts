// Brings the history up to date before the loop goes on: the task, an answer, a new browser, messages.
import { failed, type History, skipCalls } from "../../../agent/index.ts";
import type { Browser } from "../../../browser/browser.ts";
import { describeLosses, describeRestore } from "../../../browser/checkpoint/restore-report.ts";
import type { Write } from "../../../protocol/actions.ts";
import type { Programs } from "../program/programs.ts";
import type { Ask, Asked, State } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { askForHeld, settleHeld } from "../writes/held.ts";
import type { CallResult, Executor } from "./executor.ts";
import { describeDoubts, describeWrites } from "./notes.ts";

const START_FAILED = "start_url could not be opened";
const NO_TASK = "Follow the script. Where a step of it fails, finish what the script set out to do.";
const NO_TASK_BUT_CODE = "The caller gave code and no task. Where the code fails, finish what it set out to do.";

interface Parts {
  store: Store;
  browser: Browser;
  history: History;
  executor: Executor;
  programs: Programs;
}

export async function begin({ store, history, executor }: Parts): Promise<void> {
  const { start_url, profile, script, code, task = code ? NO_TASK_BUT_CODE : NO_TASK } = store.spec.request;
  const page: CallResult = start_url
    ? await executor.callForSession("navigate", { url: start_url }, { isRead: !code })
    : { text: "The browser shows a blank page.", page: await executor.capturePage() };
  const { restored } = store.state;
  const notes = [
    page.text,
    restored?.report && profile && `The saved profile ${JSON.stringify(profile)} is loaded, so you may be logged in.`,
    describeLosses(restored?.report?.losses ?? []),
    describeDoubts(store),
  ];
  const plan = script && `A script runs first:\n${JSON.stringify(script)}`;
  store.commit((state) => {
    history.append({ kind: "user", text: store.secrets.redact(task === NO_TASK ? `${task}\n${plan}` : task) });
    executor.recordAside({ ...page, text: notes.filter(Boolean).join("\n") }, START_FAILED);
    state.restored = null;
  });
}

/** Gives whether the page has loaded this time. */
export async function reopenStart({ store, executor }: Parts): Promise<boolean> {
  const page = await executor.callForSession("navigate", { url: store.spec.request.start_url }, { isRead: false });
  executor.recordAside(page, START_FAILED);
  return !page.failed;
}

/** Answers the calls that were left open. If an approved action has changed, its call stays open, and this gives the question. */
export async function catchUp(parts: Parts): Promise<Ask | undefined> {
  const { store, history, browser, executor, programs } = parts;
  const { resumedId, restored } = store.state;
  const asked = resumedId ? store.records.get("asked", resumedId) : undefined;
  if (!asked && !restored) return undefined;
  const since = store.writes.uncovered();
  const running = programs.findRunning();
  // With no model, a follow-up goes on in the code that has failed.
  const program =
    running ?? (store.spec.model === "script" && store.spec.request.code ? programs.findLatest() : undefined);
  if (restored && asked?.kind !== "takeover") await program?.noteRestore(restored, asked);
  const result = asked && (await carryOut(parts, asked, since));
  const heldAnew = asked?.grant && !result ? askForHeld(browser) : undefined;
  const needsPage =
    store.spec.model !== "script" && !running && (restored || asked?.kind === "takeover") && !browser.gate.held;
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
    if (running)
      running.catchUp(
        result,
        since.filter(({ in_doubt }) => in_doubt),
      );
    else {
      if (open && !asked) executor.record(open, interrupted);
      if (open && result && open.id === asked.callId) executor.record(open, result);
      if (!heldAnew) skipCalls(history, "the run stopped before this call");
    }
    if (result && !asked.callId)
      executor.recordAside(
        result,
        store.spec.request.code ? "Between two calls of the program" : "Between two steps of the script",
      );
    const text = [...notes, page?.text].filter(Boolean).join("\n");
    if (text) history.append({ kind: "user", text: store.secrets.redact(text) });
    if (restored) store.writes.cover(since.map(({ id }) => id));
    store.update({ resumedId: null, restored: null });
  });
  return heldAnew && { ...heldAnew, callId: asked?.callId, details: asked?.details };
}

/** Calls that the model made before it had read a message are not run: the message may say to stop. */
export function readInbox({ store, history, programs }: Parts): void {
  if (store.state.inbox.length === 0) return;
  store.commit((state) => {
    programs.stopForMessage();
    store.records.remove("doneBeforeSaving");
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
  const { store, browser, executor } = parts;
  const answer = asked.answer?.shown ?? {};
  const answered = { pinned: true, value: answer };
  const note = answer.note ? ` Their note: ${JSON.stringify(answer.note)}` : "";
  const question = `You asked: ${JSON.stringify(asked.interrupt.message)}`;
  if (asked.kind === "pause") return undefined;
  if (asked.grant) {
    const settled = await settleHeld(parts, asked, note, since);
    if (!settled) return undefined;
    const { completeHeldCall = (sent) => sent } = browser;
    browser.completeHeldCall = undefined;
    const result =
      settled.outcome === "ok" ? await executor.finish(await completeHeldCall(settled)) : executor.word(settled);
    return { ...result, redo: settled.redo, pinned: settled.pinned };
  }
  if (asked.kind === "question") {
    const hint = JSON.stringify(answer).includes("{{secret:") ? " Fill a secret by its placeholder." : "";
    // A script or a program names every field, whether or not the person filled it.
    const whole = { ...Object.fromEntries(asked.fields.map(({ name }) => [name, ""])), ...answer };
    return {
      text: `${question}\nThe person answered: ${JSON.stringify(answer)}${hint}`,
      pinned: true,
      value: whole,
      details: { answer: whole },
    };
  }
  if (asked.kind === "takeover") {
    const theirs = store.writes.list(store.state.step).filter(({ by }) => by === "person");
    const text = [`The person handed the browser back.${note}`, describeWrites("Writes that they sent", theirs)];
    return { text: text.filter(Boolean).join("\n"), ...answered };
  }
  if (answer.happened === true) {
    return {
      text: `The person says that write ${asked.writeId} went through. Do not send it again.${note}`,
      ...answered,
    };
  }
  if (answer.approved !== true) return { ...failed(`The person said no.${note}\n${question}`), pinned: true };
  const cleared = asked.writeId ? ` Write ${asked.writeId} is no longer in doubt, and may be sent again.` : "";
  return { text: `The person approved.${note}${cleared}\n${question}`, ...answered };
}
