import type { Keyring } from "../../../crypto/keyring.ts";
import type { Progress, SessionEvent } from "../../../protocol/events.ts";
import { canMove, type Status } from "../../../protocol/lifecycle.ts";
import type { Settings } from "../../../protocol/settings.ts";
import { migrate } from "../../database.ts";
import { configOf, type Env } from "../../env.ts";
import { log } from "../../log.ts";
import { Records } from "../../records.ts";
import { Secrets } from "../secrets/secrets.ts";
import { Writes } from "../writes/ledger.ts";
import { Outbox } from "./outbox.ts";
import { browserOf, type Kinds, MIGRATIONS, needOf, type Spec, type State } from "./state.ts";

type Happening<Event = SessionEvent> = Event extends SessionEvent ? Pick<Event, "type" | "data"> : never;
type Note<Kind = Progress> = Kind extends Progress ? Omit<Kind, "step"> : never;

/** A session's storage, under one rule: a change, its events and its outbox rows commit together or not at all. */
export class Store {
  readonly settings: Settings;
  readonly keyring: Keyring;
  readonly records: Records<Kinds>;
  readonly outbox: Outbox;
  readonly secrets: Secrets;
  readonly writes = new Writes(this);
  readonly spec: Spec;
  readonly env: Env;
  readonly storage: DurableObjectStorage;
  /** Called after each commit, and may not commit itself. */
  readonly listeners = new Set<() => void>();
  #state: State;
  #depth = 0;
  #erased = false;

  /** Opens the stored session, or stores a new one. */
  constructor(storage: DurableObjectStorage, env: Env, fresh?: Pick<Kinds, "spec" | "state" | "secrets">) {
    ({ settings: this.settings, keyring: this.keyring } = configOf(env));
    this.env = env;
    this.storage = storage;
    migrate(storage, MIGRATIONS);
    this.records = new Records(storage.sql, this.keyring);
    if (fresh) for (const kind of ["spec", "state", "secrets"] as const) this.records.put(kind, 0, fresh[kind]);
    this.spec = this.#load("spec");
    this.#state = this.#load("state");
    this.secrets = new Secrets(this.records, this.settings);
    this.outbox = new Outbox(storage.sql);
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
    if (this.#depth > 0) return change(this.#state);
    if (this.#erased) throw new Error("The session was erased.");
    this.#depth++;
    try {
      return this.storage.transactionSync(() => this.#apply(change));
    } catch (error) {
      this.#state = this.#load("state");
      throw error;
    } finally {
      this.#depth--;
      this.notify();
    }
  }

  update(changes: Partial<State>): void {
    this.commit((state) => Object.assign(state, changes));
  }

  notify(): void {
    for (const listener of this.listeners) listener();
  }

  emit({ type, data }: Happening): void {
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
  progress(note: Note): void {
    if (this.#state.endedAt === null) this.emit({ type: "progress", data: { step: this.#state.step, ...note } });
  }

  move(status: Status, reason: string): void {
    this.commit((state) => {
      const previous = state.status;
      if (!canMove(previous, status)) throw new Error(`A session cannot go from ${previous} to ${status}.`);
      state.status = status;
      if (status === "queued") state.turn++;
      this.emit({ type: "state", data: { status, previous, reason } });
      this.outbox.post("registry");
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

  #apply<T>(change: (state: State) => T): T {
    const state = this.#state;
    const before = { need: JSON.stringify(needOf(this.spec, state)), browser: browserOf(state) };
    const value = change(state);
    if (browserOf(state) !== before.browser) this.progress({ kind: "browser", browser: browserOf(state) });
    if (JSON.stringify(needOf(this.spec, state)) !== before.need) this.outbox.post("slots");
    state.revision++;
    state.updatedAt = state.endedAt ?? Date.now();
    this.records.put("state", 0, state);
    return value;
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
  return event.type === "state" ? event.data.status === "cancelled" : event.type !== "progress";
}
