// The two ways to read a page in order: around the viewport, and on from a position.
import type { PageApi } from "../page-api.ts";
import { findBackdrop, findModal, listShownLayers } from "./layers.ts";
import { elementOf, nodeOf } from "./nodes.ts";
import { takeChanges, watchChanges } from "./rest.ts";
import { hidesValue } from "./states.ts";
import { shorten } from "./text.ts";
import { boxOf, elementAt, findFocus, hasSuspects, lineageOf, parentOf } from "./tree.ts";
import { type Scope, toLines, Walk } from "./walk.ts";

const SMALL_PAGE_ELEMENTS = 1200;
const LONG_LIST = 200;
const MAX_CHARS = 60_000;

export function findRoot(id?: number): Element | undefined {
  if (id !== undefined) return elementOf(id);
  return findModal() ?? document.body ?? document.documentElement ?? undefined;
}

/** What is in view although its parents may be far away: fixed bars, popovers, the focus. */
function listFloating(): Node[] {
  const corners = [0.03, 0.5, 0.95].flatMap((x) => [0.03, 0.5, 0.95].map((y) => [x, y] as const));
  const hits = corners.map(([x, y]) => elementAt(x * innerWidth, y * innerHeight));
  return [...hits, findFocus(), ...listShownLayers().slice(0, 20)].filter((node) => node !== null);
}

/** The index of the first child that reaches below `top`, in a list that runs down the page. */
function searchList(children: ArrayLike<Node>, top: number): number {
  let [low, high] = [0, children.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    let probe = middle;
    let box: DOMRect | undefined;
    for (; probe < high && !box?.height; probe++) {
      const child = children[probe];
      box = child instanceof Element ? child.getBoundingClientRect() : undefined;
    }
    if (box?.height && box.bottom < top) low = probe;
    else high = middle;
  }
  return low;
}

function scopeViewport(changed: Node[]): Scope {
  const isSmall = document.getElementsByTagName("*")[SMALL_PAGE_ELEMENTS] === undefined;
  const screen = Math.max(innerHeight, 600);
  const [top, bottom] = isSmall ? [-8 * screen, 9 * screen] : [-screen / 2, 2.5 * screen];
  const changedElements = new Set(changed.map((node) => lineageOf(node).next().value));
  /** For each parent, the children to enter wherever they are. */
  const forced = new Map<Element | null, Set<Node>>();
  for (const element of [...(isSmall ? [] : listFloating()), ...changed].flatMap((node) => [...lineageOf(node)])) {
    forced.set(parentOf(element), (forced.get(parentOf(element)) ?? new Set()).add(element));
  }
  const locate = (element: Element) => {
    const box = element.getBoundingClientRect();
    if (box.height === 0) return "near";
    if (box.top > bottom) return "below";
    return box.bottom < top && box.top + element.scrollHeight < top ? "above" : "near";
  };

  return {
    *choose(parent, children) {
      const isLong = children.length > LONG_LIST;
      const waiting = new Set(forced.get(parent));
      const start = isLong ? searchList(children, top) : 0;
      let isSkipping = false;
      let farBelow = 0;
      for (let index = 0; index < children.length; index++) {
        // In a long list only the ends, where dialogs are added, and the part in view are looked at.
        const isPassed = isLong && (index < start || farBelow > 20) && index > 4 && index < children.length - 10;
        if (isPassed && isSkipping && waiting.size === 0) {
          index = (index < start ? start : children.length - 10) - 1;
          continue;
        }
        const child = children[index];
        if (!child) continue;
        const place = child instanceof Element && !isPassed ? locate(child) : undefined;
        if (place) farBelow = place === "below" ? farBelow + 1 : 0;
        const isNear = place ? place === "near" : !isPassed && !isSkipping;
        if (
          waiting.delete(child) ||
          isNear ||
          (place && (parent.localName === "thead" || child.nodeName === "THEAD"))
        ) {
          isSkipping = false;
          yield child;
        } else if (!isSkipping) {
          isSkipping = true;
          yield { skipped: child };
        }
      }
    },
    admit(line, span, isInRow) {
      const isPiece = span !== undefined && span[1] - span[0] < 1;
      if (isInRow && !line.usable) return true;
      const box = boxOf(isPiece || line.node instanceof Text ? (parentOf(line.node) ?? line.node) : line.node);
      const [from, to] = isPiece ? span : [0, 1];
      const [start, end] = [box.top + box.height * from, box.top + box.height * to];
      line.distance = Math.round(start > innerHeight ? start - innerHeight : Math.min(end, 0));
      if (line.role === "gap") line.distance = Math.round(boxOf(line.node).top) < 0 ? -screen : screen;
      else if (changedElements.has(lineageOf(line.node).next().value)) line.distance = Math.sign(line.distance);
      else if (isPiece && (end < top || start > bottom)) Object.assign(line, { role: "gap", name: "" });
      return true;
    },
    isFull: (lines, chars) => chars > MAX_CHARS && (lines.at(-1)?.distance ?? 0) >= 0,
  };
}

