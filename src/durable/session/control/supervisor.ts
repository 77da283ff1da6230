import { within } from "../../../agent/index.ts";
import { Refusal } from "../../../protocol/errors.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { Session } from "../../../protocol/session.ts";
import { slotsOf } from "../../env.ts";
import { SessionBrowser } from "../browser/session-browser.ts";
import { Takeover } from "../browser/takeover.ts";
import { expireIfDue } from "../interrupts/interrupts.ts";
import { OutboxSender } from "../output/outbox-sender.ts";
import { Subscribers } from "../output/subscribers.ts";
import { type Audience, viewOf } from "../output/view.ts";
import type { Store } from "../storage/store.ts";
import { startErasing } from "./endings.ts";
import { JobRunner } from "./job-runner.ts";

/** While there is work in memory, an alarm stands this far ahead, to take it up again after a crash. */
const WATCHDOG_MS = 5000;
/** How long a reply waits for Slots and the Registry, so that its reader finds them in step with it. */
const IN_STEP_MS = 2000;
const DAY_MS = 86_400_000;
const LONGEST_SLEEP_MS = 365 * DAY_MS;

export interface Wait {
  until: number;
  after: number;
}

/** Keeps a stored session moving. After every commit and at every alarm it does what is due, and sets the one alarm. */
export class Supervisor {
  readonly store: Store;
  readonly seat: SessionBrowser;
  readonly subscribers: Subscribers;
  readonly takeover: Takeover;
  readonly #jobs: JobRunner;
  readonly #sender: OutboxSender;
  #alarmAt = Infinity;
  #isScheduled = false;
  #hadTakeover: boolean;

  constructor(ctx: DurableObjectState, store: Store) {
    this.store = store;
    this.seat = new SessionBrowser(store);
    this.subscribers = new Subscribers(ctx, store);
    this.takeover = new Takeover(ctx, store);
    this.#jobs = new JobRunner(store, this.seat, this.takeover);
    this.#sender = new OutboxSender(store, (need, lease) => this.#jobs.takeLease(need, lease));
    this.#hadTakeover = store.state.takeover;
    store.listeners.add(() => this.#schedule());
    // A browser that is on record but not in memory went with an earlier life of this object.
    this.seat.lose("the service restarted");
    if (store.state.status === "running" || store.state.takeover) store.outbox.post("slots");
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
    const hasStopped = () => store.state.status === "waiting_human" || hasEnded(store.state.status);
    await within(until - Date.now()).until(
      store,
      () => store.erased || (hasStopped() && store.state.turningSeq > after),
    );
    const isOwed = () => store.outbox.undelivered().some(({ attempts }) => attempts === 0);
    await within(IN_STEP_MS).until(store, () => store.erased || (!store.state.seat?.closing && !isOwed()));
    const slots = store.state.status === "queued" ? slotsOf(store.env) : undefined;
    const position = await slots?.position(store.spec.id).catch(() => null);
    if (store.state.erasing) throw new Refusal("not_found", "The session was deleted.");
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
    let nextAt = now + WATCHDOG_MS;
    try {
      expireIfDue(store);
      if (now >= this.#eraseAt) startErasing(store);
      this.#jobs.advance(now);
      this.#sender.flush(now);
      this.subscribers.notify();
      if (this.#hadTakeover && !store.state.takeover) this.takeover.dismissViewers();
      this.#hadTakeover = store.state.takeover;
      if (this.#canErase) return void store.erase();
      nextAt = this.#nextDeadline(now);
    } catch (error) {
      store.log("The session could not advance", { error: Object(error).stack });
    }
    // A watchdog that is no longer needed is put off, or it would keep a waiting session from hibernating.
    if (nextAt === this.#alarmAt || (nextAt > this.#alarmAt && nextAt <= now + WATCHDOG_MS)) return;
    this.#alarmAt = nextAt;
    // An alarm for this very moment can be lost when it is set inside `alarm()`.
    void store.storage.setAlarm(Math.max(Math.min(nextAt, now + LONGEST_SLEEP_MS), Date.now() + 1));
  }

  get #eraseAt(): number {
    const { endedAt, erasing } = this.store.state;
    return endedAt === null || erasing ? Infinity : endedAt + this.store.settings.RETENTION_DAYS * DAY_MS;
  }

  get #canErase(): boolean {
    const { state, outbox } = this.store;
    return state.erasing && !state.seat && !this.#jobs.busy && !this.seat.files.busy && !outbox.undelivered().length;
  }

  #nextDeadline(now: number): number {
    const { seat, status, interrupt, erasing } = this.store.state;
    const isWorking = seat || status === "running" || erasing || this.#jobs.busy || this.#sender.busy;
    return Math.min(
      isWorking ? now + WATCHDOG_MS : Infinity,
      this.#jobs.busy ? Infinity : this.#jobs.parkAt,
      interrupt ? Date.parse(interrupt.expires_at) : Infinity,
      this.store.outbox.nextDueAfter(now),
      this.#eraseAt,
    );
  }
}
