// What a control holds, and what state it is in.
import { isSensitiveName } from "../sensitive.ts";
import { hintOf } from "./hint.ts";
import { FIELD_ROLES, findHiddenControl, isEditingHost, isEditorSpeck, TOGGLE_ROLES } from "./roles.ts";
import { secretFields } from "./secret-fields.ts";
import { readText, shorten, tidy } from "./text.ts";
import { isShown } from "./tree.ts";

const VALUE_CHARS = 300;
const OPTIONS_SHOWN = 12;

export function hidesValue(element: Element): boolean {
  if (secretFields.has(element)) return true;
  if (!(element instanceof HTMLInputElement)) return false;
  // "Show password" only changes the type, so a field that was once a password stays one.
  if (element.type === "password") secretFields.add(element);
  return element.type === "password" || getComputedStyle(element).getPropertyValue("-webkit-text-security") === "disc";
}

/** Beside those that hide their value: fields for a card or a code, which the model may see and a person's page does not show. */
export function isSensitiveField(element: Element, { readsStyle = true } = {}): boolean {
  if (readsStyle ? hidesValue(element) : secretFields.has(element) || element.matches("[type=password]")) return true;
  if (!(element instanceof HTMLInputElement) || !/^(text|tel|number)$/.test(element.type)) return false;
  if (/\b(cc-(number|csc)|one-time-code|(current|new)-password)\b/i.test(element.autocomplete)) return true;
  return [element.name, element.id, element.ariaLabel].some((name) => name && isSensitiveName(name));
}

export function isChecked(element: Element): boolean {
  const input = findHiddenControl(element) ?? element;
  if (input instanceof HTMLInputElement) return input.checked;
  return input.ariaChecked === "true" || input.ariaPressed === "true";
}

export function isDisabled(element: Element): boolean {
  const control = findHiddenControl(element) ?? element;
  return control.matches(":disabled") || control.closest("[aria-disabled=true], button:disabled") !== null;
}

export function labelOption(option: HTMLOptionElement): string {
  return tidy(option.label) || option.value;
}

export function listOptions(options: HTMLOptionElement[], count: number): string {
  const shown = options.slice(0, count).map((option) => JSON.stringify(shorten(labelOption(option), 60)));
  return shown.join(", ") + (options.length > count ? ` and ${options.length - count} more` : "");
}

/** One line for each paragraph, as `fill` takes it. innerText alone would put an empty line between them. */
function readEditor(editor: HTMLElement): string {
  const blocks = [...editor.childNodes];
  const hasParagraphs = blocks.some(({ nodeName }) => nodeName === "P");
  const parts =
    hasParagraphs && blocks.every((block) => block instanceof HTMLElement) ? blocks.filter(isShown) : [editor];
  // biome-ignore lint/performance/useDomNodeTextContent: an editor's line breaks are only in its layout.
  return parts.map((part) => part.innerText.replace(/\n$/, "")).join("\n");
}

export function readValue(element: Element): string | undefined {
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map(labelOption).join(", ");
  if (element instanceof HTMLTextAreaElement) return element.value;
  if (element instanceof HTMLProgressElement || element instanceof HTMLMeterElement) return `${element.value}`;
  if (element instanceof HTMLInputElement) {
    return element.type === "file" ? [...(element.files ?? [])].map(({ name }) => name).join(", ") : element.value;
  }
  if (isEditingHost(element)) return readEditor(element);
  return element.ariaValueText ?? element.ariaValueNow ?? undefined;
}

export function showValue(element: Element, role: string): string | undefined {
  if (!(FIELD_ROLES.has(role) || role === "progressbar") || hidesValue(element) || isEditorSpeck(element))
    return undefined;
  const value = readValue(element);
  return value ? shorten(value, VALUE_CHARS) : undefined;
}

