// The tree as it is drawn: shadow roots in place of their hosts' children, and slots filled.
import { onNode } from "./channel.ts";

/** A form's fields shadow its properties by their names, and a hotel's form does have a field named "children". */
export function readOwn<Key extends keyof Element>(element: Node, key: Key): Element[Key] {
  return Reflect.get(Element.prototype, key, element);
}

export function is(element: Element, selector: string): boolean {
  return Element.prototype.matches.call(element, selector);
}

/** In a frame that may not run scripts, our timers and listeners are never called either. */
export const hasCallbacks = !matchMedia("(scripting: none)").matches;

const closedRoots = new WeakMap<Element, ShadowRoot>();
let knownRoots: WeakRef<ShadowRoot>[] = [];
const seenRoots = new WeakSet<ShadowRoot>();

export function noteRoot(root: ShadowRoot): void {
  if (seenRoots.has(root)) return;
  seenRoots.add(root);
  knownRoots.push(new WeakRef(root));
  if (root.mode === "closed") closedRoots.set(root.host, root);
}

onNode("root", (root) => root instanceof ShadowRoot && noteRoot(root));

export function shadowOf(element: Element): ShadowRoot | undefined {
  const root = element.shadowRoot ?? closedRoots.get(element);
  if (root) noteRoot(root);
  return root;
}

const suspects = new Set<Element>();
const examined = new WeakSet<Element>();

/** A custom element, or an empty one that takes up room, may have a closed shadow root that came with the HTML. */
export function suspectHost(element: Element): void {
  const isCustom = element.localName.includes("-");
  if (!isCustom && (element.firstElementChild || !/^(div|span|section|p)$/.test(element.localName))) return;
  if (examined.has(element) || suspects.size >= 200 || shadowOf(element)) return;
  if (isCustom || (!/\S/.test(element.textContent) && boxOf(element).height > 0)) suspects.add(element);
}

/** Looks for the shadow roots that came with the HTML, of which no hook has told. */
export function surveyRoots(): { found: boolean; suspects: boolean } {
  const roots = new Set(listRoots());
  const known = roots.size;
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) {
      const inner = shadowOf(element);
      if (inner) roots.add(inner);
      else if (readOwn(element, "localName").includes("-") || !element.hasChildNodes()) suspectHost(element);
    }
  }
  return { found: roots.size > known, suspects: hasSuspects() };
}

export function hasSuspects(): boolean {
  return suspects.size > 0;
}

export function takeSuspects(): Element[] {
  const taken = [...suspects];
  for (const element of taken) examined.add(element);
  suspects.clear();
  return taken;
}

export function listRoots(): (Document | ShadowRoot)[] {
  knownRoots = knownRoots.filter((root) => root.deref());
  return [document, ...knownRoots.flatMap((root) => root.deref() ?? []).filter((root) => root.isConnected)];
}

export function queryAll(selector: string): Element[] {
  return listRoots().flatMap((root) => Array.from(root.querySelectorAll(selector)));
}

/** The document's own list leaves out those in shadow roots. */
export function listAnimations(): Animation[] {
  return listRoots().flatMap((root) => root.getAnimations());
}

export function childrenOf(element: Element): ArrayLike<Node> {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  return assigned.length > 0 ? assigned : readOwn(shadowOf(element) ?? element, "childNodes");
}

export function parentOf(node: Node): Element | null {
  const parent = readOwn(node, "parentNode");
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  const slots = shadowOf(parent)?.querySelectorAll("slot") ?? [];
  for (const slot of slots) if (slot.assignedNodes().includes(node)) return slot;
  return parent;
}

/** The node's element and all above it, innermost first. */
export function* lineageOf(node: Node): Generator<Element> {
  for (let at = node instanceof Element ? node : parentOf(node); at; at = parentOf(at)) yield at;
}

export function isWithin(node: Node, ancestor: Node): boolean {
  return node === ancestor || lineageOf(node).some((element) => element === ancestor);
}

export function elementAt(x: number, y: number): Element | null {
  let element = document.elementFromPoint(x, y);
  while (element) {
    const inner = shadowOf(element)?.elementFromPoint(x, y);
    if (!inner || inner === element || inner.getRootNode() !== shadowOf(element)) break;
    element = inner;
  }
  return element;
}

export function findFocus(): Element | null {
  let element = document.activeElement;
  for (let inner = element; inner; inner = shadowOf(inner)?.activeElement ?? null) element = inner;
  return element;
}

export function boxOf(node: Node): DOMRect {
  if (node instanceof Element) return node.getBoundingClientRect();
  const range = document.createRange();
  range.selectNode(node);
  return range.getBoundingClientRect();
}

export function isShown(element: Element): boolean {
  if (element.checkVisibility({ visibilityProperty: true })) return true;
  const parent = parentOf(element);
  return parent !== null && getComputedStyle(element).display === "contents" && isShown(parent);
}
