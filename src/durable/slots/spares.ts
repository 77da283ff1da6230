import { LIMITS } from "../../protocol/limits.ts";
import { readNumber } from "./tables.ts";

/** A spare that is still on record this long after the order to close it lost that order in a crash. */
const CLOSE_AGAIN_MS = 10_000;

/** Browsers that a batch's row has left running for the next row. One with no `batch` only waits to be closed. */
export class Spares {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  get count(): number {
    return readNumber(this.#sql, "SELECT count(*) FROM spares");
  }

  get nextCloseAt(): number {
    return this.#sql.exec<{ at: number | null }>("SELECT min(close_at) AS at FROM spares").one().at ?? Infinity;
  }

  add(id: string, owner: string, batch: string, now: number): void {
    const closeAt = now + LIMITS.spare_browser_seconds * 1000;
    this.#sql.exec("REPLACE INTO spares VALUES (?, ?, ?, ?)", id, owner, batch, closeAt);
  }

  /** For a browser that no session will use or close. */
  addUnwanted(id: string, owner: string): void {
    this.#sql.exec("REPLACE INTO spares VALUES (?, ?, NULL, 0)", id, owner);
  }

  /** Takes the latest, so that a batch which needs fewer browsers than before lets the others close. */
  take(owner: string, batch: string | null, now: number): string | undefined {
    const query = `DELETE FROM spares WHERE id = (
                     SELECT id FROM spares WHERE owner = ? AND batch = ? AND close_at > ? ORDER BY close_at DESC LIMIT 1
                   ) RETURNING id`;
    return this.#sql.exec<{ id: string }>(query, owner, batch, now).toArray()[0]?.id;
  }

  /** Gives spares up until as many are closing as browsers are short, and returns how many are short still. */
  dismiss(short: number): number {
    if (short <= 0) return 0;
    const first = "SELECT id FROM spares ORDER BY batch IS NOT NULL, close_at LIMIT ?";
    this.#sql.exec(`UPDATE spares SET batch = NULL, close_at = 0 WHERE batch IS NOT NULL AND id IN (${first})`, short);
    return Math.max(0, short - this.count);
  }

  /** Returns those that are to be closed now. Each counts as open until it is removed. */
  startClosing(now: number): string[] {
    const query = "UPDATE spares SET batch = NULL, close_at = ? WHERE close_at <= ? RETURNING id";
    return this.#sql
      .exec<{ id: string }>(query, now + CLOSE_AGAIN_MS, now)
      .toArray()
      .map(({ id }) => id);
  }

  remove(id: string): void {
    this.#sql.exec("DELETE FROM spares WHERE id = ?", id);
  }
}
