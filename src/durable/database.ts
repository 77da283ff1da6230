import { Refusal } from "../protocol/errors.ts";

/** Runs the migrations that this object has not had. A released migration is never edited; changes are new ones. */
export function migrate(storage: DurableObjectStorage, migrations: readonly string[]): void {
  const version = schemaVersion(storage);
  if (version > migrations.length) {
    throw new Refusal("misconfigured", "This was stored by a newer version of Belay. Deploy that version again.");
  }
  if (version === migrations.length) return;
  storage.transactionSync(() => {
    for (const migration of migrations.slice(version)) storage.sql.exec(migration);
    storage.kv.put("schema_version", migrations.length);
  });
}

/** 0 for an object that has never stored anything. */
export function schemaVersion(storage: DurableObjectStorage): number {
  return storage.kv.get<number>("schema_version") ?? 0;
}
