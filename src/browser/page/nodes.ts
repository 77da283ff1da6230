import type { Obstacle } from "../page-api.ts";
import { lineageOf } from "./tree.ts";

const MAX_IDS = 100_000;
let ids = new WeakMap<Node, number>();
const nodes = new Map<number, WeakRef<Node>>();
// A random start keeps an id from one document from naming a node in the next.
let lastId = Math.floor(Math.random() * 2 ** 20) * 2 ** 24;

export const GONE: Obstacle = {
  obstacle: "its element was removed or replaced. Use read_page for fresh refs.",
  lasting: true,
};

export const RECYCLED: Obstacle = {
  obstacle: "the page now uses its element for another item. Use the fresh refs.",
  lasting: true,
};

const RECORDS = "tr, li, article, [role=row], [role=listitem], [role=option], [data-index], [data-id], [data-key]";
const CLOCKS = /\d+(:\d+)+|\d+ ?(s|m|sec\w*|min\w*)\b/g;
/** What each id stood for when it was shown. Lists reuse a row's elements for other items as they scroll or shrink. */
const subjects = new Map<number, string>();

/** The first words of the element's row, and where its link leads. */
function readSubject(node: Node): string {
  const element = node instanceof Element ? node : node.parentElement;
  if (!element || element.localName === "iframe") return "";
  const record = element.closest(RECORDS);
  const texts = record && document.createTreeWalker(record, NodeFilter.SHOW_TEXT);
  let first = texts?.nextNode();
  const isOwn = (text: Node) => record !== element && node.contains(text) && node !== text;
  while (first && (!/[\p{L}\p{N}]/u.test(first.nodeValue ?? "") || isOwn(first))) first = texts?.nextNode();
  const address = element instanceof HTMLAnchorElement ? element.pathname + element.search : "";
  return `${first?.nodeValue?.trim().slice(0, 100).replace(CLOCKS, "") ?? ""} ${address.slice(0, 300)}`;
}

export function isRecycled(id: number): boolean {
  const node = nodeOf(id);
  return node !== undefined && subjects.has(id) && subjects.get(id) !== readSubject(node);
}

/** The id of a node that the model may act on. If the node has come to stand for another item, the id is a new one. */
export function usableIdOf(node: Node): number {
  const subject = readSubject(node);
  if ((subjects.get(idOf(node)) ?? subject) !== subject) ids.delete(node);
  subjects.set(idOf(node), subject);
  return idOf(node);
}

export function idOf(node: Node): number {
  const known = ids.get(node);
  if (known !== undefined) return known;
  if (nodes.size >= MAX_IDS) {
    for (const [id, old] of nodes) if (!old.deref()?.isConnected && nodes.delete(id)) subjects.delete(id);
    if (nodes.size > MAX_IDS * 0.9) {
      nodes.clear();
      subjects.clear();
      ids = new WeakMap();
    }
  }
  ids.set(node, ++lastId);
  nodes.set(lastId, new WeakRef(node));
  return lastId;
}

export function hasId(node: Node): boolean {
  return ids.has(node);
}

/** From here on the id names the node that the page drew in place of its own. */
export function passId(id: number, heir: Node): void {
  ids.set(heir, id);
  nodes.set(id, new WeakRef(heir));
  subjects.set(id, readSubject(heir));
}

/** Also a node that is in no document, as a file input often is. */
export function anyNodeOf(id: number): Node | undefined {
  return nodes.get(id)?.deref();
}

export function nodeOf(id: number): Node | undefined {
  const node = anyNodeOf(id);
  return node?.isConnected ? node : undefined;
}

/** For a text, the element that holds it. */
export function elementOf(id: number): Element | undefined {
  const node = nodeOf(id);
  return node && lineageOf(node).next().value;
}
