/** What a session keeps unencrypted, so that it can be closed and erased after its secret is gone. */
export type Label = {
  id: string;
  /** Null only for an unreadable session of release 0.1.0 that no owner's Registry lists. */
  owner: string | null;
  browser_id: string | null;
  /** The keys with which every record was last known to open. */
  keys: string | null;
  /** Set while the session is unreadable, once it has let go of its slot and its browser. */
  unreadable_at: number | null;
  ended_at: number | null;
};

export function readLabel(sql: SqlStorage): Label | undefined {
  return sql.exec<Label>("SELECT * FROM label").toArray()[0];
}

export function writeLabel(sql: SqlStorage, label: Label): void {
  const { id, owner, browser_id, keys, unreadable_at, ended_at } = label;
  sql.exec("REPLACE INTO label VALUES (?, ?, ?, ?, ?, ?)", id, owner, browser_id, keys, unreadable_at, ended_at);
}
