// A routine's input: where it stands in a task or an address, and how text is read as the type that a schema gives it.

export type Input = Record<string, unknown>;
/** What is wrong with an input. The field is null where the fault lies with the whole. */
export type InputFault = { field: string | null; cause: string };

const PLACEHOLDER = /\{\{\s*input\s*:([^{}]{1,255})\}\}/gi;
const TRUTHS = new Map([
  ...["true", "yes", "y", "on", "1"].map((word) => [word, true] as const),
  ...["false", "no", "n", "off", "0"].map((word) => [word, false] as const),
]);

export function listPlaceholders(template = ""): string[] {
  return [...template.matchAll(PLACEHOLDER)].map(([, name = ""]) => name.trim());
}

/** In one pass, so that a value which looks like a placeholder stays as it is. */
export function fillPlaceholders(template: string, read: (name: string) => string): string {
  return template.replace(PLACEHOLDER, (_, name: string) => read(name.trim()));
}

/** Undoes what the URL parser does to the braces and spaces of a placeholder. */
export function restorePlaceholders(href: string): string {
  return href.replace(/(?:%7B|\{){2}(?:%20)*input(?:%20)*:(.{1,255}?)(?:%7D|\}){2}/gi, (_, name: string) => {
    return `{{input:${new URLSearchParams(`name=${name}`).get("name")?.trim()}}}`;
  });
}

/** The schema of each field that an `input_schema` names. */
export function fieldsOf(inputSchema: object | undefined): Map<string, Record<string, unknown>> {
  const { properties = {} } = Object(inputSchema);
  return new Map(Object.entries(properties).map(([name, schema]) => [name, Object(schema)]));
}

/** The field that a column's heading or a typed name means: "First Name" is `first_name`. */
export function findField(names: string[], typed: string): string | undefined {
  const plain = (name: string) => name.toLowerCase().replace(/[\s_-]+/g, "");
  const alike = names.filter((name) => plain(name) === plain(typed));
  return names.find((name) => name === typed.trim()) ?? (alike.length === 1 ? alike[0] : undefined);
}

/**
 * Reads a row of a spreadsheet, or values that were typed, as the types that the schema gives them. An empty value of a
 * field that the schema names counts as not given. Text that is not of its type stays text, for the schema to refuse.
 */
export function readTextInput(inputSchema: object | undefined, texts: Record<string, string>): Input {
  const fields = fieldsOf(inputSchema);
  const names = [...fields.keys()];
  const entries = Object.entries(texts).flatMap(([typed, padded]): [string, unknown][] => {
    const name = findField(names, typed);
    const text = padded.trim();
    if (name === undefined) return [[typed.trim(), text]];
    return text === "" ? [] : [[name, readValue(fields.get(name) ?? {}, text)]];
  });
  return Object.fromEntries(entries);
}

function readValue(schema: Record<string, unknown>, text: string): unknown {
  const variants = [schema, schema.anyOf, schema.oneOf].flat().map(Object);
  const choices: unknown[] = variants.flatMap((variant) => variant.enum ?? variant.const ?? []);
  const alike = choices.filter((choice) => String(choice).toLowerCase() === text.toLowerCase());
  if (alike.length === 1) return alike[0];
  const types: unknown[] = variants.flatMap((variant) => variant.type ?? []);
  const takes = (...wanted: string[]) => wanted.some((type) => types.includes(type));
  if (takes("string")) return text;
  return (
    (takes("number", "integer") ? readNumber(text) : undefined) ??
    (takes("boolean") ? TRUTHS.get(text.toLowerCase()) : undefined) ??
    (takes("array", "object") ? readJson(text) : undefined) ??
    text
  );
}

/** "1,234" is a thousand in one country and about one in another, so it is no number. */
function readNumber(text: string): number | undefined {
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) return undefined;
  const [, whole, separator = ""] =
    /^([+-]?[1-9]\d{0,2}([\s',.])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,]\d+)?$/.exec(text) ?? [];
  const isGrouped = whole !== undefined && !/^[^.,]+\.\d{3}$/.test(text);
  const plain = (isGrouped ? text.replaceAll(separator, "") : text).replace(",", ".");
  // A spreadsheet writes a long id as 1.23E+15, which has lost its digits. So an exponent must be negative or small.
  const value = /^[+-]?(\d+\.?\d*|\.\d+)(e-\d+|e\+?0*\d)?$/i.test(plain) ? Number(plain) : Number.NaN;
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : undefined;
}

function readJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
