// A form for a routine's input.
import { fieldsOf, type Input, listPlaceholders, readTextInput } from "../../../protocol/inputs.ts";
import type { RoutineVersion } from "../../../protocol/routines.ts";
import { formatValues } from "../../format.ts";
import { Field, parseJson, TextField } from "../forms.tsx";

/** Sets the input's fields apart from the others of the same form. */
const PREFIX = "input.";

/** The fields that the schema names, and those that the routine uses without naming them there. */
export function listInputs({
  input_schema,
  task,
  instructions,
  start_url,
  unique_by = [],
  input = {},
}: RoutineVersion) {
  const named = fieldsOf(input_schema);
  const used = [task, instructions, start_url].flatMap(listPlaceholders).filter((name) => !named.has(name));
  const needed = [...[input_schema?.required ?? []].flat().map(String), ...used, ...unique_by];
  return [...new Set([...named.keys(), ...needed])].map((name) => {
    const schema = named.get(name) ?? {};
    const fallback = Object.hasOwn(input, name) ? input[name] : schema.default;
    return { name, schema, fallback, required: needed.includes(name) && fallback === undefined };
  });
}

export function InputFields({ routine }: { routine: RoutineVersion }) {
  return (
    <>
      {listInputs(routine).map((field) => (
        <InputField key={field.name} {...field} />
      ))}
      {routine.code && !routine.input_schema?.properties && (
        <TextField
          name="json"
          label="Other input, as JSON"
          placeholder='{"user": "ada"}'
          hint="The routine does not say which fields its code reads."
        />
      )}
    </>
  );
}

function InputField({ name, schema, fallback, required }: ReturnType<typeof listInputs>[number]) {
  const label = `${schema.title ?? name}${required ? "" : " (optional)"}`;
  const isJson = schema.type === "array" || schema.type === "object";
  const hint = [schema.description, isJson && "Write it as JSON."].filter(Boolean).join(" ");
  const control = { name: PREFIX + name, required };
  const placeholder = fallback === undefined ? "" : `Default: ${formatValues(fallback)}`;
  const choices = Array.isArray(schema.enum) ? schema.enum.map(String) : schema.type === "boolean" && ["Yes", "No"];
  if (!choices) return <TextField label={label} hint={hint} placeholder={placeholder} {...control} />;
  return (
    <Field label={label} hint={hint}>
      <select {...control}>
        <option value="">{placeholder}</option>
        {choices.map((choice) => (
          <option value={choice}>{choice}</option>
        ))}
      </select>
    </Field>
  );
}

/** A field that was left empty counts as not given. */
export function readInput(routine: RoutineVersion, typed: Record<string, string>): Input {
  const texts = Object.entries(typed)
    .filter(([name, text]) => name.startsWith(PREFIX) && text.trim())
    .map(([name, text]) => [name.slice(PREFIX.length), text]);
  const other = parseJson(typed.json ?? "", "The other input is");
  if (Array.isArray(other)) throw new Error("The other input must be an object, not a list.");
  return { ...other, ...readTextInput(routine.input_schema, Object.fromEntries(texts)) };
}
