import { addUsage, type Entry, History, type Journal } from "../../../agent/index.ts";
import { dayOf } from "../../../protocol/key-rights.ts";
import type { Store } from "../storage/store.ts";
import { noteModelTrouble } from "./model-warnings.ts";
import { publishEntry } from "./progress-events.ts";

/** The history as it is stored. What is appended to it is not. */
export function readHistory({ records, state }: Pick<Store, "records" | "state">): History {
  return new History({ load: () => records.range("entry", state.firstEntry), save: () => {} });
}

/** Stores the entries of one stretch, each in one transaction with its event and what it spent. */
export class StoredJournal implements Journal {
  readonly #store: Store;
  readonly #signal: AbortSignal;
  #countedUntil = Date.now();

  constructor(store: Store, signal: AbortSignal) {
    this.#store = store;
    this.#signal = signal;
  }

  load(): Iterable<Entry> {
    return this.#store.records.range("entry", this.#store.state.firstEntry);
  }

  save(entry: Entry): void {
    // A run that was cancelled, or lost its browser, may still be awaiting something. It can change nothing.
    this.#signal.throwIfAborted();
    const store = this.#store;
    const now = Date.now();
    store.commit((state) => {
      const number = state.entries++;
      store.records.put("entry", number, entry);
      this.countTime();
      if ("usage" in entry) {
        state.usage = addUsage(state.usage, entry.usage);
        state.spent.usage = addUsage(state.spent.usage, entry.usage);
        const day = dayOf(now);
        const before = state.costToday?.day === day ? state.costToday.usd : 0;
        if (store.spec.key && entry.usage.costUsd) state.costToday = { day, usd: before + entry.usage.costUsd };
      }
      noteModelTrouble(state, entry);
      if (entry.kind === "summary") state.firstEntry = number;
      if (entry.kind === "reply") {
        state.spent.steps++;
        const [step, at] = [++state.step, new Date(now).toISOString()];
        store.records.put("step", step, {
          step,
          run: state.run,
          at,
          firstEntry: number,
          firstSafePoint: state.safePoints,
          firstProgramCall: state.programCalls ?? 0,
        });
      }
      publishEntry(store, entry);
    });
  }

  /** Every entry does this. A program's calls make no entries, so it does it when it stops. */
  countTime(): void {
    const now = Date.now();
    this.#store.commit((state) => {
      state.spent.seconds += (now - this.#countedUntil) / 1000;
    });
    this.#countedUntil = now;
  }
}
