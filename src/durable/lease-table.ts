import { Refusal } from "../protocol/errors.ts";
import type { SlotCounts } from "../protocol/replies.ts";
import type { Settings } from "../protocol/settings.ts";

/** A holder that stays silent for this long loses what it holds. */
export const LEASE_MS = 60_000;

/** The one message that a session sends to Slots: what it needs now. */
export interface Need {
  session: string;
  owner: string;
  version: number;
  slot: boolean;
  browser: boolean;
  /** It has a browser now. That counts even if its lease has lapsed. */
  open: boolean;
  /** A new number gives up the slot, and goes to the back of the line. */
  turn: number;
  /** A new number gives up the browser, so that the next launch is paced like any other. */
  launch: number;
  resuming: boolean;
  /** From when its browser may be closed for another session. */
  spareAt: number | null;
  /** Browser Run refused a launch, and no one should try before this time. */
  retryAt: number;
}

export interface Lease {
  slot: boolean;
  browser: boolean;
  /** Another session needs this one's warm browser. */
  park: boolean;
}

/** The lines, in the order that they are served. All sessions in one line lack the same things. */
const LINES = {
  relaunching: { id: 0, slot: false, browser: true },
  warm: { id: 1, slot: true, browser: false },
  takeover: { id: 2, slot: false, browser: true },
  resuming: { id: 3, slot: true, browser: true },
  new: { id: 4, slot: true, browser: true },
};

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
];

/** What one session holds and waits for. */
type Row = {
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
};

type Capacity = Pick<Settings, "MAX_SLOTS" | "MAX_BROWSERS" | "MAX_QUEUED" | "LAUNCHES_PER_MINUTE">;

/** Who holds a slot or a browser, and who waits for one. Time is an argument, so every rule here can be simulated. */
export class LeaseTable {
  readonly #sql: SqlStorage;
  readonly #capacity: Capacity;

  constructor(sql: SqlStorage, capacity: Capacity) {
    this.#sql = sql;
    this.#capacity = capacity;
  }

