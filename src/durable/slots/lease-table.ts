import { Refusal } from "../../protocol/errors.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { SlotCounts } from "../../protocol/replies.ts";
import type { Settings } from "../../protocol/settings.ts";
import { type Claim, Claims, LINES } from "./claims.ts";
import { LEASE_MS, type Lease, type Need } from "./lease.ts";
import { Spares } from "./spares.ts";
import { readNumber } from "./tables.ts";

const QUEUE = Object.values(LINES).filter(({ slot }) => slot);
const AHEAD_OF_ROWS = Object.values(LINES).filter((line) => line !== LINES.rows);

type Capacity = Pick<Settings, "MAX_SLOTS" | "MAX_BROWSERS" | "MAX_QUEUED" | "LAUNCHES_PER_MINUTE">;

/** Who holds a slot or a browser, and who waits for one. Time is an argument, so every rule here can be simulated. */
export class LeaseTable {
  readonly spares: Spares;
  readonly #claims: Claims;
  readonly #sql: SqlStorage;
  readonly #capacity: Capacity;

  constructor(sql: SqlStorage, capacity: Capacity) {
    this.spares = new Spares(sql);
    this.#claims = new Claims(sql);
    this.#sql = sql;
    this.#capacity = capacity;
  }

  /** A message older than the one before it changes nothing. */
  update(need: Need, now: number): void {
    const old = this.#claims.find(need.session);
    if (old && old.version > need.version) return;
    const claim = need.slot || need.browser ? toClaim(need, old, now) : undefined;
    this.#claims.replace(old, claim);
    // Only the message that gives the browser up counts. By the time of a repeat, another row may be using it.
    const left = old?.browser === 1 && old.launch === need.launch - 1 ? need.leaves : undefined;
    if (old?.inherited && (!claim || old.launch !== need.launch)) this.spares.addUnwanted(old.inherited, old.owner);
    if (left && need.batch) this.spares.add(left, need.owner, need.batch, now);
    if (claim) this.#sql.exec("UPDATE pace SET next_launch_at = ?1 WHERE next_launch_at < ?1", need.retryAt);
  }

