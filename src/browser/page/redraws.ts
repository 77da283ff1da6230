// Many apps draw their whole page again at each change. A control's id then passes to the control that takes its place:
// the only one with the same role, name and row. Once a node is removed its row cannot be read, so that is noted before.
import { nameByHint } from "./hint.ts";
import { hasId, nodeOf, passId } from "./nodes.ts";
import { findRecord, isCard, listKeys, listTitles } from "./records.ts";
import { identify } from "./roles.ts";
import { secretFields } from "./secret-fields.ts";
import { is, lineageOf, readOwn } from "./tree.ts";
import { listWanted, nameRecord } from "./twins.ts";

interface Shown {
  node: Node;
  role: string;
  name: string;
}

interface Mark {
  role: string;
  name: string;
  /** All that has to be the same. */
  key: string;
  /** The heading above it, which counts only among twins. */
  title: string;
  isSecret: boolean;
}

const MAX_MARKS = 3000;
const MAX_TWINS = 500;
const SLICE_MS = 2;
const QUIET_MS = 40;
/** What is not noted by then loses its id in a redraw, which is the safe side. */
const FLUSH_MS = 150;
const ITEM_ID = /^data-(.*-)?(id|key|uuid)$/;

const marks = new Map<number, Mark>();
const unmarked = new Map<number, Shown>();
let isScheduled = false;
let shownAt = 0;

/** What the markup knows the item by. An id with a place in it would do harm, but only by making two keys differ. */
function listItemIds(element: Element): string[] {
  const link = is(element, "a[href]") ? [element.getAttribute("href") ?? ""] : [];
  const attributes = lineageOf(element)
    .take(6)
    .flatMap((part) => readOwn(part, "attributes"));
  return [...link, ...attributes.filter(({ name }) => ITEM_ID.test(name)).map(({ value }) => value)];
}

function markOf({ node, role, name }: Shown): Mark {
  const [element = document.documentElement] = lineageOf(node);
  const record = findRecord(element);
  // A quantity may change within a row. Any other word may be what tells it from the row that takes its place.
  const isItem = record?.kind !== "dialog" && record?.nodes.some((part) => part instanceof Element && isCard(part));
  const rest = record && isItem ? listKeys(record, element).filter(({ isWeak }) => !isWeak) : [];
  const key = [
    ...[role, name || nameByHint(element), nameRecord(element, record), listItemIds(element)],
    rest.map(({ text }) => text.replace(/\b\d{1,2}\b/g, "")),
  ];
  const title = listTitles(element)[0]?.text ?? "";
  return { role, name, key: JSON.stringify(key), title, isSecret: secretFields.has(element) };
}

function mark(forMs: number): void {
  const deadline = performance.now() + forMs;
  for (const [id, shown] of unmarked) {
    if (performance.now() > deadline) return;
    unmarked.delete(id);
    if (shown.node.isConnected) marks.set(id, markOf(shown));
    if (marks.size > MAX_MARKS) marks.delete(marks.keys().next().value ?? 0);
  }
}

/** While the model thinks, so that no reading waits for it. A program that reads on at once is let ahead. */
function markLater(delay = 0): void {
  if (isScheduled || unmarked.size === 0) return;
  isScheduled = true;
  const work = () => {
    isScheduled = false;
    const quietMs = performance.now() - shownAt;
    if (quietMs >= QUIET_MS) mark(SLICE_MS);
    markLater(Math.max(0, QUIET_MS - quietMs));
  };
  void scheduler.postTask(work, { priority: "background", delay });
}

export function noteShown(id: number, shown: Shown): void {
  shownAt = performance.now();
  if (marks.has(id) || unmarked.size >= MAX_MARKS) return;
  unmarked.set(id, shown);
  markLater();
}

/** Comes before an input, which may redraw the page. */
export function markShown(): void {
  mark(FLUSH_MS);
}

/** The control that is about to be used may have changed since it was shown, or never have been. */
export function markTarget(id: number, element: Element): void {
  const { role, name } = marks.get(id) ?? unmarked.get(id) ?? identify(element);
  marks.set(id, markOf({ node: nodeOf(id) ?? element, role, name }));
  unmarked.delete(id);
}

/** Gives the ids of removed controls to those among `shown` that have taken their places. */
export function passIds(shown: Shown[]): void {
  const fresh = shown.filter(({ node }) => !hasId(node));
  if (fresh.length === 0) return;
  const toKind = ({ role, name }: Omit<Shown, "node">) => `${role} ${name}`;
  const lostKinds = new Set(marks.entries().flatMap(([id, old]) => (nodeOf(id) ? [] : [toKind(old)])));
  const heirs = fresh.filter((one) => lostKinds.has(toKind(one))).map((one) => ({ ...one, mark: markOf(one) }));
  const olds = Map.groupBy(marks, ([, { key }]) => key);
  for (const [key, alike] of Map.groupBy(heirs, (heir) => heir.mark.key)) {
    const twins = olds.get(key) ?? [];
    const needsTitle = twins.length > 1 || alike.length > 1;
    const fits = (one: Mark, other: Mark) => !needsTitle || one.title === other.title;
    for (const heir of alike) {
      const [[id, old] = [], ...others] = twins.filter(([, twin]) => fits(twin, heir.mark));
      const isOnly = others.length === 0 && alike.filter((other) => fits(other.mark, heir.mark)).length === 1;
      if (id === undefined || !isOnly || nodeOf(id)) continue;
      passId(id, heir.node);
      if (old?.isSecret && heir.node instanceof Element) secretFields.add(heir.node);
      marks.set(id, { ...heir.mark, isSecret: old?.isSecret === true });
    }
  }
}

/** For a control that was redrawn after the last outline. */
export function followRedraw(id: number): void {
  const old = nodeOf(id) ? undefined : marks.get(id);
  if (!old) return;
  const { role, name } = old;
  const alike = listWanted({ role, name: name || undefined }, MAX_TWINS);
  if (alike.length < MAX_TWINS) passIds(alike.map((node) => ({ node, role, name })));
}

/** Comes before a reading, which would show what a secret's field holds once it has been drawn anew. */
export function followSecrets(): void {
  for (const [id, { isSecret }] of marks) if (isSecret) followRedraw(id);
}
