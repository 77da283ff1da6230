// What a takeover needs inside a page, since no screencast shows the windows that Chrome opens by itself.
import type { LivePage } from "../page-api.ts";
import { announce } from "./filling/typing.ts";
import { isSensitiveField } from "./states.ts";
import { findFocus, queryAll } from "./tree.ts";

declare global {
  var belayLive: LivePage | undefined;
}

const PICKED = ["date", "time", "datetime-local", "month", "week", "color"];
const COPIED_CHARS = 50_000;

// Chrome then draws a select's list inside the page, and opens no calendar.
const sheet = new CSSStyleSheet();
sheet.replaceSync(`select:not([multiple], [size]), ::picker(select) { appearance: base-select !important }
  ::-webkit-calendar-picker-indicator { pointer-events: none !important }`);
document.adoptedStyleSheets.push(sheet);

const findFocused = () => (document.hasFocus() ? findFocus() : null);

/** The person's next click can overtake the value that they picked, so it goes by this and not by the focus. */
let picked: HTMLInputElement | undefined;

globalThis.belayLive = {
  listSensitive: () =>
    queryAll("input").flatMap((field) =>
      field instanceof HTMLInputElement && isSensitiveField(field) ? field.value : [],
    ),
  copy() {
    const field = findFocused();
    if (!field || isSensitiveField(field)) return "";
    const isText = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
    const own = isText ? field.value.slice(field.selectionStart ?? 0, field.selectionEnd ?? 0) : "";
    return (own || String(getSelection())).slice(0, COPIED_CHARS);
  },
  describePicker() {
    const field = findFocused();
    picked = field instanceof HTMLInputElement && PICKED.includes(field.type) && !field.readOnly ? field : undefined;
    return picked ? { type: picked.type, value: picked.value, min: picked.min, max: picked.max } : null;
  },
  pick(value) {
    if (!picked) return;
    picked.value = value;
    announce(picked);
  },
  end: () => sheet.replaceSync(""),
};
