// Decides how a control takes a value, and sets those that cannot be typed into.
import type { FillPlan, Obstacle, PageApi } from "../../page-api.ts";
import { findObstacle } from "../aim.ts";
import { sendNode } from "../channel.ts";
import { startInput } from "../input-end.ts";
import { elementOf, GONE, idOf, isRecycled, RECYCLED } from "../nodes.ts";
import { followRedraw } from "../redraws.ts";
import { watchChanges } from "../rest.ts";
import {
  findHiddenControl,
  identify,
  isEditingHost,
  isEditorInput,
  isEditorSpeck,
  statedRoleOf,
  TOGGLE_ROLES,
} from "../roles.ts";
import { secretFields } from "../secret-fields.ts";
import { isChecked, labelOption, listOptions, readValue } from "../states.ts";
import { shorten, tidy } from "../text.ts";
import { boxOf, findFocus, is, isShown, isWithin, lineageOf, queryAll } from "../tree.ts";
import { planBoxes } from "./boxes.ts";
import { planChoice } from "./list.ts";
import { announce, endTyping, hasCaret, listenForTyping, startTyping } from "./typing.ts";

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

function refuse(obstacle: string): Obstacle {
  return { obstacle, lasting: true };
}

/** The control that a ref means: itself, its label's, its editor, or the only one within it. */
function findField(element: Element): Element {
  if (is(element, FIELDS) || isEditorInput(element) || TOGGLE_ROLES.has(statedRoleOf(element))) return element;
  const editor = lineageOf(element).find(isEditingHost);
  const labelled = element.closest("label")?.control;
  const inner = queryAll(FIELDS).filter((field) => isWithin(field, element) && isShown(field));
  return editor ?? labelled ?? (inner.length === 1 ? inner[0] : findEditorInput(element)) ?? element;
}

/** It is a speck that stands beside the text that the editor draws. */
function findEditorInput(element: Element): Element | undefined {
  const inputs = queryAll("textarea, [role=textbox]").filter(isEditorSpeck);
  const { x, y } = boxOf(element);
  const isDrawnBy = (holder: Element) =>
    /mono|courier|consol/i.test(getComputedStyle(element).fontFamily) && boxOf(holder).x <= x && boxOf(holder).y <= y;
  const within = (holder: Element) => inputs.filter((input) => isWithin(input, holder));
  const holder = lineageOf(element)
    .take(14)
    .find((part) => within(part).length > 0 && (part === element || isDrawnBy(part)));
  return holder && within(holder).length === 1 ? within(holder)[0] : undefined;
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
  const pastes = isEditorInput(field);
  if (!pastes) field.select();
  return { by: "typing", id: idOf(field), rich: false, empty: field.value === "" && !pastes, pastes };
}

export const planFill: PageApi["planFill"] = (id, value, isSecret) => {
  followRedraw(id);
  const element = elementOf(id);
  if (!element) return GONE;
  watchChanges();
  listenForTyping();
  startInput();
  endTyping();
  const field = findField(element);
  const role = statedRoleOf(findHiddenControl(field) ?? field);
  if (role === "file") return refuse("it takes a file. Use upload.");
  const obstacle = findObstacle(field, true);
  if (obstacle) return obstacle;
  sendNode("edit", field);
  if (TOGGLE_ROLES.has(role) || field.ariaPressed !== null) return planToggle(field, value);
  const boxes = planBoxes(field, value, isSecret);
  if (boxes) return boxes;
  const choice = () => (isSecret || is(field, "select") ? undefined : planChoice(field, value));
  const takesText = is(field, FIELDS) || isEditorInput(field) || Reflect.get(field, "isContentEditable");
  if (!(field instanceof HTMLElement) || role === "button" || !takesText) {
    const advice = role === "slider" ? "Use keys (arrows) or drag on it." : "Click it, then use what appears.";
    const obstacle = `it is a ${identify(field).role} that takes no text. ${advice}`;
    return choice() ?? { obstacle, lasting: role !== "textbox" };
  }
  // The focus comes first, since some fields are read-only, or have no options, until they get it.
  field.focus();
  // Leaving the field before can make the page draw itself anew.
  followRedraw(id);
  if (!element.isConnected && elementOf(id) && !findFocus()?.matches(FIELDS)) return planFill(id, value, isSecret);
  const successor = field.isConnected && isShown(field) ? null : findFocus();
  if (successor && successor !== field && is(successor, FIELDS)) return planFill(idOf(successor), value, isSecret);
  if (field.matches("[readonly], [aria-readonly=true]")) {
    return choice() ?? { obstacle: "it is read-only. If it opens a picker, click it and choose there." };
  }
  if (isSecret) secretFields.add(field);
  if (field instanceof HTMLSelectElement) return choose(field, value, isSecret);
  if (field instanceof HTMLInputElement && FORMATS.has(field.type)) return setInput(field, value);
  const focus = findFocus();
  if (!focus || !isWithin(field, focus) || (focus !== field && !isEditingHost(focus))) {
    return { obstacle: "the page moves the focus away from it. Click it, then use what appears." };
  }
  startTyping(field, value);
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) return planTyping(field, value);
  const pastes = isEditorInput(field);
  if (!pastes) getSelection()?.selectAllChildren(field);
  return { by: "typing", id: idOf(field), rich: true, empty: field.textContent === "" && !pastes, pastes };
};

export const planFirst: PageApi["planFirst"] = (id, value) => {
  if (isRecycled(id)) return RECYCLED;
  const element = elementOf(id);
  const field = element && findField(element);
  const isSet = field instanceof HTMLSelectElement || (field instanceof HTMLInputElement && FORMATS.has(field.type));
  return isSet ? null : planFill(id, value, false);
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
  startTyping(focused);
  if (hadFocus) return null;
  // Text that is typed next should follow what is there.
  if (hasCaret(target) && !isEditorSpeck(target)) {
    target.setSelectionRange(target.value.length, target.value.length);
  } else if (isEditingHost(target)) {
    getSelection()?.selectAllChildren(target);
    getSelection()?.collapseToEnd();
  }
  return null;
};
