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

export function idOf(node: Node): number {
  const known = ids.get(node);
  if (known !== undefined) return known;
  if (nodes.size >= MAX_IDS) {
    for (const [id, old] of nodes) if (!old.deref()?.isConnected) nodes.delete(id);
    if (nodes.size > MAX_IDS * 0.9) {
      nodes.clear();
      ids = new WeakMap();
    }
  }
  ids.set(node, ++lastId);
  nodes.set(lastId, new WeakRef(node));
  return lastId;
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
