// Decides how a control takes a value, and sets those that cannot be typed into.
import type { FillPlan, Obstacle, PageApi } from "../page-api.ts";
import { findObstacle } from "./aim.ts";
import { sendNode } from "./channel.ts";
import { awaitInput, listenForReleases, startInput } from "./input-end.ts";
import { elementOf, GONE, idOf, isRecycled, RECYCLED } from "./nodes.ts";
import { watchChanges } from "./rest.ts";
import { findHiddenControl, identify, isEditingHost, statedRoleOf, TOGGLE_ROLES } from "./roles.ts";
import { codeFields, secretFields } from "./secret-fields.ts";
import { hidesValue, isChecked, labelOption, listOptions, readValue } from "./states.ts";
import { shorten, tidy } from "./text.ts";
import { findFocus, hasCallbacks, is, isShown, isWithin, lineageOf, queryAll } from "./tree.ts";

const FIELDS = "input:not([type=hidden]), textarea, select, [contenteditable]:not([contenteditable=false])";
const FORMATS = new Map([
  ["date", "YYYY-MM-DD"],
  ["time", "HH:MM, in 24 hours"],
  ["datetime-local", "YYYY-MM-DDTHH:MM"],
  ["month", "YYYY-MM"],
  ["week", "YYYY-Www"],
  ["color", "#rrggbb"],
  ["range", "a number"],
]);

/** The fields that the present typing has reached. A code's boxes pass the focus on, one to the next. */
let typedInto = new Set<Element>();
/** The value that `change` was sent for. The browser would send it again when the focus leaves. */
const committed = new WeakMap<EventTarget, string | undefined>();

export function listenForTyping(): void {
  listenForReleases();
  addEventListener("input", noteTyping, true);
  addEventListener("change", dropRepeatedChange, true);
}

function noteTyping({ isTrusted }: Event): void {
  const field = findFocus();
  if (field && isTrusted && typedInto.size > 0 && typedInto.size < 50) typedInto.add(field);
}

function dropRepeatedChange(event: Event): void {
  const { target } = event;
  if (!event.isTrusted || !(target instanceof Element) || !committed.has(target)) return;
  if (committed.get(target) === readValue(target)) event.stopImmediatePropagation();
  committed.delete(target);
}

