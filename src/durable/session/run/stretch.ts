// A stretch is the part of a run from a slot and a browser to the next interrupt or the end.

import {
  type CallerOptions,
  createModel,
  type Done,
  doneTool,
  type ErrorOutcome,
  History,
  type Message,
  type Model,
  readFinalAnswer,
  runLoop,
  within,
} from "../../../agent/index.ts";
import type { Browser } from "../../../browser/browser.ts";
import { fromStorageState } from "../../../browser/checkpoint/index.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import { registryOf } from "../../stubs.ts";
import type { SessionBrowser } from "../browser/session-browser.ts";
import { completeRun, type Failure, failRun } from "../control/endings.ts";
import { raiseInterrupt } from "../interrupts/interrupts.ts";
import { ProgramJournal } from "../program/journal.ts";
import { Programs } from "../program/programs.ts";
import { describeCalls } from "../program/report.ts";
import { askForCode } from "../routine/learning.ts";
import { REPAIR_UNDER_WAY, startRepair } from "../routine/repair.ts";
import type { Secrets } from "../secrets/secrets.ts";
import type { Ask } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { askForHeld } from "../writes/held.ts";
import { begin, catchUp, readInbox, reopenStart } from "./catch-up.ts";
import { runRequestCode } from "./code.ts";
import { type Caller, Executor, type Halt } from "./executor.ts";
import { readHistory, StoredJournal } from "./journal.ts";
import { withinKeyBudget } from "./key-budget.ts";
import { briefModel, describeDoubts, describeWrites } from "./notes.ts";
import { publishRetry } from "./progress-events.ts";
import { detailsOf, recapProgress } from "./public-results.ts";
import { runScript } from "./script.ts";

const PAUSE: Ask = { kind: "pause", message: "The run was paused.", fields: [], request: null };
const PROFILE_RETRY_SECONDS = [1, 2, 4, 8, 15, 30];

interface Stretch {
  store: Store;
  sessionBrowser: SessionBrowser;
  browser: Browser;
  history: History;
  executor: Executor;
  programs: Programs;
  /** Aborts when the session stops running, or loses its browser. */
  signal: AbortSignal;
}

/** Ends the run in `error`, where any other throw counts as a lost browser. */
export class RunFailure extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}

export async function runStretch(store: Store, sessionBrowser: SessionBrowser, signal: AbortSignal): Promise<void> {
  const finished = await findUnannouncedResult(store, signal);
  signal.throwIfAborted();
  if (finished) return completeRun(store, finished);

  const model = chooseModel(store);
  await within(signal).race(loadProfile(store, sessionBrowser, signal));
  const browser = await sessionBrowser.open(signal);
  const journal = new StoredJournal(store, signal);
  const history = new History(journal);
  const { checkpoints, files } = sessionBrowser;
  const executor = new Executor({ store, browser, history, signal, checkpoints, files });
  const programs = new Programs({ store, browser, history, executor, files });
  const stretch = { store, sessionBrowser, browser, history, executor, programs, signal };
  sessionBrowser.user = "agent";
  if (history.isEmpty) await within(signal).race(begin(stretch));
  const heldAnew = await within(signal).race(catchUp(stretch));
  if (heldAnew) return waitForPerson(stretch, heldAnew);

  for (;;) {
    readInbox(stretch);
    const ask = askForHeld(browser) ?? (store.state.pause ? PAUSE : undefined);
    if (ask) return waitForPerson(stretch, ask);
    refuseFullSession(store);
    const end = await makeCalls(stretch, model);
    signal.throwIfAborted();
    if (history.unansweredCalls().length > 0) journal.countTime();
    if (end.stop === "yield") continue;
    if (end.stop === "suspend") return waitForPerson(stretch, end.value);
    // A call that ran out of time was left midway, so the page may not show what it sent.
    if (end.stop === "error" && end.code === "max_seconds") store.writes.doubtUncovered();
    else await Promise.all([sessionBrowser.keep(signal), within(signal).race(files.finishScreenshots())]);
    signal.throwIfAborted();
    if (end.stop === "error") return failRun(store, { ...end, progress: describeProgress(store) });
    if (store.state.inbox.length === 0 && !browser.gate.held) return completeRun(store, end);
  }
}

/** The script or the code has the first turn, and the model goes on where that hands over. */
async function makeCalls(stretch: Stretch, model: Model | undefined): Promise<Done | Halt | ErrorOutcome> {
  const { store, executor, signal } = stretch;
  const { script, code, mode } = store.spec.request;
  const end = code
    ? await runRequestCode(toCallerOptions(stretch, { is: "code" }), store, () => reopenStart(stretch))
    : script?.length &&
      (await runScript(toCallerOptions(stretch, { is: "script", execution: `run ${store.state.run}` }), store));
  if (end) return end;
  if (!model) throw new Error("The session has neither a script nor a model to go on with.");
  const mustYield = () => needsAttention(stretch);
  const repair = await startRepair(store, mustYield, signal);
  if (repair === "interrupted") return { stop: "yield" };
  if (repair === "timed_out") throw new RunFailure(REPAIR_UNDER_WAY);
  if (!store.state.usedModel) await within(signal).race(handOver(stretch));
  const last = await runLoop({
    ...toCallerOptions(stretch, { is: "model" }),
    ...executor.prompt,
    model,
    mode,
    facts: () =>
      [describeWrites("Writes sent so far", store.writes.listWatched(0)), describeDoubts(store)].join("\n").trim(),
    onEvent: (event) => void (event.type === "retry" && !signal.aborted && publishRetry(store, event)),
  });
  if (last.stop === "yield" || last.stop === "suspend" || mustYield()) return last;
  return askForCode(store, stretch.history, last) ?? { stop: "yield" };
}

