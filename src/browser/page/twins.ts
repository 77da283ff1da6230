// Finds controls by role, name and the text around them, and chooses the text that tells a control from its twins.
import type { Address, Identity, PageApi, Wanted } from "../page-api.ts";
import { nameByHint, nameByText } from "./hint.ts";
import { findModal, isInert } from "./layers.ts";
import { usableIdOf } from "./nodes.ts";
import { joinPieces, readPieces } from "./pieces.ts";
import { findRecord, ITEMS, listKeys, listTitles, type PageRecord, ROWS } from "./records.ts";
import {
  ariaRoleOf,
  BARE_ROLES,
  CONTROL_ROLES,
  FIELD_ROLES,
  hasLine,
  identify,
  nameOf,
  roleOf,
  statedRoleOf,
} from "./roles.ts";
import { TABLES } from "./table-grid.ts";
import { tidy } from "./text.ts";
import { is, isShown, listRoots, parentOf, queryAll } from "./tree.ts";
import { fold, splitAtTimes, toWords } from "./wording.ts";

const PLAIN_CONTROLS = ":is(a[href], button):not([role], [aria-label], [aria-labelledby], [contenteditable])";
const TAGS_OF_ROLE: Record<string, string> = {
  button: "button, summary, input:is([type=submit], [type=button], [type=reset], [type=image])",
  link: "a, area",
  heading: "h1, h2, h3, h4, h5, h6",
  row: "tr",
  table: "table",
  img: "img",
  textbox: "input:not([type=checkbox], [type=radio], [type=hidden]), textarea",
  checkbox: "input[type=checkbox], label",
  radio: "input[type=radio], label",
};
const MAX_PARTS = 4;
const ANY_NAMED = "a, area, button, summary, input, select, textarea, img, table, dialog, h1, h2, h3, h4, h5, h6";
/** Their `in` may also be words of their own. */
const CONTAINERS = `${ITEMS}, table, dialog, form, section, fieldset, [role]:is([role$=dialog], [role$=grid], [role=table], [role=alert], [role=status], [role=region], [role=group])`;
/** What a label carries beside its words, as in "Password:", "Email *" and "Next ›". */
const LABEL_MARKS = /^[*«‹←\s]+|(?:[:*»›→\s]|\.{3}|\((?:required|optional)\))+$/g;

interface Search {
  role?: string;
  name?: string;
  /** The marks around a label do not count, and a table also goes by the heading above it. */
  isLoose?: boolean;
  /** The name is the hint of a nameless element, or the text that it shows. */
  isHint?: boolean;
  /** A quick test that comes before the costly ones. */
  mayMatch?: (element: Element) => boolean;
}

/** An icon font draws a word, such as "add", as a sign. It is in the name, but nobody who sees the page would give it. */
function dropIcons(element: Element, name: string): string {
  const words = [...element.querySelectorAll("[class*=material-], [class*=icon]")].map((icon) =>
    icon.textContent.trim(),
  );
  return tidy(words.reduce((rest, word) => (/^[a-z\d_]+$/.test(word) ? rest.replace(word, "") : rest), name)) || name;
}

function* listNamed({ role = "", name, isHint, isLoose, mayMatch }: Search): Generator<Element> {
  const isBare = BARE_ROLES.has(role) || role === "text" || role === "scrollable";
  const usual =
    role === ""
      ? ANY_NAMED
      : (TAGS_OF_ROLE[role] ?? (CONTROL_ROLES.has(role) ? ":not(div, span, td, tr, li, a, p)" : "*"));
  // The outline puts bars between the texts of a row that is pressed as a whole.
  const simplify = (text: string) =>
    (isLoose && fold(text).replace(LABEL_MARKS, "").replaceAll(" | ", " ")) || fold(text);
  const wanted = name === undefined ? undefined : simplify(tidy(name));
  const firstWord = isHint ? "" : (wanted?.split(/[ …]/)[0] ?? "");
  const modal = findModal();
  const isWanted = (text: string) => wanted === undefined || simplify(text) === wanted;
  const matches = (element: Element) => {
    if (role === "text") {
      const hasText = [...element.childNodes].some((child) => child instanceof Text && /\S/.test(child.data));
      if (!hasText || !fold(element.textContent).includes(firstWord)) return false;
    } else if (
      role &&
      (isBare ? roleOf(element) : hasLine(role) ? statedRoleOf(element) : ariaRoleOf(element)) !== role
    )
      return false;
    if (!(isShown(element) || role === "file" || element.localName === "area")) return false;
    if (isHint && !isWanted(nameByHint(element)) && !(wanted && isWanted(nameByText(element, role)))) return false;
    const isPlain = role !== "" && role !== "text" && !hasLine(role);
    const identity = isPlain ? { role, name: wanted === undefined ? "" : nameOf(element, role) } : identify(element);
    const title = isLoose && is(element, TABLES) && !identity.name ? listTitles(element)[0]?.text : undefined;
    const isNamed = isHint
      ? identity.name === ""
      : isWanted(title ?? (isLoose ? dropIcons(element, identity.name) : identity.name));
    return (
      (role === "" ? identity.role !== "text" : identity.role === role) && isNamed && !isInert(element, modal ?? null)
    );
  };
  /** The text of a plain link or button is its name, which spares the thousands in a table the full computation. */
  const matchesIfPlain = (element: Element) => {
    const text = element.firstElementChild || isBare || modal || isHint ? "" : tidy(element.textContent);
    if (!text || text.length > 100 || !is(element, PLAIN_CONTROLS)) return undefined;
    const isRole = role === "" || role === (element.localName === "a" ? "link" : "button");
    return isRole && isWanted(text) && isShown(element) && !element.closest("[inert]");
  };
  for (const element of queryAll(isBare ? "*" : `${usual}, [role], [contenteditable]`)) {
    if (mayMatch?.(element) !== false && (matchesIfPlain(element) ?? matches(element))) yield element;
  }
}

