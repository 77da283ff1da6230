import { confirm, isCancel, password, select, text } from "@clack/prompts";
import type { Answer, Interrupt } from "../client/index.ts";
import type { Field } from "../protocol/session.ts";
import { interrupt as pressCtrlC } from "./interruption.ts";
import { toLine } from "./print.ts";

export const hasTerminal = Boolean(process.stdin.isTTY && process.stderr.isTTY);

const APPROVED: Field = { name: "approved", label: "Approve?", type: "boolean" };
const NOTE: Field = { name: "note", label: "A note for the agent", type: "text", required: false };

/** The fields that an answer to this interrupt has. */
export function fieldsOf({ kind, fields }: Interrupt): Field[] {
  if (kind === "question") return fields;
  if (kind === "approval") return [APPROVED, NOTE];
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

/** Gives nothing if the question was answered elsewhere meanwhile, or if the person pressed Ctrl-C. */
export async function askInTerminal(interrupt: Interrupt, signal: AbortSignal): Promise<Answer | undefined> {
  const answer: Answer = {};
  for (const field of fieldsOf(interrupt)) {
    const value = await askField(field, signal);
    if (isCancel(value)) {
      if (!signal.aborted) pressCtrlC(); // A prompt puts the terminal in raw mode, where Ctrl-C sends no signal.
      return undefined;
    }
    if (typeof value === "boolean") answer[field.name] = value;
    else if (value?.trim()) answer[field.name] = field.type === "number" ? Number(value) : value;
    if (answer.approved === true && interrupt.kind === "approval") break;
  }
  return answer;
}
