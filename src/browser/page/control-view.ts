// What a person who approves a press needs to see: the control, the values that go with it, and what changed.

import { TOTAL } from "../../protocol/action-words.ts";
import { clipLabel } from "../clip.ts";
import type { Address, ControlView, Identity, Point, ShownValue } from "../page-api.ts";
import { listAmounts } from "./amounts.ts";
import { CHECKED, type Field, findForm, findScope, labelField, listFields, MASK } from "./fields.ts";
import { markNoted, originalOf } from "./originals.ts";
import { findRecord, isDialog } from "./records.ts";
import { CONTROL_ROLES, identify, roleOf } from "./roles.ts";
import { isSignIn } from "./sign-in.ts";
import { isSensitiveField } from "./states.ts";
import { shorten } from "./text.ts";
import { elementAt, findFocus, is, lineageOf, queryAll } from "./tree.ts";
import { addressOf, steadyName } from "./twins.ts";

const MAX_VALUES = 60;
const MAX_AMOUNTS = 20;
const VALUE_CHARS = 200;
const LINK_CHARS = 2000;
/** A label is costly, so in a larger form the later fields are compared by their places and values. */
const LABELS_HASHED = 30;
const TICKS_HASHED = 200;
const SUBMITS = "button:not([type=button], [type=reset]), input:is([type=submit], [type=image])";

export function findControlAt({ x, y }: Point): Element | undefined {
  const hit = elementAt(x, y);
  return hit ? (lineageOf(hit).find((element) => CONTROL_ROLES.has(roleOf(element))) ?? hit) : undefined;
}

export function findFocused(): Element | undefined {
  const element = findFocus();
  return !element || (element === document.body && !document.body.isContentEditable) ? undefined : element;
}

/** What a key, such as "Enter" or "Control+Enter", presses while `focused` has the focus. */
export function findPressed(key: string, focused: Element): Element {
  const isLine = focused instanceof HTMLInputElement && !is(focused, "[type=button], [type=reset], [type=file]");
  const form = isLine && !is(focused, SUBMITS) && /(^|\+)(numpad)?(enter|return)$/i.test(key) && focused.form;
  return (form && queryAll(SUBMITS).find((button) => Reflect.get(button, "form") === form)) || focused;
}

/** 64 bits. The browser's own digests are asynchronous, and a page without HTTPS has none. */
function digest(text: string): string {
  let [one, two] = [0x811c9dc5, 0x2545f491];
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    one = Math.imul(one ^ code, 0x01000193);
    two = Math.imul((two ^ (two >>> 15)) + code, 0x85ebca6b);
  }
  return [one, two].map((half) => (half >>> 0).toString(16).padStart(8, "0")).join("");
}

function listNames(fields: Element[]): string[] {
  const names = fields.flatMap((field) => [field.getAttribute("name") ?? "", field.id]).filter(Boolean);
  return [...new Set(names)].slice(0, 200).map((name) => name.slice(0, VALUE_CHARS));
}

function listFieldKinds(): Pick<ControlView, "secretFields" | "choiceFields"> {
  const fields = queryAll("input:not([type=checkbox], [type=radio]), textarea, select, [contenteditable]");
  // Styles are costly, and a large form's plain fields are many.
  const secretFields = listNames(fields.filter((field) => isSensitiveField(field, { readsStyle: false })));
  const choices = queryAll(":is(select, [type=radio], [type=checkbox]):is([name*=pass i], [name*=pin i])");
  return { secretFields, choiceFields: listNames(choices) };
}

/** The nearest, and the totals however far they are. */
function chooseAmounts(amounts: ShownValue[]): ShownValue[] {
  const totals = amounts.filter(({ label }) => TOTAL.test(label)).slice(0, MAX_AMOUNTS / 2);
  const chosen = new Set(new Set([...totals, ...amounts]).values().take(MAX_AMOUNTS));
  return amounts.filter((amount) => chosen.has(amount));
}

export function viewOf(
  element: Element,
  identity: Identity = identify(element),
): { view: ControlView; address: Address } {
  const record = findRecord(element);
  const address = addressOf(element, identity, record);
  const scope = findScope(element, record);
  const fields = listFields(scope, element, record);
  const amounts = listAmounts(element, record, findForm(element));
  const labels = new Map<Field, string>();
  const labelOf = (field: Field) => {
    if (!labels.has(field)) labels.set(field, shorten(labelField(field), VALUE_CHARS - 1));
    return labels.get(field) ?? "";
  };
  const cut = (value: string) => shorten(value, VALUE_CHARS - 1);
  const changed = fields.filter((field) => originalOf(field) !== field.value);
  markNoted();

  const shownAmounts = chooseAmounts(amounts);
  const ticked = fields.filter(({ kind, value }) => kind === "toggle" && value === CHECKED);
  const filled = fields.filter(({ kind, value }) => kind !== "toggle" && value !== "");
  const byWeight = new Set([changed, filled, ticked, fields].flatMap((some) => some.slice(0, MAX_VALUES)));
  const shown = new Set(byWeight.values().take(MAX_VALUES - shownAmounts.length));
  const show = (field: Field): ShownValue => ({
    label: labelOf(field),
    value: cut(field.value),
    ...(field.isSecret && { secret: true }),
  });
  const named = new Set([...fields.slice(0, LABELS_HASHED), ...ticked.slice(0, TICKS_HASHED)]);
  const compared = fields.map((field) => (named.has(field) ? [labelOf(field), field.value] : field.value));
  const link = lineageOf(element).find((part) => is(part, "a[href], area[href]"));
  const href = link && URL.parse(link.getAttribute("href") ?? "", link.baseURI)?.href;
  const leads = /^https?:/.test(href ?? "") && !link?.getAttribute("href")?.startsWith("#");
  const view: ControlView = {
    control: { role: address.role, name: steadyName(address.name), ...(address.in && { in: address.in }) },
    values: [...fields.filter((field) => shown.has(field)).map(show), ...shownAmounts],
    changes: changed.slice(0, MAX_VALUES).map((field) => ({
      label: labelOf(field),
      was: field.isSecret ? originalOf(field) && MASK : cut(originalOf(field)),
      now: cut(field.value),
    })),
    hash: digest(JSON.stringify([compared, amounts.map(({ label, value }) => [clipLabel(label), value])])),
    signIn: !leads && isSignIn(element, identity.name, { scope, fields, labelOf, hasAmounts: amounts.length > 0 }),
    inDialog: lineageOf(element).some(isDialog),
    ...listFieldKinds(),
    ...(href && { link: href.slice(0, LINK_CHARS) }),
  };
  return { view, address };
}
