// The fields that belong with a control, and what each of them holds.
import { joinPieces, readPieces } from "./pieces.ts";
import { BUTTONS, findRecord, HEADINGS, isDialog, type PageRecord } from "./records.ts";
import { nameOf, statedRoleOf } from "./roles.ts";
import { secretFields } from "./secret-fields.ts";
import { isChecked, isSensitiveField, labelOption, readValue } from "./states.ts";
import { readText, tidy } from "./text.ts";
import { is, isShown, isWithin, lineageOf, listRoots, parentOf, readOwn } from "./tree.ts";
import { nameRecord } from "./twins.ts";
import { dropTimes, splitAtTimes, TIMERS } from "./wording.ts";

export interface Field {
  /** For a group of radio buttons, the first of them. */
  element: Element;
  kind: "text" | "toggle" | "radios" | "choice" | "widget";
  /** For a secret, the mask. */
  value: string;
  isSecret?: true;
  /** The radio buttons of a group, or the elements that show a widget's value. */
  parts?: Element[];
}

export const MASK = "••••••";
export const [CHECKED, UNCHECKED] = ["checked", "unchecked"];
const EDITORS = "[contenteditable]:not([contenteditable=false])";
const INPUTS = "input:not([type=hidden], [type=submit], [type=button], [type=reset], [type=image]), textarea, select";
const TOGGLES = "[type=checkbox], [role=checkbox], [role=switch]";
const RADIOS = "[type=radio], [role=radio]";
const CUSTOM = "[role=checkbox], [role=switch], [role=radio], [role=combobox], [role=slider], [role=spinbutton]";
export const FIELDS = `${INPUTS}, ${EDITORS}, ${CUSTOM}, [aria-haspopup=listbox]`;
const CHOOSERS = `[role=combobox], [role=listbox], [aria-haspopup], ${["dropdown", "select", "chip", "tag", "token", "picker"].map((word) => `[class*=${word} i]`)}`;
const MENUS =
  "[role=listbox]:not(.dropdown), [role=menu], [role=tooltip], [role=log], [aria-live], .menu, .dropdown-menu";
const TOKEN = /csrf|xsrf|nonce|authenticity|idempoten|captcha|turnstile|referr?er|^__|(?:^|[_-])token$/i;
const FILE_NAME = /[^\s/\\]+\.[a-z][a-z\d]{1,4}(?!\S)/gi;
const MAX_FIELDS = 20_000;
const MAX_WIDGETS = 60;

/** Also those in the shadow roots within it. */
function queryWithin(scope: Element, selector: string): Element[] {
  const roots = listRoots().filter(
    (root) => root instanceof ShadowRoot && root.querySelector(selector) && isWithin(root.host, scope),
  );
  return [...scope.querySelectorAll(selector), ...roots.flatMap((root) => [...root.querySelectorAll(selector)])];
}

export function findForm(control: Element): HTMLFormElement | undefined {
  const owner: unknown = Reflect.get(control, "form");
  return owner instanceof HTMLFormElement ? owner : lineageOf(control).find((part) => part instanceof HTMLFormElement);
}

/** The control's form, or else the nearest container that holds fields. */
export function findScope(control: Element, record: PageRecord | undefined): Element {
  const form = findForm(control);
  let scope = control;
  for (scope of lineageOf(control)) {
    if (isDialog(scope) || scope === document.body) return form && !isWithin(scope, form) ? form : scope;
    if (form) {
      if (scope === form) break;
      continue;
    }
    if (scope === control) continue;
    // A lone "I agree" beside the button is not the whole form.
    const isRecord = record?.nodes[0] === scope;
    if (isRecord && record.kind === "row") break;
    const others = queryWithin(scope, isRecord ? FIELDS : `:is(${FIELDS}):not(${TOGGLES}, ${RADIOS})`);
    if (others.some((field) => field !== control && isShown(field))) break;
  }
  return form ?? scope;
}

function readWidget(parts: Element[]): string {
  const skip = (element: Element) =>
    is(element, `${MENUS}, ${TIMERS}, label, legend`) ||
    (is(element, `${BUTTONS}, a`) && /^\s*(?:[×✕x]\s*$|remove|clear)/i.test(element.textContent));
  const isApart = (element: Element) => is(element, "a, [class]");
  return tidy(splitAtTimes(joinPieces(readPieces(parts, { chars: 5000, nodes: 1000, skip, isApart }))).join(" "));
}

/** The box around an input that shows what was chosen with it, and holds no other field. */
function findBox(input: Element, scope: Element, control: Element): Element | undefined {
  const isOther = (field: Element) =>
    field !== input &&
    isShown(field) &&
    !field.closest(MENUS) &&
    !(is(input, "[type=hidden]") && field.closest(CHOOSERS));
  for (const box of lineageOf(input).drop(1).take(3)) {
    if (
      box === scope ||
      is(box, "form, tr, td") ||
      (control !== input && box.contains(control) && is(control, "[type=submit], button:not([type])"))
    )
      break;
    if (box.querySelectorAll(FIELDS).values().some(isOther)) break;
    if (readWidget([box])) return box;
  }
  return undefined;
}

