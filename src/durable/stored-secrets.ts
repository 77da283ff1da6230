import { Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";
import { outlineSecret, type SecretBody, type SecretInfo } from "../protocol/secrets.ts";
import type { Records } from "./records.ts";

export const STORED_SECRETS_TABLES = `
  CREATE TABLE secrets (name TEXT PRIMARY KEY, info TEXT NOT NULL);
  CREATE TABLE used_codes (seed_hash TEXT PRIMARY KEY, until INTEGER NOT NULL);`;

/** Far longer than two objects' clocks differ. */
const USED_CODE_MS = 3_600_000;

/** The time in which one code of a seed holds. */
export interface CodeClaim {
  seedHash: string;
  from: number;
  until: number;
}

/** An owner's stored secrets, and the latest one-time code that their sessions have used of each seed. */
export class StoredSecrets {
  readonly #sql: SqlStorage;
  readonly #records: Pick<Records<{ secret: SecretBody }>, "get" | "put" | "remove">;

  constructor(sql: SqlStorage, records: Pick<Records<{ secret: SecretBody }>, "get" | "put" | "remove">) {
    this.#sql = sql;
    this.#records = records;
  }

  /** It opens no value, so it works even after the key of one is lost. */
  list(): SecretInfo[] {
    const rows = this.#sql.exec<{ info: string }>("SELECT info FROM secrets ORDER BY name").toArray();
    return rows.map(({ info }) => JSON.parse(info));
  }

  read(names: string[]): (SecretBody | undefined)[] {
    return names.map((name) => this.#records.get("secret", name));
  }

  put(name: string, secret: SecretBody): SecretInfo {
    const others = Number(this.#sql.exec("SELECT count(*) AS n FROM secrets WHERE name != ?", name).one().n);
    if (others >= LIMITS.secrets_per_owner) {
      throw new Refusal("limit_reached", `An owner may store ${LIMITS.secrets_per_owner} secrets. Delete one.`);
    }
    const info = { name, ...outlineSecret(secret), updated_at: new Date().toISOString() };
    this.#sql.exec("REPLACE INTO secrets VALUES (?, ?)", name, JSON.stringify(info));
    this.#records.put("secret", name, secret);
    return info;
  }

  /** Returns whether there was one. */
  remove(name: string): boolean {
    this.#records.remove("secret", name);
    return this.#sql.exec("DELETE FROM secrets WHERE name = ? RETURNING name", name).toArray().length > 0;
  }

  /** True for the first claim only. A claim whose reply was lost thus costs one code, and never gives it out twice. */
  claimCode({ seedHash, from, until }: CodeClaim): boolean {
    this.#sql.exec("DELETE FROM used_codes WHERE until < ?", Date.now() - USED_CODE_MS);
    const claim = `INSERT INTO used_codes VALUES (?1, ?3)
                   ON CONFLICT DO UPDATE SET until = ?3 WHERE until <= ?2 RETURNING until`;
    return this.#sql.exec(claim, seedHash, from, until).toArray().length > 0;
  }
}
