import { clipAddress, clipMethod } from "../../../browser/addresses.ts";
import { isForSameAddress } from "../../../browser/gate/grant.ts";
import { isDoubtful, type WriteOutcome } from "../../../browser/gate/report.ts";
import type { Write } from "../../../protocol/actions.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { Records } from "../../records.ts";
import type { Cached, Caches } from "../storage/caches.ts";
import type { Kinds, NewProgress, State } from "../storage/state.ts";

/** What the ledger uses of the store. */
interface LedgerStore {
  storage: { sql: SqlStorage };
  records: Records<Kinds>;
  caches: Caches;
  commit<T>(change: (state: State) => T): T;
  progress(note: NewProgress): void;
}

type Grant = Kinds["grants"][number];

/**
 * A write goes `sent`, `settled` (it has an outcome), `told` (the model is about to hear of it) and `covered` (that
 * result is in the journal, with a checkpoint). Only a covered write is safe from doubt when the browser is lost.
 */
type Row = Omit<Write, "id" | "in_doubt"> & { number: number; in_doubt: number; operation: string | null };

function toWrite({ number, step, method, url, status, in_doubt, by }: Row): Write {
  return { id: `w${number}`, step, method, url, status, in_doubt: in_doubt === 1, by };
}

function numberOf(id: string): number {
  return Number(id.trim().slice(1));
}

/** The log of writes, their doubt, and the grants that let held ones go. */
export class Writes {
  readonly #store: LedgerStore;
  /** Kept in case the request turns out never to have left. */
  readonly #usedGrants: Cached<Record<string, Grant>>;
  /** The gate asks for these on every request. */
  readonly #doubts: Cached<(Write & Pick<Row, "operation">)[]>;
  readonly #grants: Cached<Grant[]>;

  constructor(store: LedgerStore) {
    this.#store = store;
    this.#usedGrants = store.caches.create(() => ({}));
    this.#doubts = store.caches.create(() =>
      this.#query("SELECT * FROM writes WHERE in_doubt").map((row) => ({ ...toWrite(row), operation: row.operation })),
    );
    this.#grants = store.caches.create(() => store.records.get("grants") ?? []);
  }

  list(firstStep = 0, lastStep = Infinity): Write[] {
    return this.#query("SELECT * FROM writes WHERE step BETWEEN ? AND ? ORDER BY number", firstStep, lastStep).map(
      toWrite,
    );
  }

  uncovered(): Write[] {
    return this.#query("SELECT * FROM writes WHERE stage != 'covered' ORDER BY +number").map(toWrite);
  }

  doubts(): (Write & Pick<Row, "operation">)[] {
    return this.#doubts.get();
  }

  has(stage: "sent" | "told"): boolean {
    return this.#query("SELECT * FROM writes WHERE stage != 'covered' AND stage = ? LIMIT 1", stage).length > 0;
  }

  get full(): boolean {
    return this.#query("SELECT * FROM writes WHERE number >= ?", LIMITS.writes_per_session).length > 0;
  }

  record(write: Pick<Row, "method" | "url" | "operation" | "by">, grantId?: string): string {
    if (this.full) throw new Error(`The session has reached its limit of ${LIMITS.writes_per_session} writes.`);
    return this.#store.commit(({ step }) => {
      // Doubt about a write that has no operation blocks every operation at its address, which is the safe side.
      const operation = (write.operation?.length ?? 0) > LIMITS.write_url_chars ? null : write.operation;
      const insert = "INSERT INTO writes VALUES (NULL, ?, ?, ?, ?, ?, NULL, 0, 'sent')";
      const [id = ""] = this.#change(
        insert,
        step,
        clipMethod(write.method),
        clipAddress(write.url),
        operation,
        write.by,
      );
      const used = this.grants().find((grant) => grant.id === grantId);
      if (used) this.#usedGrants.set({ ...this.#usedGrants.get(), [id]: used });
      if (used) this.#setGrants(this.grants().filter((grant) => grant !== used));
      return id;
    });
  }

  /** A write may settle twice, as when its answer breaks off. The later outcome stands, and doubt stays. */
  settle(id: string, outcome: WriteOutcome): void {
    this.#store.commit(() => {
      const status = typeof outcome === "number" ? outcome : null;
      const update = `UPDATE writes SET status = coalesce(?, status), in_doubt = max(in_doubt, ?), stage = ?
                      WHERE number = ?`;
      const stage = outcome === "unsent" ? "covered" : "settled";
      this.#change(update, status, Number(isDoubtful(outcome)), stage, numberOf(id));
      const { [id]: used, ...others } = this.#usedGrants.get();
      this.#usedGrants.set(others);
      if (used && outcome === "unsent") this.#setGrants([...this.grants(), used]);
    });
  }

  markTold(): void {
    this.#query("UPDATE writes SET stage = 'told' WHERE stage != 'covered' AND stage = 'settled'");
  }

  coverTold(): void {
    this.#query("UPDATE writes SET stage = 'covered' WHERE stage != 'covered' AND stage = 'told'");
  }

  /** For writes of an earlier browser, once the model has been told of them. */
  cover(ids: string[]): void {
    const update = "UPDATE writes SET stage = 'covered' WHERE number IN (SELECT value FROM json_each(?))";
    this.#query(update, JSON.stringify(ids.map(numberOf)));
  }

  doubt(which: "sent" | "all"): void {
    const update = "UPDATE writes SET in_doubt = 1 WHERE stage != 'covered' AND ?1 IN (stage, 'all') AND NOT in_doubt";
    this.#change(update, which);
  }

  clearDoubt(id: string): void {
    this.#change("UPDATE writes SET in_doubt = 0, stage = 'covered' WHERE number = ?", numberOf(id));
  }

  grants(): Grant[] {
    return this.#grants.get();
  }

  /**
   * A grant has the id of the safe point at which it was given. It replaces an unused one for the same address, since
   * to approve a changed request is not to approve both.
   */
  addGrant(grant: Grant): void {
    this.#setGrants([...this.grants().filter((earlier) => !isForSameAddress(earlier, grant)), grant]);
  }

  dropGrants(): void {
    this.#usedGrants.forget();
    this.#setGrants([]);
  }

  #setGrants(grants: Grant[]): void {
    this.#store.records.put("grants", 0, grants);
    this.#grants.forget();
  }

  /** Each write that changes is an event. */
  #change(statement: string, ...values: unknown[]): string[] {
    return this.#store.commit(() => {
      const changed = this.#query(`${statement} RETURNING *`, ...values).map(toWrite);
      for (const write of changed) this.#store.progress({ kind: "write", write });
      if (this.#doubts.get().length || changed.some((write) => write.in_doubt)) this.#doubts.forget();
      return changed.map(({ id }) => id);
    });
  }

  #query(statement: string, ...values: unknown[]): Row[] {
    return this.#store.storage.sql.exec<Row>(statement, ...values).toArray();
  }
}
