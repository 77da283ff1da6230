export const LEASE_MIGRATIONS = [
  `CREATE TABLE claims (
     ticket INTEGER PRIMARY KEY, session TEXT NOT NULL UNIQUE, owner TEXT NOT NULL,
     version INTEGER NOT NULL, turn INTEGER NOT NULL, launch INTEGER NOT NULL,
     line INTEGER, slot INTEGER NOT NULL, browser INTEGER NOT NULL,
     spare_at INTEGER, park INTEGER NOT NULL, expires_at INTEGER, nudge INTEGER NOT NULL
   );
   CREATE INDEX waiting ON claims (line, owner, ticket) WHERE line IS NOT NULL;
   CREATE INDEX holding ON claims (expires_at) WHERE expires_at IS NOT NULL;
   CREATE INDEX unaware ON claims (nudge) WHERE nudge;
   CREATE TABLE lines (owner TEXT, line INTEGER, length INTEGER NOT NULL, PRIMARY KEY (line, owner));
   CREATE TABLE turns (owner TEXT PRIMARY KEY, served INTEGER NOT NULL);
   CREATE TABLE pace (next_launch_at INTEGER NOT NULL);
   INSERT INTO pace VALUES (0);`,
  `ALTER TABLE claims ADD COLUMN batch TEXT;
   ALTER TABLE claims ADD COLUMN inherited TEXT;
   ALTER TABLE pace ADD COLUMN rows_passed INTEGER NOT NULL DEFAULT 0;
   CREATE TABLE spares (id TEXT PRIMARY KEY, owner TEXT NOT NULL, batch TEXT, close_at INTEGER NOT NULL);`,
];

/** The first column of the first row. */
export function readNumber(sql: SqlStorage, query: string, ...values: unknown[]): number {
  return Number([...sql.exec(query, ...values).raw()][0]?.[0]);
}
