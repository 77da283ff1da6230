import { confirm, isCancel, password, select, text } from "@clack/prompts";
import type { Answer, Interrupt } from "../client/index.ts";
import { ALWAYS_COVERS, offersAlways } from "../protocol/action-words.ts";
import type { Field } from "../protocol/session.ts";
import { interrupt as pressCtrlC } from "./interruption.ts";
import { toLine } from "./print.ts";

export const hasTerminal = Boolean(process.stdin.isTTY && process.stderr.isTTY);

const NOTE: Field = { name: "note", label: "A note for the agent", type: "text", required: false };

/** The fields that a person fills in. An approval also takes a decision. */
export function fieldsOf({ kind, fields }: Interrupt): Field[] {
  if (kind === "question") return fields;
  if (kind === "approval") return [NOTE];
  const label = kind === "pause" ? "Paused. Press Enter to go on" : "Use the browser at the link, then press Enter";
  return [{ ...NOTE, label }];
}

function askField(field: Field, signal: AbortSignal) {
  const optional = field.required === false;
  const common = { message: toLine(field.label, 255), signal, output: process.stderr };
  if (field.type === "boolean") return confirm({ ...common, initialValue: false });
  if (field.type === "choice") {
    const options = (field.options ?? []).map((value) => ({ value, label: toLine(value) }));
    return select({ ...common, options: optional ? [{ value: "", label: "(none)" }, ...options] : options });
  }
  const validate = (value = "") => {
    if (!value.trim()) return optional ? undefined : "An answer is required.";
    return field.type === "number" && !Number.isFinite(Number(value)) ? "Enter a number, such as 12.5." : undefined;
  };
  return (field.type === "secret" ? password : text)({ ...common, validate });
}

/** The first decision is the one that Enter takes, so it sends nothing. */
function askDecision({ action }: Interrupt, signal: AbortSignal) {
  const isDoubt = action?.in_doubt;
  const options: { label: string; value: Answer; hint?: string }[] = [
    { label: isDoubt ? "Do not send it" : "Deny", value: { approved: false } },
    ...(isDoubt ? [{ label: "It went through", value: { happened: true } }] : []),
    { label: isDoubt ? "Send it again" : "Approve", value: { approved: true } },
  ];
  if (offersAlways(action)) {
    options.push({ label: "Yes, always", value: { approved: true, always: true }, hint: ALWAYS_COVERS });
  }
  return select({ message: isDoubt ? "Did it go through?" : "Approve?", options, signal, output: process.stderr });
}

/** Gives nothing if the question was answered elsewhere meanwhile, or if the person pressed Ctrl-C. */
export async function askInTerminal(interrupt: Interrupt, signal: AbortSignal): Promise<Answer | undefined> {
  const decision = interrupt.kind === "approval" ? await askDecision(interrupt, signal) : {};
  if (isCancel(decision)) return giveUp(signal);
  const answer: Answer = { ...decision };
  if (answer.approved || answer.happened) return answer;
  for (const field of fieldsOf(interrupt)) {
    const value = await askField(field, signal);
    if (isCancel(value)) return giveUp(signal);
    if (typeof value === "boolean") answer[field.name] = value;
    else if (value?.trim()) answer[field.name] = field.type === "number" ? Number(value) : value;
  }
  return answer;
}

/** A prompt puts the terminal in raw mode, where Ctrl-C sends no signal. */
function giveUp(signal: AbortSignal): undefined {
  if (!signal.aborted) pressCtrlC();
}
