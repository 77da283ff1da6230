import { Buffer } from "node:buffer";
import { listFaults, readSchema } from "../../agent/index.ts";
import { clip } from "../../browser/clip.ts";
import { fieldsOf, fillPlaceholders, type Input, type InputFault, listPlaceholders } from "../../protocol/inputs.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { fillAroundPlaceholders } from "../../protocol/placeholders.ts";
import type { RoutineVersion } from "../../protocol/routines.ts";

type Checked = { input: Input } | { fault: InputFault };
type Expecting = Pick<RoutineVersion, "input_schema" | "unique_by" | "task" | "instructions" | "start_url" | "input">;

const TEMPLATES = [
  ["task", LIMITS.task_chars],
  ["instructions", LIMITS.task_chars],
  ["start_url", LIMITS.url_chars],
] as const;
type Template = (typeof TEMPLATES)[number][0];

const QUOTED_CHARS = 100;
const TYPE_NAMES: Record<string, string> = {
  string: "a string",
  integer: "a whole number",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
};

const isBlank = (value: unknown) => value === undefined || value === null || String(value).trim() === "";

/** Reads the schema once, for any number of inputs. An input that passes comes back with its defaults filled in. */
export function createInputChecker(routine: Expecting): (given: Input) => Checked {
  const { input_schema, unique_by = [], task, instructions, start_url } = routine;
  const schema = input_schema && readSchema(input_schema);
  const fields = fieldsOf(input_schema);
  const defaults = [...fields].flatMap(([name, field]) => ("default" in field ? [[name, field.default]] : []));
  const declared: string[] | undefined = Object(schema?.root).required;
  // A task with a hole in it would mislead the model, unless the schema plainly means that field to be optional.
  const placed = [task, instructions, start_url].flatMap(listPlaceholders);
  const required = [...(declared ?? []), ...placed.filter((name) => !declared || !fields.has(name))];
  const inPath = listPlaceholders(start_url?.split(/[?#]/)[0]);

  function findFault(input: Input): InputFault | undefined {
    const read = (name: string) => (Object.hasOwn(input, name) ? input[name] : undefined);
    const missing = required.find((name) => read(name) === undefined);
    if (missing !== undefined) return { field: missing, cause: "required" };
    const [mismatch] = schema ? listFaults(schema, input) : [];
    if (mismatch) {
      const [field = null, ...below] = mismatch.path;
      if (below.length > 0) return { field, cause: `at ${below.join(".")}: ${mismatch.fault}` };
      const wanted = field !== null && describeWanted(fields.get(field) ?? {}, mismatch.keyword);
      const cause = wanted && `must be ${wanted}, not ${clip(JSON.stringify(read(field)), QUOTED_CHARS)}`;
      return { field, cause: cause || mismatch.fault };
    }
    const unnamed = unique_by.find((name) => isBlank(read(name)));
    if (unnamed) return { field: unnamed, cause: "must not be empty, since unique_by names it" };
    // No encoding keeps these from leading to another page.
    const astray = inPath.find((name) => isBlank(read(name)) || /^\.\.?$/.test(String(read(name))));
    if (astray) return { field: astray, cause: 'must not be empty, "." or "..", since it is part of start_url' };
    return findOverflow(routine, input);
  }

  return (given) => {
    const input: Input = { ...Object.fromEntries(defaults), ...routine.input, ...given };
    const fault = findFault(input);
    return fault ? { fault } : { input };
  };
}

/** The commonest faults in a person's words. The validator's own serve for the rest. */
function describeWanted(field: Record<string, unknown>, keyword = ""): string | undefined {
  const wanted = field[keyword];
  if (wanted === undefined) return undefined;
  const all = [wanted].flat();
  if (keyword === "type") return all.map((type) => TYPE_NAMES[String(type)] ?? type).join(" or ");
  if (keyword === "enum") return clip(`one of ${all.map((it) => JSON.stringify(it)).join(", ")}`, QUOTED_CHARS * 3);
  if (keyword === "minimum") return `at least ${wanted}`;
  return keyword === "maximum" ? `at most ${wanted}` : undefined;
}

function findOverflow(routine: Expecting, input: Input): InputFault | undefined {
  const bytes = Buffer.byteLength(JSON.stringify(input));
  if (bytes > LIMITS.input_bytes) return { field: null, cause: `must be at most ${LIMITS.input_bytes} bytes` };
  for (const [name, limit] of TEMPLATES) {
    // Measured and not filled, since a long value that stands in a text many times could exhaust the memory.
    const names = listPlaceholders(routine[name]);
    const room = limit - fillPlaceholders(routine[name] ?? "", () => "").length;
    let chars = 0;
    const field = names.find((field) => {
      chars += toText(input, field, name).length;
      return chars > room;
    });
    if (field !== undefined) return { field, cause: `makes ${name} longer than ${limit} characters` };
  }
  return undefined;
}

function toText(input: Input, field: string, template: Template): string {
  const absent = template === "start_url" ? "" : "(not given)";
  const value = (Object.hasOwn(input, field) ? input[field] : undefined) ?? absent;
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return template === "start_url" ? encodeURIComponent(text.toWellFormed()) : text;
}

/** An input stays data: it is encoded in the address, and a secret's placeholder in it is never expanded. */
export function fillTemplates(routine: Expecting, input: Input): Pick<Expecting, Template> {
  const fill = (name: Template) =>
    routine[name] &&
    fillAroundPlaceholders(routine[name], (stretch) =>
      fillPlaceholders(stretch, (field) => toText(input, field, name)),
    );
  return { task: fill("task"), instructions: fill("instructions"), start_url: fill("start_url") };
}
