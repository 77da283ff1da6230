// A batch's inputs, from JSON or from a file, and the words in which their sender would look for a wrong one.
import { fieldsOf, type Input, type InputFault, listPlaceholders, readTextInput } from "../../protocol/inputs.ts";
import type { Routine } from "../../protocol/routines.ts";
import { readSheet } from "./sheet.ts";

const QUOTED_CHARS = 40;
/** Spreadsheets separate by semicolons where a comma marks the decimals, and there this is over a thousand. */
const DOTTED = /^[+-]?[1-9]\d{0,2}\.\d{3}$/;

export interface Source {
  inputs: Input[];
  /** Takes what the routine finds wrong with a row, and may itself find something. */
  describeFault(index: number, fault: InputFault | undefined): string | undefined;
}

function describe(row: string, { field, cause }: InputFault): string {
  return `${row}${field === null ? "" : `, column ${JSON.stringify(field)}`}: ${cause.replace(/\.$/, "")}`;
}

export function fromJson(inputs: Input[]): Source {
  return { inputs, describeFault: (index, fault) => fault && describe(`inputs[${index}] (row ${index + 1})`, fault) };
}

export function fromSheet(routine: Routine, bytes: Uint8Array): Source {
  const { input_schema, task, instructions, start_url, unique_by = [] } = routine;
  const schemas = fieldsOf(input_schema);
  const used = [task, instructions, start_url].flatMap(listPlaceholders);
  const { separator, headings, rows } = readSheet(bytes, [...new Set([...schemas.keys(), ...used, ...unique_by])]);
  const inputs = rows.map(({ cells }) => readTextInput(input_schema, cells));

  function findDotted(cells: Record<string, string>, input: Input): InputFault | undefined {
    const field = Object.keys(cells).find(
      (name) => typeof input[name] === "number" && DOTTED.test(cells[name]?.trim() ?? ""),
    );
    const cause = "its dot may mark thousands or decimals. Write it without the dot, or with a decimal comma";
    return field === undefined ? undefined : { field, cause };
  }

  function explain(field: string, cause: string, text: string | undefined, value: unknown): string {
    if (text === undefined) return `${cause}, and the file has no such column`;
    if (text.trim() === "") return cause;
    const quoted = JSON.stringify(text.trim().slice(0, QUOTED_CHARS));
    const { type, format } = schemas.get(field) ?? {};
    if (typeof value === "string" && (type === "number" || type === "integer"))
      return `${quoted} is not a number, or could be more than one. Write it plainly, such as 1234 or 1234.5`;
    return format === "date" ? `${quoted} is not a date such as 2027-01-31` : `${quoted} does not fit: ${cause}`;
  }

  return {
    inputs,
    describeFault(index, given) {
      const [{ number = 0, cells = {} } = {}, input = {}] = [rows[index], inputs[index]];
      const fault = (separator === ";" ? findDotted(cells, input) : undefined) ?? given;
      const row = `row ${number} of the file (data row ${index + 1})`;
      if (!fault?.field) return fault && describe(row, fault);
      const { field, cause } = fault;
      const text = headings.has(field) ? cells[field] : undefined;
      return describe(row, { field: headings.get(field) ?? field, cause: explain(field, cause, text, input[field]) });
    },
  };
}
