import { Buffer } from "node:buffer";
import { type Keyring, UnknownSecret } from "../crypto/keyring.ts";

/** A row holds 2 MB at most, so a larger record takes several. */
const PART_BYTES = 1024 * 1024;

export const RECORDS_TABLE = `CREATE TABLE records (
  kind TEXT NOT NULL, id NOT NULL, part INTEGER NOT NULL, sealed BLOB NOT NULL, PRIMARY KEY (kind, id, part)
);`;

type Id = string | number;

/** Encrypted JSON values by kind and id. Deleted rows stay recoverable for 30 days, so all that is private goes here. */
export class Records<Kinds> {
  readonly #sql: SqlStorage;
  readonly #keyring: Keyring;

  constructor(sql: SqlStorage, keyring: Keyring) {
    this.#sql = sql;
    this.#keyring = keyring;
  }

  put<Kind extends keyof Kinds>(kind: Kind, id: Id, value: Kinds[Kind]): void {
    const sealed = this.#keyring.seal(Buffer.from(JSON.stringify(value)));
    this.remove(kind, id);
    for (let part = 0; part * PART_BYTES < sealed.length; part++) {
      const bytes = sealed.subarray(part * PART_BYTES, (part + 1) * PART_BYTES);
      this.#sql.exec("INSERT INTO records VALUES (?, ?, ?, ?)", kind, id, part, bytes);
    }
  }

  get<Kind extends keyof Kinds>(kind: Kind, id: Id = 0): Kinds[Kind] | undefined {
    return [...this.range(kind, id, id)][0];
  }

  /** In the order of their ids, both ends included, and one at a time, so that a long log never fills memory. */
  *range<Kind extends keyof Kinds>(kind: Kind, first: Id = 0, last: Id = Infinity): Generator<Kinds[Kind]> {
    const query = "SELECT part, sealed FROM records WHERE kind = ? AND id BETWEEN ? AND ? ORDER BY id, part";
    let parts: Uint8Array[] = [];
    const open = () => JSON.parse(this.#keyring.open(Buffer.concat(parts)).toString());
    for (const row of this.#sql.exec<{ part: number; sealed: ArrayBuffer }>(query, kind, first, last)) {
      if (row.part === 0 && parts.length > 0) {
        yield open();
        parts = [];
      }
      parts.push(new Uint8Array(row.sealed));
    }
    if (parts.length > 0) yield open();
  }

  /** Reads the whole table, and throws if any record was sealed under a secret that the keyring lacks. */
  checkReadable(): void {
    const query = `SELECT 1 FROM records WHERE part = 0 AND NOT EXISTS (
                     SELECT 1 FROM json_each(?) WHERE value = hex(substr(sealed, 1, length(value) / 2))
                   ) LIMIT 1`;
    if (this.#sql.exec(query, JSON.stringify(this.#keyring.prefixes)).toArray().length > 0) throw new UnknownSecret();
  }

  remove(kind: keyof Kinds, id: Id = 0): void {
    this.#sql.exec("DELETE FROM records WHERE kind = ? AND id = ?", kind, id);
  }
}
