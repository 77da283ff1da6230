// What an element is, and what it is called.
import { computeAccessibleName, getRole } from "dom-accessibility-api";
import type { Identity } from "../page-api.ts";
import { onNode } from "./channel.ts";
import { readText, shorten, tidy } from "./text.ts";
import { is, isShown, parentOf, shadowOf } from "./tree.ts";

const NAME_CHARS = 120;

export const FIELD_ROLES = new Set(["textbox", "searchbox", "combobox", "listbox", "spinbutton", "slider", "file"]);
export const TOGGLE_ROLES = new Set(["checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio"]);
/** Roles of our own, for elements that only their listeners or their style give away. */
export const BARE_ROLES = new Set(["clickable", "hoverable", "draggable", "dropzone"]);
export const CONTROL_ROLES = new Set([
  ...FIELD_ROLES,
  ...TOGGLE_ROLES,
  ...BARE_ROLES,
  ...["button", "link", "menuitem", "option", "tab", "treeitem", "iframe", "canvas", "video", "audio"],
]);
/** These get a line, with their content indented below it. */
export const GROUP_ROLES = new Set([
  ...["dialog", "alertdialog", "alert", "status", "navigation", "group", "radiogroup", "menu", "tablist"],
  ...["table", "grid", "treegrid", "tree", "progressbar", "tooltip"],
]);

const TAG_ROLES = new Map([
  ["summary", "button"],
  ["iframe", "iframe"],
  ["frame", "iframe"],
  ["canvas", "canvas"],
  ["video", "video"],
  ["audio", "audio"],
  ["details", ""],
  ["meter", "progressbar"],
]);
const PLAIN_TAGS = new Set(["div", "span", "p", "td", "li", "b", "i", "strong", "em"]);
const INPUT_ROLES = new Map([
  ["file", "file"],
  ["hidden", ""],
]);

const listeners = {
  ...{ press: new WeakSet(), hover: new WeakSet() },
  ...{ drop: new WeakSet(), paste: new WeakSet(), change: new WeakSet() },
};
for (const hint of ["press", "hover", "drop", "paste", "change"] as const) {
  onNode(hint, (node) => listeners[hint].add(node));
}

export function listensFor(element: Element, type: "drop" | "paste" | "change"): boolean {
  return listeners[type].has(element) || element.hasAttribute(`on${type}`);
}

export function takesDrops(element: Element): boolean {
  return listensFor(element, "drop");
}

/** A code editor draws its text itself, and takes keys through such an element. */
export function isEditorInput(element: Element): boolean {
  if (Reflect.get(element, "editContext")) return true;
  if (!listensFor(element, "paste")) return false;
  if (element instanceof HTMLTextAreaElement) return true;
  return isEditingHost(element) && /mono|courier|consol/i.test(getComputedStyle(element).fontFamily);
}

/** The input of an editor that keeps its text elsewhere. What such an input holds means nothing. */
export function isEditorSpeck(element: Element): boolean {
  if (!isEditorInput(element) || isEditingHost(element)) return false;
  const { opacity, color } = getComputedStyle(element);
  const isClear = opacity === "0" || color === "rgba(0, 0, 0, 0)" || element.parentElement?.clientHeight === 0;
  return isClear || !(element instanceof HTMLTextAreaElement);
}

export function isEditingHost(element: Element): element is HTMLElement {
  if (!(element instanceof HTMLElement)) return false;
  if (element === document.body) return element.isContentEditable;
  return element.hasAttribute("contenteditable") && element.isContentEditable;
}

/** A styled checkbox or file button hides its input, and its label is what a person uses. */
export function findHiddenControl(element: Element): HTMLInputElement | undefined {
  const control = element instanceof HTMLLabelElement ? element.control : null;
  const isStyled = control instanceof HTMLInputElement && ["checkbox", "radio"].includes(control.type);
  return isStyled && !isShown(control) ? control : undefined;
}

/** The role that the markup states, or "". */
export function statedRoleOf(element: Element): string {
  const tag = element.localName;
  const stated = element.getAttribute("role")?.trim().split(/\s/)[0]?.toLowerCase();
  if (isEditingHost(element)) return stated && FIELD_ROLES.has(stated) ? stated : "textbox";
  if (tag === "iframe") return tag;
  if (stated && stated !== "presentation" && stated !== "none") return stated.slice(0, 30);
  if (PLAIN_TAGS.has(tag)) return "";
  if (element instanceof HTMLInputElement) return INPUT_ROLES.get(element.type) ?? getRole(element) ?? "textbox";
  if (element instanceof HTMLObjectElement) return element.contentWindow ? "iframe" : "";
  return findHiddenControl(element)?.type ?? TAG_ROLES.get(tag) ?? getRole(element) ?? "";
}

/** Dialogs and grids put an empty stop at each end, to catch the Tab key. */
function isFocusGuard(element: Element): boolean {
  return (
    !element.hasChildNodes() &&
    Math.min(element.clientWidth, element.clientHeight) <= 1 &&
    !shadowOf(element) &&
    getComputedStyle(element, "::before").content === "none"
  );
}