export function announce(field: Element): void {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

function refuse(obstacle: string): Obstacle {
  return { obstacle, lasting: true };
}

/** The control that a ref means: itself, its label's, its editor, or the only one within it. */
function findField(element: Element): Element {
  if (is(element, FIELDS) || TOGGLE_ROLES.has(statedRoleOf(element))) return element;
  const editor = lineageOf(element).find(isEditingHost);
  const labelled = element.closest("label")?.control;
  const inner = queryAll(FIELDS).filter((field) => isWithin(field, element) && isShown(field));
  return editor ?? labelled ?? (inner.length === 1 ? inner[0] : undefined) ?? element;
}

function planToggle(toggle: Element, value: string): FillPlan | Obstacle {
  const word = value.trim().toLowerCase();
  const checked = ["true", "on", "yes", "1", "checked"].includes(word);
  if (!checked && !["false", "off", "no", "0", "unchecked"].includes(word))
    return refuse('it takes "true" or "false".');
  if (checked === isChecked(toggle)) return { by: "setting", id: idOf(toggle), value: `${checked}` };
  if (!checked && statedRoleOf(toggle) === "radio")
    return refuse("a radio button is unchecked by choosing another one.");
  return { by: "click", id: idOf(toggle), checked };
}

function splitChoices(value: string): string[] {
  if (!/^\s*\[/.test(value)) return value.split(/[,\n]/).filter((choice) => choice.trim());
  try {
    return Array.from(JSON.parse(value), String);
  } catch {
    return [value];
  }
}

function choose(select: HTMLSelectElement, value: string, isSecret: boolean): FillPlan | Obstacle {
  const options = [...select.options];
  const fold = (text: string) => tidy(text).toLowerCase();
  const findOption = (text: string) =>
    options.find((option) => labelOption(option) === tidy(text)) ??
    options.find((option) => option.value === text) ??
    options.find((option) => fold(labelOption(option)) === fold(text) || fold(option.value) === fold(text));
  const wanted = select.multiple && !findOption(value) ? splitChoices(value) : [value];
  const chosen: HTMLOptionElement[] = [];
  for (const text of wanted) {
    const option = findOption(text);
    const quoted = isSecret ? "for that secret" : JSON.stringify(text);
    if (option?.matches(":disabled")) return refuse(`its option ${quoted} is disabled.`);
    if (!option) {
      // Some lists load their options only when they are opened.
      if (options.length < 3) select.dispatchEvent(new MouseEvent("mousedown", { bubbles: true, composed: true }));
      const similar = options.filter((other) => !isSecret && fold(labelOption(other)).includes(fold(text)));
      const offered =
        similar.length > 0 ? `Similar: ${listOptions(similar, 20)}` : `It has: ${listOptions(options, 60)}`;
      return { obstacle: `it has no option ${quoted}. ${offered}.` };
    }
    chosen.push(option);
  }
  if (select.multiple) for (const option of options) option.selected = chosen.includes(option);
  else select.selectedIndex = chosen[0]?.index ?? -1;
  const shown = readValue(select) ?? "";
  announce(select);
  return { by: "setting", id: idOf(select), value: shown };
}

function setInput(input: HTMLInputElement, typed: string): FillPlan | Obstacle {
  const value = input.type === "color" ? typed.trim().toLowerCase() : typed.trim().replace(/^(\d:\d\d)$/, "0$1");
  // A copy shows what the browser would make of the value, while nothing on the page changes.
  const copy = document.createElement("input");
  for (const name of ["type", "min", "max", "step"] as const) if (input[name]) copy[name] = input[name];
  copy.value = value;
  const isRefused = input.type === "color" ? !/^#[\da-f]{6}$/.test(value) : value !== "" && copy.value === "";
  if (isRefused) return refuse(`it takes ${FORMATS.get(input.type)}.`);
  if (input.type === "range" && (value === "" || Number(copy.value) !== Number(value))) {
    return refuse(
      `it takes a number from ${shorten(`${input.min || 0} to ${input.max || 100}, in steps of ${input.step || 1}`, 100)}.`,
    );
  }
  if (copy.validity.rangeUnderflow || copy.validity.rangeOverflow) return refuse(`it says: ${copy.validationMessage}`);
  input.value = copy.value;
  announce(input);
  return { by: "setting", id: idOf(input), value: copy.value };
}

function planTyping(field: HTMLInputElement | HTMLTextAreaElement, value: string): FillPlan | Obstacle {
  if (field.type === "number" && value.trim() !== "" && !Number.isFinite(Number(value))) {
    return refuse("it takes a plain number, such as 1234.5.");
  }
  const row = field.parentElement?.parentElement?.querySelectorAll(`input[maxlength="${field.maxLength}"]`) ?? [];
  const isOneOfBoxes = row.length > 1 && field.maxLength <= 6;
  if (field.maxLength >= 0 && value.length > field.maxLength && !isOneOfBoxes) {
    return refuse(`it takes at most ${field.maxLength} characters, and the value has ${value.length}.`);
  }
  field.select();
  return { by: "typing", id: idOf(field), rich: false, empty: field.value === "" };
}

export const planFill: PageApi["planFill"] = (id, value, isSecret) => {
  const element = elementOf(id);
  if (!element) return GONE;
  watchChanges();
  listenForTyping();
  startInput();
  typedInto = new Set();
  const field = findField(element);
  const role = statedRoleOf(findHiddenControl(field) ?? field);
  if (role === "file") return refuse("it takes a file. Use upload.");
  const obstacle = findObstacle(field, true);
  if (obstacle) return obstacle;
  sendNode("edit", field);
  if (TOGGLE_ROLES.has(role) || field.ariaPressed !== null) return planToggle(field, value);
  if (!(field instanceof HTMLElement) || role === "button" || !(field.matches(FIELDS) || field.isContentEditable)) {
    const advice = role === "slider" ? "Use keys (arrows) or drag on it." : "Click it, then use what appears.";
    return { obstacle: `it is a ${identify(field).role} that takes no text. ${advice}`, lasting: role !== "textbox" };
  }
  // The focus comes first, since some fields are read-only, or have no options, until they get it.
  field.focus();
  const successor = field.isConnected && isShown(field) ? null : findFocus();
  if (successor && successor !== field && is(successor, FIELDS)) return planFill(idOf(successor), value, isSecret);
  if (field.matches("[readonly], [aria-readonly=true]")) {
    return { obstacle: "it is read-only. If it opens a picker, click it and choose there." };
  }
  if (isSecret) secretFields.add(field);
  if (field instanceof HTMLSelectElement) return choose(field, value, isSecret);
  if (field instanceof HTMLInputElement && FORMATS.has(field.type)) return setInput(field, value);
  const focus = findFocus();
  if (!focus || !isWithin(field, focus) || (focus !== field && !isEditingHost(focus))) {
    return { obstacle: "the page moves the focus away from it. Click it, then use what appears." };
  }
  typedInto = new Set([field]);
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) return planTyping(field, value);
  getSelection()?.selectAllChildren(field);
  return { by: "typing", id: idOf(field), rich: true, empty: field.textContent === "" };
};

export const planFirst: PageApi["planFirst"] = (id, value) => {
  if (isRecycled(id)) return RECYCLED;
  const element = elementOf(id);
  const field = element && findField(element);
  const isSet = field instanceof HTMLSelectElement || (field instanceof HTMLInputElement && FORMATS.has(field.type));
  return isSet ? null : planFill(id, value, false);
};

/** Keys go to whichever frame has the focus, and another frame can take it at any moment. This reaches only ours. */
export const typeSecret: PageApi["typeSecret"] = async (text, isCode) => {
  for (const key of text.length <= 100 ? text : [text]) {
    const field = findFocus();
    if (!field?.matches(":read-write")) return;
    secretFields.add(field);
    if (isCode) codeFields.add(field);
    const keyCode = key.toUpperCase().charCodeAt(0);
    const send = (type: string) =>
      field.dispatchEvent(new KeyboardEvent(type, { key, keyCode, bubbles: true, composed: true, cancelable: true }));
    if (send("keydown")) document.execCommand("insertText", false, key);
    send("keyup");
    if (hasCallbacks) await new Promise((resolve) => setTimeout(resolve));
  }
};

/** Why the page may yet drop or change what was typed, once the focus leaves. */
function findCaveat(field: Element, value: string): string | undefined {
  if (!typedInto.has(field) || value === "") return undefined;
  if (field.ariaExpanded === "true" && statedRoleOf(field) === "combobox")
    return "Its list is open, and the text may count only once you choose there.";
  const [least, most] = [field.ariaValueMin, field.ariaValueMax].map((limit) => Number.parseFloat(limit ?? ""));
  const limit = Number(value) < Number(least) ? `least ${least}` : Number(value) > Number(most) ? `most ${most}` : "";
  return limit ? `It takes at ${shorten(limit, 60)}, so the page may change that when the focus leaves.` : undefined;
}

export const readBack: PageApi["readBack"] = (id) => {
  const field = elementOf(id);
  if (!field) return null;
  if (TOGGLE_ROLES.has(statedRoleOf(field)) || field.ariaPressed !== null) {
    return { value: `${isChecked(field)}`, hidden: false, spread: false };
  }
  const fields = typedInto.has(field) ? [...typedInto] : [field];
  const value = fields.map((part) => readValue(part) ?? "").join("");
  const hidden = fields.some(hidesValue);
  const caveat = hidden ? undefined : findCaveat(field, value);
  return { value: value.slice(0, 200_000), hidden, spread: fields.length > 1, caveat };
};

/** A person's `change` comes when the focus leaves, but leaving would close a list of suggestions. */
export const commitFill: PageApi["commitFill"] = (id) => {
  const field = elementOf(id);
  if (!field?.matches("input, textarea") || findFocus() !== field) return;
  field.dispatchEvent(new Event("change", { bubbles: true }));
  committed.set(field, readValue(field));
};

export const commitTyped: PageApi["commitTyped"] = async (id, value, releases) => {
  await awaitInput(releases);
  const isKept = value === null || (readBack(id)?.value ?? value) === value;
  if (isKept) commitFill(id);
  return isKept;
};

export const focus: PageApi["focus"] = (id) => {
  const element = elementOf(id);
  if (!element) return GONE;
  watchChanges();
  const target = findField(element);
  const obstacle = findObstacle(target, true);
  if (obstacle) return obstacle;
  const hadFocus = findFocus() === target;
  if (target instanceof HTMLElement || target instanceof SVGElement) target.focus();
  const focused = findFocus();
  if (!focused || !isWithin(focused, target))
    return refuse("it does not take the focus. Click it, then use keys without a ref.");
  if (hadFocus) return null;
  // Text that is typed next should follow what is there.
  if (target instanceof HTMLTextAreaElement || (target instanceof HTMLInputElement && target.selectionStart !== null)) {
    target.setSelectionRange(target.value.length, target.value.length);
  } else if (isEditingHost(target)) {
    getSelection()?.selectAllChildren(target);
    getSelection()?.collapseToEnd();
  }
  return null;
};
