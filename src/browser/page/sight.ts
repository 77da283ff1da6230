// What a person would not see although it is laid out, and what they would scroll.
import { isEditorInput } from "./roles.ts";
import { is } from "./tree.ts";

export function isUnseen(element: Element, style: CSSStyleDeclaration, hasDialog: boolean): boolean {
  if (element.hasAttribute("inert") || (hasDialog && isBehindDialog(element))) return true;
  if (style.contentVisibility === "hidden") return true;
  if (element instanceof HTMLIFrameElement) return element.offsetWidth < 3 || element.offsetHeight < 3;
  const isCollapsed = style.overflowY !== "visible" && element.clientHeight === 0 && style.display !== "inline";
  const isClear = style.opacity === "0";
  // A custom control keeps such an input for its form's sake. Setting it would leave the control as it was.
  if (isClear && is(element, "input[aria-hidden=true][tabindex='-1']")) return true;
  if ((!isCollapsed && !isClear) || is(element, "html, body, input, select, textarea")) return false;
  if (isCollapsed) return style.display !== "contents" && !holdsEscapee(element);
  // Transparent content further down usually fades in when it is reached, and a control when it is hovered.
  const isInView = element.getBoundingClientRect().top < innerHeight;
  const showsOnHover = style.pointerEvents !== "none" && is(element, "a, button, :has(a, button, input)");
  return isInView && !showsOnHover && element.getAnimations().every(({ playState }) => playState !== "running");
}

function isBehindDialog(element: Element): boolean {
  return element.ariaHidden === "true" && !is(element, "[role*=dialog], :has([role*=dialog], [aria-modal])");
}

/** A box of no height still shows the fixed content within it, and a code editor hides its input in one. */
function holdsEscapee(element: Element): boolean {
  const inner = Array.prototype.slice.call(element.querySelectorAll(":scope > *, :scope > * > *"), 0, 10);
  return inner.some((child) => getComputedStyle(child).position === "fixed" || isEditorInput(child));
}

export function isScroller(element: Element, { overflowX, overflowY }: CSSStyleDeclaration): boolean {
  if (overflowY === "visible" || element === document.documentElement) return false;
  if (element === document.body && getComputedStyle(document.documentElement).overflowY === "visible") return false;
  const down = /auto|scroll/.test(overflowY) && element.scrollHeight > element.clientHeight + 4;
  return down || (/auto|scroll/.test(overflowX) && element.scrollWidth > element.clientWidth + 4);
}