export const readViewport: PageApi["readViewport"] = () => {
  const { nodes, brief } = takeChanges();
  const root = findRoot();
  const read = (backdrop?: Element) => {
    const walk = new Walk({ ...scopeViewport(nodes), backdrop }, "outline");
    return root ? walk.read(root) : walk;
  };
  const backdrop = findBackdrop();
  let walk = read(backdrop);
  // A veil with no control on it is no dialog, and the page is still what there is to read.
  if (backdrop && !walk.lines.some(({ usable, node }) => usable && node !== backdrop)) walk = read();
  watchChanges();
  const lines = walk.lines.filter((line, index) => line.role !== "gap" || walk.lines[index - 1]?.role !== "gap");
  const focus = findFocus();
  const height = document.scrollingElement?.scrollHeight ?? 0;
  return {
    lines: toLines(lines.slice(0, 3000)),
    more: walk.stopped || lines.length > 3000,
    suspects: hasSuspects(),
    hasCovered: walk.hasCovered,
    isDialog: walk.hasCovered || root instanceof HTMLDialogElement,
    scroll: { top: Math.round(scrollY), height, viewport: innerHeight },
    title: shorten(document.title, 200),
    selection: focus && hidesValue(focus) ? "" : shorten(`${getSelection()}`.trim(), 200),
    brief,
  };
};

export const readOn: PageApi["readOn"] = ({ format, chars, root: rootId, from }) => {
  const root = findRoot(rootId);
  const anchor = from && nodeOf(from.id);
  if ((from && !anchor) || (rootId !== undefined && !root)) {
    throw new Error("That part of the page was removed or replaced. Use read_page without ref or cursor.");
  }
  /** The way down to the anchor. What comes before it is passed over unread. */
  const way = new Map<Element | null, Node>();
  for (let node: Node | null | undefined = anchor; node; node = parentOf(node)) way.set(parentOf(node), node);
  const scope: Scope = {
    *choose(parent, children) {
      const first = way.get(parent);
      const index = first ? Array.prototype.indexOf.call(children, first) : 0;
      const start = Math.max(0, index) + (first === anchor && from?.after ? 1 : 0);
      for (let at = start, child = children[at]; child; child = children[++at]) yield child;
    },
    admit: (line) =>
      line.node === anchor
        ? (line.part ?? 0) >= (from?.part ?? 0)
        : !(line.node instanceof Element && way.has(line.node)) || line.role === "row",
    isFull: (_lines, used) => used > chars * 1.2,
  };
  const walk = new Walk(scope, format);
  if (root) walk.read(root);
  let used = 0;
  const lines = walk.lines.filter((line) => {
    const fits = used <= chars * 1.2;
    used += line.name.length + 1;
    return fits;
  });
  return { lines: toLines(lines), more: walk.stopped || lines.length < walk.lines.length, suspects: hasSuspects() };
};
