/** A value in memory that goes with what is stored. Replace it with `set`: a change in place is not rolled back. */
export interface Cached<T> {
  get(): T;
  set(value: T): void;
  /** The next `get` loads it again. */
  forget(): void;
}

/** Makes values that a rolled-back commit leaves as they were before it, even if it was the one that loaded them. */
export class Caches {
  #undo: (() => void)[] | undefined;

  create<T>(load: () => T): Cached<T> {
    let held: { value: T } | undefined;
    const hold = <Next extends typeof held>(next: Next): Next => {
      const before = held;
      this.#undo?.push(() => {
        held = before;
      });
      held = next;
      return next;
    };
    return {
      get: () => (held ?? hold({ value: load() })).value,
      set: (value) => void hold({ value }),
      forget: () => hold(undefined),
    };
  }

  /** Runs an outermost transaction. */
  guard<T>(transaction: () => T): T {
    this.#undo = [];
    try {
      return transaction();
    } catch (error) {
      for (const undo of this.#undo.toReversed()) undo();
      throw error;
    } finally {
      this.#undo = undefined;
    }
  }
}
