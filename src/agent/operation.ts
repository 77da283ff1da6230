/** Something that calls its listeners whenever it may have changed. */
interface Watched {
  readonly listeners: Set<() => void>;
}

/**
 * A deadline and an abort signal, for one wait or for several. An abort makes a wait reject with the signal's reason.
 * A timer runs only while a wait does, since one that ran on would keep a Durable Object from hibernating.
 */
class Operation<Late extends undefined> {
  readonly #ms: number;
  readonly #signal: AbortSignal | undefined;
  #deadline: number | undefined;

  constructor(ms: number, signal: AbortSignal | undefined) {
    this.#ms = ms;
    this.#signal = signal;
  }

  /** The value of `work`, or undefined at the deadline. For work that cannot be stopped, and so goes on unwatched. */
  race<Value>(work: Promise<Value>): Promise<Value | Late> {
    let release = () => {};
    return new Promise<Value | Late>((resolve, reject) => {
      // `Late` is `never` only for an operation that has no deadline.
      release = this.#watch(() => resolve(undefined as Late), reject);
      work.then(resolve, reject);
    }).finally(release);
  }

  /** Gives `work` a signal of its own, which aborts at the deadline or with the operation's signal. */
  async run<Value>(work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
    this.#signal?.throwIfAborted();
    const own = new AbortController();
    const abort = (reason: unknown) => own.abort(reason);
    const release = this.#watch(() => abort(new Error(`no answer in ${this.#ms / 1000} s`)), abort);
    try {
      return await work(own.signal);
    } finally {
      release();
    }
  }

  /** True as soon as `holds` is. False at the deadline, or when `other` settles. */
  async until({ listeners }: Watched, holds: () => boolean, other?: Promise<unknown>): Promise<boolean> {
    if (holds()) return true;
    if (this.#leftMs() === 0) return false;
    let check = () => {};
    const held = new Promise<boolean>((resolve) => {
      check = () => holds() && resolve(true);
      const giveUp = () => resolve(false);
      other?.then(giveUp, giveUp);
    });
    listeners.add(check);
    return (await this.race(held).finally(() => listeners.delete(check))) ?? false;
  }

  #leftMs(now = Date.now()): number {
    this.#deadline ??= now + this.#ms;
    return Math.max(this.#deadline - now, 0);
  }

  /** Returns the function that ends the watch. */
  #watch(onLate: () => void, onAbort: (reason: unknown) => void): () => void {
    const signal = this.#signal;
    const abort = () => onAbort(signal?.reason);
    const timer = this.#ms < Infinity ? setTimeout(onLate, this.#leftMs()) : undefined;
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    return () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    };
  }
}

/** An operation that ends `ms` after its first wait begins, or when the signal aborts, or at the first of the two. */
export function within(signal: AbortSignal): Operation<never>;
export function within(ms: number, signal?: AbortSignal): Operation<undefined>;
export function within(limit: number | AbortSignal, signal?: AbortSignal): Operation<undefined> {
  return typeof limit === "number" ? new Operation(limit, signal) : new Operation(Infinity, limit);
}

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return within(ms, signal).race(new Promise<void>(() => {}));
}
