import type { Status } from "../../../protocol/lifecycle.ts";
import type { Interrupt, Result, RunError } from "../../../protocol/session.ts";
import type { BrowserPhase, Ending, RunPhase } from "../control/phases.ts";
import { firstState, type State } from "./state.ts";

/** What release 0.1.0 stored in place of the two phases. */
interface Flags {
  status: Status;
  result: Result | null;
  error: RunError | null;
  endedAt: number | null;
  erasing: boolean;
  interrupt: Interrupt | null;
  waitingSince: number;
  takeover: boolean;
  seat: { id: string | null; since: number; closing: boolean } | null;
}

/** Gives the present form of a state that any release stored. */
export function upgradeState(stored: State | (Omit<State, "phase" | "browser"> & Flags)): State {
  if ("phase" in stored) return stored;
  const { status, result, error, endedAt, erasing, interrupt, waitingSince, takeover, seat, ...kept } = stored;
  return { ...firstState(kept.limits), ...kept, phase: toRunPhase(stored), browser: toBrowserPhase(stored) };
}

function toRunPhase({ status, result, error, endedAt, erasing, interrupt, takeover }: Flags): RunPhase {
  if (interrupt) {
    const { safe_point_id: safePointId, expires_at } = interrupt;
    return { is: "waiting_human", safePointId, expiresAt: Date.parse(expires_at), takeover };
  }
  if (endedAt === null) return { is: status === "running" ? "running" : "queued" };
  const ending: Ending = result ? { is: "completed", result } : error ? { is: "error", error } : { is: "cancelled" };
  return { ...ending, endedAt, erasing };
}

function toBrowserPhase({ seat, waitingSince }: Flags): BrowserPhase {
  if (!seat) return { is: "none" };
  const { id, since, closing } = seat;
  if (closing) return { is: "closing", since, id };
  return id === null ? { is: "launching", since } : { is: "open", since, id, idleSince: waitingSince };
}
