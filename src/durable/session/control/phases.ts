// The session's state machine. All of it is pure: the store applies the changes, and the job runner does the jobs.
import { canMove } from "../../../protocol/lifecycle.ts";
import type { RunLimits } from "../../../protocol/requests.ts";
import type { Interrupt, Result, RunError } from "../../../protocol/session.ts";
import type { Lease } from "../../slots/lease.ts";

export type Ending = { is: "completed"; result: Result } | { is: "error"; error: RunError } | { is: "cancelled" };

/** The tag is the session's public status. */
export type RunPhase =
  | { is: "queued" }
  | { is: "running" }
  /** The interrupt itself is the `asked` record of that safe point. In a takeover, a person is using the browser. */
  | { is: "waiting_human"; safePointId: string; expiresAt: number; takeover: boolean }
  | (Ending & { endedAt: number; erasing: boolean });

export type BrowserPhase =
  /** `left` is the id of the browser before, if that was left running for the batch's next row. */
  | { is: "none"; left?: string }
  /** The id is known from the start if an earlier row has left the browser. */
  | { is: "launching"; since: number; id?: string }
  | { is: "open"; since: number; id: string; idleSince: number }
  /** The id is null if the launch has not answered. */
  | { is: "closing"; since: number; id: string | null };

export interface Phases {
  phase: RunPhase;
  browser: BrowserPhase;
  /** Rises each time that the session joins a line at Slots, so that a lease for an earlier turn counts for nothing. */
  turn: number;
  /** Rises each time that a browser is given up, for the same reason. */
  launch: number;
}

/** A lease, with the turn and the launch that it was given for. */
export type HeldLease = Lease & Pick<Phases, "turn" | "launch"> & { until: number };

export type PhaseChange =
  | { is: "slot_granted" | "lease_lost" | "resumed" | "follow_up" | "erasing" }
  | { is: "interrupted"; reason: Interrupt["kind"]; safePointId: string; expiresAt: number }
  | { is: "ended"; reason: string; ending: Ending }
  | { is: "takeover_started" | "takeover_ended" | "takeover_abandoned" }
  | { is: "launch_refused" | "browser_given_up" }
  | { is: "launch_started"; inherited?: string }
  | { is: "browser_closed"; left?: string }
  | { is: "launched"; id: string };

/** What the session does with its browser, one at a time. `lend` serves a takeover. */
export type Job = { is: "run" | "lend" | "park" | "close"; turn: number };

type Timed = Phases & { limits: Pick<RunLimits, "warm_seconds"> };

export function isTakenOver({ phase }: Phases): boolean {
  return phase.is === "waiting_human" && phase.takeover;
}

/** Whether there is a browser that has not been given up. */
export function hasBrowser({ browser }: Phases): boolean {
  return browser.is === "launching" || browser.is === "open";
}

export function isErasing({ phase }: Phases): boolean {
  return "endedAt" in phase && phase.erasing;
}

/** Gives what the change alters, and throws if it cannot happen in these phases. */
export function applyChange(state: Phases, change: PhaseChange, now: number): Partial<Phases> {
  const altered = alter(state, change, now);
  const [from, to] = [state.phase.is, { ...state, ...altered }.phase.is];
  if (altered && (from === to || canMove(from, to))) return altered;
  throw new Error(`${change.is} cannot happen while the run is ${from} and the browser is ${state.browser.is}.`);
}