/** `|` separates texts that must all be there. A text in double quotes must be the whole of a cell or a line. */
function splitParts(within: string): { words: string; isWhole: boolean }[] {
  const parts = within.split("|").map((part) => ({ words: toWords(part), isWhole: /^\s*".*"\s*$/.test(part) }));
  return parts.filter(({ words }) => words.trim());
}

/** Makes the test of whether the control stands in a given text. */
function readSurroundings(control: Element, record = findRecord(control)): (within: string) => boolean {
  const isRow = is(control, ROWS);
  const inner = is(control, CONTAINERS) ? readPieces([control], { chars: 3000, nodes: 600 }) : [];
  const own = toWords(joinPieces([...(record?.pieces ?? []), ...inner]));
  let keys: string[] | undefined;
  let titles: { words: string; isStated: boolean }[] | undefined;
  return (within) => {
    const found = splitParts(within).map(({ words, isWhole }) => {
      if (isWhole) keys ??= [...(record ? listKeys(record, control) : []), ...inner].map(({ text }) => toWords(text));
      if (isWhole ? keys?.includes(words) : own.includes(words)) return "surely";
      titles ??= listTitles(control).map(({ text, isStated }) => ({ words: toWords(text), isStated }));
      const near = titles.filter((title) => (isWhole ? title.words === words : title.words.includes(words)));
      if (near.length === 0) return "not";
      // A heading above a list may name the row that has just been removed from it.
      return isRow || record?.kind === "row" || (record && !near.some(({ isStated }) => isStated))
        ? "nearby"
        : "surely";
    });
    return found.includes("surely") && !found.includes("not");
  };
}

/** Rules out, by its raw text alone, a table's row that has none of these words. */
function screenRows(within: string): Search["mayMatch"] {
  if (listRoots().length > 1) return undefined;
  const longest = splitParts(within).map(({ words }) =>
    words.split(" ").reduce((a, b) => (b.length > a.length ? b : a)),
  );
  let last: { row: Element; mayMatch: boolean } | undefined;
  return (element) => {
    const row = element.closest(ROWS);
    if (!row) return true;
    if (last?.row !== row) {
      const raw = row.textContent;
      const text = fold(raw);
      // A row with no words but the control's own is not the control's record.
      const isBare = () => raw.trim().length === element.textContent.trim().length;
      last = { row, mayMatch: longest.some((word) => text.includes(word)) || isBare() };
    }
    return last.mayMatch;
  };
}

/** The ways to read a target, from the letter of it to the loosest. The first that finds anything counts. */
function* listSearches({ role, name }: Wanted): Generator<Search> {
  yield { role, name };
  if (role === "table") yield* ["grid", "treegrid"].map((grid) => ({ role: grid, name }));
  if (!name) return;
  if (role) yield { role, name, isHint: true };
  yield { role, name, isLoose: true };
  if (!role) yield { role: "text", name };
}

export function listWanted({ in: within, ...wanted }: Wanted, limit: number): Element[] {
  const mayMatch = within === undefined ? undefined : screenRows(within);
  const isThere = (element: Element) => within === undefined || readSurroundings(element)(within);
  const list = (search: Search) =>
    listNamed({ ...search, mayMatch })
      .filter(isThere)
      .take(limit)
      .toArray();
  return (
    listSearches(wanted)
      .map(list)
      .find((found) => found.length > 0) ?? []
  );
}

export const findNamed: PageApi["findNamed"] = (wanted, limit) => listWanted(wanted, limit).map(usableIdOf);

