import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  applyChange,
  followLease,
  hasBrowser,
  isErasing,
  isTakenOver,
  isWanted,
  mayFinishParking,
  nextJob,
} from "../../src/durable/session/control/phases.ts";
import { Caches } from "../../src/durable/session/storage/caches.ts";
import { firstState, needOf } from "../../src/durable/session/storage/state.ts";
import { upgradeState } from "../../src/durable/session/storage/upgrade.ts";
import { hasEnded } from "../../src/protocol/lifecycle.ts";
import { DEFAULT_RUN_LIMITS } from "../../src/protocol/requests.ts";

const LIMITS = { ...DEFAULT_RUN_LIMITS, warm_seconds: 30 };
const FAILED = { is: "error", error: { code: "internal" } };

/** One session, with callers, Slots, a browser and a clock that act in any order. `seen` collects what was reached. */
function simulate(seen: Set<string>) {
  const state = firstState(LIMITS);
  const need = () => needOf({ id: "s", owner: "o" }, state);
  let [now, lease, job, lastSent, granted] = [0, undefined, undefined, need(), new Set()];
  const move = (is, more = {}) => {
    Object.assign(state, applyChange(state, { is, ...more }, now));
    seen.add(is);
    if (job && !isWanted(job, state)) job.aborted = true;
  };
  const lose = () => hasBrowser(state) && [move("browser_given_up"), move("takeover_ended")];
  const end = (ending) => hasEnded(state.phase.is) || move("ended", { ending });
  const hear = ({ turn, launch, slot, browser }, more = {}) => {
    lease = { turn, launch, slot, browser, park: false, until: now + 60_000, ...more };
    if (lease.browser) granted.add(launch);
  };

  function work() {
    if (!job) return;
    if (job.is === "close") move("browser_closed");
    else if (job.isLaunching) {
      job.isLaunching = false;
      return move("launched", { id: "b" });
    } else if (job.aborted) seen.add("aborted");
    else if (job.is === "park") {
      if (mayFinishParking(job, state)) {
        expect([state.phase.is === "running", isTakenOver(state)]).toEqual([false, false]);
        move("browser_given_up");
      }
    } else if (state.browser.is === "none") {
      expect(granted, "a launch has a lease of its own").toContain(state.launch);
      job.isLaunching = true;
      return move("launch_started");
    } else if (job.is === "run") move("interrupted", { safePointId: "sp", expiresAt: Infinity });
    else if (isTakenOver(state)) return;
    job = undefined;
  }

  const actions = {
    work,
    grant: () => {
      lastSent = need();
      hear(lastSent);
    },
    grantLate: () => hear(lastSent),
    grantSlotOnly: () => hear(need(), { browser: need().open }),
    revoke: () => hear(need(), { slot: false, browser: false }),
    askToPark: () => hear(need(), { park: true }),
    wait: () => (now += 31_000),
    resume: () => state.phase.is === "waiting_human" && move("resumed"),
    takeOver: () => state.phase.is === "waiting_human" && !isTakenOver(state) && move("takeover_started"),
    handBack: () => move("takeover_ended"),
    abandon: () => isTakenOver(state) && move("takeover_abandoned"),
    fail: () => end(FAILED),
    followUp: () => state.phase.is === "error" && !isErasing(state) && move("follow_up"),
    erase: () => [end({ is: "cancelled" }), move("erasing")],
    lose,
    refuseLaunch() {
      if (state.browser.is !== "launching") return;
      job = undefined;
      move("launch_refused");
    },
    crash() {
      [job, lease] = [undefined, undefined];
      lose();
    },
  };

  function act(name) {
    const wasErasing = isErasing(state);
    actions[name]();
    const change = followLease(state, lease, now);
    if (change) move(change);
    const holds = lease?.turn === state.turn && now < lease.until;
    if (!job) {
      job = nextJob(state, lease, now);
      if (job) seen.add(job.is);
      if (job) expect(isWanted(job, state), "a job is not aborted as it starts").toBe(true);
      if (job?.is === "run" || job?.is === "lend") expect(holds && lease.browser && lease.launch).toBe(state.launch);
      if (job?.is === "park") expect(lease?.park || now >= state.browser.idleSince + 30_000).toBe(true);
    }
    if (state.phase.is === "running" && lease?.turn === state.turn) expect(holds && lease.slot).toBe(true);
    if (job?.is === "run" && !job.aborted) expect(state.phase.is, "only a running session acts").toBe("running");
    if (hasEnded(state.phase.is)) expect([hasBrowser(state), need().slot]).toEqual([false, false]);
    if (state.browser.is === "launching") expect(job?.isLaunching).toBe(true);
    if (state.browser.is !== "none") expect(need()).toMatchObject({ open: true, browser: true });
    if (wasErasing) expect(isErasing(state)).toBe(true);
  }
  return { act, need, state, names: Object.keys(actions) };
}