function alter(state: Phases, change: PhaseChange, now: number): Partial<Phases> | false {
  const { phase, browser, turn, launch } = state;
  const queued = { phase: { is: "queued" }, turn: turn + 1 } as const;
  const handedBack = phase.is === "waiting_human" ? { ...phase, takeover: false } : phase;
  const idle = (idleSince: number) => (browser.is === "open" ? { ...browser, idleSince } : browser);
  const closing: BrowserPhase =
    browser.is === "none" ? browser : { is: "closing", since: browser.since, id: browser.id ?? null };
  const noBrowser = { browser: { is: "none" }, launch: launch + 1 } as const;
  switch (change.is) {
    case "slot_granted":
      return phase.is === "queued" && { phase: { is: "running" } };
    case "lease_lost":
      return phase.is === "running" && { ...queued, browser: closing };
    case "interrupted": {
      const { safePointId, expiresAt } = change;
      const waiting = { is: "waiting_human", safePointId, expiresAt, takeover: false } as const;
      return phase.is === "running" && { phase: waiting, browser: idle(now) };
    }
    case "resumed":
      return phase.is === "waiting_human" && queued;
    case "ended":
      return !("endedAt" in phase) && { phase: { ...change.ending, endedAt: now, erasing: false }, browser: closing };
    case "follow_up":
      return "endedAt" in phase && !phase.erasing && queued;
    case "erasing":
      return "endedAt" in phase && { phase: { ...phase, erasing: true } };
    case "takeover_started":
      return phase.is === "waiting_human" && { phase: { ...phase, takeover: true }, turn: turn + 1 };
    case "takeover_ended":
      return { phase: handedBack };
    case "takeover_abandoned":
      return { phase: handedBack, browser: idle(0) };
    case "launch_started":
      return browser.is === "none" && { browser: { is: "launching", since: now, id: change.inherited } };
    case "launch_refused":
      return browser.is === "launching" && noBrowser;
    case "launched":
      if (browser.is === "closing") return { browser: { ...browser, id: change.id } };
      return browser.is === "launching" && { browser: { ...browser, is: "open", id: change.id, idleSince: now } };
    case "browser_given_up":
      return { browser: closing };
    case "browser_closed":
      return browser.is === "closing" && { ...noBrowser, browser: { is: "none", left: change.left } };
  }
}

/** Whether the lease starts the run, or sends it back to the queue. */
export function followLease({ phase, turn }: Phases, lease: HeldLease | undefined, now: number) {
  if (lease?.turn !== turn) return undefined;
  const hasSlot = lease.slot && now < lease.until;
  if (phase.is === "queued" && hasSlot) return "slot_granted";
  return phase.is === "running" && !hasSlot ? "lease_lost" : undefined;
}

/** When a browser that no one is using gets closed. */
export function parkAt(state: Timed): number {
  const { phase, browser, limits } = state;
  const isIdle = browser.is === "open" && phase.is !== "running" && !isTakenOver(state);
  return isIdle ? browser.idleSince + limits.warm_seconds * 1000 : Infinity;
}

/** When retention erases a session. */
export function eraseAt(endedAt: number, { RETENTION_DAYS }: { RETENTION_DAYS: number }): number {
  return endedAt + RETENTION_DAYS * 86_400_000;
}

/** The job to start, when none is under way. */
export function nextJob(state: Timed, lease: HeldLease | undefined, now: number): Job | undefined {
  const { phase, browser, turn, launch } = state;
  const valid = lease?.turn === turn && lease.launch === launch && now < lease.until ? lease : undefined;
  if (browser.is === "closing") return { is: "close", turn };
  if (parkAt(state) <= (valid?.park ? Number.MAX_VALUE : now)) return { is: "park", turn };
  if (!valid?.browser) return undefined;
  if (isTakenOver(state)) return { is: "lend", turn };
  return phase.is === "running" && valid.slot ? { is: "run", turn } : undefined;
}

/** A job that is no longer wanted is aborted. */
export function isWanted(job: Job, { phase, browser, turn }: Phases): boolean {
  if (job.is === "close") return true;
  return browser.is !== "closing" && !("endedAt" in phase) && (job.is !== "run" || job.turn === turn);
}

/** Parking takes a last checkpoint first. An answer or a takeover that came meanwhile goes on with the live page. */
export function mayFinishParking(job: Job, { phase, turn }: Phases): boolean {
  return job.turn === turn && phase.is !== "running";
}