function bareRoleOf(element: Element, style: CSSStyleDeclaration): string | undefined {
  if (element.getAttribute("draggable") === "true") return "draggable";
  const hasAttribute = (...names: string[]) => names.some((name) => element.hasAttribute(name));
  const hasAny = element.hasAttributes();
  const { cursor } = style;
  const parent = cursor === "auto" || cursor === "default" ? null : parentOf(element);
  const ownCursor = parent && getComputedStyle(parent).cursor !== cursor ? cursor : "";
  if (ownCursor === "grab" || ownCursor === "move") return "draggable";
  const isPressed = listeners.press.has(element) || (hasAny && hasAttribute("onclick", "onmousedown", "ondblclick"));
  // Within a clickable row the cursor tells nothing, and a listener further up acts on such marks.
  const isMarked = cursor === "pointer" && (element.localName === "a" || (hasAny && hasAttribute("data-action")));
  if (isPressed || ownCursor === "pointer" || isMarked) return "clickable";
  if (element.getAttribute("tabindex") === "0" && !isFocusGuard(element)) return "clickable";
  if (takesDrops(element)) return "dropzone";
  if (listeners.hover.has(element) || (hasAny && hasAttribute("onmouseover", "onmouseenter"))) return "hoverable";
  return undefined;
}

export function roleOf(element: Element, style = getComputedStyle(element)): string {
  const stated = statedRoleOf(element);
  if (CONTROL_ROLES.has(stated)) return stated;
  const bare = bareRoleOf(element, style);
  if (!bare || element === document.body || element === document.documentElement) return stated;
  if (element instanceof HTMLLabelElement && element.control && isShown(element.control)) return stated;
  // A framework's root listens to everything on behalf of its content.
  const isRoot = listeners.press.has(element) && listeners.drop.has(element) && listeners.hover.has(element);
  return isRoot || GROUP_ROLES.has(stated) || stated === "row" ? stated : bare;
}

/** Whether the element acts on a press, whatever its role. */
export function isUsable(element: Element, style: CSSStyleDeclaration): boolean {
  return bareRoleOf(element, style) !== undefined;
}

/** Some libraries give the role `menu` to the box that opens one. */
export function isMenuTrigger(element: Element): boolean {
  if (element.role !== "menu") return false;
  return is(element, "[aria-haspopup], [aria-expanded]") || getComputedStyle(element).cursor === "pointer";
}

/** A row or a card that is pressed as a whole, and not a list whose one listener serves all its items. */
export function isOneTarget(element: Element, style: CSSStyleDeclaration): boolean {
  const [first, second] = [element.firstElementChild, element.firstElementChild?.nextElementSibling];
  const isAlike = (one: Element, other: Element) =>
    one.localName === other.localName && one.classList[0] === other.classList[0];
  const holdsList = first && second && isAlike(first, second);
  const isRepeated = [element.previousElementSibling, element.nextElementSibling].some(
    (other) => other && isAlike(element, other) && isUsable(other, getComputedStyle(other)),
  );
  return !is(element, "ul, ol, table, tbody") && (isRepeated || (style.cursor === "pointer" && !holdsList));
}

export function nameOf(element: Element, role: string): string {
  const control = findHiddenControl(element);
  const isLabelled = element.hasAttribute("aria-label") || element.hasAttribute("aria-labelledby");
  const isField = FIELD_ROLES.has(role) || element instanceof HTMLInputElement;
  const isByContent = !isField && !GROUP_ROLES.has(role) && !["iframe", "img", "scrollable"].includes(role);
  const content = isByContent && !isLabelled ? readText(element, NAME_CHARS) : "";
  if (content && (element.childElementCount === 0 || role !== "button")) return content;
  const hidden = role === "file" || element.localName === "area";
  const computed = tidy(computeAccessibleName(element, { computedStyleSupportsPseudoElements: false, hidden }));
  const fallback = content || element.getAttribute("placeholder") || element.getAttribute("title") || "";
  const name = computed || tidy(fallback) || (control?.ariaLabel ?? "") || (isField ? findNearbyText(element) : "");
  return shorten(name, NAME_CHARS);
}

/** The field's label, or one that is merely written next to it: after a checkbox, before anything else. */
function findNearbyText(field: Element): string {
  // The computed name is empty if the field or its label is aria-hidden, as under a custom list.
  const label = field instanceof HTMLInputElement || field instanceof HTMLSelectElement ? field.labels?.[0] : undefined;
  if (label) return readText(label, NAME_CHARS);
  const isAfter = field instanceof HTMLInputElement && TOGGLE_ROLES.has(field.type);
  const step = (node: Node) => (isAfter ? node.nextSibling : node.previousSibling);
  for (let node = step(field), tries = 0; node && tries < 4; node = step(node), tries++) {
    if (node instanceof Element && !node.matches("label:not([for]), span, b, strong, br")) break;
    if (node instanceof Element && node.querySelector("input, select, textarea, button")) break;
    const text = node instanceof Element ? readText(node) : node instanceof Text ? tidy(node.data) : "";
    if (text) return text.length <= 60 ? text : "";
  }
  return field.getAttribute("aria-placeholder") ?? field.getAttribute("data-placeholder") ?? "";
}

/** Whether the outline shows an element of this role as such. It shows the others as text. */
export function hasLine(role: string): boolean {
  return CONTROL_ROLES.has(role) || GROUP_ROLES.has(role) || ["heading", "img", "row"].includes(role);
}

/** Also where the outline has no use for it, as with a cell, an item of a list or a paragraph. */
export function ariaRoleOf(element: Element): string {
  return (element.localName === "p" && !element.hasAttribute("role") ? "paragraph" : getRole(element)) ?? "";
}

export function identify(element: Element): Identity {
  const stated = roleOf(element);
  const role = hasLine(stated) ? stated : "text";
  return { role, name: nameOf(element, role) };
}
