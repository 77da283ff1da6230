// What differs between two outlines of one page. Each change stands at its own place, under the lines that name its row.
import { diffArrays } from "diff";
import type { Outline } from "./outline.ts";

const MAX_REMOVED = 12;
const MAX_NEW_REFS = 30;
/** Past this, the whole outline is clearer, and comparing on would be slow. */
const MAX_EDITS = 600;
const REF = / \[ref=e\d+\]/;
const HEADING_REACH = 10;

type Side = Pick<Outline, "lines" | "leads">;

/** A stretch that differs, by the places of its lines. `at` is the place of the line that follows it now. */
interface Hunk {
  added: number[];
  removed: number[];
  at: number;
}

const refOf = (line = "") => REF.exec(line)?.[0];
const depthOf = (line = "") => line.length - line.trimStart().length;
const withoutNumbers = (line = "") => line.trim().replace(/\d+/g, "");

/** A ref that only one side has says nothing of whether two lines are the same. */
function toKeys(lines: string[], others: string[]): string[] {
  const shared = new Set(others.map(refOf));
  return lines.map((line) => (shared.has(refOf(line)) ? line : line.replace(REF, " [ref]")).trim());
}

/** The stretch of `after` whose lines have changed places. A line that occurs twice says nothing about order. */
function findReordered(before: string[], after: string[]): number[] {
  const listUnique = (keys: string[]) => {
    const groups = Map.groupBy(keys, (key) => key);
    return new Set([...groups.keys()].filter((key) => key !== "…" && groups.get(key)?.length === 1));
  };
  const [old, now] = [listUnique(before), listUnique(after)];
  const oldOrder = [...old].filter((key) => now.has(key));
  const moved = new Set([...now].filter((key) => old.has(key)).filter((key, index) => key !== oldOrder[index]));
  const hasMoved = (key: string) => moved.has(key);
  return moved.size > 0 ? [...after.keys()].slice(after.findIndex(hasMoved), after.findLastIndex(hasMoved) + 1) : [];
}

function align(before: string[], after: string[]): { hunks: Hunk[]; places: Map<number, number> } | undefined {
  const parts = diffArrays(before, after, { maxEditLength: MAX_EDITS });
  if (!parts) return undefined;
  const hunks: Hunk[] = [];
  const places = new Map<number, number>();
  let [old, now] = [0, 0];
  for (const { added, removed, value } of parts) {
    if ((added || removed) && hunks.at(-1)?.at !== now) hunks.push({ added: [], removed: [], at: now });
    const hunk = hunks.at(-1);
    for (const key of value) {
      if (!added && !removed) places.set(old, now);
      else if (key !== "…") hunk?.[added ? "added" : "removed"].push(added ? now : old);
      if (!added) old++;
      if (!removed) now++;
    }
    if (hunk && added) hunk.at = now;
  }
  return { hunks, places };
}

/** The places of the lines that say where a line stands. */
function listContext({ lines, leads }: Side, place: number): number[] {
  const lead = leads.get(place);
  const outer = lead === undefined ? undefined : leads.get(lead);
  const above = lines.slice(0, place);
  const parent = above.findLastIndex((line) => depthOf(line) < depthOf(lines[place]));
  const heading = above.findLastIndex((line) => line.trimStart().startsWith("heading "));
  const isLoose = lead === undefined && heading > parent && place - heading <= HEADING_REACH;
  // A bare number means little without what comes before it.
  const isBare = /^\s*"\P{L}*"$/u.test(lines[place] ?? "");
  return [lead, outer, parent, isLoose ? heading : -1, isBare ? place - 1 : -1].flatMap((at = -1) =>
    at < 0 ? [] : at,
  );
}

function shorten(line: string): string {
  return line.length > 120 ? `${line.slice(0, 120).replace(/\S*$/, "")}…` : line;
}

