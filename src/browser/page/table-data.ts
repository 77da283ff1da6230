// Reads a table as the names of its columns and the texts of its cells.
import type { PageApi } from "../page-api.ts";
import { elementOf, GONE } from "./nodes.ts";
import { isOffScreen, readSeen, type Seen, wordSeen } from "./seen-text.ts";
import { isChecked } from "./states.ts";
import { type GridRow, isColumnHeader, layOut, listRows } from "./table-grid.ts";
import { listHalves } from "./tables.ts";
import { tidy } from "./text.ts";
import { is } from "./tree.ts";

const SORT_MARKS = /\s*[▲▼△▽▴▾↑↓↕⇅⇵⬆⬇]\p{Variation_Selector}?/gu;
const HOVER_ACTIONS = /(?:row|hover)[-_]?actions/i;
const BOLD = 600;

/** The class counts too, since the mouse may be resting on the row. */
function isHoverAction(element: Element, style: CSSStyleDeclaration): boolean {
  const isFaded = style.opacity === "0" && is(element, "a, button, :has(a, button)");
  const isMoved = isOffScreen(style) && is(element, ":has(a, button)");
  return isFaded || isMoved || HOVER_ACTIONS.test(element.getAttribute("class") ?? "");
}

/** An arrow, the number that says which column sorts first, or a control that filters. */
function isHeaderControl(element: Element): boolean {
  const isSortMark = /sort/i.test(element.getAttribute("class") ?? "") && !/\p{L}/u.test(element.textContent);
  const isAllOfIt = () =>
    tidy(element.textContent) === tidy(element.closest("th, td, [role=columnheader]")?.textContent ?? "");
  return isSortMark && (element.textContent.trim() === "" || !isAllOfIt());
}

function nameColumn(cell: Element): string {
  const { text, toggles, standIn } = readSeen(cell, { hasValues: false, skip: isHeaderControl });
  return tidy(text).replace(SORT_MARKS, "").trim() || (toggles.length > 0 ? "" : standIn);
}

function isSpanning({ cells }: GridRow): boolean {
  return cells.length > 1 && cells.every((cell) => cell === cells[0]);
}

function isBold(cell: Element): boolean {
  const inner = cell.querySelector("b, strong");
  const holder = inner && tidy(inner.textContent) === tidy(cell.textContent) ? inner : cell;
  return Number(getComputedStyle(holder).fontWeight) >= BOLD;
}

/** Whether every cell that has words passes the test. A corner, or the place of a checkbox, is often a plain cell. */
function isAll(row: GridRow | undefined, test: (cell: Element) => boolean): boolean {
  const cells = row?.cells.filter((cell) => cell !== undefined) ?? [];
  return cells.some(test) && cells.every((cell) => test(cell) || nameColumn(cell) === "");
}

/** Where no `thead` says so: how many rows at the top name the columns. A title above them counts. */
function countHeaderRows(rows: GridRow[], isForced: boolean): number {
  const first = rows.findIndex((row) => !isSpanning(row));
  const [top, second] = [rows[first], rows[first + 1]];
  const isPair = top?.cells.some((cell) => !cell || !isColumnHeader(cell)) && second?.cells[0]?.localName === "th";
  // The first row of a table of labels and values may merely lack its value.
  if (isPair && top?.cells[0]?.localName === "th" && top.cells.length === 2 && !isForced) return 0;
  if (!isAll(top, isColumnHeader)) {
    return isForced || (second && isAll(top, isBold) && !isAll(second, isBold)) ? first + 1 : 0;
  }
  const goesOn = (above: GridRow | undefined, row: GridRow | undefined) =>
    above !== undefined &&
    row !== undefined &&
    isAll(row, isColumnHeader) &&
    !isSpanning(row) &&
    (new Set(above.cells).size < above.cells.length || row.element.localName !== "tr");
  let end = first + 1;
  while (goesOn(rows[end - 1], rows[end])) end++;
  return end;
}

function splitHeader(rows: GridRow[], header: boolean | undefined): { head: GridRow[]; body: GridRow[] } {
  if (header === false) return { head: [], body: rows };
  const rest = rows.filter(({ part }) => part !== "head");
  if (rest.length < rows.length) return { head: rows.filter(({ part }) => part === "head"), body: rest };
  const count = countHeaderRows(rows, header === true);
  return { head: rows.slice(0, count), body: rows.slice(count) };
}

/** Under a group's header, such as "2025" over "Q1", a column is "2025 / Q1". Titles and rows of filters name none. */
function nameColumns(head: GridRow[], width: number): string[] {
  const proper = head.filter((row) => !isSpanning(row));
  const marked = proper.filter(({ cells }) => cells.some((cell) => cell && is(cell, "th, [role=columnheader]")));
  const rows = marked.length > 0 ? marked : proper;
  return Array.from({ length: width }, (_, column) => {
    const names = rows.flatMap(({ cells }) => (cells[column] ? nameColumn(cells[column]) : []));
    return [...new Set(names.filter(Boolean))].join(" / ");
  });
}

export const readTable: PageApi["readTable"] = (id, { header, footer, maxCells, maxChars }) => {
  const table = elementOf(id);
  if (!table) return GONE;
  const halves = listHalves(table);
  const elements = halves.flatMap((half) => [...listRows(half)]);
  const grid = layOut(elements, maxCells);
  if (!grid) return { tooLarge: "cells" };
  const { head, body } = splitHeader(grid, header);
  const names = nameColumns(head, grid[0]?.cells.length ?? 0);
  const repeatsHeader = (row: GridRow) =>
    head.length > 0 && isAll(row, isColumnHeader) && String(nameColumns([row], names.length)) === String(names);
  const kept = body.filter((row) => (row.part !== "foot" || footer) && !repeatsHeader(row));
  // One cell across the whole of a table with no other row says "Nothing found".
  const rows = head.length > 0 && kept.length === 1 && kept.every(isSpanning) ? [] : kept;

  const read = new Map<Element, Seen>();
  const see = (cell: Element) => {
    const seen = read.get(cell) ?? readSeen(cell, { hasValues: true, skip: isHoverAction });
    read.set(cell, seen);
    return seen;
  };
  /** A nameless column that is empty, or only lets a person select rows. */
  const isIdle = (column: number) => {
    const selectsAll = head.some(({ cells }) => cells[column] && see(cells[column]).toggles.length > 0);
    return rows.every((row) => {
      const seen = row.cells[column] && !isSpanning(row) ? see(row.cells[column]) : undefined;
      if (!seen?.toggles.length) return !seen || wordSeen(seen) === "";
      return seen.text === "" && (selectsAll || !seen.toggles.some(isChecked));
    });
  };
  const columns = names.flatMap((name, column) => (name || !isIdle(column) ? column : []));
  const texts = rows
    .map(({ cells }) => columns.map((column) => (cells[column] ? tidy(wordSeen(see(cells[column]))) : "")))
    .filter((cells) => cells.some(Boolean));
  if (texts.flat().reduce((sum, text) => sum + text.length, 0) > maxChars) return { tooLarge: "text" };
  const stated = Math.max(...halves.map((half) => Number(half.ariaRowCount)));
  const drawn = Math.max(grid.length, table.querySelectorAll("tr").length);
  return {
    names: columns.map((column) => names[column] ?? ""),
    rows: texts,
    missing: Math.max(0, stated - drawn) || 0,
  };
};
