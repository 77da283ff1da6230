import type { BatchListQuery } from "../protocol/batches.ts";

export const BATCH_INDEX_TABLE = "CREATE TABLE batches (position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE);";

/** The ids of an owner's batches, newest first. A batch says the rest itself, so its rows cause no writes here. */
export class BatchIndex {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  put(id: string): void {
    this.#sql.exec("INSERT OR IGNORE INTO batches (id) VALUES (?)", id);
  }

  remove(id: string): void {
    this.#sql.exec("DELETE FROM batches WHERE id = ?", id);
  }

  list({ cursor, limit }: BatchListQuery): { ids: string[]; next_cursor: string | null } {
    const query = "SELECT * FROM batches WHERE position <= ? ORDER BY position DESC LIMIT ?";
    const rows = this.#sql
      .exec<{ position: number; id: string }>(query, Number(cursor ?? Infinity), limit + 1)
      .toArray();
    return { ids: rows.slice(0, limit).map(({ id }) => id), next_cursor: rows[limit]?.position.toString() ?? null };
  }
}
