// What each field held before anyone changed it. The markup cannot say: React keeps its default equal to the value.
import { onNode } from "./channel.ts";
import {
  CHECKED,
  FIELDS,
  type Field,
  findScope,
  listFields,
  listFramedEditors,
  readField,
  UNCHECKED,
} from "./fields.ts";
import { labelOption } from "./states.ts";
import { is } from "./tree.ts";

/** An input that follows a view this soon is the driver's, and the view has noted the fields around it. */
const FRESH_MS = 1000;
const originals = new WeakMap<Element, string>();
let notedAt = -Infinity;

/** The value that the markup gives, for a field that a script may have changed before it was first seen. */
function readStated({ element, isSecret }: Field): string | undefined {
  if (isSecret) return undefined;
  if (element instanceof HTMLSelectElement && !element.multiple) {
    const option = element.querySelector("option[selected]");
    return option instanceof HTMLOptionElement ? labelOption(option) : undefined;
  }
  if (!(element instanceof HTMLInputElement)) return undefined;
  if (element.type === "checkbox") return element.defaultChecked ? CHECKED : element.form ? UNCHECKED : undefined;
  return (/^(text|email|number)$/.test(element.type) && !element.role && element.defaultValue) || undefined;
}

/** A field that is seen for the first time is noted. */
export function originalOf(field: Field): string {
  const key = field.kind === "widget" ? (field.parts?.[0] ?? field.element) : field.element;
  const original = originals.get(key) ?? (field.kind === "widget" ? undefined : readStated(field)) ?? field.value;
  originals.set(key, original);
  return original;
}

export function markNoted(): void {
  notedAt = performance.now();
}

function noteAround(target: EventTarget | undefined, isCertain: boolean): void {
  if (!(target instanceof Element)) return;
  const isField = is(target, FIELDS);
  if (isField && originals.has(target)) return;
  if (isCertain || performance.now() - notedAt > FRESH_MS) {
    for (const field of listFields(findScope(target, undefined), target, undefined)) originalOf(field);
    markNoted();
  }
  if (isField && !is(target, "[type=radio], [role=radio]")) originalOf(readField(target));
}

export function listenForEdits(): void {
  for (const type of ["pointerdown", "keydown", "beforeinput"]) {
    addEventListener(type, (event) => noteAround(event.composedPath()[0], false), true);
  }
  onNode("edit", (field) => noteAround(field, true));
  const watchFrame = ({ target: frame }: Event) => {
    if (!(frame instanceof HTMLIFrameElement)) return;
    const note = () => listFramedEditors(frame).map(originalOf);
    for (const type of ["focusin", "beforeinput"]) frame.contentDocument?.addEventListener(type, note, true);
  };
  document.addEventListener("load", watchFrame, true);
}
