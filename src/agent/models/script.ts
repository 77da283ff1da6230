import { NO_USAGE, type ReplyEntry } from "../entries.ts";
import { AgentError, type Message, type Model, SCRIPT } from "../model.ts";
import { newCallId } from "./adapter.ts";

export interface ScriptStep {
  tool: string;
  /** Stands for `args.ref`. */
  on?: { role: string; name?: string; in?: string; nth?: number; of?: number };
  args?: Record<string, unknown>;
}

const FINISH: ScriptStep = { tool: "done", args: { message: "The script ran to its end.", success: true } };
const MAX_QUOTE_CHARS = 1000;

/** Makes a list of calls, one per step, with no tokens. `takeover` goes on from the first step that fails. */
export function scriptModel(given: readonly ScriptStep[], takeover?: Model): Model {
  const end = given.findIndex((step) => step.tool === "done");
  const steps = end < 0 ? [...given, FINISH] : given.slice(0, end + 1);
  return {
    name: takeover?.name ?? SCRIPT,
    contextTokens: takeover?.contextTokens ?? Infinity,
    async reply(request) {
      const { messages } = request;
      const at = messages.findLastIndex((message) => message.kind === "reply");
      const [first, reply, result] = [messages[0], messages[at], messages[at + 1]];
      const previous = reply?.kind === "reply" ? reply.scriptStep : -1;
      // A script is never compacted, so a summary too means that the model has taken over.
      const isTakenOver = previous === undefined || (first?.kind === "user" && first.summary);
      if (isTakenOver && takeover) return takeover.reply(request);

      const index = previous ?? -1;
      if (result?.kind === "result" && result.redo) return makeStep(steps, index, messages);
      const hasFailed = result?.kind === "result" && result.failed;
      const hasEnded = index === steps.length - 1;
      if (takeover && (hasFailed || hasEnded)) return takeover.reply(request);
      if (hasFailed) {
        const why = (result.brief ?? result.text).slice(0, MAX_QUOTE_CHARS);
        const advice = "Mend the script, or name a model to take over where it fails.";
        throw new AgentError(
          "script_failed",
          `Step ${index + 1} of the script (${result.name}) failed: ${why}\n${advice}`,
        );
      }
      // A message after the end finds nothing left to do but to end again.
      return makeStep(steps, hasEnded ? index : index + 1, messages);
    },
  };
}

function makeStep(steps: ScriptStep[], index: number, messages: readonly Message[]): ReplyEntry {
  const { tool, on, args = {} } = steps[index] ?? FINISH;
  const filled = JSON.parse(JSON.stringify(args), (_, value: unknown) =>
    typeof value === "string"
      ? value.replace(/\{\{\s*answer:\s*([\w-]+)\s*\}\}/g, (_, name: string) => findAnswer(messages, name, index))
      : value,
  );
  const call = { id: newCallId(), name: tool, args: { ...filled, ...(on && { ref: JSON.stringify(on) }) } };
  return { kind: "reply", model: SCRIPT, scriptStep: index, text: "", calls: [call], usage: NO_USAGE };
}

function findAnswer(messages: readonly Message[], name: string, index: number): string {
  for (const message of messages.toReversed()) {
    const answer = Object(message.kind === "result" ? message.details?.answer : undefined);
    if (Object.hasOwn(answer, name)) return String(answer[name] ?? "");
  }
  const fault = `Step ${index + 1} of the script uses {{answer:${name}}}, but no answer so far has that field.`;
  throw new AgentError("script_failed", fault);
}
