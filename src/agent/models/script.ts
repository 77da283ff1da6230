import { type Call, NO_USAGE, type ReplyEntry, type ResultEntry } from "../entries.ts";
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

/** Makes a list of calls, one per step, with no tokens. `successor` goes on from the first step that fails. */
export function scriptModel(given: readonly ScriptStep[], successor?: Model): Model {
  const steps = endWithDone(given);
  return {
    name: successor?.name ?? SCRIPT,
    contextTokens: successor?.contextTokens ?? Infinity,
    async reply(request) {
      const { messages } = request;
      const place = findPlace(messages);
      if (!place && successor) return successor.reply(request);
      const { index = -1, result } = place ?? {};
      if (result?.redo) return makeStep(steps, index, messages);
      const hasEnded = index === steps.length - 1;
      if (successor && (result?.failed || hasEnded)) return successor.reply(request);
      if (result?.failed) {
        const advice = "Mend the script, or name a model to take over where it fails.";
        throw new AgentError("script_failed", `${describeFailedStep(index, result)}\n${advice}`);
      }
      // A message after the end finds nothing left to do but to end again.
      return makeStep(steps, hasEnded ? index : index + 1, messages);
    },
  };
}

export function endWithDone(steps: readonly ScriptStep[]): ScriptStep[] {
  const end = steps.findIndex((step) => step.tool === "done");
  return end < 0 ? [...steps, FINISH] : steps.slice(0, end + 1);
}

/** The latest step that was made (-1 before the first), its result, and all since. Nothing once a model has taken over. */
export function findPlace(
  messages: readonly Message[],
): { index: number; result?: ResultEntry; since: Message[] } | undefined {
  const at = messages.findLastIndex((message) => message.kind === "reply");
  const [first, reply, since] = [messages[0], messages[at], messages.slice(at + 1)];
  const index = reply?.kind === "reply" ? reply.scriptStep : -1;
  // A script is never compacted, so a summary too means that a model has taken over.
  if (index === undefined || (first?.kind === "user" && first.summary)) return undefined;
  return { index, result: since.find((message) => message.kind === "result"), since };
}

export function describeFailedStep(index: number, { name, brief, text }: ResultEntry): string {
  return `Step ${index + 1} of the script (${name}) failed: ${(brief ?? text).slice(0, MAX_QUOTE_CHARS)}`;
}

export function makeStep(steps: ScriptStep[], index: number, messages: readonly Message[]): ReplyEntry {
  const { tool, on, args = {} } = steps[index] ?? FINISH;
  const filled = JSON.parse(JSON.stringify(args), (_, value: unknown) =>
    typeof value === "string"
      ? value.replace(/\{\{\s*answer:\s*([\w-]+)\s*\}\}/g, (_, name: string) => findAnswer(messages, name, index))
      : value,
  );
  return makeReply(index, { name: tool, args: { ...filled, ...(on && { ref: JSON.stringify(on) }) } });
}

/** A reply that no model wrote. */
export function makeReply(scriptStep: number, call: Omit<Call, "id">): ReplyEntry {
  return { kind: "reply", model: SCRIPT, scriptStep, text: "", calls: [{ id: newCallId(), ...call }], usage: NO_USAGE };
}

function findAnswer(messages: readonly Message[], name: string, index: number): string {
  for (const message of messages.toReversed()) {
    const answer = Object(message.kind === "result" ? message.details?.answer : undefined);
    if (Object.hasOwn(answer, name)) return String(answer[name] ?? "");
  }
  const fault = `Step ${index + 1} of the script uses {{answer:${name}}}, but no answer so far has that field.`;
  throw new AgentError("script_failed", fault);
}
