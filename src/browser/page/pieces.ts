// The text that a person sees, as the pieces that the layout keeps apart. It has no values of fields or editors.
import type { PageApi } from "../page-api.ts";
import { isEditingHost } from "./roles.ts";
import { findCut, tidy, UNREAD_TAGS } from "./text.ts";
import { childrenOf, is, listRoots, readOwn } from "./tree.ts";

export interface Piece {
  text: string;
  /** The element that holds its first word. */
  holder: Element;
}

interface Bounds {
  chars: number;
  nodes: number;
  skip?: (element: Element) => boolean;
  /** Whether an element is a piece of its own although it is inline. */
  isApart?: (element: Element) => boolean;
}

const WORDLESS_TAGS = new Set([...UNREAD_TAGS, "select", "textarea", "input", "iframe", "canvas", "video", "object"]);
const MAX_DEPTH = 400;
const MAX_PAGE_CHARS = 1_000_000;
const MAX_PAGE_NODES = 200_000;
/** Past this many elements, a walk that stops at the wanted length is quicker than the browser's reading of everything. */
const SMALL_PAGE = 5000;

/** The style of an element whose text a person can read. */
export function styleIfRead(element: Element): CSSStyleDeclaration | undefined {
  if (WORDLESS_TAGS.has(readOwn(element, "localName")) || isEditingHost(element)) return undefined;
  const style = getComputedStyle(element);
  return style.display === "none" || style.contentVisibility === "hidden" ? undefined : style;
}

export function isInline(element: Element, { display }: CSSStyleDeclaration): boolean {
  return (display === "inline" || display === "contents") && element.localName !== "br";
}

export function readPieces(roots: Node[], { chars, nodes, skip, isApart }: Bounds): Piece[] {
  const pieces: Piece[] = [];
  let open: Piece | undefined;
  const visit = (node: Node, holder: Element | null, isVisible: boolean, depth: number) => {
    nodes--;
    if (node instanceof Text && holder && isVisible) {
      const text = node.data.slice(0, MAX_PAGE_CHARS).replace(/\s+/g, " ");
      if (open) open.text += text;
      else if (text.trim()) {
        open = { text, holder };
        pieces.push(open);
      }
      if (text !== " ") chars -= text.length;
    }
    if (!(node instanceof Element) || depth > MAX_DEPTH) return;
    const style = styleIfRead(node);
    if (!style) return;
    const isSkipped = skip?.(node);
    const breaks = isSkipped || !isInline(node, style) || isApart?.(node);
    if (breaks) open = undefined;
    if (isSkipped) return;
    const isClosed = node instanceof HTMLDetailsElement && !node.open;
    const children = isClosed ? node.querySelectorAll(":scope > summary") : childrenOf(node);
    const shows = style.visibility === "visible";
    for (let index = 0; index < children.length && chars > 0 && nodes > 0; index++) {
      const child = children[index];
      if (child) visit(child, node, shows, depth + 1);
    }
    if (breaks) open = undefined;
  };
  for (const root of roots) visit(root, root.parentElement, true, 0);
  return pieces.map(({ text, holder }) => ({ text: tidy(text), holder })).filter(({ text }) => text);
}

export function joinPieces(pieces: Piece[]): string {
  return pieces.map(({ text }) => text).join(" ");
}

export const readPageText: PageApi["readText"] = (wanted) => {
  const chars = Math.min(wanted, MAX_PAGE_CHARS);
  const { body } = document;
  if (!body || body.isContentEditable) return "";
  // The browser's own reading is several times faster, but it takes in editors and lists, and leaves out shadow roots.
  const isSmall = !body.getElementsByTagName("*").item(SMALL_PAGE);
  const isPlain =
    isSmall && listRoots().length === 1 && !body.querySelector("select, [contenteditable], [role=textbox]");
  const skip = (element: Element) => is(element, "[role=textbox]");
  const text = isPlain
    ? // biome-ignore lint/performance/useDomNodeTextContent: only the layout knows what is shown.
      tidy(body.innerText)
    : joinPieces(readPieces([body], { chars, nodes: MAX_PAGE_NODES, skip }));
  return text.slice(0, findCut(text, 0, chars));
};