function showAddress(link: HTMLAnchorElement): string | undefined {
  const stated = link.getAttribute("href") ?? "";
  if (!/^(https?|mailto|tel):/.test(link.protocol) || stated === "#" || stated === "") return undefined;
  const start = link.origin === location.origin ? link.pathname : link.href.replace(/[?#].*/, "");
  const whole = stated.startsWith("#") ? link.hash : start + link.search + link.hash;
  if (whole.length <= 80) return whole;
  return `${start.length <= 80 ? start : start.slice(0, start.lastIndexOf("/", 80) + 1)}…`;
}

function* listFieldStates(field: Element): Generator<string> {
  if (field instanceof HTMLInputElement) {
    if (!["text", "search", "number", "range", "file", "checkbox", "radio"].includes(field.type))
      yield `type=${field.type}`;
    if (field.type === "range") yield shorten(`${field.min || 0} to ${field.max || 100}`, 60);
    if (field.accept) yield `accept=${shorten(field.accept, 60)}`;
    if (field.indeterminate) yield "mixed";
  }
  if (isEditorSpeck(field)) yield "code editor";
  if (hidesValue(field)) yield readValue(field) ? "filled" : "empty";
  if (field.hasAttribute("readonly") || field.ariaReadOnly === "true") yield "readonly";
  if (field.hasAttribute("required") || field.ariaRequired === "true") yield "required";
  if (field.hasAttribute("multiple")) yield "multiple";
  const isInvalid = field.matches(":user-invalid") && "validationMessage" in field;
  if (isInvalid && !hidesValue(field)) yield `invalid: ${shorten(`${field.validationMessage}`, 150)}`;
  else if (isInvalid || field.ariaInvalid === "true") yield "invalid";
  if (field instanceof HTMLSelectElement) yield `options: ${listOptions([...field.options], OPTIONS_SHOWN)}`;
}

function* listStates(element: Element, role: string, name: string): Generator<string> {
  if (role === "heading") yield `level=${element.ariaLevel?.slice(0, 2) ?? element.localName.match(/\d/)?.[0] ?? 2}`;
  if (TOGGLE_ROLES.has(role))
    yield element.ariaChecked === "mixed" ? "mixed" : isChecked(element) ? "checked" : "unchecked";
  if (FIELD_ROLES.has(role) || TOGGLE_ROLES.has(role)) yield* listFieldStates(element);
  const placeholder = tidy(element.getAttribute("placeholder") ?? "");
  if (placeholder && placeholder !== name && !readValue(element)) yield `placeholder=${shorten(placeholder, 60)}`;
  if (isDisabled(element)) yield "disabled";
  const details = element.localName === "summary" ? element.parentElement : null;
  const expanded = details ? `${details.hasAttribute("open")}` : element.ariaExpanded;
  if (expanded) yield expanded === "true" ? "expanded" : "collapsed";
  if (element.ariaSelected === "true") yield "selected";
  if (element.ariaPressed === "true") yield "pressed";
  if (element.ariaCurrent && element.ariaCurrent !== "false") yield "current";
  if (element.ariaSort && element.ariaSort !== "none") yield shorten(element.ariaSort, 20);
  // Many widgets show their state by a class alone.
  const marker = element
    .getAttribute("class")
    ?.match(/(?:^|[\s_-])(active|selected|checked|disabled|(?<![^\s])(?:on|off))(?=\s|$)/);
  if (marker && element.getAttribute(`aria-${marker[1]}`) !== "true") yield `class=${marker[1]}`;
  // A calendar shows the same number for the days of two months.
  const title = /^\d+$/.test(name) ? tidy(element.getAttribute("title") ?? "") : "";
  if (title && title !== name) yield `title=${shorten(title, 60)}`;
  const address = element instanceof HTMLAnchorElement ? showAddress(element) : undefined;
  if (address) yield `href=${address}`;
}

export function showStates(element: Element, role: string, name: string, needsHint: boolean): string | undefined {
  let states = [...listStates(element, role, name)];
  // A lone symbol, such as ×, says little more than no name at all.
  const hasAddress =
    states.some((state) => state.startsWith("href=")) && !element.matches("[class], :has([class], img)");
  const isVague =
    needsHint && !hasAddress && !/[\p{L}\p{N}]/u.test(name) && (name === "" || element.matches("[id], [class]"));
  const mayShowContent = !FIELD_ROLES.has(role) || role === "listbox";
  if (
    isVague &&
    !(
      name === "" &&
      mayShowContent &&
      !(element instanceof HTMLSelectElement) &&
      /[\p{L}\p{N}]/u.test(readText(element, 20))
    )
  ) {
    const hint = hintOf(element);
    states = [
      ...states.filter((state) => !state.startsWith("class=") || state.length < 10 || !hint.includes(state.slice(6))),
      `hint: ${hint}`,
    ];
  }
  return states.length > 0 ? states.map((state) => `[${state}]`).join(" ") : undefined;
}
