// Finds a run's input in the code that a model wrote during that run. Such code would do that run again for every input.
import type { Input } from "../../../protocol/inputs.ts";

/** A comment, or a string of any kind. */
const PIECE = /\/\/.*|\/\*[\s\S]*?\*\/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\[\s\S]|[^`\\])*`/g;
/** What code holds for reasons of its own: short numbers and words, HTTP statuses, delays, roles and keys. */
const COMMON =
  /^(.{0,2}|yes|off|true|false|null|none|[1-9]0{2,4}|40[134]|button|link|textbox|checkbox|radio|combobox|heading|table|row|status|alert|enter|tab)$/is;

/** The value of a fill, or the text that picks a row. */
const FILLED = /\b(?:value|in)["']?\s*:\s*["'`]?([^"'`,}\n]*)/g;

interface Entered {
  field: string;
  value: string;
}

function listEntered(value: unknown, field: string): Entered[] {
  if (typeof value !== "object") return [{ field, value: String(value).trim() }];
  return Object.values(value ?? {}).flatMap((part) => listEntered(part, field));
}

/** As a whole word or number, in any letter case. */
function holds(text: string, value: string): boolean {
  const [all, wanted] = [text.toLowerCase(), value.toLowerCase()];
  const joins = (outer = "", inner = "") => /^[\p{L}\p{N}_]{2}$/u.test(outer + inner);
  for (let at = all.indexOf(wanted); at >= 0; at = all.indexOf(wanted, at + 1)) {
    if (!joins(all[at - 1], wanted[0]) && !joins(all[at + wanted.length], wanted.at(-1))) return true;
  }
  return false;
}

function listSpellings(value: string): string[] {
  const inQuery = new URLSearchParams({ "": value }).toString().slice(1);
  return [
    value,
    JSON.stringify(value).slice(1, -1),
    value.replaceAll("'", "\\'"),
    inQuery,
    inQuery.replaceAll("+", "%20"),
  ];
}

/** `given` is what the routine said before it had this input: its task, its address and its earlier code. */
export function findLiteral(code: string, input: Input, given: string): Entered | undefined {
  const strings = (code.match(PIECE) ?? [])
    .filter((piece) => !piece.startsWith("/"))
    .map((piece) => piece.replace(/\$\{[^}]*\}/g, "\n"))
    .join("\n");
  // `{{input:user}}` and `input.user` do not make "user" one of the routine's own words.
  const known = given.replace(/\{\{[^{}]*\}\}|\binput\.\w+/g, " ");
  const bare = code.replace(PIECE, (piece) => (piece.startsWith("/") ? "" : piece));
  const filled = [...bare.matchAll(FILLED)].map(([, value]) => value?.trim());

  function isLiteral({ field, value }: Entered): boolean {
    if (!value || holds(known, value)) return false;
    // A common value gives itself away only by being filled in by code that never reads its field.
    if (COMMON.test(value)) return filled.includes(value) && !readsField(bare, field);
    // Outside a string, a plain word is the name of a variable.
    const searched = /^[\p{L}_][\p{L}\p{N}_]*$/u.test(value) ? strings : bare;
    return listSpellings(value).some((spelling) => holds(searched, spelling));
  }
  return Object.entries(input)
    .flatMap(([field, value]) => listEntered(value, field))
    .find(isLiteral);
}

function readsField(code: string, field: string): boolean {
  const unpacked = [...code.matchAll(/\{([^{}]*)\}\s*=\s*input\b/g)].map(([, names]) => names).join();
  const ways = [`input.${field}`, `input?.${field}`, `input["${field}"]`, `input['${field}']`];
  return holds(unpacked, field) || ways.some((way) => holds(code, way));
}
