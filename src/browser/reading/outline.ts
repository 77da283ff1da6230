// Writes rows as the text that the model reads, within a budget.
import type { Format } from "../page-api.ts";
import type { Row, Rows } from "./reading.ts";
import type { Refs } from "./refs.ts";

/** An outline's lines. With its heading and its notes, a result stays within 12,000 characters. */
export const OUTLINE_CHARS = 10_500;
const MAX_INDENT = 8;

export interface Pen {
  refs: Refs;
  redact(text: string): string;
}

/** Page text is quoted, so that it cannot pass for a line of the outline. */
function writeRow(row: Row, pen: Pen, ref = row.usable ? pen.refs.name(row) : undefined): string {
  if (row.role === "gap") return "…";
  const quote = (text: string) => JSON.stringify(pen.redact(text));
  const parts = [
    row.role !== "text" && row.role,
    row.name && quote(row.name),
    ref && `[ref=${ref}]`,
    row.value && `value=${quote(row.value)}`,
    row.state?.replace(/\s+/g, " "),
  ];
  return parts.filter(Boolean).join(" ");
}

function writeText(row: Row): string {
  if (row.role === "text" || row.role === "row") return row.name;
  if (row.role === "heading")
    return `${"#".repeat(Number(/level=([1-6])/.exec(row.state ?? "")?.[1] ?? 2))} ${row.name}`;
  const mark = /\[((un)?checked|filled)\]/.exec(row.state ?? "")?.[1];
  return `[${[row.name || row.role, row.value ?? mark].filter(Boolean).join(": ")}]`;
}

function indent(row: Row, base = 0): string {
  return " ".repeat(2 * Math.min(Math.max(row.depth - base, 0), MAX_INDENT));
}

/** Measures without giving out a ref, which only a row that is shown should get. */
function measure(row: Row, pen: Pen, format: Format = "outline"): number {
  if (format === "text") return writeText(row).length + 1;
  return indent(row).length + writeRow(row, { ...pen, redact: (text) => text }, row.usable ? "e000000" : "").length + 1;
}

export function toCursor(row: Row, refs: Refs): string {
  return refs.name(row) + (row.part ? `.${row.part}` : "");
}

/** As many rows as fit, from the first on. `next` is where a cursor goes on. */
export function writeInOrder({ rows, more }: Rows, pen: Pen, format: Format): { lines: string[]; next?: Row } {
  let used = 0;
  let end = rows.findIndex((row) => {
    used += measure(row, pen, format);
    return used > OUTLINE_CHARS;
  });
  if (end < 0) end = more ? rows.length - 1 : rows.length;
  // A table's row and its controls stay together.
  const owner = rows.findLastIndex((row, index) => index < end && row.depth < (rows[end]?.depth ?? 0));
  if (owner > 0 && rows[owner]?.role === "row") end = owner;
  const shown = rows.slice(0, Math.max(end, 1));
  const base = Math.min(...shown.map(({ depth }) => depth));
  const lines = shown.map((row) => (format === "text" ? writeText(row) : indent(row, base) + writeRow(row, pen)));
  return { lines, next: rows[shown.length] ?? (more ? rows.at(-1) : undefined) };
}

export interface Outline {
  lines: string[];
  /** For the place of a line, that of the line that names its row or card. */
  leads: Map<number, number>;
  hasMoreAbove: boolean;
  /** The first row that was left out below. */
  next?: Row;
}

/** The rows nearest to the viewport that fit, with `…` where others were left out. */
export function writeAroundViewport({ rows, more }: Rows, pen: Pen): Outline {
  const remoteness = ({ distance }: Row) => (distance < 0 ? -3 * distance : distance);
  const kept = new Set<Row>();
  let used = 0;
  for (const row of rows.filter(({ role }) => role !== "gap").sort((a, b) => remoteness(a) - remoteness(b))) {
    used += measure(row, pen);
    if (used > OUTLINE_CHARS) break;
    kept.add(row);
  }
  const outline: Outline = { lines: [], leads: new Map(), hasMoreAbove: false };
  const places = new Map<number, number>();
  const leadIds = new Map<number, number>();
  for (const row of rows) {
    if (kept.has(row) && !places.has(row.id)) places.set(row.id, outline.lines.length);
    if (kept.has(row) && row.lead) leadIds.set(outline.lines.length, row.lead);
    if (kept.has(row)) outline.lines.push(indent(row) + writeRow(row, pen));
    else if (outline.lines.at(-1)?.trim() !== "…") outline.lines.push(`${indent(row)}…`);
    if (kept.has(row)) continue;
    if (row.distance < 0) outline.hasMoreAbove = true;
    else outline.next ??= row;
  }
  for (const [place, id] of leadIds) outline.leads.set(place, places.get(id) ?? place);
  if (more) outline.next ??= rows.at(-1);
  return outline;
}
