import { LaunchError } from "../../../browser/connection/launch-error.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import { LEASE_MS, type Lease, type Need } from "../../slots/lease.ts";
import type { SessionBrowser } from "../browser/session-browser.ts";
import type { Takeover } from "../browser/takeover.ts";
import { RunFailure, runStretch } from "../run/stretch.ts";
import type { Store } from "../storage/store.ts";
import { failRun } from "./endings.ts";
import {
  followLease,
  type HeldLease,
  hasBrowser,
  isTakenOver,
  isWanted,
  type Job,
  mayFinishParking,
  nextJob,
} from "./phases.ts";

const LONGEST_BACKOFF_MS = 60_000;

/** Does the jobs that `nextJob` picks, one at a time, and records how each one that fails has failed. */
export class JobRunner {
  readonly #store: Store;
  readonly #browser: SessionBrowser;
  readonly #takeover: Takeover;
  #lease: HeldLease | undefined;
  /** No other job starts until this is on record. */
  #failed: { job: Job; error: unknown } | undefined;
  #busy = false;

  constructor(store: Store, browser: SessionBrowser, takeover: Takeover) {
    this.#store = store;
    this.#browser = browser;
    this.#takeover = takeover;
  }

  get busy(): boolean {
    return this.#busy;
  }

  takeLease({ turn, launch }: Need, lease: Lease): void {
    this.#lease = { ...lease, turn, launch, until: Date.now() + LEASE_MS };
    this.#followLease(Date.now());
  }

  /** Throws when nothing can be done for now, so that the supervisor waits before it calls again. */
  advance(now: number): void {
    const store = this.#store;
    if (this.#failed) this.#recordFailure(this.#failed);
    this.#followLease(now);
    if (isTakenOver(store.state) && now >= this.#takeover.idleAt) store.move({ is: "takeover_abandoned" });
    const job = this.#busy ? undefined : nextJob(store.state, this.#lease, now);
    if (job) void this.#do(job);
  }

  #followLease(now: number): void {
    const store = this.#store;
    const change = followLease(store.state, this.#lease, now);
    if (!change) return;
    store.commit(() => {
      if (change === "lease_lost") this.#browser.lose("its lease expired");
      // One loss too many has ended the run.
      if (!hasEnded(store.state.phase.is)) store.move({ is: change });
    });
  }

  async #do(job: Job): Promise<void> {
    const store = this.#store;
    const abort = new AbortController();
    // Within the commit that ends it, so that a stale job never gets another turn.
    const watch = () => void (isWanted(job, store.state) || abort.abort());
    this.#busy = true;
    store.listeners.add(watch);
    try {
      await this.#work(job, abort.signal);
    } catch (error) {
      if (!abort.signal.aborted) this.#failed = { job, error };
    } finally {
      store.listeners.delete(watch);
      this.#busy = false;
      this.#browser.user = "nobody";
      store.notify();
    }
  }

  async #work(job: Job, signal: AbortSignal): Promise<void> {
    this.#browser.inherited = this.#lease?.inherited;
    if (job.is === "run") return runStretch(this.#store, this.#browser, signal);
    if (job.is === "lend") return this.#takeover.run(this.#browser, signal);
    if (job.is === "close") return this.#browser.close();
    await this.#browser.keep(signal);
    if (mayFinishParking(job, this.#store.state)) this.#store.move({ is: "browser_given_up" });
  }

  #recordFailure({ job, error }: { job: Job; error: unknown }): void {
    const store = this.#store;
    if (!isWanted(job, store.state)) store.log("A job failed, and is no longer needed", { error: String(error) });
    else if (error instanceof RunFailure) failRun(store, error.failure);
    else if (error instanceof LaunchError) this.#backOff(error);
    else if (hasBrowser(store.state)) {
      store.log("A job failed", { error: Object(error).stack ?? String(error) });
      this.#browser.lose(Object(error).message ?? String(error));
    } else if (job.is === "run") {
      store.log("A job failed", { error: Object(error).stack ?? String(error) });
      failRun(store, { code: "internal", message: `Belay failed: ${error}`, retryable: true });
    } else {
      // Nothing has changed, so the same job is next.
      this.#failed = undefined;
      throw error;
    }
    this.#failed = undefined;
  }

  #backOff({ message, retryAfterMs, retries }: LaunchError): void {
    const store = this.#store;
    store.commit((state) => {
      const attempt = ++state.refusedLaunches;
      store.move({ is: "launch_refused" });
      if (attempt > retries) {
        state.refusedLaunches = 0;
        store.move({ is: "takeover_ended" });
        if (state.phase.is === "running") failRun(store, { code: "browser_unavailable", message, retryable: true });
        return;
      }
      const backoffMs = retryAfterMs === undefined ? 0 : Math.max(retryAfterMs, 500 * 2 ** attempt);
      const delayMs = Math.min(backoffMs, LONGEST_BACKOFF_MS);
      state.retryAt = Date.now() + delayMs;
      store.progress({ kind: "retry", reason: message, attempt, delay_ms: delayMs });
    });
  }
}
