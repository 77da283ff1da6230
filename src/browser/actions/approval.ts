// What an approval covers: the control, the view, and the request apart from its tokens.
import type { Change } from "../../protocol/actions.ts";
import type { HeldRequest } from "../../protocol/session.ts";
import type { Signature } from "../requests/request.ts";
import { listChanges, type RequestCopy } from "../requests/shown.ts";
import type { ActionFacts } from "./action.ts";

/** It is stored, so its shape is permanent. One of 0.1.0 is a RequestCopy alone. */
export interface Grant extends RequestCopy, Partial<Pick<Signature, "endpoint" | "operation">> {
  /** Missing for a request that the page sent by itself. */
  action?: ActionFacts;
  /** The id of the action whose write was held. */
  actionId?: string;
  /** Hidden fields that have changed once already, which a person has then approved. They may change again. */
  loose?: string[];
}

export interface Comparison {
  changed: HeldRequest["changed"];
  differences: Change[];
  isSameView: boolean;
}

const PRICED_LABEL = /amount|price|total|sum\b|cost|quantity|qty/i;

/** Whether two grants are for the same thing, so that the later is a changed form of the earlier. */
export function isForSameThing(one: Grant, other: Grant): boolean {
  const [first, second] = [one.action?.control, other.action?.control];
  if (first && second && one.action?.likeness === other.action?.likeness && first.in === second.in) return true;
  return one.method === other.method && one.address === other.address;
}

function listDifferences(approved: ActionFacts, now: ActionFacts): Change[] {
  const group = ({ control, values }: ActionFacts) => {
    const pressed = control && [control.name, control.in].filter(Boolean).join(", in ");
    return Map.groupBy([{ label: "Control", value: pressed ?? "none" }, ...values], ({ label }) => label);
  };
  const [before, after] = [group(approved), group(now)];
  const show = (values?: { value: string }[]) => values?.map(({ value }) => value).join(", ") ?? null;
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((label) => ({ label, was: show(before.get(label)), now: show(after.get(label)) }))
    .filter(({ was, now }) => was !== now);
}

export function compareToGrant(grant: Grant, sent: Grant, ignored: readonly string[]): Comparison {
  const differences = grant.action && sent.action ? listDifferences(grant.action, sent.action) : [];
  const isSameView = !grant.action || (grant.action.identity === sent.action?.identity && differences.length === 0);
  const loose = isSameView ? (grant.loose ?? []) : [];
  const changed = listChanges(grant, sent, ignored).filter(({ name }) => !loose.includes(name));
  return { changed, differences, isSameView: isSameView && grant.method === sent.method };
}

/**
 * What was entered before the approval and is gone now, as happens when a restore loses a chosen file or a widget's
 * value. The rest must then not be offered as the approved action.
 */
export function listLosses(approved: ActionFacts, { changed, differences }: Omit<Comparison, "isSameView">): string[] {
  const entered = differences.filter(({ label }) => approved.changes.some((change) => change.label === label));
  const emptied = changed.filter(({ was, now }) => was && (!now || now === '(file "", 0 bytes)'));
  return [...new Set([...entered.map(({ label }) => label), ...emptied.map(({ name }) => name)])];
}

function readAmount(text: string): { unit: string; number: number } | undefined {
  const digits = /\d(?:[\d.,'’\s]*\d)?/.exec(text)?.[0];
  if (!digits) return undefined;
  // A last mark before anything but three digits is the decimal one, and so is a mark after a lone zero.
  const [, whole = digits, fraction = ""] =
    /^(0)[.,](\d+)$/.exec(digits) ?? /^(.*)[.,](\d{1,2}|\d{4,})$/.exec(digits) ?? [];
  return { unit: text.replace(digits, "").trim(), number: Number(`${whole.replace(/\D/g, "")}.${fraction}0`) };
}

function listAmounts({ values }: ActionFacts) {
  return values.flatMap(({ label, value, amount }) => {
    const read = amount || PRICED_LABEL.test(label) ? readAmount(value) : undefined;
    return read ? [{ ...read, label, isShown: amount === true }] : [];
  });
}

/** An answer's `always` binds role, name, endpoint and operation, and no amount may be higher than it was. */
export function isCoveredAlways(standing: Grant, sent: Grant): boolean {
  const pressed = ({ action }: Grant) => JSON.stringify([action?.control, action?.answer], ["role", "name"]);
  const isSameKind = (["endpoint", "operation"] as const).every((key) => standing[key] === sent[key]);
  if (!isSameKind || pressed(standing) !== pressed(sent) || !standing.action !== !sent.action) return false;
  const approved = standing.action ? listAmounts(standing.action) : [];
  return (sent.action ? listAmounts(sent.action) : []).every(({ label, unit, number, isShown }) => {
    // In a list, the label of an amount is its row's own text.
    const sameLabel = approved.filter((other) => other.label === label);
    const limits = sameLabel.length > 0 ? sameLabel : approved.filter((other) => other.isShown && isShown).slice(0, 1);
    return limits.some((limit) => limit.unit === unit && limit.number >= number);
  });
}
