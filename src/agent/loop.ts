import { askModel, type Run } from "./ask.ts";
import { Budget } from "./budget.ts";
import type { Call, ReplyEntry, ToolResult } from "./entries.ts";
import { AgentError, type ErrorCode } from "./model.ts";
import { within } from "./operation.ts";
import type { Outcome, RunOptions } from "./options.ts";
import { recap } from "./recap.ts";
import { failed, type Stop } from "./tool.ts";

const MAX_NUDGES = 3;
const PROGRESS_CHARS = 4000;
/** The same request would fail again until somebody changes a setting or the task. */
const FINAL: readonly ErrorCode[] = ["model_auth", "model_quota", "model_rejected", "script_failed"];

/** The position comes from the history alone, so starting and resuming are the same code. */
async function loop<Context>(run: Run<Context>): Promise<Stop> {
  const { history, mode, signal, budget, between, onEvent } = run;
  for (;;) {
    const last = history.messages.at(-1);
    if (last?.kind === "reply" && last.calls.length === 0) {
      const message = last.cut ? "" : last.text.trim();
      if (mode === "cli" && message) return { stop: "done", message, success: true, data: null };
      nudge(run, last);
    }
    signal.throwIfAborted();
    const pause = await between?.();
    if (pause) return pause;
    signal.throwIfAborted();

    const [call] = history.unansweredCalls();
    if (call) {
      const stop = await makeCall(run, call);
      if (stop) return stop;
    } else {
      const entry = await askModel(run);
      history.append(entry);
      budget.spend(1, entry.usage);
      onEvent?.({ type: "reply", entry });
    }
  }
}

/** Runs until a tool stops it, a limit is reached or the model fails. An abort of `signal` throws. */
export async function runAgent<Context>(options: RunOptions<Context>): Promise<Outcome> {
  const budget = new Budget(options.limits, options.spent);
  const signal = AbortSignal.any(options.signal ? [options.signal, budget.signal] : [budget.signal]);
  const run = { ...options, budget, signal };
  try {
    return await loop(run);
  } catch (error) {
    options.signal?.throwIfAborted();
    if (!(error instanceof AgentError)) throw error;
    skipCalls(run, "Not run: the run had ended.");
    const { code, message } = error;
    const progress = recap(run.history.messages, PROGRESS_CHARS) || "Nothing was done yet.";
    return { stop: "error", code, message, retryable: !FINAL.includes(code), progress };
  } finally {
    budget.close();
  }
}

async function makeCall<Context>(run: Run<Context>, call: Call): Promise<Stop | undefined> {
  const { tools, context, signal, budget, onEvent } = run;
  onEvent?.({ type: "call", call });
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) {
    const names = tools.map(({ name }) => name).join(", ");
    return answer(run, call, failed(`There is no tool ${JSON.stringify(call.name)}. The tools are: ${names}.`));
  }
  if (typeof call.args === "string") {
    return answer(run, call, failed("Not run: the arguments were not valid JSON. Send one JSON object."));
  }
  let outcome: ToolResult | Stop;
  try {
    outcome = await within(signal).race(tool.run(call.args, context, signal));
  } catch (error) {
    if (!budget.signal.aborted) throw error;
    answer(run, call, failed("The time ran out during this call. It may or may not have taken effect."));
    throw budget.signal.reason;
  }
  if (!("stop" in outcome)) return answer(run, call, outcome);
  if (outcome.stop === "done") {
    answer(run, call, { text: "Reported." });
    skipCalls(run, "Not run: an earlier call ended the run.");
  }
  return outcome;
}

function answer<Context>({ history, tools, onEvent }: Run<Context>, call: Call, result: ToolResult): undefined {
  const tool = tools.find(({ name }) => name === call.name);
  const entry = history.answer(call, result, tool);
  onEvent?.({ type: "result", call, result: entry });
}

function skipCalls<Context>({ history }: Run<Context>, why: string): void {
  for (const call of history.unansweredCalls()) history.answer(call, { ...failed(why), redo: true });
}

/** No provider lets a call be forced, so a reply without one is asked for again, a bounded number of times. */
function nudge<Context>({ history, mode }: Run<Context>, reply: ReplyEntry): void {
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
