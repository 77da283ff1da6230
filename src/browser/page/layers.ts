// Dialogs, popovers and alerts. Every read needs them, and searching a large page each time would cost more than the read.
import { elementAt, findFocus, is, isShown, isWithin, lineageOf, listRoots } from "./tree.ts";

const LAYERS = "dialog, [popover], [role=dialog], [role=alertdialog], [role=alert], [aria-modal=true]";
/** A scroll bar lies outside a backdrop. */
const EDGE_PIXELS = 20;
let known = new WeakMap<Node, Element[]>();

function forgetIfAdded(records: MutationRecord[]): void {
  const holdsLayer = (node: Node) => node instanceof Element && (is(node, LAYERS) || node.querySelector(LAYERS));
  const adds = ({ type, addedNodes }: MutationRecord) => type === "attributes" || addedNodes.values().some(holdsLayer);
  if (records.length > 200 || records.some(adds)) known = new WeakMap();
}

const observer = new MutationObserver(forgetIfAdded);

export function listShownLayers(): Element[] {
  forgetIfAdded(observer.takeRecords());
  return listRoots().flatMap((root) => {
    if (!known.has(root)) {
      observer.observe(root, { subtree: true, childList: true, attributeFilter: ["role", "popover", "aria-modal"] });
      known.set(root, [...root.querySelectorAll(LAYERS)]);
    }
    return (known.get(root) ?? []).filter(isShown);
  });
}

/** The dialog that makes all else inert. */
export function findModal(): Element | undefined {
  const modals = listShownLayers().filter((layer) => is(layer, "dialog:modal"));
  const focus = findFocus();
  return modals.findLast((modal) => focus && isWithin(focus, modal)) ?? modals.at(-1);
}

function isFloating(element: Element): boolean {
  return /fixed|absolute/.test(getComputedStyle(element).position);
}

function dimsPage(element: Element): boolean {
  if (!isFloating(element)) return false;
  const { left, top, right, bottom } = Element.prototype.getBoundingClientRect.call(element);
  if (left > 1 || top > 1 || right < innerWidth - EDGE_PIXELS || bottom < innerHeight - EDGE_PIXELS) return false;
  const { backgroundColor, opacity, backdropFilter } = getComputedStyle(element);
  const alpha = Number(/(?:^rgba.*,|\/) ([\d.]+)\)$/.exec(backgroundColor)?.[1] ?? 1) * Number(opacity);
  return (alpha > 0.05 && alpha < 1) || backdropFilter !== "none" || (alpha === 1 && is(element, LAYERS));
}

/** What dims the page under a dialog, whatever that dialog's markup. A list's clear click-catcher does not count. */
export function findBackdrop(): Element | undefined {
  const [x, y] = [2, innerHeight - EDGE_PIXELS];
  const root = elementAt(x, y)?.getRootNode();
  const stack = root instanceof ShadowRoot ? root.elementsFromPoint(x, y) : document.elementsFromPoint(x, y);
  const backdrop = stack.find(dimsPage);
  const centre = backdrop && elementAt(innerWidth / 2, innerHeight / 2);
  // A tint over a picture has the page's own content on top of it.
  return centre && !is(centre, "html, body") && lineageOf(centre).some(isFloating) ? backdrop : undefined;
}

/** Whether an element that is not within one that lies over the backdrop does so itself. */
export function isOver(backdrop: Element, element: Element, style: CSSStyleDeclaration): boolean {
  if (element === backdrop) return true;
  if ((style.position === "static" && style.zIndex === "auto") || isWithin(backdrop, element)) return false;
  // Messages often let clicks through.
  if (style.pointerEvents === "none") return style.position === "fixed";
  const { left, top, right, bottom } = Element.prototype.getBoundingClientRect.call(element);
  const [x, y] = [Math.max(left, 0) + Math.min(right, innerWidth), Math.max(top, 0) + Math.min(bottom, innerHeight)];
  if (right <= 0 || bottom <= 0 || left >= innerWidth || top >= innerHeight) return false;
  // A list or a message may cover its middle.
  return [
    [x / 2, y / 2],
    [x / 2, Math.max(top, 0) + 3],
  ].some(([across = 0, down = 0]) => {
    const hit = elementAt(across, down);
    return hit !== null && isWithin(hit, element);
  });
}

export function isInert(element: Element, modal: Element | null = findModal() ?? null): boolean {
  if (modal && !isWithin(element, modal)) return true;
  for (const ancestor of lineageOf(element)) {
    if (ancestor.hasAttribute("inert")) return true;
    if (ancestor === modal) break;
  }
  return false;
}
