// Follows what is typed into a field, also where the page draws that field anew at each key, and reads it back.
import type { Held, PageApi } from "../../page-api.ts";
import { awaitInput, listenForReleases } from "../input-end.ts";
import { elementOf, idOf, passId } from "../nodes.ts";
import { followRedraw, markTarget } from "../redraws.ts";
import { listensFor, statedRoleOf, TOGGLE_ROLES } from "../roles.ts";
import { codeFields, secretFields } from "../secret-fields.ts";
import { hidesValue, isChecked, readValue } from "../states.ts";
import { shorten } from "../text.ts";
import { findFocus, hasCallbacks, queryAll } from "../tree.ts";

interface Typing {
  id: number;
  field: Element;
  /** No other field had its tag and names. */
  isOnly: boolean;
  /** The fields that the keys have reached. A code's boxes pass the focus on, one to the next. */
  reached: Set<Element>;
  /** How many characters follow the caret. */
  after: number;
  wanted?: string;
  hadIt?: boolean;
  hasLostKeys?: boolean;
  isCommitted?: boolean;
}

let typing: Typing | undefined;
/** The value that `change` was sent for. The browser would send it again when the focus leaves. */
const committed = new WeakMap<EventTarget, string | undefined>();
/** How to read a control that does not hold its value as a field does. */
const readers = new Map<number, () => Held | null>();

export function listenForTyping(): void {
  listenForReleases();
  addEventListener("input", noteTyping, true);
  addEventListener("change", dropRepeatedChange, true);
  for (const type of ["keydown", "keyup"]) addEventListener(type, followKeys, true);
}

function listLike(field: Element): Element[] {
  const sign = (one: Element) =>
    `${["id", "name", "type", "aria-label", "placeholder"].map((name) => one.getAttribute(name))}`;
  return queryAll(CSS.escape(field.localName)).filter((other) => sign(other) === sign(field));
}

export function startTyping(field: Element, wanted?: string): void {
  const isOnly = field.matches("input, textarea") && listLike(field).length === 1;
  typing = { id: idOf(field), field, isOnly, reached: new Set([field]), after: 0, wanted };
  markTarget(typing.id, field);
}

export function endTyping(): void {
  typing = undefined;
  readers.clear();
}

export function readBackWith(id: number, read: () => Held | null): void {
  readers.set(id, read);
}

/** Puts the focus and the caret in the field that has replaced ours, as a person would with a click. */
function followField(): void {
  if (!typing || typing.field.isConnected) return;
  const { id, field, isOnly, after } = typing;
  followRedraw(id);
  const alike = isOnly && !elementOf(id) ? listLike(field) : [];
  if (alike[0] && alike.length === 1 && readValue(alike[0]) === readValue(field)) passId(id, alike[0]);
  const [heir, focus] = [elementOf(id), findFocus()];
  if (!(heir instanceof HTMLElement) || (focus !== heir && focus?.matches(":read-write"))) return;
  if (secretFields.has(field)) secretFields.add(heir);
  markTarget(id, heir);
  Object.assign(typing, { field: heir, reached: new Set([heir]) });
  heir.focus();
  const caret = Math.max(0, (readValue(heir) ?? "").length - after);
  if (hasCaret(heir)) heir.setSelectionRange(caret, caret);
  else if (heir.isContentEditable) getSelection()?.setPosition(heir, heir.childNodes.length);
  else getSelection()?.modify("move", "forward", "lineboundary");
}

export function hasCaret(field: Element | null): field is HTMLInputElement | HTMLTextAreaElement {
  return field instanceof HTMLTextAreaElement || (field instanceof HTMLInputElement && field.selectionStart !== null);
}

function followKeys(event: Event): void {
  if (!event.isTrusted || !typing || !(event instanceof KeyboardEvent)) return;
  // After Enter or Escape, the field may well be gone for good.
  if (event.type === "keyup" && event.key.length > 1 && !/^(Process|Backspace)$/.test(event.key)) return;
  followField();
  const isLetter = event.type === "keydown" && event.key.length === 1;
  if (isLetter && !typing.field.isConnected && !findFocus()?.matches(":read-write")) typing.hasLostKeys = true;
}