/** The fewest texts that say which record this is, whatever else the page holds. */
export function nameRecord(control: Element, record: PageRecord | undefined): string[] {
  const keys = record ? listKeys(record, control) : [];
  const strong = keys.filter(({ isWeak }) => !isWeak);
  // A dialog's title is often the same for every item, and its next line names the item.
  const chosen = strong.length > 0 ? strong.slice(0, record?.kind === "dialog" ? 2 : 1) : keys.slice(0, 3);
  return [...new Set(chosen.map(({ text }) => text))];
}

/** Two links to one address, or two buttons that submit one form in the same way. */
function actsAlike(one: Element, other: Element): boolean {
  const dataOf = (element: Element) => JSON.stringify({ ...(element instanceof HTMLElement && element.dataset) });
  if (dataOf(one) !== dataOf(other)) return false;
  if (one instanceof HTMLAnchorElement && other instanceof HTMLAnchorElement) {
    return one.href === other.href && /^(?!#?$|#!|javascript:)/.test(one.getAttribute("href") ?? "");
  }
  const formOf = (element: Element) => is(element, "[type=submit]") && Reflect.get(element, "form");
  const isSame = (name: string) => one.getAttribute(name) === other.getAttribute(name);
  return (
    Boolean(formOf(one)) && formOf(one) === formOf(other) && ["name", "value", "formaction", "onclick"].every(isSame)
  );
}

/** How to find this control again. A nameless one goes by its hint, and by its text only if that is not enough, since the text may be its value. */
export function addressOf(control: Element, identity: Identity, record: PageRecord | undefined): Address {
  const address = addressAs(identity.name || nameByHint(control), control, identity, record);
  const text = address.of && !identity.name && nameByText(control, identity.role);
  return text ? addressAs(text, control, identity, record) : address;
}

function addressAs(name: string, control: Element, { role, name: own }: Identity, record?: PageRecord): Address {
  const parts = nameRecord(control, record);
  const search = {
    role,
    name,
    isHint: name !== own,
    mayMatch: parts.length > 0 ? screenRows(parts.join("|")) : undefined,
  };
  const twins = listNamed(search).take(500).toArray();
  const others = twins.filter((twin) => twin !== control);
  // A bar that is repeated above and below a list is no item of a list.
  const isOfPage = !record || (others.length > 0 && record.kind === "card" && !control.closest(ITEMS));
  if (isOfPage && others.every((twin) => actsAlike(twin, control))) return { role, name };

  let rivals = others.map((element) => ({ element, standsIn: readSurroundings(element) }));
  const narrow = (texts: string[]) => rivals.filter(({ standsIn }) => texts.length === 0 || standsIn(texts.join("|")));
  rivals = narrow(parts);
  if (rivals.length > 0) {
    const standsIn = readSurroundings(control, record);
    const keys = record ? listKeys(record, control) : [];
    const texts = (isWeak: boolean) => keys.filter((key) => key.isWeak === isWeak).map(({ text }) => text);
    const titles = listTitles(control).map(({ text }) => text);
    for (const text of [...texts(false), ...titles, ...texts(true)].flatMap((text) => [text, `"${text}"`])) {
      const tried = [...parts.filter((part) => `"${part}"` !== text), text];
      if (rivals.length === 0 || tried.length > MAX_PARTS) break;
      const left = narrow(tried);
      if (left.length === rivals.length || !standsIn(tried.join("|"))) continue;
      rivals = left;
      parts.splice(0, parts.length, ...tried);
    }
  }
  const address = { role, name, ...(parts.length > 0 && { in: parts.join(" | ") }) };
  if (rivals.length === 0) return address;
  const alike = twins.filter((twin) => twin === control || rivals.some(({ element }) => element === twin));
  const isListed = !FIELD_ROLES.has(role) && rivals.some(({ element }) => isInSameList(element, control, record));
  return {
    ...address,
    of: rivals.length + 1,
    ...(!isListed && alike.includes(control) && { nth: alike.indexOf(control) }),
  };
}

/** In a list the next item moves up when one goes, and the list may fill up again, so a position proves nothing. */
function isInSameList(twin: Element, control: Element, record: PageRecord | undefined): boolean {
  if (record?.kind !== "dialog" && record?.nodes.some((node) => node.contains(twin))) return false;
  if (!record && actsAlike(twin, control)) return false;
  let [mine, theirs]: (Element | null)[] = [control, twin];
  while (mine && theirs && mine !== theirs) {
    if (mine.localName !== theirs.localName) return false;
    [mine, theirs] = [parentOf(mine), parentOf(theirs)];
  }
  return mine === theirs;
}

/** A name without the countdown that it may carry, as in "Resend in 20 s". */
export function steadyName(name: string): string {
  return tidy(splitAtTimes(name).join(" ")) || name;
}
