import { Refusal } from "../../protocol/errors.ts";
import { dayOf, type Key } from "../../protocol/key-rights.ts";
import type { KeyInfo } from "../../protocol/keys.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { showWebhook } from "../../protocol/requests.ts";
import type { Records } from "../records.ts";

export const KEY_TABLES = `
  CREATE TABLE keys (id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE);
  CREATE TABLE costs (key TEXT, day TEXT, session TEXT, usd REAL NOT NULL, PRIMARY KEY (day, key, session));`;

/** All that a session has cost on one day, so that a repeated report counts once. */
export interface DayCost {
  session: string;
  day: string;
  usd: number;
}

type KeyRecords = Pick<Records<{ key: Key }>, "get" | "put" | "remove">;

/** An owner's scoped keys, by the hashes of their values, and what each has cost today. */
export class KeyTable {
  readonly #sql: SqlStorage;
  readonly #records: KeyRecords;

  constructor(sql: SqlStorage, records: KeyRecords) {
    this.#sql = sql;
    this.#records = records;
  }

  put(key: Key, hash: string): KeyInfo {
    if (this.#listIds().filter((id) => id !== key.id).length >= LIMITS.keys_per_owner)
      throw new Refusal("limit_reached", `An owner may keep ${LIMITS.keys_per_owner} keys. Revoke one.`);
    this.#sql.exec("REPLACE INTO keys VALUES (?, ?)", key.id, hash);
    this.#records.put("key", key.id, key);
    return this.#show(key);
  }

  /** Refuses one that was revoked or has expired. */
  open(by: { id: string } | { hash: string }): Key {
    const id = "id" in by ? by.id : this.#sql.exec("SELECT id FROM keys WHERE hash = ?", by.hash).toArray()[0]?.id;
    const key = id && this.#records.get("key", String(id));
    if (!key)
      throw new Refusal("unauthorized", "id" in by ? `The key ${id} was revoked.` : "This key is unknown or revoked.");
    if (key.expires_at && Date.parse(key.expires_at) <= Date.now())
      throw new Refusal("unauthorized", `The key ${JSON.stringify(key.name)} expired at ${key.expires_at}.`);
    return key;
  }

  list(): KeyInfo[] {
    return this.#listIds()
      .flatMap((id) => this.#records.get("key", id) ?? [])
      .map((key) => this.#show(key));
  }

  /** Returns whether there was one. */
  remove(id: string): boolean {
    this.#records.remove("key", id);
    return this.#sql.exec("DELETE FROM keys WHERE id = ? RETURNING id", id).toArray().length > 0;
  }

  /** Gives what all of the key's sessions have cost today. Deleting a session gives nothing back. */
  charge(id: string, cost?: DayCost): number {
    const today = dayOf(Date.now());
    if (cost?.day === today) {
      this.#sql.exec("DELETE FROM costs WHERE day < ?", today);
      const put = "INSERT INTO costs VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET usd = max(usd, ?4)";
      this.#sql.exec(put, id, today, cost.session, cost.usd);
    }
    const sum = "SELECT total(usd) AS usd FROM costs WHERE day = ? AND key = ?";
    return Number(this.#sql.exec<{ usd: number }>(sum, today, id).one().usd.toFixed(8));
  }

  #listIds(): string[] {
    return Array.from(this.#sql.exec<{ id: string }>("SELECT id FROM keys ORDER BY rowid"), ({ id }) => id);
  }

  #show(key: Key): KeyInfo {
    const policy = { ...key.policy, webhook: showWebhook(key.policy.webhook) };
    return { ...key, policy, cost_usd_today: this.charge(key.id) };
  }
}
