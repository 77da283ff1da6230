// One stretch of a run: from a slot and a browser to the next interrupt or the end.
import { createModel, History, type Message, type Model, runAgent, scriptModel, within } from "../../../agent/index.ts";
import type { Browser } from "../../../browser/browser.ts";
import { fromStorageState } from "../../../browser/checkpoint/index.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import { registryOf } from "../../stubs.ts";
import type { SessionBrowser } from "../browser/session-browser.ts";
import { completeRun, type Failure, failRun } from "../control/endings.ts";
import { raiseInterrupt } from "../interrupts/interrupts.ts";
import type { Secrets } from "../secrets/secrets.ts";
import type { Ask } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { suspendFor } from "./ask-human.ts";
import { begin, catchUp, readInbox } from "./catch-up.ts";
import { StoredJournal } from "./journal.ts";
import { describeDoubts, describeWrites } from "./notes.ts";
import { publishHappening } from "./progress-events.ts";
import { askForHeld, loadPrompt } from "./tools.ts";

const PAUSE: Ask = { kind: "pause", message: "The run was paused.", fields: [], request: null };
const PROFILE_RETRY_SECONDS = [1, 2, 4, 8, 15, 30];

export interface Run {
  store: Store;
  seat: SessionBrowser;
  browser: Browser;
  journal: StoredJournal;
  history: History;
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

export async function runUntilStop(store: Store, seat: SessionBrowser, signal: AbortSignal): Promise<void> {
  const model = chooseModel(store);
  await within(signal).race(loadProfile(store, seat, signal));
  const browser = await seat.open(signal);
  const journal = new StoredJournal(store, seat.checkpoints, signal);
  const run = { store, seat, browser, journal, history: new History(journal), signal };
  seat.user = "agent";
  if (run.history.isEmpty) await within(signal).race(begin(run));
  const stray = await within(signal).race(catchUp(run));
  if (stray?.failed && store.spec.model === "script") {
    throw new RunFailure({
      code: "script_failed",
      message: `Between two steps of the script: ${stray.text}`,
      retryable: false,
    });
  }

  for (;;) {
    readInbox(run);
    const ask = askForHeld(browser) ?? (store.state.pause ? PAUSE : undefined);
    if (ask) return waitForPerson(run, ask);
    refuseFullSession(store);
    const outcome = await runLoop(run, model);
    if (outcome.stop === "suspend") {
      // Only `suspendFor` makes these.
      const asked = outcome.value as Ask | null;
      if (asked) return waitForPerson(run, { ...asked, callId: run.history.unansweredCalls()[0]?.id });
      continue;
    }
    // A call that ran out of time was left midway, so the page may not show what it sent.
    if (outcome.stop === "error" && outcome.code === "max_seconds") store.writes.doubt("all");
    else await Promise.all([seat.keep(signal), within(signal).race(seat.files.finishScreenshots())]);
    signal.throwIfAborted();
    if (outcome.stop === "error") return failRun(store, outcome);
    if (store.state.inbox.length === 0 && !browser.gate.held) return completeRun(store, outcome);
  }
}

function runLoop(run: Run, model: Model) {
  const { store, browser, history, signal } = run;
  const { limits, spent } = store.state;
  const needsAttention = () => store.state.inbox.length > 0 || store.state.pause || browser.gate.held || isFull(store);
  return runAgent({
    ...loadPrompt(run),
    model,
    context: browser,
    history,
    signal,
    mode: store.spec.request.mode,
    limits: {
      maxSteps: limits.max_steps,
      maxSeconds: limits.max_seconds,
      maxTokens: limits.max_tokens,
      maxCostUsd: limits.max_cost_usd,
    },
    spent: { ...spent },
    between: async () => (needsAttention() ? suspendFor(null) : undefined),
    facts: () => [describeWrites("Writes sent so far", store.writes.list()), describeDoubts(store)].join("\n").trim(),
    onEvent: (event) => void (signal.aborted || publishHappening(store, event)),
  });
}

async function waitForPerson({ store, seat, browser, signal }: Run, ask: Ask): Promise<void> {
  const [screenshot] = await Promise.all([within(signal).race(browser.screenshot()), seat.checkpoint(signal)]);
  signal.throwIfAborted();
  seat.user = "nobody";
  seat.files.keepScreenshot(async () => screenshot);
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

function chooseModel({ spec, settings, secrets }: Store): Model {
  try {
    const { script = [] } = spec.request;
    if (spec.model === "script") return scriptModel(script);
    const model = createModel(spec.model, settings, { cacheKey: spec.id });
    return script.length > 0 ? scriptModel(script, hidingSecrets(model, secrets)) : model;
  } catch (error) {
    // The provider's key was there at the start, and has been taken away since.
    throw new RunFailure({ code: "model_auth", message: Object(error).message, retryable: false });
  }
}

/** A profile is the checkpoint that a session starts from. Going on without it would log out, and then save that. */
async function loadProfile(store: Store, seat: SessionBrowser, signal: AbortSignal): Promise<void> {
  const { profile } = store.spec.request;
  for (let attempt = 1; profile && !seat.checkpoints.latest; attempt++) {
    try {
      const state = await registryOf(store.env, store.spec.owner).getProfile(profile);
      if (state && !signal.aborted) seat.checkpoints.save(fromStorageState(state));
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

function isFull({ state, writes }: Store): boolean {
  return state.lastSeq >= LIMITS.events_per_session || writes.full;
}

function refuseFullSession(store: Store): void {
  if (!isFull(store)) return;
  const message = `A session holds ${LIMITS.events_per_session} events and ${LIMITS.writes_per_session} writes. Start a new one.`;
  throw new RunFailure({ code: "session_full", message, retryable: false });
}