/** What shows the value of a hidden input: the box around it, or the dropdown and the list that follow it. */
function findFace(input: Element, scope: Element, control: Element): Element[] {
  const box = findBox(input, scope, control);
  const isCrowded =
    box &&
    new Set(
      box
        .querySelectorAll("input[type=hidden]")
        .values()
        .map((other) => other.getAttribute("name")),
    ).size > 2;
  if (box && !isCrowded) return [box];
  const face: Element[] = [];
  for (let at = input.nextElementSibling; at && face.length < 2; at = at.nextElementSibling) {
    if (is(at, `input, ${BUTTONS}`) && !is(at, CHOOSERS)) break;
    if (face.length === 0 ? !is(at, CHOOSERS) : at.querySelector(INPUTS) || !is(at, `ul, [class*=list], ${CHOOSERS}`))
      break;
    face.push(at);
  }
  return face;
}

/** A list into which items are moved holds what was chosen, whichever of them are highlighted. */
function readChoice(select: HTMLSelectElement): string {
  const marks = `${select.id} ${select.parentElement?.className}`;
  const isTarget = select.multiple && /[_-]to\b|[_-]chosen\b|picked|assigned/i.test(marks);
  return isTarget ? [...select.options].map(labelOption).join(", ") : (readValue(select) ?? "");
}

function readRadios(radios: Element[]): string {
  const chosen = radios.find(isChecked);
  if (!chosen) return "";
  return tidy(splitAtTimes(findLabel(chosen)).join(" ")) || (chosen.getAttribute("value") ?? CHECKED);
}

/** Reads one field that needs no neighbours for it. */
export function readField(element: Element): Field {
  if (is(element, TOGGLES)) return { element, kind: "toggle", value: isChecked(element) ? CHECKED : UNCHECKED };
  const isSelect = element instanceof HTMLSelectElement;
  const value = isSelect ? readChoice(element) : (readValue(element) ?? "").replaceAll("\ufeff", "");
  const kind = isSelect ? "choice" : "text";
  return isSensitiveField(element) ? { element, kind, value: value && MASK, isSecret: true } : { element, kind, value };
}

/** A field in a closed section is sent all the same. One that is hidden by itself is the page's own, as a token is. */
function counts(element: Element, isInForm: boolean): boolean {
  if (isShown(element))
    return !is(element, "input[aria-hidden=true][tabindex='-1']:not([type=checkbox], [type=radio], [type=file])");
  if (TOKEN.test(`${element.getAttribute("name") ?? element.id}`) || element.closest(MENUS)) return false;
  if (is(element, "input[type=file]") || secretFields.has(element)) return true;
  const parent = parentOf(element);
  if (is(element, `select, ${TOGGLES}, ${RADIOS}`)) return isInForm || (parent !== null && isShown(parent));
  return isInForm && getComputedStyle(element).display !== "none";
}

/** The editors in a frame of the same origin. Its elements are of another window, so `instanceof` does not know them. */
export function listFramedEditors(frame: Element): Field[] {
  const inner = frame instanceof HTMLIFrameElement && isShown(frame) ? frame.contentDocument : null;
  const editors = [...(inner?.querySelectorAll<HTMLElement>(inner.designMode === "on" ? "body" : EDITORS) ?? [])];
  return (
    editors
      .filter((editor) => !editor.parentElement?.isContentEditable)
      // biome-ignore lint/performance/useDomNodeTextContent: an editor's line breaks are only in its layout.
      .map((element) => ({ element, kind: "text", value: element.innerText.replaceAll("\ufeff", "").trim() }))
  );
}

