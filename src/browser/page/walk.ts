// Turns the drawn tree into lines. A scope says which parts to enter, so the cost follows what is shown.
import type { Format, Line } from "../page-api.ts";
import { listAreas } from "./areas.ts";
import { CELLS, listCells, sortRows } from "./grids.ts";
import { hintOf } from "./hint.ts";
import { findHoverHost, showsOnHover } from "./hover.ts";
import { isOver, listShownLayers } from "./layers.ts";
import { idOf, usableIdOf } from "./nodes.ts";
import { ITEMS, listNeighbours, looksAlike } from "./records.ts";
import { followSecrets, noteShown, passIds } from "./redraws.ts";
import {
  BARE_ROLES,
  CONTROL_ROLES,
  FIELD_ROLES,
  GROUP_ROLES,
  isMenuTrigger,
  isOneTarget,
  isUsable,
  nameOf,
  roleOf,
  TOGGLE_ROLES,
} from "./roles.ts";
import { isScroller, isUnseen } from "./sight.ts";
import { showStates, showValue } from "./states.ts";
import { findCut, readStyledText, readText, shorten, tidy, UNREAD_TAGS } from "./text.ts";
import { childrenOf, is, isShown, shadowOf, suspectHost } from "./tree.ts";

export interface Draft extends Omit<Line, "id" | "lead"> {
  node: Node;
  lead?: Node;
}

export interface Scope {
  /** The children to enter, in order. A `{ skipped }` stands for those passed over, from that one on. */
  choose(parent: Element, children: ArrayLike<Node>): Iterable<Node | { skipped: Node }>;
  /** May set the line's distance, or refuse the line. `span` is the share of a text that the line holds. */
  admit?(line: Draft, span: [number, number] | undefined, isInRow: boolean): boolean;
  isFull(lines: Draft[], chars: number): boolean;
  /** Whether a text within a clickable row keeps a line of its own. */
  singlesOut?(line: Draft): boolean;
  /** What lies under this backdrop is left out. */
  backdrop?: Element;
}

const PIECE_CHARS = 1000;
const ROW_CHARS = 600;
const ROW_CONTROLS = 6;
const ITEM_LINES = 40;
const MAX_DEPTH = 400;
const TIME_LIMIT_MS = 3000;
const PRESSABLE = "a, button, [role=button], [onclick], [data-action]";
const LEAF_TAGS = new Set(["input", "select", "textarea", "iframe", "frame", "img", "video", "audio", "progress"]);

export class Walk {
  readonly lines: Draft[] = [];
  stopped = false;
  /** Some text was left out since it lies under the backdrop. */
  hasCovered = false;
  #isCovered: boolean;
  readonly #scope: Scope;
  readonly #isText: boolean;
  readonly #deadline = performance.now() + TIME_LIMIT_MS;
  /** Pages mark what lies behind their own dialogs with aria-hidden. Elsewhere it is on things that people do see. */
  readonly #hasDialog = listShownLayers().some((layer) => is(layer, "[role*=dialog], [aria-modal=true]"));
  #chars = 0;
  #depth = 0;
  #nesting = 0;
  #rows = 0;
  /** The text gathered since the last line. */
  #run: { node: Node; text: string; keepsSpace: boolean } | undefined;

  constructor(scope: Scope, format: Format) {
    this.#scope = scope;
    this.#isCovered = scope.backdrop !== undefined;
    this.#isText = format === "text";
  }

  read(root: Element): this {
    followSecrets();
    this.#visit(root);
    this.#flush();
    return this;
  }

  #add(node: Node, fields: Omit<Draft, "node" | "depth" | "distance">, span?: [number, number]): Draft {
    const line = { node, depth: this.#depth, distance: 0, ...fields };
    if (this.#scope.admit?.(line, span, this.#rows > 0) === false) return line;
    this.lines.push(line);
    this.#chars += fields.name.length + (fields.state?.length ?? 0) + (this.#isText ? 1 : fields.role.length + 3);
    return line;
  }

  #flush(): void {
    const run = this.#run;
    if (!run) return;
    this.#run = undefined;
    const text = run.keepsSpace ? run.text.replace(/^\n+/, "").trimEnd() : tidy(run.text);
    for (let from = 0, part = 0; from < text.length; part++) {
      const to = findCut(text, from, PIECE_CHARS);
      const name = text.slice(from, to).replace(/^[ \n]/, (space) => (part === 0 ? space : ""));
      const before = this.lines.at(-1);
      if (before && TOGGLE_ROLES.has(before.role) && before.name === text) return;
      this.#add(run.node, { role: "text", name, ...(part > 0 && { part }) }, [from / text.length, to / text.length]);
      from = to;
    }
  }

