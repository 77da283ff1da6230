import { LaunchError } from "../../../browser/connection/launch.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import { LEASE_MS, type Lease, type Need } from "../../lease-table.ts";
import type { SessionBrowser } from "../browser/session-browser.ts";
import type { Takeover } from "../browser/takeover.ts";
import { RunFailure, runUntilStop } from "../run/run.ts";
import type { Store } from "../storage/store.ts";
import { failRun } from "./endings.ts";

/** Launches that may fail in a row: when Browser Run asks for patience (about 7 minutes of it), and otherwise. */
const MAX_REFUSALS = { busy: 12, broken: 2 };
const LONGEST_BACKOFF_MS = 60_000;

interface Job {
  /** Once this is false the job is aborted. */
  isWanted(): boolean;
  work(signal: AbortSignal): Promise<void>;
}

/** Looks at the state and the lease, and does the one thing with the browser that they call for: run, lend or close. */
export class JobRunner {
  readonly #store: Store;
  readonly #seat: SessionBrowser;
  readonly #takeover: Takeover;
  #lease: (Lease & Pick<Need, "turn" | "launch"> & { until: number }) | undefined;
  #busy = false;

  constructor(store: Store, seat: SessionBrowser, takeover: Takeover) {
    this.#store = store;
    this.#seat = seat;
    this.#takeover = takeover;
  }

  get busy(): boolean {
    return this.#busy;
  }

  /** When a browser that no one is using gets closed. */
  get parkAt(): number {
    const { seat, status, takeover, waitingSince, limits } = this.#store.state;
    return !seat || status === "running" || takeover ? Infinity : waitingSince + limits.warm_seconds * 1000;
  }

  takeLease({ turn, launch }: Need, lease: Lease): void {
    const store = this.#store;
    this.#lease = { ...lease, turn, launch, until: Date.now() + LEASE_MS };
    if (turn !== store.state.turn) return;
    if (store.state.status === "queued" && lease.slot) store.move("running", "slot_granted");
    else if (store.state.status === "running" && !lease.slot) this.#queueAgain();
  }

  advance(now: number): void {
    const { status, turn, takeover } = this.#store.state;
    if (status === "running" && this.#lease?.turn === turn && now >= this.#lease.until) this.#queueAgain();
    if (takeover && now >= this.#takeover.idleAt) {
      this.#store.update({ takeover: false, waitingSince: 0 });
    }
    const job = this.#busy ? undefined : this.#chooseJob(now);
    if (job) void this.#do(job);
  }

  #chooseJob(now: number): Job | undefined {
    const store = this.#store;
    const { seat, status, turn, launch, takeover } = store.state;
    const lease = this.#lease?.turn === turn && this.#lease.launch === launch ? this.#lease : undefined;
    const isSeated = () => !store.state.seat?.closing && !hasEnded(store.state.status);
    if (seat?.closing) return { isWanted: () => true, work: () => this.#seat.close() };
    if (seat && (now >= this.parkAt || (lease?.park && !takeover))) {
      return { isWanted: isSeated, work: (signal) => this.#park(signal) };
    }
    if (!lease?.browser) return undefined;
    if (takeover) return { isWanted: isSeated, work: (signal) => this.#takeover.run(this.#seat, signal) };
    if (status !== "running") return undefined;
    return {
      isWanted: () => isSeated() && store.state.turn === turn,
      work: (signal) => runUntilStop(store, this.#seat, signal),
    };
  }

  async #do(job: Job): Promise<void> {
    const abort = new AbortController();
    // Within the commit that ends it, so that a stale job never gets another turn.
    const watch = () => void (job.isWanted() || abort.abort());
    this.#busy = true;
    this.#store.listeners.add(watch);
    try {
      await job.work(abort.signal);
    } catch (error) {
      if (!abort.signal.aborted) this.#explain(error);
    } finally {
      this.#store.listeners.delete(watch);
      this.#busy = false;
      this.#seat.driver = "nobody";
      this.#store.notify();
    }
  }

  async #park(signal: AbortSignal): Promise<void> {
    const { turn } = this.#store.state;
    await this.#seat.keep(signal);
    // An answer that came meanwhile goes on with the live page.
    const { seat, status, turn: turnNow } = this.#store.state;
    if (seat && turnNow === turn && status !== "running") this.#store.update({ seat: { ...seat, closing: true } });
  }

  #explain(error: unknown): void {
    if (error instanceof RunFailure) failRun(this.#store, error.failure);
    else if (error instanceof LaunchError) this.#backOff(error);
    else {
      this.#store.log("A job failed", { error: Object(error).stack ?? String(error) });
      if (this.#store.state.seat) this.#seat.lose(Object(error).message ?? String(error));
      else if (this.#store.state.status === "running") {
        failRun(this.#store, { code: "internal", message: `Belay failed: ${error}`, retryable: true });
      }
    }
  }

  #backOff({ message, retryAfterMs }: LaunchError): void {
    const store = this.#store;
    store.commit((state) => {
      const attempt = ++state.refusedLaunches;
      store.update({ seat: null, launch: state.launch + 1 });
      if (attempt > MAX_REFUSALS[retryAfterMs === undefined ? "broken" : "busy"]) {
        store.update({ takeover: false, refusedLaunches: 0 });
        if (state.status === "running") failRun(store, { code: "browser_unavailable", message, retryable: true });
        return;
      }
      const backoffMs = retryAfterMs === undefined ? 0 : Math.max(retryAfterMs, 500 * 2 ** attempt);
      const delayMs = Math.min(backoffMs, LONGEST_BACKOFF_MS);
      state.retryAt = Date.now() + delayMs;
      store.progress({ kind: "retry", reason: message, attempt, delay_ms: delayMs });
    });
  }

  #queueAgain(): void {
    this.#store.commit(() => {
      this.#seat.lose("its lease expired");
      if (this.#store.state.status === "running") this.#store.move("queued", "lease_lost");
    });
  }
}
