// Turns what one run was asked to do into what a routine is asked to do, by putting inputs where values stood.
import { type Input, listPlaceholders } from "../../../protocol/inputs.ts";
import type { Assignment } from "../../../protocol/replies.ts";

export type Wording = Pick<Assignment, "task" | "start_url" | "instructions">;

const escapePattern = (text: string) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** Only whole values, so that 2 is not found in 25, 2.5 or 2026-02, and none inside a placeholder or an escape. */
function replaceWhole(text: string, forms: string[], name: string): string {
  const letter = String.raw`[\p{L}\p{N}_]`;
  const whole = `(?<!${letter}[.,@-]?|%)(?:${forms.map(escapePattern).join("|")})(?![.,@-]?${letter})`;
  const pattern = new RegExp(String.raw`(\{\{[^{}]*\}\})|${whole}`, "gu");
  return text.replace(pattern, (_, placeholder?: string) => placeholder ?? `{{input:${name}}}`);
}

export function markInput({ task, start_url, instructions }: Wording, name: string, value: string): Wording {
  const encoded = encodeURIComponent(value.toWellFormed());
  // An input never chooses the site.
  const [, site = "", rest = ""] = /^(\w+:\/\/[^/?#]*)?(.*)$/s.exec(start_url ?? "") ?? [];
  return {
    task: task && replaceWhole(task, [value], name),
    start_url: start_url && site + replaceWhole(rest, [value, encoded, encoded.replaceAll("%20", "+")], name),
    instructions: instructions && replaceWhole(instructions, [value], name),
  };
}

/** The values of the run's own input are inputs already. The longest goes first, since it may hold another. */
export function markGivenInput({ task, start_url, instructions, input = {} }: Assignment): Wording {
  return Object.entries(input)
    .flatMap(([name, value]) => (["string", "number"].includes(typeof value) ? { name, text: `${value}`.trim() } : []))
    .filter(({ text }) => text)
    .sort((one, other) => other.text.length - one.text.length)
    .reduce<Wording>((wording, { name, text }) => markInput(wording, name, text), { task, start_url, instructions });
}

export function listMarked({ task, start_url, instructions }: Wording, input: Input = {}): string[] {
  return [...new Set([...Object.keys(input), ...[task, start_url, instructions].flatMap(listPlaceholders)])];
}

/** Refuses an input that the run's code or script would ignore, since every run would then repeat the first one's value. */
export function toInputSchema(wording: Wording, { code, script, input = {} }: Assignment) {
  const names = listMarked(wording, input);
  const heeded = listMarked({ start_url: wording.start_url }, script ? {} : input);
  const ignored = (code ?? script) && listMarked(wording).find((name) => !heeded.includes(name));
  if (ignored) throw new Error(`This run's ${code ? "code" : "script"} does not read an input named ${ignored}.`);
  const describe = (value: unknown) => (value === null ? {} : { type: Array.isArray(value) ? "array" : typeof value });
  const properties = names.map((name) => [name, describe(Object.hasOwn(input, name) ? input[name] : "")]);
  return { type: "object", properties: Object.fromEntries(properties), required: names };
}
