import { readNumber } from "./tables.ts";

/** The lines, in the order that they are served. All sessions in one line lack the same things. */
export const LINES = {
  relaunching: { id: 0, slot: false, browser: true },
  warm: { id: 1, slot: true, browser: false },
  takeover: { id: 2, slot: false, browser: true },
  resuming: { id: 3, slot: true, browser: true },
  new: { id: 4, slot: true, browser: true },
  rows: { id: 5, slot: true, browser: true },
};
export type Line = (typeof LINES)[keyof typeof LINES];

/** What one session holds and waits for. */
export type Claim = {
  ticket: number | null;
  session: string;
  owner: string;
  version: number;
  turn: number;
  launch: number;
  line: number | null;
  slot: number;
  browser: number;
  spare_at: number | null;
  park: number;
  expires_at: number | null;
  nudge: number;
  batch: string | null;
  /** The spare browser that it was granted, until it says that it has a browser open. */
  inherited: string | null;
};

/** The stored claims, and their order in each line: owners take turns, and an owner's claims go by age. */
export class Claims {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  find(session: string): Claim | undefined {
    return this.#sql.exec<Claim>("SELECT * FROM claims WHERE session = ?", session).toArray()[0];
  }

  /** How many wait in these lines: in all, of this owner, and how many other owners have one there. */
  count(lines: Line[], owner = ""): { all: number; own: number; others: number } {
    const query = `SELECT total(length) AS "all", total(iif(owner = ?1, length, 0)) AS own,
                     count(DISTINCT nullif(owner, ?1)) AS others
                   FROM lines WHERE line IN (${lines.map(({ id }) => id)})`;
    return this.#sql.exec<{ all: number; own: number; others: number }>(query, owner).one();
  }

  /** The first claims of a line, in the order in which they are to be served. */
  first(line: Line, count: number): Claim[] {
    const owners = "SELECT owner FROM lines LEFT JOIN turns USING (owner) WHERE line = ? ORDER BY served LIMIT ?";
    const oldest = "SELECT * FROM claims WHERE line = ? AND owner = ? ORDER BY ticket LIMIT ?";
    return this.#sql
      .exec<{ owner: string }>(owners, line.id, count)
      .toArray()
      .flatMap(({ owner }) => [...this.#sql.exec<Claim>(oldest, line.id, owner, count).toArray().entries()])
      .sort(([a], [b]) => a - b)
      .slice(0, count)
      .map(([, claim]) => claim);
  }

  /** Sends the owner behind the others, in every line. */
  endTurn(owner: string): void {
    this.#sql.exec("REPLACE INTO turns SELECT ?, coalesce(max(served), 0) + 1 FROM turns", owner);
  }

  /** From 1: all of the earlier lines, and of its own line as many from each owner as it has before it. */
  position(session: string): number | null {
    const { line = null, owner, ticket } = this.find(session) ?? {};
    if (line === null) return null;
    const own = "SELECT count(*) FROM claims WHERE line = ? AND owner = ? AND ticket < ?";
    const before = readNumber(this.#sql, own, line, owner, ticket);
    const others = `SELECT total(iif(line < ?1, length, min(length, ?3 + (coalesce(served, 0) <
                      coalesce((SELECT served FROM turns WHERE owner = ?2), 0)))))
                    FROM lines LEFT JOIN turns USING (owner) WHERE line < ?1 OR (line = ?1 AND owner != ?2)`;
    return readNumber(this.#sql, others, line, owner, before) + before + 1;
  }

  /** The one place that changes a claim, and so keeps the length of each line right without counting it. */
  replace(old: Claim | undefined, claim: Claim | undefined): void {
    if (old) this.#sql.exec("DELETE FROM claims WHERE ticket = ?", old.ticket);
    if (claim) {
      const [columns, values] = [Object.keys(claim), Object.values(claim)];
      this.#sql.exec(`INSERT INTO claims (${columns}) VALUES (${values.map(() => "?")})`, ...values);
    }
    if (old?.line === claim?.line) return;
    const resize = "INSERT INTO lines VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET length = length + ?3";
    if (old && old.line !== null) this.#sql.exec(resize, old.owner, old.line, -1);
    if (claim && claim.line !== null) this.#sql.exec(resize, claim.owner, claim.line, 1);
    this.#sql.exec("DELETE FROM lines WHERE length = 0");
  }
}
