// Dialogs, popovers and alerts. Every read needs them, and searching a large page each time would cost more than the read.
import { findFocus, is, isShown, isWithin, lineageOf, listRoots } from "./tree.ts";

const LAYERS = "dialog, [popover], [role=dialog], [role=alertdialog], [role=alert], [aria-modal=true]";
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

export function isInert(element: Element, modal: Element | null = findModal() ?? null): boolean {
  if (modal && !isWithin(element, modal)) return true;
  for (const ancestor of lineageOf(element)) {
    if (ancestor.hasAttribute("inert")) return true;
    if (ancestor === modal) break;
  }
  return false;
}
