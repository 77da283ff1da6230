import { addUsage, type Call, type Entry, type Journal, type ResultEntry } from "../../../agent/index.ts";
import type { Checkpoint } from "../../../browser/checkpoint/index.ts";
import { addSafePoint, type Checkpoints } from "../browser/safe-points.ts";
import { toScriptStep } from "../output/replay.ts";
import type { Store } from "../storage/store.ts";
import { publishEntry } from "./progress-events.ts";

/** Stores the entries of one stretch of a run, each in one transaction with its event and its safe point. */
export class StoredJournal implements Journal {
  readonly #store: Store;
  readonly #checkpoints: Checkpoints;
  readonly #signal: AbortSignal;
  #page: { url: string | null; checkpoint?: Checkpoint } | undefined;
  #calls: Call[] = [];
  #countedUntil = Date.now();

  constructor(store: Store, checkpoints: Checkpoints, signal: AbortSignal) {
    this.#store = store;
    this.#checkpoints = checkpoints;
    this.#signal = signal;
  }

  *load(): Iterable<Entry> {
    for (const entry of this.#store.records.range("entry", this.#store.state.firstEntry)) {
      if (entry.kind === "reply") this.#calls = entry.calls;
      yield entry;
    }
  }

  /** The page as the next entry leaves it. */
  stage(page: { url: string | null; checkpoint?: Checkpoint }): void {
    this.#page = page;
  }

  save(entry: Entry): void {
    // A run that was cancelled, or lost its browser, may still be awaiting something. It can change nothing.
    this.#signal.throwIfAborted();
    const store = this.#store;
    const [page, now] = [this.#page, Date.now()];
    this.#page = undefined;
    store.commit((state) => {
      const number = state.entries++;
      store.records.put("entry", number, entry);
      state.spent.seconds += (now - this.#countedUntil) / 1000;
      if ("usage" in entry) {
        state.usage = addUsage(state.usage, entry.usage);
        state.spent.usage = addUsage(state.spent.usage, entry.usage);
      }
      if (entry.kind === "summary") state.firstEntry = number;
      if (entry.kind === "result") this.#keepScriptStep(number, entry);
      if (entry.kind === "reply") {
        this.#calls = entry.calls;
        state.spent.steps++;
        const [step, at] = [++state.step, new Date(now).toISOString()];
        store.records.put("step", step, {
          step,
          run: state.run,
          at,
          firstEntry: number,
          firstSafePoint: state.safePoints,
        });
      }
      publishEntry(store, entry);
      if (page) state.url = store.secrets.redactAll(page.url);
      if (page?.checkpoint) {
        this.#checkpoints.save(page.checkpoint);
        addSafePoint(store);
      }
    });
    this.#countedUntil = now;
  }

  #keepScriptStep(number: number, result: ResultEntry): void {
    const call = this.#calls.find(({ id }) => id === result.callId);
    const step = call && toScriptStep(call, result);
    if (step) this.#store.records.put("script", number, this.#store.secrets.redactAll(step));
  }
}
