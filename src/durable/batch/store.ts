import type { Grant } from "../../browser/actions/approval.ts";
import { hashJson } from "../../crypto/ids.ts";
import type { Batch, BatchStatus } from "../../protocol/batches.ts";
import type { Input } from "../../protocol/inputs.ts";
import type { TokenUsage } from "../../protocol/session.ts";
import { migrate } from "../database.ts";
import { configOf, type Env } from "../env.ts";
import { RECORDS_TABLE, Records } from "../records.ts";
import { type Course, NO_EXPERIENCE, type Stop } from "./decide.ts";
import type { Outcome } from "./outcome.ts";
import { ROWS_TABLE, Rows } from "./rows.ts";

const MIGRATIONS = [`${RECORDS_TABLE} ${ROWS_TABLE}`];

/** The encrypted records. Those without a note have the id 0. */
export interface Kinds {
  /** For idempotency: of the body that created it, and of the same with its file's bytes in place of the file's id. */
  digests: string[];
  /** By row. */
  input: Input;
  /** By row: how its latest run ended, and what all of its runs have used. */
  outcome: Pick<Outcome, "result" | "error"> & { usage?: TokenUsage };
  /** The fields of all inputs, and those of the results' data so far. */
  inputFields: string[];
  dataFields: string[];
  /** The approvals that were given with `always`, in any row. */
  grants: Grant[];
}

/** It holds nothing private, so a batch whose secret is lost can still be cancelled and erased. */
export interface State extends Course, Pick<Batch, "id" | "routine" | "usage"> {
  owner: string;
  origin: string;
  /** The scoped key that started it, whose policy binds its rows. */
  keyId?: string;
  /** Keeps its sessions apart from those of a deleted batch that had the same Idempotency-Key. */
  nonce: string;
  status: BatchStatus | "erasing";
  stopped: Stop | null;
  /** Until the rows that were under way have ended. A follow-up that a caller later sends to a row is left to run. */
  isCancelling: boolean;
  /** Whether the Registry has it in the owner's list. */
  isListed: boolean;
  seq: number;
  /** When a row last began to wait for a person. */
  askingSeq: number;
  createdAt: number;
  updatedAt: number;
}

export interface NewBatch extends Pick<Kinds, "digests"> {
  facts: Pick<
    State,
    "id" | "owner" | "origin" | "keyId" | "nonce" | "routine" | "routineId" | "concurrency" | "stopped"
  >;
  inputs: Input[];
}

/** A batch's storage. The state, the rows and the records commit together or not at all. */
export class BatchStore {
  readonly env: Env;
  readonly storage: DurableObjectStorage;
  readonly records: Records<Kinds>;
  readonly rows: Rows;
  /** Called after each commit. */
  readonly listeners = new Set<() => void>();
  #state: State;
  #erased = false;

  /** Opens the stored batch, or stores a new one. */
  constructor(storage: DurableObjectStorage, env: Env, first?: NewBatch) {
    this.env = env;
    this.storage = storage;
    this.records = new Records(storage.sql, configOf(env).keyring);
    this.rows = new Rows(storage.sql);
    const state = storage.transactionSync(() => {
      migrate(storage, MIGRATIONS);
      if (first) this.#storeFirst(first);
      return storage.kv.get<State>("state");
    });
    if (!state) throw new Error("The batch has no state.");
    this.#state = state;
  }

  get state(): Readonly<State> {
    return this.#state;
  }

  get erased(): boolean {
    return this.#erased;
  }

  commit(change: (state: State) => void): void {
    if (this.#erased) return;
    const state = { ...structuredClone(this.#state), seq: this.#state.seq + 1, updatedAt: Date.now() };
    this.storage.transactionSync(() => {
      change(state);
      this.storage.kv.put("state", state);
    });
    this.#state = state;
    this.#notify();
  }

  /** A row can have no other session, however often it is started. */
  sessionIdOf(position: number): string {
    return `ses_${hashJson([this.#state.id, this.#state.nonce, position]).slice(0, 24)}`;
  }

  async erase(): Promise<void> {
    this.#erased = true;
    await Promise.all([this.storage.deleteAlarm(), this.storage.deleteAll()]);
    this.#notify();
  }

  #notify(): void {
    for (const listener of this.listeners) listener();
  }

  #storeFirst({ facts, digests, inputs }: NewBatch): void {
    const state: State = {
      ...facts,
      ...NO_EXPERIENCE,
      status: facts.stopped ? "stopped" : "running",
      counts: { total: 0, pending: 0, running: 0, waiting_human: 0, completed: 0, failed: 0, skipped: 0, cancelled: 0 },
      usage: { input_tokens: 0, cached_input_tokens: 0, output_tokens: 0, cost_usd: 0 },
      isCancelling: false,
      isListed: false,
      seq: 1,
      askingSeq: 0,
      createdAt: Date.now(),
      updatedAt: Date.now(),
    };
    for (const [position, input] of inputs.entries()) {
      this.rows.add(position, state.counts);
      this.records.put("input", position, input);
    }
    this.records.put("digests", 0, digests);
    this.records.put("inputFields", 0, [...new Set(inputs.flatMap(Object.keys))]);
    this.storage.kv.put("state", state);
  }
}
