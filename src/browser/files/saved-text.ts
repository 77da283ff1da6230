// Turns what `save_file` is given into the text that it writes, and keeps what the next append needs to know.
import { looksLikeFormula, writeCsv } from "../../protocol/csv.ts";
import type { FileInfo } from "../../protocol/session.ts";

/** How a file stands, for the next append. */
export interface Ending {
  /** A CSV's last row, as it was given, while no line end has closed it. An append writes it anew, with its rest. */
  openRow: string;
  /** That row as the file has it. */
  openText: string;
  /** Each character of it ends a cell. */
  separator?: string;
  /** The first row. */
  columns?: string[];
}

export interface SavedFile {
  file: FileInfo;
  ending: Ending;
}

/** `text` takes the place of the earlier ending's `openText`. */
type Addition = { text: string; ending: Ending };

export const EMPTY: Ending = { openRow: "", openText: "" };
const SEPARATORS = [",", ";", "\t"];
const QUOTED = /"[^"]*(?:""[^"]*)*"?/;
const BOM = "\ufeff";

export function isSheet(name: string): boolean {
  return /\.(csv|tsv|tab)$/i.test(name);
}

function separatorOf(name: string): string | undefined {
  return /\.(tsv|tab)$/i.test(name) ? "\t" : undefined;
}

/** The one that most of the first lines have. Where several tie, a spreadsheet may split at any of them. */
function guessSeparator(text: string): string | undefined {
  const lines = text
    .slice(0, 100_000)
    .replace(new RegExp(QUOTED, "g"), "")
    .split(/[\r\n]+/, 20);
  const counts = SEPARATORS.map((mark) => lines.filter((line) => line.includes(mark)).length);
  return SEPARATORS.filter((_, at) => counts[at] === Math.max(1, ...counts)).join("") || undefined;
}

function unquote(cell: string): string {
  return cell.startsWith('"') ? cell.replace(/^"((?:[^"]|"")*)"?/, "$1").replaceAll('""', '"') : cell;
}

/** Changes nothing but that it puts ' before a cell that starts like a formula. */
export function addSheetText(name: string, before: Ending, given: string): Addition {
  const whole = before.openRow + given;
  const separator = before.separator ?? separatorOf(name) ?? guessSeparator(whole);
  const rest = `[^${separator ?? ","}\\r\\n]`;
  const cells = new RegExp(`(${BOM}?)((?:${QUOTED.source})?${rest}*)(\\r\\n?|[^]|$)`, "gy");
  let [text, closed, closedText] = ["", 0, 0];
  const first: string[] = [];
  for (const { 0: all, 1: mark, 2: cell = "", 3: end = "", index } of whole.matchAll(cells)) {
    if (all === "") break;
    const opening = cell.startsWith('"') ? '"' : "";
    const isFormula = looksLikeFormula(unquote(cell.slice(0, 1000)));
    text += isFormula ? `${mark}${opening}'${cell.slice(opening.length)}${end}` : all;
    if (closed === 0) first.push(unquote(cell.slice(0, 1000)));
    if (/[\r\n]/.test(end)) [closed, closedText] = [index + all.length, text.length];
  }
  const hasFirstRow = before.columns !== undefined || closed === 0;
  const columns = hasFirstRow ? before.columns : first;
  return { text, ending: { openRow: whole.slice(closed), openText: text.slice(closedText), separator, columns } };
}

function isRecord(row: unknown): row is object {
  return typeof row === "object" && row !== null && !Array.isArray(row);
}

function isAlike(one: string, other: string): boolean {
  const simplify = (text: string) => text.toLowerCase().replace(/[\s_-]/g, "");
  return simplify(one) === simplify(other);
}

function arrange(rows: object[], columns: string[], dropsOthers: boolean): unknown[][] {
  const known = new Set(columns);
  return rows.map((row, at) => {
    const cells = new Map(Object.entries(row));
    const stray = dropsOthers ? undefined : cells.keys().find((key) => !known.has(key));
    if (stray === undefined) return columns.map((column) => cells.get(column));
    const fault = `rows[${at}] has ${JSON.stringify(stray)}, and the file's columns are ${JSON.stringify(columns)}`;
    throw new Error(`${fault}. Nothing was saved. Give \`columns\` in every call, to choose them.`);
  });
}

/** The header is written once: from `wanted`, the objects' keys, or the first of the lists. */
export function addRows(name: string, earlier: Ending, rows: unknown[], wanted?: string[]): Addition {
  const { text: closing, ending: before } = addSheetText(name, earlier, earlier.openRow && "\r\n");
  if (before.openRow) throw new Error("The file ends within a quoted cell, so no row can follow. Nothing was saved.");
  const records = rows.filter(isRecord);
  if (records.length > 0 && records.length < rows.length) {
    throw new Error("rows must be all objects or all lists. Nothing was saved.");
  }
  if (wanted && before.columns && JSON.stringify(wanted) !== JSON.stringify(before.columns)) {
    throw new Error(`The file's columns are ${JSON.stringify(before.columns)}, and not those. Nothing was saved.`);
  }
  const keys = [...new Set(records.flatMap((row) => Object.keys(row)))];
  const misspelt = wanted?.find((column) => !keys.includes(column) && keys.some((key) => isAlike(key, column)));
  const stray =
    misspelt ?? (keys.length > 0 && !wanted?.some((column) => keys.includes(column)) ? wanted?.[0] : undefined);
  if (stray !== undefined) {
    throw new Error(`No row has ${JSON.stringify(stray)}. They have ${JSON.stringify(keys)}. Nothing was saved.`);
  }
  const lists = records.length > 0 ? [] : rows.map((row) => (Array.isArray(row) ? row : [row]));
  const top = lists[0]?.map((cell) => String(cell ?? ""));
  const columns = before.columns ?? wanted ?? (keys.length > 0 ? keys : top);
  const separator = before.separator ?? separatorOf(name) ?? ",";
  const isTopHeader = JSON.stringify(top) === JSON.stringify(columns);
  const body =
    lists.length > 0 ? lists.slice(isTopHeader ? 1 : 0) : arrange(records, columns ?? [], wanted !== undefined);
  const header = before.columns || !columns ? [] : [columns];
  return {
    text: closing + writeCsv([...header, ...body], separator.charAt(0)),
    ending: { ...EMPTY, separator, columns },
  };
}
