/** Each kind but `webhook` has one row, which stands for "send the latest", so a slow receiver causes no backlog. */
export type OutboxKind = "slots" | "registry" | "profile" | "files" | "routine" | "batch" | "webhook";

export type OutboxRow = {
  kind: OutboxKind;
  id: number;
  version: number;
  /** Null once it was delivered or given up. */
  due_at: number | null;
  attempts: number;
  outcome: string | null;
  delivered: number;
};

export interface SendResult {
  delivered: boolean;
  outcome?: string;
  /** When to send it again: a retry, or the renewal of a lease. */
  againInMs?: number;
}

/** What a session has yet to tell others. */
export class Outbox {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  post(kind: OutboxKind, id = 0): void {
    this.#sql.exec(
      `INSERT INTO outbox VALUES (?1, ?2, 1, ?3, 0, NULL, 0)
       ON CONFLICT DO UPDATE SET version = version + 1, due_at = ?3, attempts = 0, delivered = 0`,
      ...[kind, id, Date.now()],
    );
  }

  /** For news that can wait, and that later news may join. */
  postBy(kind: OutboxKind, time: number): void {
    this.#sql.exec(
      `INSERT INTO outbox VALUES (?1, 0, 1, ?2, 0, NULL, 0)
       ON CONFLICT DO UPDATE SET version = version + 1, due_at = coalesce(due_at, ?2), delivered = 0`,
      ...[kind, time],
    );
  }

  /** The earliest first, with the few for the other objects ahead of any number of webhooks. */
  due(now: number, limit: number): OutboxRow[] {
    const query = "SELECT * FROM outbox WHERE due_at <= ? ORDER BY kind = 'webhook', due_at, id LIMIT ?";
    return this.#sql.exec<OutboxRow>(query, now, limit).toArray();
  }

  nextDueAfter(now: number): number {
    const query = "SELECT min(due_at) AS at FROM outbox WHERE due_at > ?";
    return this.#sql.exec<{ at: number | null }>(query, now).one().at ?? Infinity;
  }

  /** A row that was posted again meanwhile stays due. */
  settle({ kind, id, version, attempts }: OutboxRow, { delivered, outcome, againInMs }: SendResult): void {
    this.#sql.exec(
      "UPDATE outbox SET due_at = ?, attempts = ?, outcome = ?, delivered = ? WHERE kind = ? AND id = ? AND version = ?",
      ...[againInMs === undefined ? null : Date.now() + againInMs, attempts + 1, outcome ?? null, Number(delivered)],
      ...[kind, id, version],
    );
  }

  /** What the other objects and R2 have not yet taken. */
  undelivered(): OutboxRow[] {
    const query =
      "SELECT * FROM outbox WHERE kind IN ('slots', 'registry', 'profile', 'files', 'routine', 'batch') AND NOT delivered";
    return this.#sql.exec<OutboxRow>(query).toArray();
  }

  webhooks(): OutboxRow[] {
    return this.#sql.exec<OutboxRow>("SELECT * FROM outbox WHERE kind = 'webhook' ORDER BY id").toArray();
  }
}
