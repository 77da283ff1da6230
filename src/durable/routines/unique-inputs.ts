// Which session has taken each set of values of `unique_by`.
import { hashJson } from "../../crypto/ids.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Input } from "../../protocol/inputs.ts";
import { LIMITS } from "../../protocol/limits.ts";

export const UNIQUE_INPUTS_TABLE = `CREATE TABLE unique_inputs (
  routine TEXT, hash TEXT, session TEXT NOT NULL, unconfirmed_since INTEGER, PRIMARY KEY (routine, hash)
) WITHOUT ROWID;`;

export type Holder = { session: string; unconfirmed_since: number | null };

/** The salt is sealed, so that no stored hash can be tried against guesses. */
export function hashUniqueInput(salt: string, fields: string[], input: Input): string {
  const values = JSON.stringify(Object.fromEntries(fields.map((name) => [name, input[name]])), (_, part: unknown) =>
    typeof part === "object" ? part : String(part).trim().normalize(),
  );
  return hashJson([salt, JSON.parse(values)]);
}

export function refuseDuplicate({ session }: Holder): never {
  const message = `The session ${session} has already run this routine with the same values of unique_by.`;
  throw new Refusal("duplicate_input", message, { session_id: session });
}

/** A session takes its hash just before it is stored, and confirms it afterwards. */
export class UniqueInputs {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  find(routine: string, hash: string): Holder | undefined {
    const query = "SELECT session, unconfirmed_since FROM unique_inputs WHERE routine = ? AND hash = ?";
    return this.#sql.exec<Holder>(query, routine, hash).toArray()[0];
  }

  take(routine: string, hash: string, session: string): void {
    const count = "UPDATE routines SET unique_inputs = unique_inputs + 1 WHERE id = ? RETURNING unique_inputs";
    if (Number(this.#sql.exec(count, routine).one().unique_inputs) > LIMITS.unique_inputs) {
      const message = `A routine remembers ${LIMITS.unique_inputs} inputs for unique_by. Save it under a new name.`;
      throw new Refusal("limit_reached", message);
    }
    this.#sql.exec("REPLACE INTO unique_inputs VALUES (?, ?, ?, ?)", routine, hash, session, Date.now());
  }

  confirm(routine: string, hash: string): void {
    this.#sql.exec("UPDATE unique_inputs SET unconfirmed_since = NULL WHERE routine = ? AND hash = ?", routine, hash);
  }

  removeAll(routine: string): void {
    this.#sql.exec("DELETE FROM unique_inputs WHERE routine = ?", routine);
  }
}
