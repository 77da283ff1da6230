import type { SessionPage, SessionSummary } from "../protocol/replies.ts";
import type { ListQuery } from "../protocol/requests.ts";

export const RUN_INDEX_TABLES = `
  CREATE TABLE runs (position TEXT PRIMARY KEY, version INTEGER NOT NULL, summary TEXT NOT NULL);
  CREATE TABLE tags (tag TEXT, position TEXT, PRIMARY KEY (tag, position)) WITHOUT ROWID;
  CREATE INDEX tags_of_run ON tags (position);`;

/** Counting this many rows of a tag is enough to tell a rare one from a common one. */
const SAMPLE_ROWS = 500;
const EVERY_RUN = "";

/** An owner's sessions, newest first. Each value that a filter can ask for is a tag, so one index serves them all. */
export class RunIndex {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  put(summary: SessionSummary, version: number): void {
    const position = positionOf(summary);
    const newer = this.#sql.exec("SELECT 1 FROM runs WHERE position = ? AND version > ?", position, version);
    if (newer.toArray().length > 0) return;
    this.#sql.exec("REPLACE INTO runs VALUES (?, ?, ?)", position, version, JSON.stringify(summary));
    const tags = JSON.stringify(tagsOf(summary));
    this.#sql.exec(
      "DELETE FROM tags WHERE position = ? AND tag NOT IN (SELECT value FROM json_each(?))",
      position,
      tags,
    );
    this.#sql.exec("INSERT OR IGNORE INTO tags SELECT value, ? FROM json_each(?)", position, tags);
  }

  remove(summary: SessionSummary): void {
    this.#sql.exec("DELETE FROM runs WHERE position = ?", positionOf(summary));
    this.#sql.exec("DELETE FROM tags WHERE position = ?", positionOf(summary));
  }

  /** Reads every row. Only a session that can no longer read its own time of creation asks. */
  find(id: string): SessionSummary | undefined {
    const query = "SELECT summary FROM runs WHERE substr(position, instr(position, '.') + 1) = ?";
    const [row] = this.#sql.exec<{ summary: string }>(query, id).toArray();
    return row && JSON.parse(row.summary);
  }

  /** Walks the rarest tag, and looks up the others for each row of it. */
  list(query: ListQuery): SessionPage {
    const [rarest, ...others] = tagsOf(query)
      .map((tag) => ({ tag, rows: tag === EVERY_RUN ? Infinity : this.#sample(tag) }))
      .sort((a, b) => a.rows - b.rows)
      .map(({ tag }) => tag);
    const after = query.created_after ? stamp(Date.parse(query.created_after) + 1) : "";
    const before = [query.cursor, query.created_before && stamp(Date.parse(query.created_before)), "~"];
    const hasTag = "AND EXISTS (SELECT 1 FROM tags other WHERE other.tag = ? AND other.position = tags.position)";
    const rows = this.#sql
      .exec<{ position: string; summary: string }>(
        `SELECT position, summary FROM tags CROSS JOIN runs USING (position)
         WHERE tag = ? AND position > ? AND position < ? ${others.map(() => hasTag).join(" ")}
         ORDER BY position DESC LIMIT ?`,
        ...[rarest, after, before.filter(Boolean).sort()[0], ...others, query.limit + 1],
      )
      .toArray();
    const page = rows.slice(0, query.limit);
    return {
      sessions: page.map(({ summary }) => JSON.parse(summary)),
      next_cursor: rows.length > page.length ? (page.at(-1)?.position ?? null) : null,
    };
  }

  #sample(tag: string): number {
    const count = "SELECT count(*) AS rows FROM (SELECT 1 FROM tags WHERE tag = ? LIMIT ?)";
    return this.#sql.exec<{ rows: number }>(count, tag, SAMPLE_ROWS).one().rows;
  }
}

function tagsOf({ status, success, metadata }: SessionSummary | ListQuery): string[] {
  const given = Object.entries({ status, success }).filter(([, value]) => value !== undefined && value !== null);
  return [
    EVERY_RUN,
    ...given.map(([name, value]) => `${name}=${value}`),
    ...Object.entries(metadata).map(([key, value]) => JSON.stringify([key, String(value)])),
  ];
}

function stamp(time: number): string {
  return String(Math.max(0, time)).padStart(15, "0");
}

/** Sorts by time as text, and never changes, which makes it a stable cursor. */
function positionOf({ created_at, id }: SessionSummary): string {
  return `${stamp(Date.parse(created_at))}.${id}`;
}
