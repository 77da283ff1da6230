import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { LEASE_MS } from "../../src/durable/slots/lease.ts";
import { LeaseTable } from "../../src/durable/slots/lease-table.ts";
import { LEASE_MIGRATIONS } from "../../src/durable/slots/tables.ts";
import { LIMITS } from "../../src/protocol/limits.ts";

const CAPACITY = { MAX_SLOTS: 2, MAX_BROWSERS: 3, MAX_QUEUED: 100, LAUNCHES_PER_MINUTE: 60 };
const IDLE = { slot: false, browser: false, open: false, resuming: false, spareAt: null, retryAt: 0 };

function withClaims(work) {
  return runInDurableObject(env.EMPTY.getByName(crypto.randomUUID()), (_, { storage: { sql } }) =>
    work((capacity = {}) => {
      for (const table of ["claims", "lines", "turns", "pace", "spares"]) sql.exec(`DROP TABLE IF EXISTS ${table}`);
      for (const migration of LEASE_MIGRATIONS) sql.exec(migration);
      return new LeaseTable(sql, { ...CAPACITY, ...capacity });
    }),
  );
}

function needOf(session, more = {}) {
  return { session, owner: "a", version: 1, turn: 0, launch: 0, ...IDLE, slot: true, browser: true, ...more };
}

/** What a session may do next, given its lease. Each gives its new need, or nothing where it does not apply. */
const MOVES = {
  queue: (need) => !need.slot && { ...need, slot: true, browser: true, spareAt: null, turn: need.turn + 1 },
  launch: (need, lease) => lease.browser && need.browser && { ...need, open: true, leaves: undefined },
  wait: (need, lease, now) => lease.slot && need.open && { ...need, slot: false, resuming: true, spareAt: now + 500 },
  takeOver: (need) => !need.slot && { ...need, browser: true, spareAt: null, turn: need.turn + 1 },
  relaunch: (need, lease) => lease.slot && { ...need, open: false, launch: need.launch + 1, leaves: undefined },
  end: (need) => need.open && { ...need, slot: false, spareAt: 0 },
  close: (need) => ({ ...need, ...IDLE, launch: need.launch + 1, leaves: undefined }),
  handOn: (need, _lease, _now, id) => need.batch && need.open && { ...MOVES.close(need), leaves: id },
};

/** The owner and the batch of each simulated session. Two owners use one name for a batch. */
const CROWD = [["a"], ["b"], ["c"], ["a", "x"], ["a", "x"], ["a", "x"], ["a", "y"], ["b", "x"]];

/** Sessions and the browsers that really run, held against the table after every message. */
function simulate(claims) {
  const needs = CROWD.map(([owner, batch], who) => needOf(`s${who}`, { ...IDLE, owner, batch }));
  /** By id: who holds it, if anyone does, and the owner and batch that it was launched for. */
  const running = new Map();
  const browserOf = (who) => [...running].find(([, { holder }]) => holder === who)?.[0];
  const world = { needs, running, now: 10_000, launchedAt: 0, handedOn: 0, send, move };

  function move(who, name) {
    const next = MOVES[name](needs[who], claims.takeLease(`s${who}`), world.now, browserOf(who));
    if (next) send(who, next);
  }

  function send(who, need) {
    const [stale, id] = [needs[who], browserOf(who)];
    if (id && need.launch !== stale.launch) {
      // A session knows nothing of a browser that it was granted and never opened, so Slots has to close that one.
      if (need.leaves || claims.takeLease(need.session).inherited) running.get(id).holder = undefined;
      else running.delete(id);
    }
    needs[who] = { ...need, version: stale.version + 1 };
    claims.update(needs[who], world.now);
    if (need.browser) claims.update(stale, world.now);
    check();
    for (const repeated of needs) claims.update(repeated, world.now);
    for (const spare of claims.spares.startClosing(world.now)) {
      expect(running.get(spare).holder).toBeUndefined();
      running.delete(spare);
      claims.spares.remove(spare);
    }
    check();
  }

  function check() {
    claims.grant(world.now);
    const leases = needs.map(({ session }) => claims.takeLease(session));
    for (const [who, { browser, inherited }] of leases.entries()) {
      if (!browser || browserOf(who)) continue;
      if (inherited) {
        expect(running.get(inherited)).toEqual({ holder: undefined, for: CROWD[who] });
        world.handedOn++;
      } else {
        expect(world.now - world.launchedAt).toBeGreaterThanOrEqual(1000);
        world.launchedAt = world.now;
      }
      running.set(inherited ?? `b${world.now}`, { holder: who, for: CROWD[who] });
    }
    const used = leases.filter(({ slot }) => slot).length;
    const queued = needs.filter((need, who) => need.slot && !leases[who].slot).length;
    expect(claims.counts()).toEqual({ slots: { max: 2, used }, browsers: { max: 3, open: running.size }, queued });
    expect([used <= 2, running.size <= 3]).toEqual([true, true]);
  }
  return world;
}