  /**
   * A full queue refuses only the owners who have their share of it. Sessions that wait only for their launch do not
   * fill the queue, and rows do not fill it for a single task.
   */
  admit({ session, owner, batch }: Need): void {
    const { MAX_QUEUED } = this.#capacity;
    const { slots } = this.counts();
    const lines = QUEUE.filter((line) => batch || line !== LINES.rows);
    const { all, own, others } = this.#claims.count(lines, owner);
    const isFull = all - (slots.max - slots.used) >= MAX_QUEUED;
    if (!isFull || own < MAX_QUEUED / (others + 1) || this.#claims.find(session)) return;
    const message = `${all} sessions are queued, ${own} of them yours, and MAX_QUEUED allows you no more. Try again later.`;
    throw new Refusal("queue_full", message);
  }

  drop(session: string): void {
    const claim = this.#claims.find(session);
    this.#claims.replace(claim, undefined);
    if (claim?.inherited) this.spares.addUnwanted(claim.inherited, claim.owner);
  }

  /** Takes back the leases that have expired, and returns their sessions. */
  expire(now: number): string[] {
    const expired = this.#listSessions("expires_at <= ?", now);
    for (const session of expired) this.drop(session);
    return expired;
  }

  /** Grants all that can be granted, and returns when to look again. */
  grant(now: number): number {
    this.#promoteOverdueRow();
    const { slots, browsers } = this.counts();
    const free = { slots: Math.max(0, slots.max - slots.used), browsers: browsers.max - browsers.open };
    let launchAt = readNumber(this.#sql, "SELECT next_launch_at FROM pace");
    let browsersWanted = 0;
    const tryLaunch = (): boolean => {
      if (free.browsers <= 0 || launchAt > now) {
        this.spares.dismiss(++browsersWanted - free.browsers);
        return false;
      }
      free.browsers--;
      launchAt = now + Math.ceil(60_000 / this.#capacity.LAUNCHES_PER_MINUTE);
      this.#sql.exec("UPDATE pace SET next_launch_at = ?", launchAt);
      return true;
    };
    for (const line of AHEAD_OF_ROWS) {
      const wanted = Math.min(this.#claims.count([line]).all, line.slot ? free.slots : Infinity);
      if (line.slot) free.slots -= wanted;
      for (let tried = 0; tried < wanted; tried++) {
        const [claim] = !line.browser || tryLaunch() ? this.#claims.first(line, 1) : [];
        if (claim) this.#serve({ ...claim, slot: line.slot ? 1 : claim.slot }, now);
      }
    }
    const closing = this.#listBatchesClosingBrowsers();
    for (const row of this.#claims.first(LINES.rows, free.slots)) {
      const inherited = this.spares.take(row.owner, row.batch, now) ?? null;
      // An earlier row is about to leave its browser, which is sooner than a launch.
      const coming = inherited ? -1 : closing.indexOf(row.batch);
      if (coming >= 0) closing.splice(coming, 1);
      else if (inherited || tryLaunch()) this.#serve({ ...row, slot: 1, inherited }, now);
    }
    return Math.min(
      browsersWanted > 0 && free.browsers > 0 ? launchAt : Infinity,
      browsersWanted > 0 ? this.#makeRoom(this.spares.dismiss(browsersWanted - free.browsers), now) : Infinity,
      readNumber(this.#sql, "SELECT min(expires_at) FROM claims WHERE expires_at IS NOT NULL") || Infinity,
      this.spares.nextCloseAt,
    );
  }

  /** Reading its lease is how a session learns of it, so it needs no nudge afterwards. */
  takeLease(session: string): Lease {
    const { slot, browser, park, nudge, inherited } = this.#claims.find(session) ?? {};
    if (nudge) this.#sql.exec("UPDATE claims SET nudge = 0 WHERE session = ?", session);
    return { slot: slot === 1, browser: browser === 1, park: park === 1, inherited: inherited ?? undefined };
  }

  /** The sessions whose lease has changed since they last read it. */
  unaware(): string[] {
    return this.#listSessions("nudge");
  }

  position(session: string): number | null {
    return this.#claims.position(session);
  }

  counts(): SlotCounts {
    const held = "SELECT total(slot) AS used, total(browser) AS open FROM claims WHERE expires_at IS NOT NULL";
    const { used, open } = this.#sql.exec<{ used: number; open: number }>(held).one();
    return {
      slots: { max: this.#capacity.MAX_SLOTS, used },
      browsers: { max: this.#capacity.MAX_BROWSERS, open: open + this.spares.count },
      queued: this.#claims.count(QUEUE).all,
    };
  }

  #serve(claim: Claim, now: number): void {
    this.#claims.replace(claim, { ...claim, line: null, browser: 1, expires_at: now + LEASE_MS, nudge: 1 });
    this.#claims.endTurn(claim.owner);
    if (claim.line === LINES.rows.id) this.#sql.exec("UPDATE pace SET rows_passed = 0 WHERE rows_passed");
    else if (!claim.batch && this.#claims.count([LINES.rows]).all > 0) {
      this.#sql.exec("UPDATE pace SET rows_passed = rows_passed + 1");
    }
  }

  /** A steady stream of single tasks would starve the batches, so now and then a row goes with the resumed sessions. */
  #promoteOverdueRow(): void {
    if (readNumber(this.#sql, "SELECT rows_passed FROM pace") < LIMITS.tasks_ahead_of_row) return;
    this.#sql.exec("UPDATE pace SET rows_passed = 0");
    for (const row of this.#claims.first(LINES.rows, 1)) this.#claims.replace(row, { ...row, line: LINES.resuming.id });
  }

  /** One entry for each row whose browser is closing. */
  #listBatchesClosingBrowsers(): Claim["batch"][] {
    const query = "SELECT batch FROM claims WHERE expires_at IS NOT NULL AND spare_at = 0 AND batch IS NOT NULL";
    return [...this.#sql.exec<Claim>(query)].map(({ batch }) => batch);
  }

  /** Asks as many warm sessions to park as browsers are short, and returns when one more could be asked. */
  #makeRoom(short: number, now: number): number {
    const spare = `SELECT * FROM claims WHERE expires_at IS NOT NULL AND spare_at IS NOT NULL
                   ORDER BY park DESC, spare_at LIMIT ?`;
    for (const claim of this.#sql.exec<Claim & { spare_at: number }>(spare, short).toArray()) {
      if (claim.spare_at > now) return claim.spare_at;
      if (!claim.park) this.#claims.replace(claim, { ...claim, park: 1, nudge: 1 });
    }
    return Infinity;
  }

  #listSessions(where: string, ...values: unknown[]): string[] {
    const claims = this.#sql.exec<Claim>(`SELECT session FROM claims WHERE ${where}`, ...values);
    return [...claims].map(({ session }) => session);
  }
}

function toClaim(need: Need, old: Claim | undefined, now: number): Claim {
  const sameTurn = old?.turn === need.turn ? old : undefined;
  const sameLaunch = old?.launch === need.launch ? old : undefined;
  const slot = need.slot && sameTurn?.slot === 1;
  const browser = need.open || sameLaunch?.browser === 1;
  const wasPromoted = sameTurn?.line === LINES.resuming.id;
  return {
    ticket: sameTurn?.ticket ?? null,
    session: need.session,
    owner: need.owner,
    version: need.version,
    turn: need.turn,
    launch: need.launch,
    line: lineFor({ ...need, resuming: need.resuming || wasPromoted }, slot, browser),
    slot: Number(slot),
    browser: Number(browser),
    spare_at: need.spareAt,
    park: need.spareAt === null ? 0 : (old?.park ?? 0),
    expires_at: slot || browser ? now + LEASE_MS : null,
    nudge: 0,
    batch: need.batch ?? null,
    inherited: need.open ? null : (sameLaunch?.inherited ?? null),
  };
}

function lineFor(need: Need, hasSlot: boolean, hasBrowser: boolean): number | null {
  if (hasBrowser) return need.slot && !hasSlot ? LINES.warm.id : null;
  if (hasSlot) return LINES.relaunching.id;
  if (!need.slot) return LINES.takeover.id;
  if (need.resuming) return LINES.resuming.id;
  return need.batch ? LINES.rows.id : LINES.new.id;
}
