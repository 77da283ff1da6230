// What a routine keeps of its sessions, until they are erased: which run it has counted, and where a model is at work.

export const SESSIONS_TABLE = `CREATE TABLE sessions (
  id TEXT PRIMARY KEY, routine TEXT NOT NULL, counted_run INTEGER NOT NULL DEFAULT 0, batch TEXT, repairs_until INTEGER
);
CREATE INDEX repairs ON sessions (routine, repairs_until);`;

/** A session that can no longer report, or that waits for a person for long, holds others up for no longer than this. */
const REPAIR_MS = 3_600_000;

export interface Repair {
  routine: string;
  version: number;
  session: string;
  run: number;
  /** The repair waits while another of this batch is under way. */
  batch?: string;
}

export class SessionTable {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  isRepairing(routine: string): boolean {
    return this.#listRepairs(routine).length > 0;
  }

  /** Returns false if the session has to wait for its turn. */
  startRepair({ routine, session, run, batch }: Repair): boolean {
    if (this.#listRepairs(routine).some((other) => other.batch === batch && other.id !== session)) return false;
    this.#sql.exec(
      `INSERT INTO sessions VALUES (?1, ?2, 0, ?3, ?4)
       ON CONFLICT DO UPDATE SET batch = ?3, repairs_until = ?4 WHERE counted_run < ?5`,
      ...[session, routine, batch ?? null, Date.now() + REPAIR_MS, run],
    );
    return true;
  }

  /** Returns false for a run that has been reported before. */
  endRun(routine: string, session: string, run: number): boolean {
    const upsert = `INSERT INTO sessions (id, routine, counted_run) VALUES (?1, ?2, ?3)
      ON CONFLICT DO UPDATE SET counted_run = ?3, repairs_until = NULL WHERE counted_run < ?3 RETURNING id`;
    return this.#sql.exec(upsert, session, routine, run).toArray().length > 0;
  }

  remove(session: string): void {
    this.#sql.exec("DELETE FROM sessions WHERE id = ?", session);
  }

  removeAll(routine: string): void {
    this.#sql.exec("DELETE FROM sessions WHERE routine = ?", routine);
  }

  #listRepairs(routine: string) {
    const query = "SELECT id, batch FROM sessions WHERE routine = ? AND repairs_until > ?";
    return this.#sql.exec<{ id: string; batch: string | null }>(query, routine, Date.now()).toArray();
  }
}
