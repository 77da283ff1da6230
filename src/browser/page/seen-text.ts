// Text as data: all that a person sees in an element, uncut, and nothing that is there only for a screen reader.
import type { PageApi } from "../page-api.ts";
import { MASK } from "./fields.ts";
import { elementOf, GONE, idOf } from "./nodes.ts";
import { isEditingHost, statedRoleOf, TOGGLE_ROLES } from "./roles.ts";
import { hidesValue, isChecked, readValue } from "./states.ts";
import { readStyledText, tidy, UNREAD_TAGS } from "./text.ts";
import { childrenOf, is, readOwn } from "./tree.ts";

export interface Seen {
  text: string;
  toggles: Element[];
  /** What stands in for a text that is missing, such as an icon's name or a screen reader's words. */
  standIn: string;
  frames: Element[];
}

interface Manner {
  /** Whether the values of fields are part of the text. */
  hasValues: boolean;
  skip?(element: Element, style: CSSStyleDeclaration): boolean;
}

const FIELDS = "input, select, textarea, progress, meter";
const BUTTON_INPUTS = "input:is([type=submit], [type=button], [type=reset])";
const OPAQUE_TAGS = new Set(["canvas", "video", "audio", "object"]);
const ICON_FONT = /icon|material symbols/i;
const ICON_CANDIDATES = 20;
const FAR_PX = -999;
/** Stand for the breaks that the layout makes, until the spaces around them are settled. */
const [LINE, CELL] = ["\u0001", "\u0002"];

function isForScreenReaders(element: Element, style: CSSStyleDeclaration): boolean {
  if (Number.parseFloat(style.textIndent) <= FAR_PX) return true;
  if (style.position !== "absolute" && style.position !== "fixed") return false;
  const isClipped = /^rect\(([01]px,? ?){4}\)$/.test(style.getPropertyValue("clip"));
  if (isClipped || /^inset\((50|100)%\)$/.test(style.clipPath)) return true;
  return (
    isOffScreen(style) || (style.overflow !== "visible" && Math.min(element.clientWidth, element.clientHeight) <= 1)
  );
}

export function isOffScreen({ position, left, top }: CSSStyleDeclaration): boolean {
  return position !== "static" && (Number.parseFloat(left) <= FAR_PX || Number.parseFloat(top) <= FAR_PX);
}

function isToggle(element: Element): boolean {
  const mayBe = element instanceof HTMLInputElement || element.hasAttribute("role");
  return mayBe && TOGGLE_ROLES.has(statedRoleOf(element));
}

function showField(field: Element): string {
  const value = readValue(field) ?? "";
  return value && hidesValue(field) ? MASK : value;
}

function nameIcon(element: Element): string {
  const named = ["alt", "aria-label", "title"].map((name) => element.getAttribute(name)).find(Boolean);
  return named ?? element.querySelector(":scope > title")?.textContent ?? "";
}

export function readSeen(root: Element, { hasValues, skip }: Manner): Seen {
  const seen: Seen = { text: "", toggles: [], standIn: "", frames: [] };
  const unnamed: Element[] = [];
  const parts: string[] = [];
  const add = (text: string) => text && parts.push(text);
  const visit = (element: Element, style: CSSStyleDeclaration) => {
    const tag = readOwn(element, "localName");
    const isVisible = style.visibility === "visible";
    if (is(element, FIELDS) || (hasValues && isEditingHost(element))) {
      if (isVisible && !isToggle(element) && (hasValues || is(element, BUTTON_INPUTS))) add(` ${showField(element)} `);
      return;
    }
    if (tag === "iframe" || tag === "frame") return void (isVisible && seen.frames.push(element));
    if (OPAQUE_TAGS.has(tag) || style.contentVisibility === "hidden") return;
    if (isEditingHost(element) && hidesValue(element)) return;
    if (isVisible && unnamed.length < ICON_CANDIDATES) unnamed.push(element);
    const isClosed = element instanceof HTMLDetailsElement && !element.open;
    const keepsSpaces = style.whiteSpaceCollapse !== "collapse";
    for (const child of Array.from(isClosed ? element.querySelectorAll(":scope > summary") : childrenOf(element))) {
      if (child instanceof Element) enter(child);
      else if (child instanceof Text && isVisible) {
        const text = keepsSpaces ? child.data : child.data.replace(/\s+/g, " ");
        add(!keepsSpaces && parts.at(-1)?.endsWith(" ") ? text.trimStart() : text);
      }
    }
  };
  const enter = (element: Element) => {
    const tag = readOwn(element, "localName");
    if (UNREAD_TAGS.has(tag)) return;
    const style = getComputedStyle(element);
    // A styled checkbox hides its input.
    const isStyledAway = style.display === "none" && element instanceof HTMLInputElement;
    if (isToggle(element) && (style.display !== "none" || isStyledAway)) seen.toggles.push(element);
    if (style.display === "none" || skip?.(element, style)) return;
    const isLigature = element.childElementCount === 0 && ICON_FONT.test(style.fontFamily.split(",", 1)[0] ?? "");
    if (isLigature || isForScreenReaders(element, style)) {
      seen.standIn ||= tidy(nameIcon(element) || (is(element, FIELDS) ? "" : element.textContent));
      if (!isLigature) seen.toggles.push(...element.querySelectorAll("input").values().filter(isToggle));
      return;
    }
    const { display } = style;
    const isInline = display === "inline" || display === "contents";
    const gap = display === "table-cell" ? CELL : isInline ? "" : display.startsWith("inline") ? " " : LINE;
    add(tag === "br" ? "\n" : gap === CELL ? "" : gap);
    visit(element, style);
    add(gap);
  };
  visit(root, getComputedStyle(root));
  seen.text = settleBreaks(parts.join(""));
  if (!seen.text) {
    const names = unnamed.values().map((element) => tidy(readStyledText(element) || nameIcon(element)));
    seen.standIn ||= names.find(Boolean) ?? "";
  }
  return seen;
}

function settleBreaks(text: string): string {
  const breaks = new RegExp(` *[${LINE}${CELL}][ ${LINE}${CELL}]*`, "g");
  const toBreak = (run: string) => {
    const cells = run.split(CELL).length - 1;
    return cells > 0 && run.lastIndexOf(LINE) < run.indexOf(CELL) ? "\t".repeat(cells) : "\n";
  };
  return text
    .replace(/[\ue000-\uf8ff\u200b\u00ad\ufeff]/g, "")
    .replace(breaks, toBreak)
    .trim();
}

/** The text, or where there is none, the state of a checkbox or the name of an icon. */
export function wordSeen({ text, toggles, standIn }: Seen): string {
  return text || [...new Set(toggles)].map((toggle) => `${isChecked(toggle)}`).join(", ") || standIn;
}

export const readWholeText: PageApi["readWholeText"] = (id, chars) => {
  const root = id === null ? (document.body ?? document.documentElement) : elementOf(id);
  if (!root) return GONE;
  if (id !== null && TOGGLE_ROLES.has(statedRoleOf(root))) return { text: `${isChecked(root)}`, frames: [] };
  if (is(root, FIELDS) || isEditingHost(root)) return { text: showField(root).slice(0, chars), frames: [] };
  const seen = readSeen(root, { hasValues: false });
  return { text: (id === null ? seen.text : wordSeen(seen)).slice(0, chars), frames: seen.frames.map(idOf) };
};
