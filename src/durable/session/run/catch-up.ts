// Brings the history up to date before the loop goes on: the task, an answer, a new browser, messages.
import { failed, type ToolResult } from "../../../agent/index.ts";
import { findLosses } from "../../../browser/checkpoint/index.ts";
import { browserTools } from "../../../browser/tools/index.ts";
import type { Write } from "../../../protocol/actions.ts";
import type { Asked } from "../storage/state.ts";
import { settleHeld } from "../writes/held.ts";
import { describeDoubts, describeWrites, FROM_CALLER } from "./notes.ts";
import type { Run } from "./run.ts";
import { finishCall, useTool } from "./tools.ts";

const NO_TASK = "Follow the script. Where a step of it fails, finish what the script set out to do.";

function notRun(why: string): ToolResult {
  return { ...failed(`Not run: ${why}.`), redo: true };
}

export async function begin(run: Run): Promise<void> {
  const { store, history } = run;
  const { task = NO_TASK, start_url, profile, script } = store.spec.request;
  const page = start_url
    ? await useTool(run, "navigate", { url: start_url })
    : { text: "The browser shows a blank page." };
  const { text } = await finishCall(run, page);
  const notes = [
    store.state.restored &&
      profile &&
      `The saved profile ${JSON.stringify(profile)} is loaded, so you may be logged in.`,
    findLosses(store.state.restored ?? ""),
    describeDoubts(store),
  ];
  const plan = script && `A script runs first:\n${JSON.stringify(script)}`;
  store.commit((state) => {
    history.append({ kind: "user", text: store.secrets.redact(task === NO_TASK ? `${task}\n${plan}` : task) });
    history.append({ kind: "user", text: [text, ...notes].filter(Boolean).join("\n") });
    state.restored = null;
  });
}

/** Returns a result that belongs to no call, if there is one. No call is ever run a second time. */
export async function catchUp(run: Run): Promise<ToolResult | undefined> {
  const { store, history, browser } = run;
  const { resumedId, restored } = store.state;
  const asked = resumedId ? store.records.get("asked", resumedId) : undefined;
  if (!asked && !restored) return undefined;
  const since = store.writes.uncovered();
  const outcome = asked && (await carryOut(run, asked, since));
  const needsPage = store.spec.model !== "script" && (restored || asked?.kind === "takeover") && !browser.gate.held;
  const page = needsPage ? await useTool(run, "read_page", {}) : undefined;
  const notes = restored
    ? [restored, describeWrites("Writes that left since that checkpoint", since), describeDoubts(store), page?.text]
    : [page?.text];
  const interrupted = {
    ...failed("This call was cut off, and has no result. It may or may not have taken effect."),
    redo: since.length === 0 && store.writes.doubts().length === 0,
  };

  store.commit(() => {
    for (const [index, call] of history.unansweredCalls().entries()) {
      const other = asked || index > 0 ? notRun("the run stopped before this call") : interrupted;
      const tool = browserTools.find(({ name }) => name === call.name);
      history.answer(call, outcome && call.id === asked?.callId ? outcome : other, tool);
    }
    if (outcome && !asked?.callId) history.append({ kind: "user", text: outcome.text, pinned: outcome.pinned });
    const text = notes.filter(Boolean).join("\n");
    if (text) history.append({ kind: "user", text: store.secrets.redact(text) });
    if (restored) store.writes.cover(since.map(({ id }) => id));
    store.update({ resumedId: null, restored: null });
  });
  return asked?.callId ? undefined : outcome;
}

/** Calls that the model made before it had read a message are not run: the message may say to stop. */
export function readInbox({ store, history }: Run): void {
  if (store.state.inbox.length === 0) return;
  store.commit((state) => {
    for (const call of history.unansweredCalls()) history.answer(call, notRun("a message from the caller came first"));
    for (const text of state.inbox.splice(0)) {
      history.append({ kind: "user", text: FROM_CALLER + store.secrets.redact(text), pinned: true });
    }
  });
}

async function carryOut(run: Run, asked: Asked, since: Write[]): Promise<ToolResult | undefined> {
  const { store } = run;
  const answer = asked.answer?.shown ?? {};
  const note = answer.note ? ` Their note: ${JSON.stringify(answer.note)}` : "";
  const question = `You asked: ${JSON.stringify(asked.interrupt.message)}`;
  if (asked.kind === "pause") return undefined;
  if (asked.grant) return settleHeld(run, asked, note, since);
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
  if (answer.approved !== true) return { ...failed(`The person said no.${note}\n${question}`), pinned: true };
  const cleared = asked.writeId ? ` Write ${asked.writeId} is no longer in doubt, and may be sent again.` : "";
  return { text: `The person approved.${note}${cleared}\n${question}`, pinned: true };
}