it("never grants past its counts or its pace, lends a browser only within a batch, and serves everyone in the end", () =>
  withClaims(async (open) => {
    const who = fc.nat(CROWD.length - 1);
    const moves = fc.oneof(
      fc.constantFrom(...Object.keys(MOVES)).map((name) => [name]),
      fc.constant(["queue", "launch"]),
      fc.constant(["launch", "end", "handOn"]),
    );
    const steps = fc.array(fc.record({ who, moves, ms: fc.nat(900) }), { minLength: 30, maxLength: 60 });
    let handedOn = 0;
    const property = fc.property(steps, (drawn) => {
      const claims = open();
      const world = simulate(claims);
      for (const { who, moves, ms } of drawn) {
        world.now += ms;
        for (const name of moves) world.move(who, name);
      }
      // From here on, a session finishes once it has all that it wants, and a warm one closes only when asked to.
      const isWaiting = ({ browser, spareAt }) => browser && !spareAt;
      for (let round = 0; round < 20 && world.needs.some(isWaiting); round++) {
        for (const [who, need] of world.needs.entries()) {
          world.now += 200;
          const lease = claims.takeLease(need.session);
          const isDone = need.spareAt ? lease.park : lease.browser && lease.slot === need.slot;
          if (isDone) for (const name of ["launch", need.batch ? "handOn" : "close"]) world.move(who, name);
          else world.send(who, need);
        }
      }
      expect(world.needs.filter(isWaiting)).toEqual([]);
      world.now += LIMITS.spare_browser_seconds * 1000;
      world.send(0, world.needs[0]);
      expect([...world.running.values()].filter(({ holder }) => holder === undefined)).toEqual([]);
      handedOn += world.handedOn;
    });
    await fc.assert(property, { seed: 7, numRuns: 25 });
    expect(handedOn).toBeGreaterThan(10);
  }));

it("refuses a lone owner at MAX_QUEUED, and still takes another's share, and a single task beside rows", () =>
  withClaims((open) => {
    let claims = open({ MAX_QUEUED: 6 });
    function fill(owner, batch) {
      for (let count = 0; count < 100; count++) {
        const need = needOf(`${owner} ${batch} ${count}`, { owner, batch });
        try {
          claims.admit(need);
        } catch (error) {
          return [count, error.data.code];
        }
        claims.update(need, 0);
      }
    }
    // The first two wait only for their launch.
    expect([fill("a"), fill("b"), fill("c")]).toEqual([8, 3, 2].map((count) => [count, "queue_full"]));
    claims = open({ MAX_QUEUED: 6 });
    expect([fill("a", "x"), fill("a")]).toEqual([8, 8].map((count) => [count, "queue_full"]));
  }));

it("serves single tasks before rows, and one row after every few of them", () =>
  withClaims((open) => {
    const claims = open({ MAX_SLOTS: 1 });
    const singles = Array.from({ length: LIMITS.tasks_ahead_of_row + 2 }, (_, n) => needOf(`single ${n}`));
    let waiting = [needOf("row 0", { batch: "x" }), needOf("row 1", { batch: "x" }), ...singles];
    const order = [];
    for (let now = 0; now < 20_000; now += 1000) {
      for (const need of waiting) claims.update(need, now);
      claims.grant(now);
      for (const session of claims.unaware()) {
        order.push(session);
        claims.grant(now);
        claims.drop(session);
      }
      waiting = waiting.filter(({ session }) => !order.includes(session));
    }
    const names = singles.map(({ session }) => session);
    expect(order).toEqual([...names.slice(0, -2), "row 0", ...names.slice(-2), "row 1"]);
  }));

it("keeps the next row waiting for a browser that is closing, and gives that up at once for a single task", () =>
  withClaims((open) => {
    const claims = open({ MAX_BROWSERS: 2, MAX_SLOTS: 3 });
    const tell = (need, now) => {
      claims.update(need, now);
      claims.grant(now);
      return claims.takeLease(need.session);
    };
    const [first, second, third] = [0, 1, 2].map((n) => needOf(`row ${n}`, { batch: "x" }));
    const leave = (row) => ({ ...row, ...IDLE, launch: 1, leaves: "b" });
    tell(first, 0);
    tell({ ...first, slot: false, open: true, spareAt: 0 }, 2000);
    expect(tell(second, 2000).browser).toBe(false);
    tell(leave(first), 2000);
    expect(claims.takeLease(second.session)).toMatchObject({ slot: true, inherited: "b" });

    expect(tell(needOf("single 0"), 2000).browser).toBe(true);
    tell(needOf("single 1"), 3000);
    tell(third, 3000);
    tell(leave(second), 3000);
    expect([claims.spares.startClosing(3000), claims.counts().browsers.open]).toEqual([["b"], 2]);
    // The order to close it was lost in a crash.
    expect(claims.spares.startClosing(claims.grant(3000))).toEqual(["b"]);
    claims.spares.remove("b");
    expect([tell(third, 20_000).browser, claims.takeLease("single 1").browser]).toEqual([false, true]);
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
