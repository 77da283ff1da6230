import { skipCalls } from "./calls.ts";
import type { Call } from "./entries.ts";
import { runLoop } from "./loop.ts";
import type { Outcome, RunOptions } from "./options.ts";
import { findTool, type Stop } from "./tool.ts";

/** The loop for a host with no executor of its own: each call runs its tool, and the history gets the result. */
export function runAgent<Context>(options: RunOptions<Context>): Promise<Outcome> {
  const { history, tools, context, onEvent } = options;

  async function executeCall(call: Call, signal: AbortSignal): Promise<Stop | undefined> {
    onEvent?.({ type: "call", call });
    const { tool, refusal } = findTool(tools, call);
    const outcome = tool ? await tool.run(call.args, context, signal) : refusal;
    signal.throwIfAborted();
    if ("stop" in outcome && outcome.stop === "suspend") return outcome;
    const result = history.answer(call, "stop" in outcome ? { text: "Reported." } : outcome, tool);
    onEvent?.({ type: "result", call, result });
    if (!("stop" in outcome)) return undefined;
    skipCalls(history, "an earlier call ended the run");
    return outcome;
  }

  return runLoop<Stop>({ ...options, executeCall });
}