  #write(node: Node, text: string, keepsSpace = false): void {
    if (this.#isCovered) this.hasCovered ||= /\S/.test(text);
    else if (this.#run) this.#run.text += text;
    else if (/\S/.test(text)) this.#run = { node, text, keepsSpace };
  }

  #visit(element: Element): void {
    if (UNREAD_TAGS.has(element.localName)) return;
    const style = getComputedStyle(element);
    if (style.display === "none" || isUnseen(element, style, this.#hasDialog)) {
      const isFileInput = element instanceof HTMLInputElement && element.type === "file";
      if (isFileInput && !this.#isCovered) this.#addControl(element, "file", style);
      else if (style.display === "none") this.#addHoverOnly(element);
      return;
    }
    if (this.#isCovered) this.#visitCovered(element, style);
    else this.#visitShown(element, style);
  }

  #visitShown(element: Element, style: CSSStyleDeclaration): void {
    const [tag, { display, visibility }] = [element.localName, style];
    const role = visibility === "visible" ? roleOf(element, style) : "";
    const isInline = tag !== "br" && /^(inline|contents|ruby)/.test(display);
    if (!isInline) this.#flush();
    else if (display !== "inline" && display !== "contents") this.#write(element, " ");

    if (visibility === "hidden") this.#addHoverOnly(element);
    const start = this.lines.length;
    const isControl = CONTROL_ROLES.has(role) && (!this.#isText || role === "iframe" || LEAF_TAGS.has(tag));
    if (isControl) this.#addControl(element, role, style);
    else if (role === "row") this.#addRow(element, style);
    else if (role === "heading") this.#addControl(element, role, style);
    else if (role === "img" || tag === "svg") this.#addImage(element, style);
    else if (this.#isText) this.#enter(element, style);
    else if (isScroller(element, style)) this.#addGroup(element, role, true);
    else if (GROUP_ROLES.has(role)) this.#addGroup(element, role, false);
    else this.#enter(element, style);

    if (!isInline) this.#flush();
    else if (display !== "inline" && display !== "contents") this.#write(element, " ");
    if (!isInline && this.#rows === 0) this.#markItem(element, start);
    const isAside =
      !this.#isText && this.lines.length > start && style.position !== "static" && /^-\d{4}/.test(style.left);
    for (const line of isAside && showsOnHover(element) ? this.lines.slice(start) : []) {
      if (line.usable) line.state = ["[on hover]", line.state].filter(Boolean).join(" ");
    }
  }

  /** A hidden element has no place to be pressed at, so the line is for its row, and tells what hovering there shows. */
  #addHoverOnly(element: Element): void {
    if (this.#isCovered || this.#isText || !showsOnHover(element)) return;
    const host = findHoverHost(element);
    const last = this.lines.at(-1);
    if (!host || (last?.node === host && last.role === "hoverable")) return;
    const controls = [element, ...element.querySelectorAll(PRESSABLE)].filter((part) => is(part, PRESSABLE));
    const names = controls.map(
      (part) => tidy(part.ariaLabel ?? (part.textContent || part.getAttribute("title")) ?? "") || hintOf(part),
    );
    if (names.length === 0) return;
    this.#flush();
    this.#add(host, { role: "hoverable", name: "", state: `[shows: ${shorten(names.join(", "), 120)}]`, usable: true });
  }

  #visitCovered(element: Element, style: CSSStyleDeclaration): void {
    if (!this.#scope.backdrop || !isOver(this.#scope.backdrop, element, style)) {
      this.#enter(element, style);
      return;
    }
    this.#isCovered = false;
    this.#visitShown(element, style);
    this.#flush();
    this.#isCovered = true;
  }

  /** Ties the lines of a list's item to the one that names it, so that a change can be shown with that. */
  #markItem(element: Element, start: number): void {
    const count = this.lines.length - start;
    if (count < 2 || count > ITEM_LINES || this.#isText) return;
    if (!is(element, ITEMS) && !listNeighbours(element, 1).some((other) => looksAlike(element, other))) return;
    const lines = this.lines.slice(start);
    const lead = lines.find(
      ({ role, name }) => /^(text|heading|link|clickable)$/.test(role) && /[\p{L}\p{N}]{2}/u.test(name),
    );
    for (const line of lead ? lines : []) if (line !== lead) line.lead ??= lead?.node;
  }

  #enter(element: Element, style: CSSStyleDeclaration): void {
    if (this.#nesting > MAX_DEPTH) return;
    const isClosed = element instanceof HTMLDetailsElement && !element.open;
    const children = isClosed ? element.querySelectorAll(":scope > summary") : sortRows(childrenOf(element));
    if (children.length === 0 && element.hasAttribute("class")) this.#write(element, readStyledText(element));
    if (children.length < 2 || element.localName.includes("-")) suspectHost(element);
    const isStruck = children.length === 1 && style.textDecorationLine === "line-through";
    this.#nesting++;
    for (const child of this.#scope.choose(element, children)) {
      if (this.stopped) break;
      if (child instanceof HTMLFormElement) this.#addForm(child);
      else if (child instanceof Element) this.#visit(child);
      else if (child instanceof Text) {
        if (!/\S/.test(child.data)) this.#write(child, child.data);
        else if (style.visibility !== "visible") continue;
        else this.#write(child, isStruck ? `~~${child.data}~~` : child.data, style.whiteSpaceCollapse !== "collapse");
      } else if ("skipped" in child && !this.#isCovered) {
        this.#flush();
        this.#add(child.skipped, { role: "gap", name: "" });
      }
      const mayStop = this.#rows === 0 && !this.#run && child instanceof Element;
      if (mayStop) this.stopped ||= this.#scope.isFull(this.lines, this.#chars) || performance.now() > this.#deadline;
    }
    this.#nesting--;
  }

  /** Adds the element's content one level deeper, and returns those lines. */
  #nest(element: Element, style = getComputedStyle(element)): Draft[] {
    const start = this.lines.length;
    this.#depth++;
    this.#enter(element, style);
    this.#flush();
    this.#depth--;
    return this.lines.slice(start);
  }

  #replace(old: Draft[], kept: Draft[]): void {
    this.lines.length -= old.length;
    for (const line of old) this.#chars -= line.name.length;
    for (const line of kept) this.#chars += line.name.length;
    for (const line of kept) this.lines.push(line);
  }

  #addControl(element: Element, role: string, style: CSSStyleDeclaration): void {
    this.#flush();
    const name = nameOf(element, role);
    const usable = role !== "heading";
    const state = showStates(element, role, name, usable);
    const line = this.#add(element, { role, name, value: showValue(element, role), state, usable });
    this.#dropLabel(line);
    const isPlain = element.childElementCount === 0 && !shadowOf(element) && tidy(element.textContent) === name;
    if (isPlain || LEAF_TAGS.has(element.localName) || (role === "textbox" && is(element, ":read-write"))) return;
    const inner = this.#nest(element, style);
    const own = inner.filter((child) => child.depth === line.depth + 1);
    const isWrapper =
      role === "clickable" && own.length > 0 && own.every((child) => child.usable && child.role !== "text");
    if (isWrapper && !element.hasAttribute("aria-label") && this.lines.at(-inner.length - 1) === line) {
      this.#replace(
        [line, ...inner],
        inner.map((child) => ({ ...child, depth: child.depth - 1 })),
      );
      return;
    }
    if (BARE_ROLES.has(role) && inner.filter((child) => child.role !== "img").length > 1) {
      // One listener often serves a whole list, so each text within may be a target of its own.
      const isOne = isOneTarget(element, style);
      for (const child of inner) child.usable ||= child.role === "text" && inner.length < 100 && !isOne;
      if (!element.hasAttribute("aria-label")) line.name = "";
      if (isOne && line.name === "" && this.lines.at(-inner.length - 1) === line) this.#foldTexts(line, inner);
      return;
    }
    const isRepeat = (child: Draft) =>
      (name.includes(child.name) || (child.role === "text" && child.name.length === 1)) &&
      (!child.usable || (child.role === "clickable" && child.name !== ""));
    this.#replace(
      inner,
      inner.filter((child) => child.role === "gap" || !isRepeat(child)),
    );
  }

  /** A small row that is pressed as a whole is one line, with its controls below it. */
  #foldTexts(line: Draft, inner: Draft[]): void {
    const texts = inner.filter(({ usable, depth }) => !usable && depth === line.depth + 1);
    const words = texts.map((text) => text.name);
    // Within a table's row, bars stand between the cells.
    const name = words.join(this.#rows > 0 ? " " : " | ");
    const isSmall = name.length <= ROW_CHARS && inner.length - texts.length <= ROW_CONTROLS;
    if (!isSmall || !texts.every(({ role }) => /^(text|heading|img)$/.test(role))) return;
    const controls = inner.filter((part) => !texts.includes(part) || this.#scope.singlesOut?.(part));
    for (const control of controls) control.lead = undefined;
    this.#replace(inner, controls);
    line.name = name;
    this.#chars += name.length;
  }

  /** A field's label is already its name. */
  #dropLabel(field: Draft): void {
    const before = this.lines.at(-2);
    const isLabel = before?.role === "text" && before.name === field.name && this.lines.at(-1) === field;
    const isField = FIELD_ROLES.has(field.role) || TOGGLE_ROLES.has(field.role);
    if (isLabel && isField && before.depth === field.depth && !this.#isText) this.lines.splice(-2, 1);
  }

  /** Apart from all other elements, since its fields may shadow any of its properties. */
  #addForm(form: HTMLFormElement): void {
    const style = getComputedStyle(form);
    if (style.display === "none" || is(form, "[inert]")) return;
    const wasCovered = this.#isCovered;
    if (wasCovered && this.#scope.backdrop) this.#isCovered = !isOver(this.#scope.backdrop, form, style);
    this.#flush();
    this.#enter(form, style);
    this.#flush();
    this.#isCovered = wasCovered;
  }

  #addImage(element: Element, style: CSSStyleDeclaration): void {
    const name = is(element, "[alt], [aria-label], [title], :has(> title)") ? nameOf(element, "img") : "";
    if (name) this.#flush();
    if (name) this.#add(element, { role: "img", name });
    if (element.childElementCount > 0) this.#enter(element, style);
    for (const area of listAreas(element)) this.#addControl(area, "link", style);
  }

  #addGroup(element: Element, stated: string, scrolls: boolean): void {
    this.#flush();
    const role = GROUP_ROLES.has(stated) ? stated : "scrollable";
    const mayBeNamed = is(element, "[aria-label], [aria-labelledby], fieldset");
    const name = mayBeNamed ? nameOf(element, role) : "";
    const { scrollTop, scrollHeight, clientHeight } = element;
    const state = scrolls ? `[scrolled ${Math.round(scrollTop)} of ${scrollHeight - clientHeight} px]` : undefined;
    const isTrigger = isMenuTrigger(element);
    const line = this.#add(element, {
      ...{ role, name, value: showValue(element, role), usable: scrolls || isTrigger },
      state: state ?? (isTrigger ? showStates(element, role, name, true) : undefined),
    });
    const inner = this.#nest(element);
    if (inner[0]?.role === "text" && inner[0].name === name) this.#replace(inner, inner.slice(1));
    if (inner.length === 0 && role !== "progressbar" && !isTrigger && this.lines.at(-1) === line) this.lines.pop();
  }

  /** A row of data is one line, with its controls below it. A row that lays out a page is just its content. */
  #addRow(row: Element, style: CSSStyleDeclaration): void {
    const cells = listCells(row);
    const isData = cells.length > 0 && cells.length <= 100 && cells.every((cell) => cell.matches(CELLS));
    if (!isData || row.querySelector("table, iframe") || isLong(row)) {
      this.#enter(row, style);
      return;
    }
    const usable = isUsable(row, style);
    const state = row.hasAttributes() ? showStates(row, "row", "", false) : undefined;
    const line = this.#add(row, { role: "row", name: "", state, usable });
    const texts: string[] = [];
    this.#rows++;
    this.#depth++;
    for (const cell of cells) {
      const start = this.lines.length;
      this.#visit(cell);
      this.#flush();
      const inner = this.lines.slice(start);
      if (inner.length === 0 && !isShown(cell)) continue;
      const isSaid = (part: Draft, at: number) =>
        inner.slice(0, at).some((other) => other.depth < part.depth && other.name.includes(part.name));
      const words = inner.length > 1 ? inner.filter((part, at) => !isSaid(part, at)) : inner;
      const text = words.map((part) => (FIELD_ROLES.has(part.role) ? (part.value ?? "") : part.name)).join(" ");
      const isSorted =
        cell.localName !== "td" && /^(a|de)scending$/.test(cell.ariaSort ?? "") && inner[0]?.node !== cell;
      texts.push(tidy(isSorted ? `${text} (${cell.ariaSort})` : text));
      this.#replace(
        inner,
        this.#isText ? [] : inner.filter((part) => part.usable || (usable && this.#scope.singlesOut?.(part))),
      );
    }
    this.#depth--;
    this.#rows--;
    line.name = texts.join(" | ");
    this.#chars += line.name.length;
  }
}

/** The raw text is quick to get, but has the options of every closed list in it. */
function isLong(row: Element): boolean {
  if (row.textContent.length <= ROW_CHARS) return false;
  const raw = row.textContent.replace(/\s+/g, " ").length;
  return raw > ROW_CHARS && (raw > 20 * ROW_CHARS || readText(row, 2 * ROW_CHARS).length > ROW_CHARS);
}

export function toLines(drafts: Draft[]): Line[] {
  passIds(drafts.filter(({ usable }) => usable));
  return drafts.map(({ node, lead, ...fields }) => {
    const id = fields.usable ? usableIdOf(node) : idOf(node);
    if (fields.usable) noteShown(id, { node, role: fields.role, name: fields.name });
    return { id, ...fields, ...(lead && { lead: idOf(lead) }) };
  });
}
