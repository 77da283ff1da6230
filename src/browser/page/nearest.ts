// What a page has in place of a target that matched nothing, or too much.
import type { Control, PageApi, Wanted } from "../page-api.ts";
import { nameByHint, nameByText } from "./hint.ts";
import { elementOf } from "./nodes.ts";
import { findRecord, listTitles } from "./records.ts";
import { identify } from "./roles.ts";
import { listWanted, nameRecord } from "./twins.ts";
import { fold } from "./wording.ts";

const SHOWN = 8;
const COMPARED = 300;

function describe(element: Element): Control {
  const within = nameRecord(element, findRecord(element)).join(" | ") || listTitles(element)[0]?.text;
  const identity = identify(element);
  return { ...identity, name: identity.name || nameByText(element, identity.role) || nameByHint(element), in: within };
}

function listPairs(text: string): Set<string> {
  const padded = ` ${fold(text)} `;
  return new Set(Array.from({ length: padded.length - 1 }, (_, at) => padded.slice(at, at + 2)));
}

/** The likest first, by the share of pairs of letters that two texts have in common. */
function sortByLikeness(elements: Element[], wanted: string, textOf: (element: Element) => string): Element[] {
  const pairs = listPairs(wanted);
  const scored = elements.map((element) => {
    const own = listPairs(textOf(element));
    return { element, score: own.intersection(pairs).size / (own.size + pairs.size) };
  });
  return scored.sort((a, b) => b.score - a.score).map(({ element }) => element);
}

function listNearest({ role, name, in: within }: Wanted): Element[] {
  const twins = listWanted({ role, name }, COMPARED);
  if (twins.length > 0) return sortByLikeness(twins, within ?? "", (element) => describe(element).in ?? "");
  if (name === undefined) return [];
  const ofOtherRoles = listWanted({ name }, 2);
  const others = sortByLikeness(listWanted({ role }, COMPARED), name, (element) => identify(element).name);
  // A list repeats its controls in every row, which would crowd out all other names.
  const byName = Map.groupBy(others, (element) => identify(element).name);
  return [...ofOtherRoles, ...byName.values().flatMap((same) => same.slice(0, 1))];
}

export const listPlaces: PageApi["listPlaces"] = (wanted) => {
  const elements = Array.isArray(wanted) ? wanted.flatMap((id) => elementOf(id) ?? []) : listNearest(wanted);
  return elements.slice(0, SHOWN).map(describe);
};
