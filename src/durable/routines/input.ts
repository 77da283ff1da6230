import { listFaults, readSchema } from "../../agent/index.ts";
import { fieldsOf, type Input, type InputFault, listPlaceholders } from "../../protocol/inputs.ts";
import type { RoutineVersion } from "../../protocol/routines.ts";

type Checked = { input: Input } | { fault: InputFault };
type Expecting = Pick<RoutineVersion, "input_schema" | "unique_by" | "task" | "instructions" | "start_url" | "input">;

const isBlank = (value: unknown) => value === undefined || value === null || String(value).trim() === "";

/** Reads the schema once, for any number of inputs. An input that passes comes back with its defaults filled in. */
export function createInputChecker(routine: Expecting): (given: Input) => Checked {
  const { input_schema, unique_by = [], task, instructions, start_url } = routine;
  const schema = input_schema && readSchema(input_schema);
  const fields = fieldsOf(input_schema);
  const defaults = [...fields].flatMap(([name, field]) => ("default" in field ? [[name, field.default]] : []));
  const undeclared = [task, instructions, start_url].flatMap(listPlaceholders).filter((name) => !fields.has(name));
  const required: string[] = [...(Object(schema?.root).required ?? []), ...undeclared];
  const inPath = listPlaceholders(start_url?.split(/[?#]/)[0]);

  function findFault(input: Input): InputFault | undefined {
    const read = (name: string) => (Object.hasOwn(input, name) ? input[name] : undefined);
    const missing = required.find((name) => read(name) === undefined);
    if (missing !== undefined) return { field: missing, cause: "required" };
    const [mismatch] = schema ? listFaults(schema, input) : [];
    if (mismatch) {
      const [field = null, ...below] = mismatch.path;
      return { field, cause: below.length > 0 ? `at ${below.join(".")}: ${mismatch.fault}` : mismatch.fault };
    }
    const unnamed = unique_by.find((name) => isBlank(read(name)));
    if (unnamed) return { field: unnamed, cause: "must not be empty, since unique_by names it" };
    // No encoding keeps these from leading to another page.
    const astray = inPath.find((name) => isBlank(read(name)) || /^\.\.?$/.test(String(read(name))));
    if (astray) return { field: astray, cause: 'must not be empty, "." or "..", since it is part of start_url' };
    return undefined;
  }

  return (given) => {
    const input: Input = { ...Object.fromEntries(defaults), ...routine.input, ...given };
    const fault = findFault(input);
    return fault ? { fault } : { input };
  };
}
