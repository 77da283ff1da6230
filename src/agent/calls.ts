// What the loop shares with any other caller of tools: the limits, and how a call or a run is cut short.
import { Budget } from "./budget.ts";
import type { Call } from "./entries.ts";
import type { History } from "./history.ts";
import { AgentError, type ErrorCode } from "./model.ts";
import { within } from "./operation.ts";
import type { CallerOptions, ErrorOutcome } from "./options.ts";
import { recap } from "./recap.ts";
import { type Done, failed } from "./tool.ts";

/** The same request would fail again until somebody changes a setting or the task. */
const FINAL: readonly ErrorCode[] = ["model_auth", "model_quota", "model_rejected", "script_failed"];

/** The signal also aborts when the time is up. */
export type Limited<Options> = Options & { signal: AbortSignal; budget: Budget };

/** Does `work` under the limits. An AgentError becomes an outcome, and an abort of `signal` throws. */
export async function withinLimits<Options extends CallerOptions<unknown>, End>(
  options: Options,
  work: (options: Limited<Options>) => Promise<End>,
): Promise<End | ErrorOutcome> {
  const budget = new Budget(options.limits, options.spent);
  const signal = AbortSignal.any(options.signal ? [options.signal, budget.signal] : [budget.signal]);
  try {
    return await work({ ...options, budget, signal });
  } catch (error) {
    options.signal?.throwIfAborted();
    if (!(error instanceof AgentError)) throw error;
    skipCalls(options.history, "the run had ended");
    const { code, message } = error;
    const progress = recap(options.history.messages) || "Nothing was done yet.";
    return { stop: "error", code, message, retryable: !FINAL.includes(code), progress };
  } finally {
    budget.close();
  }
}

export async function makeCall<Halt>(
  options: Limited<CallerOptions<Halt>>,
  call: Call,
): Promise<Done | Halt | undefined> {
  const { history, signal, budget, executeCall } = options;
  try {
    return await within(signal).race(executeCall(call, signal));
  } catch (error) {
    if (!budget.signal.aborted) throw error;
    history.answer(call, failed("The time ran out during this call. It may or may not have taken effect."));
    throw budget.signal.reason;
  }
}

export function skipCalls(history: History, why: string): void {
  for (const call of history.unansweredCalls())
    history.answer(call, { ...failed(`Not run: ${why}.`), redo: true, skipped: true });
}
