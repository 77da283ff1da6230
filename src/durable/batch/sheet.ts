// Reads a CSV file as spreadsheets save it. Its rows are numbered as a spreadsheet shows them.
import { Buffer } from "node:buffer";
import Papa from "papaparse";
import { Refusal } from "../../protocol/errors.ts";
import { findField } from "../../protocol/inputs.ts";
import { LIMITS } from "../../protocol/limits.ts";

const SEPARATORS = [",", ";", "\t", "|"];
/** The header is looked for in this many rows. */
const SAMPLE_ROWS = 30;
const ENCODINGS: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };
/** How an .xlsx or .ods file begins, and an .xls file. */
const WORKBOOKS = ["504b0304", "d0cf11e0"];
const SAVE_AS = 'Save it as "CSV UTF-8".';

export interface Sheet {
  separator: string;
  /** The heading of each column, by the field that it stands for. */
  headings: Map<string, string>;
  rows: { number: number; cells: Record<string, string> }[];
}

function refuse(cause: string): never {
  throw new Refusal("invalid_request", `file: ${cause}`);
}

const countFilled = (cells: string[]) => cells.filter((cell) => cell.trim() !== "").length;

/** `fields` are the names that the header is expected to have. They tell it from a title, and the separator from text. */
export function readSheet(bytes: Uint8Array, fields: string[]): Sheet {
  const whole = decode(bytes).replace(/\r\n?/g, "\n");
  const [hint = "", declared] = /^"?sep=([^\n"])"?[^\w\n]*\n/i.exec(whole) ?? [];
  const text = whole.slice(hint.length);
  const { separator, header, headerAt } = chooseLayout(text, declared ? [declared] : SEPARATORS, fields);
  const columns = nameColumns(header, fields);
  const rows: Sheet["rows"] = [];
  let number = 0;
  // Row by row, so that a file of a million blank lines takes no memory.
  Papa.parse<string[]>(text, {
    delimiter: separator,
    newline: "\n",
    fastMode: false,
    step({ data: cells, errors }) {
      number++;
      if (errors.length > 0)
        refuse(`row ${number} has a quotation mark that is not closed, or not doubled inside a quoted cell.`);
      if (number <= headerAt + 1 || countFilled(cells) === 0) return;
      if (rows.length === LIMITS.batch_rows)
        refuse(`a batch may have at most ${LIMITS.batch_rows} rows. Split the file.`);
      if (header.every((heading, at) => heading.trim() === (cells[at] ?? "").trim()))
        refuse(`row ${number} repeats the header. Remove it.`);
      const stray = cells.findIndex((cell, at) => cell.trim() !== "" && !columns[at]);
      if (stray >= 0) {
        const advice = `Name the column, or put quotation marks around a cell that holds ${JSON.stringify(separator)}.`;
        refuse(`row ${number} has a value in column ${stray + 1}, which has no heading. ${advice}`);
      }
      const named = columns.flatMap((field, at) => (field ? [[field, cells[at] ?? ""]] : []));
      rows.push({ number, cells: Object.fromEntries(named) });
    },
  });
  if (rows.length === 0) refuse("it needs a header that names the columns, and at least one row below it.");
  const headings = columns.flatMap((field, at) => (field ? [[field, header[at]?.trim() ?? field] as const] : []));
  return { separator, headings: new Map(headings), rows };
}

function decode(bytes: Uint8Array): string {
  const start = Buffer.from(bytes.subarray(0, 4)).toString("hex");
  if (WORKBOOKS.includes(start)) refuse(`it is a workbook (such as .xlsx) or an archive, and not CSV. ${SAVE_AS}`);
  try {
    const text = new TextDecoder(ENCODINGS[start.slice(0, 4)] ?? "utf-8", { fatal: true, ignoreBOM: false }).decode(
      bytes,
    );
    if (!text.includes("\0")) return text;
  } catch {}
  refuse(`it is not UTF-8 text. ${SAVE_AS}`);
}

/** Takes the separator, and the row, under which the most fields are named. */
function chooseLayout(text: string, separators: string[], fields: string[]) {
  const layouts = separators.map((separator) => {
    const options = { delimiter: separator, newline: "\n", preview: SAMPLE_ROWS, fastMode: false } as const;
    const { data, errors } = Papa.parse<string[]>(text, options);
    const listFields = (cells: string[]) => cells.flatMap((cell) => findField(fields, cell) ?? []);
    const named = data.map((cells) => new Set(listFields(cells.slice(0, LIMITS.batch_columns))).size);
    const matches = Math.max(0, ...named);
    // Where the names say nothing, a title is a row of one cell above wider ones.
    const least = data.some((cells) => countFilled(cells) > 1) ? 2 : 1;
    const headerAt = matches > 0 ? named.indexOf(matches) : data.findIndex((cells) => countFilled(cells) >= least);
    const header = data[headerAt] ?? [];
    const body = data.slice(headerAt + 1).filter(countFilled);
    const fits = errors.length === 0 && body.length > 0 && body.every((cells) => cells.length === header.length);
    return { separator, header, headerAt, matches, fits: Number(fits), width: countFilled(header) };
  });
  const isSplit = ({ width }: { width: number }) => Number(width > 1);
  const [best] = layouts.sort(
    (a, b) => b.matches - a.matches || isSplit(b) - isSplit(a) || b.fits - a.fits || b.width - a.width,
  );
  return best ?? refuse("it has no separator.");
}

/** The field of each column, or an empty name where it has no heading. */
function nameColumns(header: string[], fields: string[]): string[] {
  const last = header.findLastIndex((heading) => heading.trim() !== "");
  if (last >= LIMITS.batch_columns) refuse(`it may have at most ${LIMITS.batch_columns} columns.`);
  const columns = header.slice(0, last + 1).map((heading) => findField(fields, heading) ?? heading.trim());
  const twice = columns.find((field, at) => field && columns.indexOf(field) < at);
  if (twice) refuse(`two columns are headed ${JSON.stringify(twice)}. Rename or remove one.`);
  return columns;
}
