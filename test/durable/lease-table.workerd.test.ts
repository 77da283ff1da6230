import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { LEASE_MIGRATIONS, LEASE_MS, LeaseTable } from "../../src/durable/lease-table.ts";

const CAPACITY = { MAX_SLOTS: 2, MAX_BROWSERS: 3, MAX_QUEUED: 100, LAUNCHES_PER_MINUTE: 60 };
const IDLE = { slot: false, browser: false, open: false, resuming: false, spareAt: null, retryAt: 0 };

function withClaims(work) {
  return runInDurableObject(env.EMPTY.getByName(crypto.randomUUID()), (_, { storage: { sql } }) =>
    work(() => {
      for (const table of ["claims", "lines", "turns", "pace"]) sql.exec(`DROP TABLE IF EXISTS ${table}`);
      for (const migration of LEASE_MIGRATIONS) sql.exec(migration);
      return new LeaseTable(sql, CAPACITY);
    }),
  );
}

function needOf(session, more = {}) {
  return { session, owner: "a", version: 1, turn: 0, launch: 0, ...IDLE, slot: true, browser: true, ...more };
}

/** What a session may do next, given its lease. Each gives its new need, or nothing where it does not apply. */
const MOVES = {
  queue: (need) => !need.slot && { ...need, slot: true, browser: true, spareAt: null, turn: need.turn + 1 },
  launch: (need, lease) => lease.browser && need.browser && { ...need, open: true },
  wait: (need, lease, now) => lease.slot && need.open && { ...need, slot: false, resuming: true, spareAt: now + 500 },
  takeOver: (need) => !need.slot && { ...need, browser: true, spareAt: null, turn: need.turn + 1 },
  relaunch: (need, lease) => lease.slot && { ...need, open: false, launch: need.launch + 1 },
  close: (need) => ({ ...need, ...IDLE, launch: need.launch + 1 }),
};

it("never grants past its counts or its pace, and always serves everyone in the end", () =>
  withClaims((open) => {
    const step = fc.record({
      who: fc.nat(6),
      move: fc.constantFrom("queue", "launch", ...Object.keys(MOVES)),
      ms: fc.nat(900),
    });
    const property = fc.property(fc.array(step, { minLength: 20, maxLength: 60 }), (steps) => {
      const claims = open();
      const needs = Array.from({ length: 7 }, (_, who) => needOf(`s${who}`, { ...IDLE, owner: `o${who % 3}` }));
      const holders = new Set();
      let [now, launchedAt] = [10_000, 0];

      function send(who, need) {
        if (need.launch !== needs[who].launch) holders.delete(who);
        const stale = needs[who];
        needs[who] = { ...need, version: stale.version + 1 };
        claims.update(needs[who], now);
        if (need.browser) claims.update(stale, now);
        claims.grant(now);
        const leases = needs.map(({ session }) => claims.takeLease(session));
        for (const [index, { browser }] of leases.entries()) {
          if (!browser || holders.has(index)) continue;
          expect(now - launchedAt).toBeGreaterThanOrEqual(1000);
          launchedAt = now;
          holders.add(index);
        }
        const [slots, browsers] = ["slot", "browser"].map((kind) => leases.filter((lease) => lease[kind]).length);
        const queued = needs.filter((need, index) => need.slot && !leases[index].slot).length;
        expect(claims.counts()).toEqual({
          slots: { max: 2, used: slots },
          browsers: { max: 3, open: browsers },
          queued,
        });
        expect([slots <= 2, browsers <= 3]).toEqual([true, true]);
      }

      for (const { who, move, ms } of steps) {
        now += ms;
        const next = MOVES[move](needs[who], claims.takeLease(`s${who}`), now);
        if (next) send(who, next);
      }
      // From here on, a session finishes once it has all that it wants, and a warm one closes only when asked to.
      for (let round = 0; round < 20; round++) {
        for (const [who, need] of needs.entries()) {
          now += 200;
          const lease = claims.takeLease(need.session);
          const isDone = need.spareAt === null ? lease.browser && lease.slot === need.slot : lease.park;
          send(who, isDone ? MOVES.close(need) : need);
        }
      }
      expect(needs.filter(({ browser, spareAt }) => browser && spareAt === null)).toEqual([]);
    });
    return fc.assert(property, { seed: 7, numRuns: 40 });
  }));

it("takes back the lease of a silent session, and keeps that of one that renews", () =>
  withClaims((open) => {
    const claims = open();
    for (const session of ["silent", "alive", "waiting"]) claims.update(needOf(session), 0);
    for (const now of [0, 1000, 2000]) claims.grant(now);
    claims.update(needOf("alive", { open: true }), LEASE_MS - 1);
    expect(claims.grant(LEASE_MS - 1)).toBe(LEASE_MS);
    expect(claims.expire(LEASE_MS + 1000)).toEqual(["silent"]);
    claims.grant(LEASE_MS + 1000);
    expect(["silent", "alive", "waiting"].map((session) => claims.takeLease(session).slot)).toEqual([
      false,
      true,
      true,
    ]);
  }));

it("holds back every launch after one was refused", () =>
  withClaims((open) => {
    const claims = open();
    claims.update(needOf("refused", { retryAt: 9000 }), 0);
    claims.update(needOf("other"), 0);
    expect(claims.grant(8999)).toBe(9000);
    expect(claims.counts().browsers.open).toBe(0);
  }));
