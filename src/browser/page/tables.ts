// Tells the tables that hold data from those that only lay a page out.
import type { PageApi } from "../page-api.ts";
import { findModal, isInert } from "./layers.ts";
import { elementOf, idOf } from "./nodes.ts";
import { listTitles } from "./records.ts";
import { identify } from "./roles.ts";
import { isColumnHeader, listRowCells, listRows, TABLES } from "./table-grid.ts";
import { readText } from "./text.ts";
import { is, isShown, isWithin, lineageOf, queryAll } from "./tree.ts";

const SAMPLE_ROWS = 5;
const WRAPPER_LEVELS = 4;
const MARGINS = "nav, aside, [role=navigation], [role=complementary], [role=banner], [role=contentinfo]";

function sample(table: Element): Element[][] {
  return listRows(table).take(SAMPLE_ROWS).map(listRowCells).toArray();
}

function isHeaderRow(cells: Element[]): boolean {
  return cells.length > 0 && cells.every((cell) => isColumnHeader(cell) || is(cell, "thead > tr > td"));
}

function listTables(): Element[] {
  const modal = findModal() ?? null;
  return queryAll(TABLES).filter((table) => isShown(table) && !isInert(table, modal));
}

/** To keep a header in place while the rows scroll, many libraries draw the two as tables of their own. */
function isHeaderOf(head: Element, body: Element): boolean {
  const [above, below] = [sample(head), sample(body)];
  if (above.length === 0 || !above.every(isHeaderRow) || isWithin(body, head) || isWithin(head, body)) return false;
  const isSeen = (cell: Element) => cell.clientHeight > 1 && readText(cell) !== "";
  if (below.some((cells) => isHeaderRow(cells) && cells.some(isSeen))) return false;
  const wrappers = (table: Element) => lineageOf(table).take(WRAPPER_LEVELS + 1);
  const gap = body.getBoundingClientRect().top - head.getBoundingClientRect().bottom;
  return gap < 10 && wrappers(head).some((one) => wrappers(body).some((other) => one === other));
}

/** The tables that a person sees as one with this one, in their order. */
export function listHalves(table: Element, tables = listTables()): Element[] {
  const [before, after] = [-1, 1].map((step) => tables[tables.indexOf(table) + step]);
  if (before && isHeaderOf(before, table)) return [before, table];
  return after && isHeaderOf(table, after) ? [table, after] : [table];
}

/** 2: its markup says that it holds data. 1: it has the shape. 0: it lays out other things. */
function rate(table: Element): number {
  const rows = sample(table);
  const isWide = (cells: Element[]) => cells.length > 1;
  if (table.localName !== "table" || rows.some((cells) => isWide(cells) && isHeaderRow(cells))) return 2;
  if (table.querySelector("table, h1, nav, main")) return 0;
  if (table.querySelector("caption, thead") || rows.some(isHeaderRow)) return 2;
  if (rows.some((cells) => isWide(cells) && cells.some((cell) => is(cell, "th")))) return 2;
  return rows.filter(isWide).length > 1 ? 1 : 0;
}

export const findTables: PageApi["findTables"] = (id) => {
  const root = id === null ? undefined : elementOf(id);
  if (id !== null && !root) return [];
  const all = listTables();
  const inside = root && is(root, `table, ${TABLES}`) ? [root] : all.filter((table) => !root || isWithin(table, root));
  const around = root && inside.length === 0 ? lineageOf(root).find((part) => is(part, TABLES)) : undefined;
  const isNamed = inside[0] === root || around !== undefined;
  const rated = (around ? [around] : inside).flatMap((table, at, tables) => {
    const [before, after] = [tables[at - 1], tables[at + 1]];
    if (after && isHeaderOf(table, after)) return [];
    const rating = isNamed || (before && isHeaderOf(before, table)) ? 2 : rate(table);
    return rating > 0 ? { table, rating } : [];
  });
  const ratings = new Map(rated.map(({ table, rating }) => [table, rating]));
  const isNested = (table: Element) => lineageOf(table).some((outer) => outer !== table && ratings.has(outer));
  return rated
    .filter(({ table }) => !isNested(table))
    .map(({ table, rating }) => ({
      ...identify(table),
      id: idOf(table),
      rank: rating + (lineageOf(table).some((part) => is(part, MARGINS)) ? 0 : 2),
      title: listTitles(table)[0]?.text,
      start: (sample(listHalves(table, all)[0] ?? table)[0] ?? []).slice(0, 6).map((cell) => readText(cell, 30)),
    }));
};
