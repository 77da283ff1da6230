import { randomId } from "../../crypto/ids.ts";
import type { Keyring } from "../../crypto/keyring.ts";
import { Refusal } from "../../protocol/errors.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { RECORDS_TABLE, Records } from "../records.ts";
import type { Definition } from "./definition.ts";
import { SESSIONS_TABLE, SessionTable } from "./session-table.ts";
import { UNIQUE_INPUTS_TABLE, UniqueInputs } from "./unique-inputs.ts";
import { NO_VERSIONS, type VersionFacts, type Versions } from "./versions.ts";

export const MIGRATIONS = [
  `${RECORDS_TABLE} ${UNIQUE_INPUTS_TABLE} ${SESSIONS_TABLE}
   CREATE TABLE routines (name TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE, unique_inputs INTEGER NOT NULL DEFAULT 0);`,
];

export interface StoredRoutine {
  id: string;
  name: string;
  salt: string;
  updatedAt: string;
  versions: Versions;
  /** Where its successful runs have written, the latest last. */
  places: string[];
}

export interface StoredVersion {
  routine: StoredRoutine;
  facts: VersionFacts;
  definition: Definition;
}

/** One owner's routines in storage. A routine's record is kept by its id, and a definition by `id@version`. */
export class RoutineStore {
  readonly uniqueInputs: UniqueInputs;
  readonly sessions: SessionTable;
  readonly #sql: SqlStorage;
  readonly #records: Records<{ routine: StoredRoutine; definition: Definition }>;

  constructor(sql: SqlStorage, keyring: Keyring) {
    this.#sql = sql;
    this.#records = new Records(sql, keyring);
    this.uniqueInputs = new UniqueInputs(sql);
    this.sessions = new SessionTable(sql);
  }

  listNames(): string[] {
    const rows = this.#sql.exec<{ name: string }>("SELECT name FROM routines ORDER BY name").toArray();
    return rows.map(({ name }) => name);
  }

  findById(id: string): StoredRoutine | undefined {
    return this.#records.get("routine", id);
  }

  find(name: string): StoredRoutine | undefined {
    const id = this.#findId(name);
    return id === undefined ? undefined : this.findById(id);
  }

  /** Takes "name" or "name@3". */
  open(reference: string): StoredVersion {
    const [name = "", version] = reference.split("@");
    const routine = this.find(name) ?? refuseMissing(name);
    return this.openVersion(routine, version ? Number(version) : routine.versions.current);
  }

  openVersion(routine: StoredRoutine, version: number): StoredVersion {
    const facts = routine.versions.all.find((facts) => facts.version === version);
    const definition = facts && this.#records.get("definition", `${routine.id}@${version}`);
    if (facts && definition) return { routine, facts, definition };
    const kept = routine.versions.all.map((facts) => facts.version).join(", ");
    throw new Refusal("not_found", `The routine ${routine.name} has no version ${version} (it has: ${kept}).`);
  }

  create(name: string): StoredRoutine {
    if (this.listNames().length >= LIMITS.routines_per_owner) {
      throw new Refusal("limit_reached", `An owner may keep ${LIMITS.routines_per_owner} routines. Delete one.`);
    }
    const id = randomId("rtn");
    this.#sql.exec("INSERT INTO routines (name, id) VALUES (?, ?)", name, id);
    return { id, name, salt: randomId("s"), updatedAt: "", versions: NO_VERSIONS, places: [] };
  }

  save(routine: StoredRoutine): void {
    this.#records.put("routine", routine.id, routine);
  }

  /** Stores a change of the versions. `added` is the definition of the newest, if that one is new. */
  saveVersions(routine: StoredRoutine, versions: Versions, added?: Definition): void {
    const keyOf = (facts?: VersionFacts) => `${routine.id}@${facts?.version}`;
    const kept = versions.all.map(keyOf);
    for (const key of routine.versions.all.map(keyOf)) if (!kept.includes(key)) this.#records.remove("definition", key);
    if (added) this.#records.put("definition", keyOf(versions.all.at(-1)), added);
    this.save({ ...routine, versions, updatedAt: new Date().toISOString() });
  }

  /** Opens no record, and so also removes a routine that was sealed under a secret which is gone. */
  remove(name: string): void {
    const id = this.#findId(name) ?? refuseMissing(name);
    this.#records.remove("routine", id);
    this.#sql.exec("DELETE FROM records WHERE kind = 'definition' AND id BETWEEN ? AND ?", `${id}@`, `${id}@~`);
    this.#sql.exec("DELETE FROM routines WHERE id = ?", id);
    this.uniqueInputs.removeAll(id);
    this.sessions.removeAll(id);
  }

  #findId(name: string): string | undefined {
    return this.#sql.exec<{ id: string }>("SELECT id FROM routines WHERE name = ?", name).toArray()[0]?.id;
  }
}

export function refuseMissing(name: string): never {
  throw new Refusal("not_found", `There is no routine named ${name}.`);
}