function needsAttention({ store, browser }: Stretch): boolean {
  return Boolean(store.state.inbox.length > 0 || store.state.pause || browser.gate.held || isFull(store));
}

/** Code reads no outlines, so the model that takes over from it has yet to see the page. */
async function handOver({ store, browser, history, executor }: Stretch): Promise<void> {
  const page =
    store.spec.request.code && !browser.gate.held ? await executor.callForSession("read_page", {}) : undefined;
  const text = briefModel(store);
  store.commit((state) => {
    state.usedModel = true;
    if (text) history.append({ kind: "user", text, pinned: true });
    if (page) history.append({ kind: "user", text: page.text });
  });
}

function describeProgress(store: Store): string {
  const program = store.spec.request.code && !store.state.usedModel ? ProgramJournal.read(store) : undefined;
  return program ? describeCalls(program.calls) : recapProgress(store);
}

function toCallerOptions(stretch: Stretch, caller: Caller): CallerOptions<Halt> {
  const { store, history, executor, programs, signal } = stretch;
  const { limits, spent } = store.state;
  const mustYield = () => needsAttention(stretch);
  return {
    history,
    signal,
    limits: {
      maxSteps: limits.max_steps,
      maxSeconds: limits.max_seconds,
      maxTokens: limits.max_tokens,
      maxCostUsd: limits.max_cost_usd,
    },
    spent: { ...spent },
    beforeStep: () => (mustYield() ? { stop: "yield" } : undefined),
    executeCall: (call, callSignal) =>
      programs.accepts(call, caller)
        ? programs.execute(call, caller, { signal: callSignal, mustYield })
        : executor.execute(call, caller, callSignal),
  };
}

/** A crash can come after the journal has the run's last word and before the run has ended. That word stands. */
async function findUnannouncedResult(
  store: Pick<Store, "state" | "records" | "spec">,
  signal: AbortSignal,
): Promise<Done | undefined> {
  if (store.state.inbox.length > 0 || store.state.resumedId) return undefined;
  const { messages, lastReply } = readHistory(store);
  // The calls that came after `done` in its reply were skipped, and do not count.
  const last = messages.findLast((message) => message.kind !== "result" || !message.redo);
  if (last?.kind !== "result") return store.spec.request.mode === "cli" ? readFinalAnswer(last) : undefined;
  if (last.name !== "done" || last.failed) return detailsOf(last).done;
  const done = await doneTool().run(lastReply?.calls.find(({ id }) => id === last.callId)?.args, undefined, signal);
  return "stop" in done && done.stop === "done" ? done : undefined;
}

async function waitForPerson({ store, sessionBrowser, browser, signal }: Stretch, ask: Ask): Promise<void> {
  const [screenshot] = await Promise.all([
    within(signal).race(browser.screenshot()),
    sessionBrowser.checkpoint(signal),
  ]);
  signal.throwIfAborted();
  sessionBrowser.user = "nobody";
  sessionBrowser.files.keepScreenshot(async () => screenshot);
  raiseInterrupt(store, ask, { url: browser.url, screenshot });
}

/** A script's arguments can hold a secret's value, and the model that takes over reads them as its own calls. */
function hidingSecrets(model: Model, secrets: Secrets): Model {
  const hide = (message: Message): Message =>
    message.kind === "reply" && message.scriptStep !== undefined
      ? { ...message, calls: message.calls.map((call) => ({ ...call, args: secrets.redactAll(call.args) })) }
      : message;
  return { ...model, reply: (request) => model.reply({ ...request, messages: request.messages.map(hide) }) };
}

function chooseModel(store: Pick<Store, "env" | "spec" | "state" | "settings" | "secrets">): Model | undefined {
  const { spec, settings, secrets } = store;
  if (spec.model === "script") return undefined;
  try {
    return withinKeyBudget(hidingSecrets(createModel(spec.model, settings, { cacheKey: spec.id }), secrets), store);
  } catch (error) {
    // The provider's key was there at the start, and has been taken away since.
    throw new RunFailure({ code: "model_auth", message: Object(error).message, retryable: false });
  }
}

/** A profile is the checkpoint that a session starts from. Going on without it would log out, and then save that. */
async function loadProfile(store: Store, sessionBrowser: SessionBrowser, signal: AbortSignal): Promise<void> {
  const { profile } = store.spec.request;
  for (let attempt = 1; profile && !sessionBrowser.checkpoints.latest; attempt++) {
    try {
      const { state, updatedAt } = await registryOf(store.env, store.spec.owner).loadProfile(profile);
      if (store.spec.batch && !signal.aborted) store.records.put("loadedProfile", 0, updatedAt);
      if (state && !signal.aborted) sessionBrowser.checkpoints.save(fromStorageState(state));
      return;
    } catch (error) {
      signal.throwIfAborted();
      const reason = `The profile could not be read: ${Object(error).message}`;
      const seconds = PROFILE_RETRY_SECONDS[attempt - 1];
      if (!seconds)
        throw new RunFailure({ code: "internal", message: `${reason} Send a message to try again.`, retryable: true });
      store.progress({ kind: "retry", reason, attempt, delay_ms: seconds * 1000 });
      await scheduler.wait(seconds * 1000, { signal });
    }
  }
}

function isFull({ state, writes }: Pick<Store, "state" | "writes">): boolean {
  return state.lastSeq >= LIMITS.events_per_session || writes.full;
}

function refuseFullSession(store: Store): void {
  if (!isFull(store)) return;
  const message = `A session holds ${LIMITS.events_per_session} events and ${LIMITS.writes_per_session} writes. Start a new one.`;
  throw new RunFailure({ code: "session_full", message, retryable: false });
}
