import { Refusal } from "../../../protocol/errors.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { Field } from "../../../protocol/session.ts";
import type { Answer, Ask } from "../storage/state.ts";

const EXACT_DIGITS = 15;
const NOTE: Field = { name: "note", label: "Note", type: "text", required: false };
const APPROVED: Field = { name: "approved", label: "Approved", type: "boolean" };
const ALWAYS: Field = { name: "always", label: "Always", type: "boolean", required: false };
const HAPPENED: Field = { name: "happened", label: "Happened", type: "boolean", required: false };

function fieldsOf({ kind, fields, grant, writeId }: Ask): Field[] {
  const approval = writeId
    ? [{ ...APPROVED, required: false }, HAPPENED, NOTE]
    : [APPROVED, NOTE, ...(grant ? [ALWAYS] : [])];
  return { question: fields, approval, takeover: [NOTE], pause: [] }[kind];
}

/** What is wrong with an approval's fields taken together. */
function findContradiction({ approved, happened, always }: Answer): [string, string] | undefined {
  if (approved === undefined && !happened) return ["approved", "is required, unless happened is true"];
  if (approved && happened) return ["happened", "cannot go with approved, which sends it again. Give one of the two"];
  return always && !approved ? ["always", "goes only with approved: true"] : undefined;
}

type Read = { value: Answer[string] } | { fault: string };

/** Digits that a number would lose, as of a postcode or an account, stay as they were typed. */
function readNumber(given: unknown): Read {
  if (typeof given === "number" && Math.abs(given) > Number.MAX_SAFE_INTEGER)
    return { fault: "has more digits than a JSON number keeps. Send it as text" };
  if (typeof given === "number") return { value: given };
  const text = typeof given === "string" ? given : "";
  if (/^[+-]?\d[\d.]*,[\d.,]+$/.test(text))
    return { fault: "has a comma, which could mark decimals or thousands. Write it as 1.5 or 1500" };
  const [, digits] = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.exec(text) ?? [];
  if (!digits || !Number.isFinite(Number(text))) return { fault: "must be a number, such as 12.5" };
  return { value: /^0\d/.test(digits) || digits.replace(".", "").length > EXACT_DIGITS ? text : Number(text) };
}

/** A form sends every value as text, so text may stand for a number or a boolean. */
function readValue({ type, options = [] }: Field, given: unknown): Read {
  const text = typeof given === "string" ? given.replaceAll("\r\n", "\n").trim() : undefined;
  if (text && text.length > LIMITS.answer_chars) return { fault: `must be at most ${LIMITS.answer_chars} characters` };
  if (type === "number") return readNumber(text?.normalize("NFKC") ?? given);
  if (type === "boolean") {
    const word = text?.toLowerCase() ?? JSON.stringify(given);
    return word === "true" || word === "false" ? { value: word === "true" } : { fault: "must be true or false" };
  }
  if (text === undefined) return { fault: "must be text" };
  if (type !== "choice") return { value: text };
  const alike = options.filter((option) => option.trim().toLowerCase() === text.toLowerCase());
  const value = alike.length === 1 ? alike[0] : alike.find((option) => option.trim() === text);
  return value === undefined ? { fault: `must be one of: ${options.join(", ")}` } : { value };
}

/** Gives the answer in its clean form, or refuses it with what is wrong in each field. */
export function readAnswer(ask: Ask, given: Record<string, unknown>): Answer {
  const fields = fieldsOf(ask);
  const values = new Map(Object.entries(given));
  const answer: Answer = {};
  const faults: [string, string][] = [];
  for (const field of fields) {
    const value = values.get(field.name) ?? "";
    values.delete(field.name);
    const isBlank = typeof value === "string" && value.trim() === "";
    if (isBlank && field.required === false) continue;
    const read = isBlank ? { fault: "is required" } : readValue(field, value);
    if ("fault" in read) faults.push([field.name, read.fault]);
    else answer[field.name] = read.value;
  }
  const known = fields.map(({ name }) => name).join(", ") || "none";
  for (const name of [...values.keys()].slice(0, LIMITS.fields)) {
    faults.push([name.slice(0, LIMITS.name_chars), `was not asked for (the fields are: ${known})`]);
  }
  const contradiction = ask.kind === "approval" && faults.length === 0 && findContradiction(answer);
  if (contradiction) faults.push(contradiction);
  if (faults.length === 0) return answer;
  const message = faults.map(([name, fault]) => `answer.${name}: ${fault}`).join("; ");
  throw new Refusal("invalid_answer", message, { fields: Object.fromEntries(faults) });
}
