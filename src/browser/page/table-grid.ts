// Lays a table's cells out in rows and columns, whether it is made of HTML's tags or of ARIA's roles.
import { CELLS } from "./grids.ts";
import { ROWS } from "./records.ts";
import { childrenOf, is, parentOf } from "./tree.ts";

export const TABLES = "table:not([role=presentation], [role=none]), [role=table], [role=grid], [role=treegrid]";
const MAX_SPAN = 1000;

export interface GridRow {
  element: Element;
  part: "head" | "body" | "foot";
  /** By column. A cell that spans stands in each of its places. */
  cells: (Element | undefined)[];
}

/** It looks neither into a match nor into another table, so a nested table keeps its own rows and cells. */
function* listShown(parent: Element, selector: string): Generator<Element> {
  for (const child of Array.from(childrenOf(parent))) {
    if (!(child instanceof Element) || getComputedStyle(child).display === "none") continue;
    if (is(child, selector)) yield child;
    else if (!is(child, TABLES) || !child.hasAttribute("role")) yield* listShown(child, selector);
  }
}

export function listRows(table: Element): Generator<Element> {
  return listShown(table, ROWS);
}

export function listRowCells(row: Element): Element[] {
  return listShown(row, CELLS).toArray();
}

/** A cell that names its column, and not its row. */
export function isColumnHeader(cell: Element): boolean {
  return is(cell, "[role=columnheader], th:not([scope^=row], [role=rowheader])");
}

function partOf(row: Element): GridRow["part"] {
  const group = parentOf(row)?.localName;
  return group === "thead" ? "head" : group === "tfoot" ? "foot" : "body";
}

function spanOf(cell: Element): { across: number; down: number } {
  const isNative = cell instanceof HTMLTableCellElement;
  const across = Number(cell.ariaColSpan) || (isNative ? cell.colSpan : 1);
  // A rowspan of 0 reaches to the end of its group.
  const down = Number(cell.ariaRowSpan) || (isNative ? cell.rowSpan || Infinity : 1);
  return { across: Math.min(Math.max(across, 1), MAX_SPAN), down };
}

/** A grid that pins columns draws each row in several pieces, and one that scrolls keeps its rows in any order. */
function joinPieces(elements: Element[]): Element[][] {
  if (!elements.every((row) => Number(row.ariaRowIndex) > 0)) return elements.map((row) => [row]);
  const byIndex = Map.groupBy(elements, (row) => `${partOf(row)} ${row.ariaRowIndex}`);
  const isOneRow = (pieces: Element[]) => new Set(pieces.map(parentOf)).size === pieces.length;
  if (!byIndex.values().every(isOneRow)) return elements.map((row) => [row]);
  return [...byIndex.values()].sort(([a], [b]) => Number(a?.ariaRowIndex) - Number(b?.ariaRowIndex));
}

/** Gives nothing past `maxCells`. */
export function layOut(elements: Element[], maxCells: number): GridRow[] | undefined {
  const rows: GridRow[] = [];
  const starts = new Set<number>();
  let hanging: ({ cell: Element; left: number } | undefined)[] = [];
  let count = 0;
  for (const [element, ...others] of joinPieces(elements)) {
    if (!element) continue;
    const last = rows.at(-1)?.element;
    if (last && parentOf(last) !== parentOf(element) && element.localName === "tr") hanging = [];
    hanging = hanging.map((span) => (span && span.left > 1 ? { ...span, left: span.left - 1 } : undefined));
    let column = 0;
    for (const cell of [element, ...others].flatMap(listRowCells)) {
      const stated = Number(cell.ariaColIndex) - 1;
      if (stated >= 0 && stated < MAX_SPAN && !hanging[stated]) column = stated;
      while (hanging[column]) column++;
      starts.add(column);
      const { across, down } = spanOf(cell);
      for (const end = column + across; column < end; column++) hanging[column] ??= { cell, left: down };
    }
    count += hanging.length;
    if (count > maxCells) return undefined;
    rows.push({ element, part: partOf(element), cells: Array.from(hanging, (span) => span?.cell) });
  }
  // A column in which no cell begins is only the overhang of a colspan such as 100.
  const columns = [...starts].sort((a, b) => a - b);
  return rows.map((row) => ({ ...row, cells: columns.map((column) => row.cells[column]) }));
}