export function listFields(scope: Element, control: Element, record: PageRecord | undefined): Field[] {
  const isInForm = scope instanceof HTMLFormElement;
  const selector = `${FIELDS}, input[type=hidden], iframe`;
  const id = isInForm ? readOwn(scope, "id") : "";
  // An editor's buttons stand in bars and panels of their own, far from the text that they publish.
  const isLoose = !isInForm && !isDialog(scope) && record?.kind !== "row" && scope !== record?.nodes[0];
  const outside = isLoose ? `${EDITORS}, iframe` : id && `:is(${INPUTS})[form="${CSS.escape(id)}"]`;
  const elements = new Set([...queryWithin(scope, selector), ...(outside ? document.querySelectorAll(outside) : [])]);
  const own = record?.kind === "dialog" ? undefined : record?.nodes[0];
  const list =
    own && own !== scope && isWithin(own, scope) && own instanceof Element && is(own, "tr, li, [role=row]")
      ? own.parentNode
      : null;

  const fields: Field[] = [];
  const groups = new Map<unknown, Field>();
  const faces = new Set<Element>();
  let widgets = 0;
  const addWidget = (element: Element, parts: Element[]) => {
    if (parts.length === 0 || parts.some((part) => lineageOf(part).some((outer) => faces.has(outer)))) return;
    if (!isInForm && !parts.some(isShown)) return;
    for (const part of parts) faces.add(part);
    const value = readWidget(parts);
    const isSecret = parts.some((part) =>
      [part, ...part.querySelectorAll("input")].some((field) => secretFields.has(field)),
    );
    fields.push({ element, kind: "widget", parts, ...(isSecret ? { value: value && MASK, isSecret } : { value }) });
  };
  for (const element of elements.values().take(MAX_FIELDS)) {
    const type = element instanceof HTMLInputElement ? element.type : "";
    if (type === "checkbox" && fields.length > MAX_WIDGETS && !list) {
      fields.push({ element, kind: "toggle", value: isChecked(element) ? CHECKED : UNCHECKED });
    } else if (
      list?.contains(element) &&
      !own?.contains(element) &&
      (type === "hidden" || (type === "checkbox" && !isChecked(element)))
    )
      continue;
    else if (type === "hidden") {
      if (!TOKEN.test(element.getAttribute("name") ?? "") && widgets++ < MAX_WIDGETS)
        addWidget(element, findFace(element, scope, control));
    } else if (element.localName === "iframe") fields.push(...listFramedEditors(element));
    else if (!counts(element, isInForm) || element.parentElement?.isContentEditable) continue;
    else if (is(element, RADIOS)) {
      const key =
        element.getAttribute("name") || (element.closest("[role=radiogroup], fieldset") ?? element.parentElement);
      const group = groups.get(key) ?? { element, kind: "radios", value: "", parts: [] };
      if (!groups.has(key)) fields.push(group);
      groups.set(key, group);
      group.parts?.push(element);
    } else if (is(element, `${INPUTS}, ${EDITORS}, ${TOGGLES}, [aria-valuenow]`)) {
      const field = readField(element);
      const isChooser =
        is(element, "input:is([type=file], [role=combobox], [aria-autocomplete])") && field.value === "";
      const box = isChooser && widgets++ < MAX_WIDGETS ? findBox(element, scope, control) : undefined;
      // An uploader empties its input, and lists the files beside it.
      if (box && type === "file") field.value = readWidget([box]).match(FILE_NAME)?.join(", ") ?? "";
      if (box && type !== "file") addWidget(element, [box]);
      else fields.push(field);
    } else if (!element.querySelector(INPUTS)) addWidget(element, [element]);
  }
  for (const group of groups.values()) group.value = readRadios(group.parts ?? []);
  return fields;
}

function findLabel(element: Element): string {
  if (element.ownerDocument !== document) return element.ariaLabel ?? (element.ownerDocument.title || "Text");
  const stated = element.hasAttribute("aria-labelledby") ? "" : tidy(element.ariaLabel ?? "");
  // The browser searches the whole page for a field's labels, which a table's thousand bare boxes cannot afford.
  const isBare = is(element, "tr input[type=checkbox]:not([id], [title], [aria-labelledby], label *)");
  if (isBare && !element.parentElement?.textContent.trim()) return stated;
  const labels: unknown = stated ? undefined : Reflect.get(element, "labels");
  const label = labels instanceof NodeList && labels[0] instanceof Element ? labels[0] : undefined;
  return stated || (label && (readText(label) || tidy(label.textContent))) || nameOf(element, statedRoleOf(element));
}

/** The label of the group or the box that a field stands in. */
function findCaption(element: Element): string {
  for (const box of lineageOf(element).take(5)) {
    if (box !== element && is(box, "form, body")) break;
    const isGroup = is(box, "fieldset, [role=radiogroup], [role=group]");
    const named = isGroup ? nameOf(box, "group") : "";
    const before = box.previousElementSibling;
    const isCaption = before && is(before, `${HEADINGS}, label, dt, th`) && !before.querySelector(FIELDS);
    if (named || (isCaption && !is(element, RADIOS)) || (isCaption && box !== element))
      return named || readText(before ?? box);
  }
  return "";
}

export function labelField({ element, kind, parts = [] }: Field): string {
  const name = element.getAttribute("name") ?? "";
  const inner = kind === "widget" ? parts[0]?.querySelector("label, legend") : undefined;
  const isOwn =
    kind !== "radios" &&
    !is(element, "[type=hidden]") &&
    (kind !== "widget" || is(element, "input, [aria-label], [aria-labelledby], [id]"));
  const own = (isOwn ? findLabel(element) : "") || (inner ? readText(inner) : "");
  const row = element.ownerDocument === document && kind !== "radios" && element.closest("tr, [role=row]");
  const [key = ""] = row ? nameRecord(element, findRecord(element)) : [];
  const label = dropTimes(own || (key ? "" : findCaption(element))).replace(/\s*[:*]+$/, "") || own;
  const isRepeated = row && (row.previousElementSibling ?? row.nextElementSibling) && !row.querySelector("th > label");
  if (key && !label.includes(key) && (isRepeated || !label)) return label ? `${label} (${key})` : key;
  return label || name || statedRoleOf(element) || "Field";
}
