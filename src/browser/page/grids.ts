// The rows and cells of a grid, as a person sees them.
import { is } from "./tree.ts";

export const CELLS = "td, th, [role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";

/** A grid may wrap a row's cells, to pin some columns. */
export function listCells(parent: Element): Element[] {
  const isWrapper = (child: Element) =>
    is(child, "[role=presentation], [role=none]") &&
    (child.querySelector(CELLS) !== null ||
      (child.textContent.trim() === "" && !child.querySelector("a, button, input")));
  const cells: Element[] = [];
  for (let child = parent.firstElementChild; child; child = child.nextElementSibling) {
    if (child.localName !== "td" && isWrapper(child)) cells.push(...listCells(child));
    else cells.push(child);
  }
  return cells;
}

/** A virtual grid places its rows by style, and leaves them in any order in the document. */
export function sortRows(children: ArrayLike<Node>): ArrayLike<Node> {
  if (children.length < 2 || children.length > 200) return children;
  const placeOf = (node?: Node) => (node instanceof Element ? Number(node.ariaRowIndex) : 0);
  if (!placeOf(children[0])) return children;
  const rows = Array.from(children);
  return rows.every(placeOf) ? rows.sort((a, b) => placeOf(a) - placeOf(b)) : children;
}