  /** A message older than the one before it changes nothing. */
  update(need: Need, now: number): void {
    const old = this.#find(need.session);
    if (old && old.version > need.version) return;
    if (!need.slot && !need.browser) {
      this.drop(need.session);
      return;
    }
    const slot = need.slot && old?.turn === need.turn && old.slot === 1;
    const browser = need.open || (old?.launch === need.launch && old.browser === 1);
    this.#replace(old, {
      ticket: old?.turn === need.turn ? old.ticket : null,
      session: need.session,
      owner: need.owner,
      version: need.version,
      turn: need.turn,
      launch: need.launch,
      line: lineFor(need, slot, browser),
      slot: Number(slot),
      browser: Number(browser),
      spare_at: need.spareAt,
      park: need.spareAt === null ? 0 : (old?.park ?? 0),
      expires_at: slot || browser ? now + LEASE_MS : null,
      nudge: 0,
    });
    this.#sql.exec("UPDATE pace SET next_launch_at = ?1 WHERE next_launch_at < ?1", need.retryAt);
  }

  /** Sessions that wait only for their launch do not fill the queue. */
  admit(session: string): void {
    const { slots, queued } = this.counts();
    if (queued - (slots.max - slots.used) < this.#capacity.MAX_QUEUED || this.#find(session)) return;
    throw new Refusal("queue_full", `${queued} sessions are queued, and MAX_QUEUED allows no more. Try again later.`);
  }

  drop(session: string): void {
    this.#replace(this.#find(session), undefined);
  }

  /** Takes back the leases that have expired, and returns their sessions. */
  expire(now: number): string[] {
    const expired = this.#sql.exec<Row>("SELECT * FROM claims WHERE expires_at <= ?", now).toArray();
    for (const row of expired) this.#replace(row, undefined);
    return expired.map(({ session }) => session);
  }

  /** Grants all that can be granted, and returns when to look again. */
  grant(now: number): number {
    const { slots, browsers } = this.counts();
    const free = { slots: slots.max - slots.used, browsers: browsers.max - browsers.open };
    let launchAt = this.#number("SELECT next_launch_at FROM pace");
    let browsersWanted = 0;
    for (const line of Object.values(LINES)) {
      let wanted = this.#number("SELECT total(length) FROM lines WHERE line = ?", line.id);
      if (line.slot) wanted = Math.max(0, Math.min(wanted, free.slots));
      if (line.slot) free.slots -= wanted;
      for (; wanted > 0 && (!line.browser || (free.browsers > 0 && launchAt <= now)); wanted--) {
        this.#serve(line, now);
        if (!line.browser) continue;
        free.browsers--;
        launchAt = now + Math.ceil(60_000 / this.#capacity.LAUNCHES_PER_MINUTE);
        this.#sql.exec("UPDATE pace SET next_launch_at = ?", launchAt);
      }
      if (line.browser) browsersWanted += wanted;
    }
    return Math.min(
      browsersWanted > 0 && free.browsers > 0 ? launchAt : Infinity,
      browsersWanted > 0 ? this.#makeRoom(browsersWanted - free.browsers, now) : Infinity,
      this.#number("SELECT min(expires_at) FROM claims WHERE expires_at IS NOT NULL") || Infinity,
    );
  }

  /** Reading its lease is how a session learns of it, so it needs no nudge afterwards. */
  takeLease(session: string): Lease {
    const row = this.#find(session);
    if (row?.nudge) this.#sql.exec("UPDATE claims SET nudge = 0 WHERE session = ?", session);
    return { slot: row?.slot === 1, browser: row?.browser === 1, park: row?.park === 1 };
  }

  /** The sessions whose lease has changed since they last read it. */
  unaware(): string[] {
    return this.#sql
      .exec<Row>("SELECT session FROM claims WHERE nudge")
      .toArray()
      .map(({ session }) => session);
  }

  /** From 1: all of the earlier lines, and of its own line as many from each owner as it has before it. */
  position(session: string): number | null {
    const { line = null, owner, ticket } = this.#find(session) ?? {};
    if (line === null) return null;
    const own = "SELECT count(*) FROM claims WHERE line = ? AND owner = ? AND ticket < ?";
    const before = this.#number(own, line, owner, ticket);
    const others = `SELECT total(iif(line < ?1, length, min(length, ?3 + (coalesce(served, 0) <
                      coalesce((SELECT served FROM turns WHERE owner = ?2), 0)))))
                    FROM lines LEFT JOIN turns USING (owner) WHERE line < ?1 OR (line = ?1 AND owner != ?2)`;
    return this.#number(others, line, owner, before) + before + 1;
  }

  counts(): SlotCounts {
    const held = "SELECT total(slot) AS used, total(browser) AS open FROM claims WHERE expires_at IS NOT NULL";
    const { used, open } = this.#sql.exec<{ used: number; open: number }>(held).one();
    const forSlots = [LINES.warm.id, LINES.resuming.id, LINES.new.id];
    return {
      slots: { max: this.#capacity.MAX_SLOTS, used },
      browsers: { max: this.#capacity.MAX_BROWSERS, open },
      queued: this.#number("SELECT total(length) FROM lines WHERE line IN (?, ?, ?)", ...forSlots),
    };
  }

  /** Serves the first session of the owner who was served longest ago. */
  #serve(line: { id: number; slot: boolean }, now: number): void {
    const next = `SELECT * FROM claims WHERE line = ?1 AND owner = (
                    SELECT owner FROM lines LEFT JOIN turns USING (owner) WHERE line = ?1 ORDER BY served LIMIT 1
                  ) ORDER BY ticket LIMIT 1`;
    const row = this.#sql.exec<Row>(next, line.id).one();
    const slot = line.slot ? 1 : row.slot;
    this.#replace(row, { ...row, line: null, slot, browser: 1, expires_at: now + LEASE_MS, nudge: 1 });
    this.#sql.exec("REPLACE INTO turns SELECT ?, coalesce(max(served), 0) + 1 FROM turns", row.owner);
  }

  /** Asks as many warm sessions to park as browsers are short, and returns when one more could be asked. */
  #makeRoom(short: number, now: number): number {
    const spare = `SELECT * FROM claims WHERE expires_at IS NOT NULL AND spare_at IS NOT NULL
                   ORDER BY park DESC, spare_at LIMIT ?`;
    for (const row of this.#sql.exec<Row & { spare_at: number }>(spare, Math.max(0, short)).toArray()) {
      if (row.spare_at > now) return row.spare_at;
      if (!row.park) this.#replace(row, { ...row, park: 1, nudge: 1 });
    }
    return Infinity;
  }

  /** The one place that changes a row, and so keeps the length of each line right without counting it. */
  #replace(old: Row | undefined, row: Row | undefined): void {
    if (old) this.#sql.exec("DELETE FROM claims WHERE ticket = ?", old.ticket);
    if (row) {
      const [columns, values] = [Object.keys(row), Object.values(row)];
      this.#sql.exec(`INSERT INTO claims (${columns}) VALUES (${values.map(() => "?")})`, ...values);
    }
    if (old?.line === row?.line) return;
    const resize = "INSERT INTO lines VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET length = length + ?3";
    if (old && old.line !== null) this.#sql.exec(resize, old.owner, old.line, -1);
    if (row && row.line !== null) this.#sql.exec(resize, row.owner, row.line, 1);
    this.#sql.exec("DELETE FROM lines WHERE length = 0");
  }

  #find(session: string): Row | undefined {
    return this.#sql.exec<Row>("SELECT * FROM claims WHERE session = ?", session).toArray()[0];
  }

  #number(query: string, ...values: unknown[]): number {
    return Number([...this.#sql.exec(query, ...values).raw()][0]?.[0]);
  }
}

function lineFor(need: Need, hasSlot: boolean, hasBrowser: boolean): number | null {
  if (hasBrowser) return need.slot && !hasSlot ? LINES.warm.id : null;
  if (hasSlot) return LINES.relaunching.id;
  if (!need.slot) return LINES.takeover.id;
  return need.resuming ? LINES.resuming.id : LINES.new.id;
}
