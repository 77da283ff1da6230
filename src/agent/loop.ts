import { askModel } from "./ask.ts";
import { type Limited, makeCall, withinLimits } from "./calls.ts";
import type { ReplyEntry } from "./entries.ts";
import { AgentError, type Message } from "./model.ts";
import type { ErrorOutcome, LoopOptions } from "./options.ts";
import type { Done } from "./tool.ts";

const MAX_NUDGES = 3;

/** Runs until a tool or a hook stops it, a limit is reached or the model fails. An abort of `signal` throws. */
export function runLoop<Halt>(options: LoopOptions<Halt>): Promise<Done | Halt | ErrorOutcome> {
  return withinLimits(options, loop);
}

/** The position comes from the history alone, so starting and resuming are the same code. */
async function loop<Halt>(options: Limited<LoopOptions<Halt>>): Promise<Done | Halt> {
  const { history, mode, signal, budget, beforeStep, onEvent } = options;
  for (;;) {
    const last = history.messages.at(-1);
    const answer = mode === "cli" && readFinalAnswer(last);
    if (answer) return answer;
    if (last?.kind === "reply" && last.calls.length === 0) nudge(options, last);
    signal.throwIfAborted();
    const halt = beforeStep?.();
    if (halt) return halt;

    const [call] = history.unansweredCalls();
    if (call) {
      const stop = await makeCall(options, call);
      if (stop) return stop;
    } else {
      const entry = await askModel(options);
      history.append(entry);
      budget.spend(1, entry.usage);
      onEvent?.({ type: "reply", entry });
    }
  }
}

/** In `cli` mode, a whole reply with text and no calls ends the run. */
export function readFinalAnswer(last: Message | undefined): Done | undefined {
  const message = last?.kind === "reply" && last.calls.length === 0 && !last.cut && last.text.trim();
  return message ? { stop: "done", message, success: true, data: null } : undefined;
}

/** No provider lets a call be forced, so a reply without one is asked for again, a bounded number of times. */
function nudge({ history, mode }: LoopOptions<unknown>, reply: ReplyEntry): void {
  const { messages } = history;
  const progressAt = messages.findLastIndex((it) => it.kind === "result" || (it.kind === "user" && !it.nudge));
  const nudges = messages.slice(progressAt + 1).filter((it) => it.kind === "user").length;
  if (nudges >= MAX_NUDGES) {
    const last = reply.cut ? `The last was cut short (${reply.cut}).` : "Reword the task, or try another model.";
    throw new AgentError("model_stalled", `The model gave ${nudges + 1} replies in a row without a call. ${last}`);
  }
  const ending = mode === "cli" ? "give your answer" : "call done if you have finished or cannot go on";
  const text = reply.cut
    ? `Your reply was cut short (${reply.cut}), so none of it was run. Try a smaller step, or ${ending}.`
    : `That reply called no tool. Carry on with a tool, or ${ending}.`;
  history.append({ kind: "user", text, nudge: true });
}