it("acts only under a lease, parks no browser in use, and gives all back in the end, in any order of events", async () => {
  const seen = new Set<string>();
  const rare = fc.constantFrom(...simulate(seen).names);
  const common = fc.constantFrom("work", "work", "grant", "takeOver");
  const walks = fc.array(fc.oneof(rare, common, common), { maxLength: 60, size: "max" });
  const property = fc.property(walks, (names) => {
    const { act, need, state } = simulate(seen);
    for (const name of names) act(name);
    act("handBack");
    for (let round = 0; round < 8; round++) for (const name of ["grant", "work", "wait"]) act(name);
    expect(["queued", "running"]).not.toContain(state.phase.is);
    expect(need()).toMatchObject({ slot: false, browser: false });
  });
  await fc.assert(property, { seed: 11, numRuns: 300 });
  const reached = ["run", "lend", "park", "close", "aborted", "lease_lost", "resumed", "follow_up", "launch_refused"];
  expect([...seen]).toEqual(expect.arrayContaining([...reached, "takeover_abandoned", "erasing"]));
});

it.each([
  ["resumed", { is: "queued" }],
  ["follow_up", { is: "cancelled", endedAt: 1, erasing: false }],
  ["follow_up", { ...FAILED, endedAt: 1, erasing: true }],
  ["erasing", { is: "running" }],
  ["browser_closed", { is: "running" }],
])("refuses the change %s in the phase %o", (is, phase) => {
  expect(() => applyChange({ ...firstState(LIMITS), phase }, { is }, 0)).toThrow(`${is} cannot happen`);
});

describe("the state of the first release", () => {
  const { phase, browser, ...kept } = { ...firstState(LIMITS), step: 7, turn: 3, inbox: ["Stop."] };
  const nothing = { result: null, error: null, endedAt: null, interrupt: null, seat: null };
  const flags = { ...nothing, status: "queued", erasing: false, takeover: false, waitingSince: 5 };
  const interrupt = { safe_point_id: "sp", expires_at: new Date(9).toISOString() };
  const [result, seat] = [{ success: true }, { id: "b", since: 2, closing: false }];

  it.each([
    [{}, { phase, browser }],
    [
      { status: "running", seat: { ...seat, id: null } },
      { phase: { is: "running" }, browser: { is: "launching", since: 2 } },
    ],
    [
      { status: "waiting_human", interrupt, takeover: true, seat },
      {
        phase: { is: "waiting_human", safePointId: "sp", expiresAt: 9, takeover: true },
        browser: { is: "open", id: "b", since: 2, idleSince: 5 },
      },
    ],
    [
      { status: "completed", result, endedAt: 8, seat: { ...seat, closing: true } },
      { phase: { is: "completed", result, endedAt: 8, erasing: false }, browser: { is: "closing", id: "b", since: 2 } },
    ],
    [
      { status: "error", error: FAILED.error, endedAt: 8 },
      { phase: { ...FAILED, endedAt: 8, erasing: false }, browser },
    ],
    [
      { status: "cancelled", endedAt: 8, erasing: true },
      { phase: { is: "cancelled", endedAt: 8, erasing: true }, browser },
    ],
  ])("opens with phases in place of its flags (%#)", (stored, phases) => {
    const upgraded = upgradeState({ ...kept, ...flags, ...stored });
    expect(upgraded).toEqual({ ...kept, ...phases });
    expect(upgradeState(upgraded)).toEqual(upgraded);
  });
});

it("leaves no cache changed by a transaction that is rolled back", () => {
  let stored = "old";
  const caches = new Caches();
  const [replaced, reloaded, firstLoaded] = [0, 1, 2].map(() => caches.create(() => stored));
  caches.guard(() => replaced.set("committed"));
  reloaded.get();
  const transaction = () => {
    stored = "new";
    replaced.set("new");
    replaced.set("newer");
    reloaded.forget();
    expect([reloaded.get(), firstLoaded.get()]).toEqual(["new", "new"]);
    stored = "old";
    throw new Error("Rolled back");
  };
  expect(() => caches.guard(transaction)).toThrow("Rolled back");
  expect([replaced.get(), reloaded.get(), firstLoaded.get()]).toEqual(["committed", "old", "old"]);
});
