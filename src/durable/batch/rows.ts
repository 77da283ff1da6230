import type { Batch, RowStatus } from "../../protocol/batches.ts";

export const ROWS_TABLE = `
  CREATE TABLE rows (
    position INTEGER PRIMARY KEY, status TEXT NOT NULL, session_id TEXT, run INTEGER NOT NULL DEFAULT 0,
    seq INTEGER NOT NULL DEFAULT 0, owed INTEGER NOT NULL DEFAULT 0, retried INTEGER NOT NULL DEFAULT 0
  );
  CREATE INDEX rows_by_status ON rows (status, position);`;

/** All that is known of a row and is not private. */
export type Row = {
  position: number;
  status: RowStatus;
  /** Set once a session is known to exist. A skipped row has another's. */
  session_id: string | null;
  /** The session's run and its latest event, as last heard. */
  run: number;
  seq: number;
  /** 1 while the row's session has yet to be created or, if there is one, to be sent its follow-up. */
  owed: number;
  retried: number;
};

type Counts = Batch["counts"];

/** A batch's rows. Every change also goes into the counts that it is given, so that nothing is ever counted anew. */
export class Rows {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  add(position: number, counts: Counts): void {
    this.#sql.exec("INSERT INTO rows (position, status) VALUES (?, 'pending')", position);
    counts.total++;
    counts.pending++;
  }

  get(position: number): Row | undefined {
    return this.#sql.exec<Row>("SELECT * FROM rows WHERE position = ?", position).toArray()[0];
  }

  list({ status, from = 0, limit = -1 }: { status?: RowStatus; from?: number; limit?: number }): Row[] {
    const query = `SELECT * FROM rows WHERE ${status ? "status = ? AND" : ""} position >= ? ORDER BY position LIMIT ?`;
    return this.#sql.exec<Row>(query, ...(status ? [status] : []), from, limit).toArray();
  }

  listUnderWay(): Row[] {
    return [...this.list({ status: "running" }), ...this.list({ status: "waiting_human" })];
  }

  update(row: Row, changes: Partial<Row>, counts: Counts): void {
    const { position, status, session_id, run, seq, owed } = { ...row, ...changes };
    const query = "UPDATE rows SET status = ?, session_id = ?, run = ?, seq = ?, owed = ? WHERE position = ?";
    this.#sql.exec(query, status, session_id, run, seq, owed, position);
    counts[row.status]--;
    counts[status]++;
  }

  retryFailed(counts: Counts): void {
    this.#sql.exec("UPDATE rows SET status = 'pending', retried = 1 WHERE status = 'failed'");
    counts.pending += counts.failed;
    counts.failed = 0;
  }

  /** A row that waited for its retry has run, and may have written, so it stays a failed one. */
  cancelPending(counts: Counts): void {
    const query = "SELECT count(*) AS n FROM rows WHERE status = 'pending' AND retried";
    const retried = this.#sql.exec<{ n: number }>(query).one().n;
    this.#sql.exec("UPDATE rows SET status = iif(retried, 'failed', 'cancelled') WHERE status = 'pending'");
    counts.failed += retried;
    counts.cancelled += counts.pending - retried;
    counts.pending = 0;
  }

  /** For erasure, after which no one reads the counts. */
  remove(position: number): void {
    this.#sql.exec("DELETE FROM rows WHERE position = ?", position);
  }

  removeThoseWithoutSessions(): void {
    this.#sql.exec("DELETE FROM rows WHERE status = 'skipped' OR (session_id IS NULL AND NOT owed)");
  }
}
