import type { Keyring } from "../../../crypto/keyring.ts";
import type { SessionEvent } from "../../../protocol/events.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import type { Settings } from "../../../protocol/settings.ts";
import { migrate } from "../../database.ts";
import { configOf, type Env } from "../../env.ts";
import { log } from "../../log.ts";
import { Records } from "../../records.ts";
import { applyChange, type PhaseChange, type Phases } from "../control/phases.ts";
import { Secrets } from "../secrets/secrets.ts";
import { Grants } from "../writes/grants.ts";
import { Ledger } from "../writes/ledger.ts";
import { Caches } from "./caches.ts";
import { type Label, readLabel, writeLabel } from "./label.ts";
import { Outbox } from "./outbox.ts";
import {
  browserOf,
  type FirstRecords,
  type Kinds,
  MIGRATIONS,
  type NewProgress,
  needOf,
  type Spec,
  type State,
} from "./state.ts";
import { upgradeState } from "./upgrade.ts";

/** How far the owner's list may be behind a run's steps. */
const LIST_LAG_MS = 1000;

type NewEvent<Event = SessionEvent> = Event extends SessionEvent ? Pick<Event, "type" | "data"> : never;

/** A session's storage, under one rule: a change, its events and its outbox rows commit together or not at all. */
export class Store {
  readonly settings: Settings;
  readonly keyring: Keyring;
  readonly records: Records<Kinds>;
  readonly outbox: Outbox;
  readonly secrets: Secrets;
  readonly writes: Ledger;
  readonly grants: Grants;
  /** Whatever is kept in memory beside the storage is made here, so that it rolls back with it. */
  readonly caches = new Caches();
  readonly spec: Spec;
  readonly env: Env;
  readonly storage: DurableObjectStorage;
  /** Called after each commit, and may not commit itself. */
  readonly listeners = new Set<() => void>();
  #state: State;
  #isCommitting = false;
  #erased = false;

  /** Opens the stored session, or stores a new one. */
  constructor(storage: DurableObjectStorage, env: Env, first?: FirstRecords) {
    ({ settings: this.settings, keyring: this.keyring } = configOf(env));
    this.env = env;
    this.storage = storage;
    migrate(storage, MIGRATIONS);
    this.records = new Records(storage.sql, this.keyring);
    if (first) for (const kind of ["spec", "state", "secrets"] as const) this.records.put(kind, 0, first[kind]);
    this.spec = this.#load("spec");
    this.#state = upgradeState(this.#load("state"));
    this.secrets = new Secrets(this.records, this.settings, this.caches, () => this.spec.request.http_auth);
    this.writes = new Ledger(this);
    this.grants = new Grants(this.records, this.caches);
    this.outbox = new Outbox(storage.sql);
    const [stored, label] = [readLabel(storage.sql), this.#labelOf(this.#state)];
    if (stored?.keys !== label.keys) this.records.checkReadable();
    if (stored?.keys !== label.keys || stored.unreadable_at !== null) writeLabel(storage.sql, label);
  }

  /** Change it only inside `commit`. */
  get state(): Readonly<State> {
    return this.#state;
  }

  get erased(): boolean {
    return this.#erased;
  }

  /** Commits may nest; the outermost one is the transaction. */
  commit<T>(change: (state: State) => T): T {
    if (this.#isCommitting) return change(this.#state);
    if (this.#erased) throw new Error("The session was erased.");
    const before = structuredClone(this.#state);
    let value: T;
    this.#isCommitting = true;
    try {
      value = this.caches.guard(() => this.storage.transactionSync(() => this.#apply(change, before)));
    } catch (error) {
      this.#state = before;
      throw error;
    } finally {
      this.#isCommitting = false;
    }
    this.notify();
    return value;
  }

  update(changes: Partial<Omit<State, keyof Phases>>): void {
    this.commit((state) => Object.assign(state, changes));
  }

  notify(): void {
    for (const listener of this.listeners) listener();
  }

  emit({ type, data }: NewEvent): void {
    this.commit((state) => {
      const seq = ++state.lastSeq;
      const envelope = { v: 1, session_id: this.spec.id, run: state.run, seq, at: new Date().toISOString() };
      // `type` and `data` arrive as a matching pair, which the compiler forgets once they are apart.
      const event = { ...envelope, type, data } as SessionEvent;
      this.records.put("event", seq, event);
      if (type === "state" || type === "interrupt") state.turningSeq = seq;
      if (isForWebhook(event, this.spec.request.webhook)) this.outbox.post("webhook", seq);
    });
  }

  /** A run's last event is its final state, so what happens while its browser closes makes no event. */
  progress(note: NewProgress): void {
    if (!hasEnded(this.#state.phase.is)) this.emit({ type: "progress", data: { step: this.#state.step, ...note } });
  }

  /** The one way in which the phases change. A new status is an event. */
  move(change: PhaseChange): void {
    this.commit((state) => {
      const previous = state.phase.is;
      Object.assign(state, applyChange(state, change, Date.now()));
      const [status, reason] = [state.phase.is, "reason" in change ? change.reason : change.is];
      if (status === previous) return;
      this.emit({ type: "state", data: { status, previous, reason } });
      this.outbox.post("registry");
      // To a batch, a row that is queued is already running.
      if (this.spec.batch && status !== "running") this.outbox.post("batch");
      this.log("state", { status, previous, reason });
    });
  }

  log(message: string, details: object = {}): void {
    log(this.spec.id, message, this.secrets.redactAll(details));
  }

  async erase(): Promise<void> {
    this.#erased = true;
    await Promise.all([this.storage.deleteAlarm(), this.storage.deleteAll()]);
    this.notify();
  }

  #apply<T>(change: (state: State) => T, before: State): T {
    const state = this.#state;
    const value = change(state);
    if (browserOf(state) !== browserOf(before)) this.progress({ kind: "browser", browser: browserOf(state) });
    if (JSON.stringify(needOf(this.spec, state)) !== JSON.stringify(needOf(this.spec, before)))
      this.outbox.post("slots");
    if (state.step !== before.step || state.url !== before.url)
      this.outbox.postBy("registry", Date.now() + LIST_LAG_MS);
    const label = this.#labelOf(state);
    if (JSON.stringify(label) !== JSON.stringify(this.#labelOf(before))) writeLabel(this.storage.sql, label);
    state.revision++;
    state.updatedAt = "endedAt" in state.phase ? state.phase.endedAt : Date.now();
    this.records.put("state", 0, state);
    return value;
  }

  #labelOf({ phase, browser }: State): Label {
    return {
      id: this.spec.id,
      owner: this.spec.owner,
      browser_id: browser.is === "none" ? null : (browser.id ?? null),
      keys: this.keyring.prefixes.join(),
      unreadable_at: null,
      ended_at: "endedAt" in phase ? phase.endedAt : null,
    };
  }

  #load<Kind extends "spec" | "state">(kind: Kind): Kinds[Kind] {
    const value = this.records.get(kind);
    if (!value) throw new Error(`The session has no ${kind}.`);
    return value;
  }
}

function isForWebhook(event: SessionEvent, webhook: Spec["request"]["webhook"]): boolean {
  if (!webhook) return false;
  if (webhook.events) return webhook.events.includes(event.type);
  if (webhook.format === "slack") return event.type === "interrupt";
  return event.type === "state" ? event.data.status === "cancelled" : event.type !== "progress";
}
