import { within } from "../../../agent/index.ts";
import { routinesOf } from "../../routines-stub.ts";
import type { Failure } from "../control/endings.ts";
import type { Store } from "../storage/store.ts";
import { isRoutineAtWork } from "./report.ts";

const ASK_AGAIN_MS = 500;
/** A row that waits holds a slot, which the row that it waits for may need after an interrupt. */
const LONGEST_WAIT_MS = 300_000;

export const REPAIR_UNDER_WAY: Failure = {
  code: "script_failed",
  message: "The routine's code failed, and another row of the batch was still mending it. Retry this row.",
  retryable: true,
};

/**
 * Tells the routine that a model is about to work. A batch's rows that meet the same change of a site take turns.
 * Gives `interrupted` as soon as `mustYield` is true.
 */
export async function startRepair(
  store: Store,
  mustYield: () => boolean,
  signal: AbortSignal,
): Promise<"started" | "interrupted" | "timed_out"> {
  const { env, spec, state, records } = store;
  const { routine, request } = spec;
  if (!routine || routine.learn === "off" || !isRoutineAtWork(store)) return "started";
  const batch = (request.code ?? request.script) ? spec.batch?.id : undefined;
  const repair = { routine: routine.id, version: routine.version, session: spec.id, run: state.run, batch };
  for (let waitedMs = 0; waitedMs < LONGEST_WAIT_MS; waitedMs += ASK_AGAIN_MS) {
    // The versions are safe without this, so a routine that cannot be reached stops no run.
    const asking = routinesOf(env, spec.owner).startRepair(repair);
    const { isTurn, takesCode } = await within(signal).race(asking.catch(() => ({ isTurn: true, takesCode: true })));
    if (!takesCode) records.put("learning", 0, { isTooLate: true });
    if (isTurn) return "started";
    if (mustYield()) return "interrupted";
    const reason = "Another row of the batch is mending the routine.";
    if (waitedMs === 0) store.progress({ kind: "retry", reason, attempt: 1, delay_ms: ASK_AGAIN_MS });
    await scheduler.wait(ASK_AGAIN_MS, { signal });
  }
  return "timed_out";
}