function noteTyping({ isTrusted }: Event): void {
  const field = findFocus();
  if (!field || !isTrusted || !typing) return;
  if (typing.reached.size < 50) typing.reached.add(field);
  if (field === typing.field && hasCaret(field)) typing.after = field.value.length - (field.selectionEnd ?? 0);
  typing.hadIt ||= [...typing.reached].map(readValue).join("") === typing.wanted;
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

/** Keys go to whichever frame has the focus, and another frame can take it at any moment. This reaches only ours. */
export const typeSecret: PageApi["typeSecret"] = async (text, isCode) => {
  for (const key of text.length <= 100 ? text : [text]) {
    followField();
    const field = findFocus();
    if (!field?.matches(":read-write"))
      return void Object.assign(typing ?? {}, { hasLostKeys: !typing?.field.isConnected });
    secretFields.add(field);
    if (isCode) codeFields.add(field);
    const keyCode = key.toUpperCase().charCodeAt(0);
    const send = (type: string) =>
      field.dispatchEvent(new KeyboardEvent(type, { key, keyCode, bubbles: true, composed: true, cancelable: true }));
    if (send("keydown")) document.execCommand("insertText", false, key);
    send("keyup");
    if (hasCallbacks) await new Promise((resolve) => setTimeout(resolve));
  }
  followField();
};

/** Why the page may not have taken what was typed, or may yet drop or change it once the focus leaves. */
function findCaveat(field: Element, value: string): string | undefined {
  if (typing?.field !== field) return undefined;
  if (value !== "" && field.ariaExpanded === "true" && statedRoleOf(field) === "combobox")
    return "Its list is open, and the text may count only once you choose there.";
  const [least, most] = [field.ariaValueMin, field.ariaValueMax].map((limit) => Number.parseFloat(limit ?? ""));
  const limit = Number(value) < Number(least) ? `least ${least}` : Number(value) > Number(most) ? `most ${most}` : "";
  if (value !== "" && limit)
    return `It takes at ${shorten(limit, 60)}, so the page may change that when the focus leaves.`;
  const isPending = listensFor(field, "change") && !typing.isCommitted && findFocus() === field;
  return isPending ? "The page may act on it only when the focus leaves, as by Tab or your next click." : undefined;
}

export const readBack: PageApi["readBack"] = (id) => {
  followRedraw(id);
  const reader = readers.get(id);
  if (reader) return reader();
  const field = elementOf(id);
  const own = typing?.id === id ? typing : undefined;
  if (!field) return own?.hasLostKeys ? { value: "", hidden: true, spread: false, hasLostKeys: true } : null;
  if (TOGGLE_ROLES.has(statedRoleOf(field)) || field.ariaPressed !== null) {
    return { value: `${isChecked(field)}`, hidden: false, spread: false };
  }
  const fields = own?.reached.has(field) ? [...own.reached] : [field];
  const value = fields.map((part) => readValue(part) ?? "").join("");
  const hidden = fields.some(hidesValue);
  const caveat = hidden ? undefined : findCaveat(field, value);
  return { value: value.slice(0, 200_000), hidden, spread: fields.length > 1, caveat, hadIt: own?.hadIt };
};

export const followFocus: PageApi["followFocus"] = () => {
  const field = findFocus();
  if (field) startTyping(field);
};

export const hasLostKeys: PageApi["hasLostKeys"] = () => typing?.hasLostKeys === true;

export const commitFill: PageApi["commitFill"] = (id) => {
  const field = elementOf(id);
  if (!field?.matches("input, textarea") || findFocus() !== field) return;
  if (typing) typing.isCommitted = true;
  field.dispatchEvent(new Event("change", { bubbles: true }));
  committed.set(field, readValue(field));
};

export const awaitTyped: PageApi["awaitTyped"] = async (id, value, releases, commits) => {
  await awaitInput(releases);
  const isKept = value === null || (readBack(id)?.value ?? value) === value;
  if (isKept && commits) commitFill(id);
  return isKept;
};