/** Undefined if so much differs that the whole outline is clearer. */
export function writeChanges(before: Side, after: Side): string[] | undefined {
  const [oldKeys, newKeys] = [toKeys(before.lines, after.lines), toKeys(after.lines, before.lines)];
  const { hunks, places } = align(oldKeys, newKeys) ?? {};
  if (!hunks || !places) return undefined;
  const reordered = findReordered(oldKeys, newKeys);
  if (reordered.length > 0) dropMoved(hunks, oldKeys, newKeys);
  const added = new Set(hunks.flatMap((hunk) => hunk.added));
  // A line that has changed and kept its ref is shown only as it is now.
  const changedRefs = new Set([...added].flatMap((place) => refOf(after.lines[place]) ?? []));
  // Lines at the outline's edge go because others have taken their room.
  const isAtEdge = ({ at }: Hunk) => [at - 1, at].some((place) => newKeys[place] === "…");
  const removed = hunks
    .flatMap((hunk) => (isAtEdge(hunk) && added.size > hunk.added.length ? [] : hunk.removed))
    .filter((old) => !changedRefs.has(refOf(before.lines[old]) ?? ""));
  const renewed = [...places].flatMap(([old, now]) =>
    refOf(before.lines[old]) === refOf(after.lines[now]) ? [] : now,
  );
  const size = added.size + reordered.length + renewed.length;
  if (size > after.lines.length * 0.6 || removed.length > after.lines.length) return undefined;

  const numbered = new Set([...added].map((place) => withoutNumbers(newKeys[place])));
  const isRenumbered = (old: number) => numbered.has(withoutNumbers(oldKeys[old]));
  const told = new Set(
    removed.toSorted((one, other) => +isRenumbered(one) - +isRenumbered(other)).slice(0, MAX_REMOVED),
  );
  const entries: { at: number; line: string }[] = [];
  const shown = new Set([...added].flatMap((place) => [place, ...listContext(after, place)]));
  for (const hunk of hunks) {
    const own = hunk.removed.filter((old) => told.has(old));
    for (const old of own) {
      for (const place of listContext(before, old)) shown.add(places.get(place) ?? -1);
      const comesFirst = !isRenumbered(old) && hunk.removed.some(isRenumbered);
      const at = (comesFirst ? (hunk.added[0] ?? hunk.at) : hunk.at) - 0.5;
      entries.push({ at, line: `- ${shorten(before.lines[old]?.trim() ?? "")}` });
    }
  }
  for (const at of shown) if (at >= 0) entries.push({ at, line: `${added.has(at) ? "+" : " "} ${after.lines[at]}` });
  const list = (title: string, some: number[]) =>
    some.length > 0 ? [title, ...some.map((at) => `  ${after.lines[at]}`)] : [];
  const withContext = renewed
    .slice(0, MAX_NEW_REFS)
    .flatMap((place) => [after.leads.get(place) ?? place, place])
    .filter((place) => !added.has(place));
  return [
    ...entries.sort((one, other) => one.at - other.at).map(({ line }) => line),
    ...(removed.length > told.size ? [`- and ${removed.length - told.size} more lines`] : []),
    ...list("In a new order:", reordered),
    ...list(
      "With new refs:",
      [...new Set(withContext)].sort((one, other) => one - other),
    ),
    ...(renewed.length > MAX_NEW_REFS ? [`  and ${renewed.length - MAX_NEW_REFS} more, which read_page shows`] : []),
  ];
}

/** Takes out of the hunks the lines that only stand elsewhere now. */
function dropMoved(hunks: Hunk[], oldKeys: string[], newKeys: string[]): void {
  const gone = Map.groupBy(
    hunks.flatMap(({ removed }) => removed),
    (old) => oldKeys[old],
  );
  const moved = new Set<number | undefined>();
  for (const hunk of hunks) {
    hunk.added = hunk.added.filter((place) => {
      const old = gone.get(newKeys[place])?.shift();
      moved.add(old);
      return old === undefined;
    });
  }
  for (const hunk of hunks) hunk.removed = hunk.removed.filter((old) => !moved.has(old));
}
