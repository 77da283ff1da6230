import { within } from "../../../agent/index.ts";
import { Refusal } from "../../../protocol/errors.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { Session } from "../../../protocol/session.ts";
import { slotsOf } from "../../stubs.ts";
import { SessionBrowser } from "../browser/session-browser.ts";
import { Takeover } from "../browser/takeover.ts";
import { expireIfDue } from "../interrupts/interrupts.ts";
import { OutboxSender } from "../output/outbox-sender.ts";
import { Subscribers } from "../output/subscribers.ts";
import { type Audience, viewOf } from "../output/view.ts";
import type { Store } from "../storage/store.ts";
import { startErasing } from "./endings.ts";
import { JobRunner } from "./job-runner.ts";
import { eraseAt, isErasing, isTakenOver, parkAt } from "./phases.ts";

/** While there is work in memory, an alarm stands this far ahead, to take it up again after a crash. */
const WATCHDOG_MS = 5000;
/** How long a reply waits for Slots and the Registry, so that its reader finds them in step with it. */
const IN_STEP_MS = 2000;
/** After a failure to advance, the wait doubles up to this, which is short enough to keep a lease. */
const LONGEST_BACKOFF_MS = 30_000;
const LONGEST_SLEEP_MS = 365 * 86_400_000;

export interface Wait {
  until: number;
  after: number;
}

/** Keeps a stored session moving. After every commit and at every alarm it does what is due, and sets the one alarm. */
export class Supervisor {
  readonly store: Store;
  readonly browser: SessionBrowser;
  readonly subscribers: Subscribers;
  readonly takeover: Takeover;
  readonly #jobs: JobRunner;
  readonly #sender: OutboxSender;
  #alarmAt = Infinity;
  #backoff = { ms: 0, until: 0 };
  #isScheduled = false;
  #hadTakeover: boolean;

  constructor(ctx: DurableObjectState, store: Store) {
    this.store = store;
    this.browser = new SessionBrowser(store);
    this.subscribers = new Subscribers(ctx, store);
    this.takeover = new Takeover(ctx, store);
    this.#jobs = new JobRunner(store, this.browser, this.takeover);
    this.#sender = new OutboxSender(store, (need, lease) => this.#jobs.takeLease(need, lease));
    this.#hadTakeover = isTakenOver(store.state);
    store.listeners.add(() => this.#schedule());
    // A browser that is on record but not in memory went with an earlier life of this object.
    this.browser.lose("the service restarted");
    if (store.state.phase.is === "running" || isTakenOver(store.state)) store.outbox.post("slots");
    this.#schedule();
  }

  /** Slots has news of the lease. */
  nudge(): void {
    this.store.outbox.post("slots");
    this.#schedule();
  }

  wake(): void {
    this.#alarmAt = Infinity;
    this.#tick();
  }

  /** The session, once it needs a person or has ended, or at the deadline. */
  async view(audience: Audience, { until, after }: Wait): Promise<Session> {
    const { store } = this;
    if (store.listeners.size > LIMITS.subscribers && until > Date.now()) {
      throw new Refusal("limit_reached", `A session takes ${LIMITS.subscribers} waiting requests. Ask without wait.`);
    }
    const hasStopped = () => store.state.phase.is === "waiting_human" || hasEnded(store.state.phase.is);
    await within(until - Date.now()).until(
      store,
      () => store.erased || (hasStopped() && store.state.turningSeq > after),
    );
    const isOwed = () =>
      store.outbox.undelivered().some(({ attempts, due_at }) => attempts === 0 && (due_at ?? 0) <= Date.now());
    await within(IN_STEP_MS).until(store, () => store.erased || (store.state.browser.is !== "closing" && !isOwed()));
    const slots = store.state.phase.is === "queued" ? slotsOf(store.env) : undefined;
    const position = await slots?.position(store.spec.id).catch(() => null);
    if (isErasing(store.state)) throw new Refusal("not_found", "The session was deleted.");
    return viewOf(store, audience, position ?? null);
  }

  /** A microtask still falls within the write that the commit began, so the alarm is stored with it. */
  #schedule(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    queueMicrotask(() => {
      this.#isScheduled = false;
      this.#tick();
    });
  }

  #tick(): void {
    const { store } = this;
    if (store.erased) return;
    const now = Date.now();
    let nextAt = this.#backoff.until;
    try {
      if (now >= nextAt) nextAt = this.#advance(now);
    } catch (error) {
      const isInARow = now < this.#backoff.until + LONGEST_BACKOFF_MS;
      const ms = isInARow ? Math.min(this.#backoff.ms * 2, LONGEST_BACKOFF_MS) : 250;
      nextAt = Date.now() + ms;
      this.#backoff = { ms, until: nextAt };
      store.log("The session could not advance", { error: Object(error).stack, retry_in_ms: ms });
    }
    if (store.erased) return;
    // A watchdog that is no longer needed is put off, or it would keep a waiting session from hibernating.
    if (nextAt === this.#alarmAt || (nextAt > this.#alarmAt && nextAt <= now + WATCHDOG_MS)) return;
    this.#alarmAt = nextAt;
    // An alarm for this very moment can be lost when it is set inside `alarm()`.
    void store.storage.setAlarm(Math.max(Math.min(nextAt, now + LONGEST_SLEEP_MS), Date.now() + 1));
  }

  /** Does what is due, and returns when to look again. */
  #advance(now: number): number {
    const { store } = this;
    try {
      expireIfDue(store);
      if (now >= this.#eraseAt) startErasing(store);
      this.#jobs.advance(now);
    } finally {
      // What was committed earlier is delivered even while new commits fail.
      this.#sender.flush(now);
      this.subscribers.notify();
    }
    if (this.#hadTakeover && !isTakenOver(store.state)) this.takeover.dismissViewers();
    this.#hadTakeover = isTakenOver(store.state);
    if (!this.#canErase) return this.#nextDeadline(now);
    void store.erase();
    return Infinity;
  }

  get #eraseAt(): number {
    const { phase } = this.store.state;
    return "endedAt" in phase && !phase.erasing ? eraseAt(phase.endedAt, this.store.settings) : Infinity;
  }

  get #canErase(): boolean {
    const { state, outbox } = this.store;
    const isBusy = state.browser.is !== "none" || this.#jobs.busy || this.browser.files.busy;
    return isErasing(state) && !isBusy && outbox.undelivered().length === 0;
  }

  #nextDeadline(now: number): number {
    const { state, outbox } = this.store;
    const { phase, browser } = state;
    const isWorking = browser.is !== "none" || phase.is === "running" || isErasing(state);
    return Math.min(
      isWorking || this.#jobs.busy || this.#sender.busy ? now + WATCHDOG_MS : Infinity,
      this.#jobs.busy ? Infinity : parkAt(state),
      phase.is === "waiting_human" ? phase.expiresAt : Infinity,
      outbox.nextDueAfter(now),
      this.#eraseAt,
    );
  }
}
