import { CHECKPOINT_LIMITS, type FormValue, type FrameState } from "../checkpoint/shape.ts";
import { sendNode } from "./channel.ts";
import { codeFields, secretFields } from "./secret-fields.ts";

const MAX_CONTROLS = 2000;
const SMALL_PAGE_ELEMENTS = 5000;
const CONTROLS = "input, textarea, select, [contenteditable]";
/** The site's own to set: after a restore it may have given them newer values. */
const FIXED = "[type=hidden], [type=submit], [type=button], [type=reset], [type=image], [readonly], :disabled";
/** A password stays one while its "show" button has made it a text field. */
const UNKEPT = `[type=password], [type=file], [autocomplete$=password i], [autocomplete~=cc-csc i],
  input:not([type=checkbox], [type=radio]):is([name*=password i], [id*=password i])`;

const shadowRoots = new Set<ShadowRoot>();
let hasSearched = false;
const edited = new WeakSet<EventTarget>();
addEventListener("input", (event) => edited.add(event.composedPath()[0] ?? window), true);

function searchForShadowRoots(root: Document | ShadowRoot): void {
  for (const { shadowRoot } of root.querySelectorAll("*")) {
    if (!shadowRoot) continue;
    shadowRoots.add(shadowRoot);
    searchForShadowRoots(shadowRoot);
  }
}

/** Searching a large page takes longer than a step may, so there a new root is found by the focus that enters it. */
function listRoots(): (Document | ShadowRoot)[] {
  for (const root of shadowRoots) if (!root.isConnected) shadowRoots.delete(root);
  if (!hasSearched || document.all.length < SMALL_PAGE_ELEMENTS) searchForShadowRoots(document);
  hasSearched = true;
  for (let root = document.activeElement?.shadowRoot; root; root = root.activeElement?.shadowRoot)
    shadowRoots.add(root);
  return [document, ...shadowRoots];
}

function isToggle(control: HTMLElement): control is HTMLInputElement & { type: "checkbox" | "radio" } {
  return control.matches("input[type=checkbox], input[type=radio]");
}

function hasText(control: HTMLElement): control is HTMLInputElement | HTMLTextAreaElement {
  return control.matches("input, textarea");
}

function nameControl(control: HTMLElement): string {
  const names = ["name", "aria-label", "placeholder", "id"].map((attribute) => control.getAttribute(attribute));
  return (names.find(Boolean) ?? control.localName).slice(0, 80);
}

function findControls(): Map<string, HTMLElement> {
  const counts = new Map<string, number>();
  const controls = new Map<string, HTMLElement>();
  for (const control of listRoots().flatMap((root) => [...root.querySelectorAll<HTMLElement>(CONTROLS)])) {
    const kind = isToggle(control) ? `${control.type}=${control.value.slice(0, 80)}` : control.localName;
    const base = `${kind} ${nameControl(control)}`;
    const nth = counts.get(base) ?? 0;
    counts.set(base, nth + 1);
    const isControl = control.isContentEditable || control.matches("input, textarea, select");
    if (isControl && !control.matches(FIXED)) controls.set(`${base} ${nth}`, control);
  }
  return controls;
}

function readValue(control: HTMLElement): FormValue["value"] {
  if (isToggle(control)) return control.checked;
  if (control instanceof HTMLSelectElement) return Array.from(control.selectedOptions, ({ value }) => value);
  // biome-ignore lint/performance/useDomNodeTextContent: only innerText keeps the line breaks of an editor.
  return hasText(control) ? control.value : control.innerText.trim();
}

/** The selectors know of an edit from before this code came, once the focus has left. */
function wasEdited(control: HTMLElement): boolean {
  return edited.has(control) || control.matches(":user-valid, :user-invalid");
}

/**
 * React copies a value into the attribute, so a filled control can look untouched. Only empty ones are passed over,
 * unless they were emptied: the markup or a script of the page would fill them again.
 */
function isWorthKeeping(control: HTMLElement): boolean {
  if (isToggle(control))
    return control.checked || (control.type === "checkbox" && (control.defaultChecked || wasEdited(control)));
  if (String(readValue(control)) !== "") return true;
  return !control.matches(UNKEPT) && ((hasText(control) && control.defaultValue !== "") || wasEdited(control));
}

export function readForms(): Pick<FrameState, "values" | "unkept"> {
  const values: FormValue[] = [];
  const unkept = new Set<string>();
  let chars = CHECKPOINT_LIMITS.formValues;
  for (const [key, control] of findControls()) {
    if (!isWorthKeeping(control)) continue;
    const entry: FormValue = { key, label: nameControl(control), value: readValue(control) };
    if (secretFields.has(control)) entry.secret = true;
    const size = JSON.stringify(entry).length;
    if (control.matches(UNKEPT) || codeFields.has(control) || size > chars || values.length >= MAX_CONTROLS)
      unkept.add(entry.label);
    else {
      values.push(entry);
      chars -= size;
    }
  }
  return { values, unkept: [...unkept].slice(0, 20) };
}

function holds(control: HTMLElement | undefined, value: FormValue["value"]): boolean {
  return control !== undefined && JSON.stringify(readValue(control)) === JSON.stringify(value);
}

function canTake(control: HTMLElement | undefined, value: FormValue["value"]): control is HTMLElement {
  if (!(control instanceof HTMLSelectElement && Array.isArray(value))) return control !== undefined;
  return value.every((chosen) => [...control.options].some((option) => option.value === chosen));
}

export function compare(values: FormValue[]): { differing: string[]; canFill: boolean } {
  const controls = findControls();
  // Not in `fill`, since a page may have put the value back by itself.
  for (const { key, secret } of values) {
    const control = controls.get(key);
    if (secret && control) secretFields.add(control);
  }
  const differing = values.filter(({ key, value }) => !holds(controls.get(key), value));
  return {
    differing: differing.map(({ label }) => label),
    canFill: differing.some(({ key, value }) => canTake(controls.get(key), value)),
  };
}

export async function fill(values: FormValue[]): Promise<void> {
  const controls = findControls();
  for (const { key, value } of values) {
    const control = controls.get(key);
    if (!canTake(control, value) || holds(control, value)) continue;
    sendNode("edit", control);
    write(control, value);
    // A framework renders after each change, and a handler may read what the last one rendered.
    await scheduler.yield();
  }
}

/** From this isolated world a write passes by React's wrapper of `value`, so React takes the event for a real change. */
function write(control: HTMLElement, value: FormValue["value"]): void {
  if (isToggle(control)) {
    control.click();
    return;
  }
  if (control instanceof HTMLSelectElement) {
    for (const option of control.options) option.selected = [value].flat().includes(option.value);
  } else if (hasText(control)) control.value = String(value);
  else {
    control.focus({ preventScroll: true });
    getSelection()?.selectAllChildren(control);
    document.execCommand("insertText", false, String(value));
    return;
  }
  control.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  control.dispatchEvent(new Event("change", { bubbles: true }));
}
