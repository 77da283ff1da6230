// The row, card or dialog that a control stands in, which is called its record here, and the words that it goes by.
import { isInline, type Piece, readPieces } from "./pieces.ts";
import { readText, shorten, tidy } from "./text.ts";
import { boxOf, is, isWithin, lineageOf, parentOf, readOwn } from "./tree.ts";
import { BARE_CLOCK, dropTimes, MONEY, splitAtTimes, TIMERS } from "./wording.ts";

export interface PageRecord {
  /** One element, or a run of siblings where rows have no element of their own. */
  nodes: Node[];
  kind: "row" | "card" | "dialog";
  pieces: Piece[];
}

export const ROWS = "tr, [role=row]";
export const ITEMS = `${ROWS}, li, article, [role=listitem], [role=article], [role=treeitem]`;
export const HEADINGS = "h1, h2, h3, h4, h5, h6, legend, caption, [role=heading]";
export const BUTTONS = "button, [role=button], [role=menuitem], input:is([type=submit], [type=button], [type=image])";
const TEXT_FIELDS =
  "textarea, input:not([type=hidden], [type=checkbox], [type=radio], [type=submit], [type=button], [type=number])";
const CARD_CLASS = /(?:^|[\s_-])(?:card|item|row|tile|entry|product)(?:\s|$)|[a-z](?:Card|Item|Row)(?:[\s_-]|$)/;
const DIALOG_CLASS = /(?:^|[\s_-])(?:modal|dialog|popup|drawer)(?:[_-](?:overlay|backdrop|container))?(?:\s|$)/i;
const VERBS =
  /^(?:quick )?(?:edit|view|delete|remove|trash|open|show|details|more|copy|download|preview|select|cancel|approve|reject|change|reply|share)$/i;
const STATES =
  /^(?:(?:in|de)?activ(?:e|ated)|(?:en|dis)abled|pending|draft|published|open|closed|(?:un)?paid|new|done|failed|approved|rejected|o(?:n|ff)line|yes|no|true|false|sale|in stock|sold out|admin|member|owner)$/i;
const COUNTS = /^\d+ (?:open |closed |new )?(?:items?|results?|comments?|issues?|replies|(?:of \d+ )?selected)\b/i;
const DATED = /\b(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|\d[-/.]\d+[-/.]\d/i;
const KEY_CHARS = 80;
const MAX_LEVELS = 14;

function classOf(element: Element): string {
  return readOwn(element, "className").toString();
}

export function isDialog(element: Element): boolean {
  if (is(element, "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]")) return true;
  if (!DIALOG_CLASS.test(`${classOf(element)} ${readOwn(element, "id")}`) || is(element, "html, body")) return false;
  return is(element, ".modal, #modal") || /fixed|absolute/.test(getComputedStyle(element).position);
}

export function isCard(element: Element): boolean {
  return is(element, ITEMS) || CARD_CLASS.test(classOf(element));
}

export function looksAlike(one: Element, other: Element): boolean {
  if (one.localName !== other.localName) return false;
  const [mine, theirs] = [readOwn(one, "classList"), readOwn(other, "classList")];
  return mine.length === 0 || theirs.length === 0 || mine.values().some((name) => theirs.contains(name));
}

/** Up to `count` siblings on each side. */
export function listNeighbours(element: Element, count: number): Element[] {
  return (["previousElementSibling", "nextElementSibling"] as const).flatMap((side) => {
    const found: Element[] = [];
    for (let at = readOwn(element, side); at && found.length < count; at = readOwn(at, side)) found.push(at);
    return found;
  });
}

/** Whether `part` is or holds an element like the control. It goes by the markup, which costs less than a name. */
function holdsTwin(part: Element, control: Element): boolean {
  const sign = (element: Element) =>
    tidy(element.textContent) ||
    element.ariaLabel ||
    ["name", "placeholder", "type", "class"]
      .map((name) => element.getAttribute(name))
      .find(Boolean)
      ?.replace(/\d+/g, "");
  const own = sign(control);
  const alike = [part, ...part.querySelectorAll(CSS.escape(control.localName)).values().take(30)];
  return alike.some((other) => other.localName === control.localName && sign(other) === own);
}

function toRecord(nodes: Node[], kind: PageRecord["kind"]): PageRecord {
  const [first] = nodes;
  const isNested = (element: Element) =>
    element !== first &&
    element.localName === first?.nodeName.toLowerCase() &&
    is(element, ITEMS) &&
    element.querySelector(`${BUTTONS}, a[href]`) !== null;
  const skip = (element: Element) =>
    is(element, TIMERS) ||
    isNested(element) ||
    (kind !== "dialog" && is(element, "[role=alert], [aria-live=assertive]"));
  const isApart = (element: Element) => is(element, `${BUTTONS}, a, label, time, [onclick]`) || touchesSibling(element);
  return { nodes, kind, pieces: readPieces(nodes, { chars: 3000, nodes: 600, skip, isApart }) };
}

/** `<span>Ann</span><span>Admin</span>` is two words, which a margin usually keeps apart. */
function touchesSibling(element: Element): boolean {
  const isLikeIt = (other: Node | null) => other instanceof Element && isInline(other, getComputedStyle(other));
  return isLikeIt(element.previousSibling) || isLikeIt(element.nextSibling);
}

function isAbout({ text, holder }: Piece, control: Element): boolean {
  if (isWithin(holder, control) || VERBS.test(text) || !/[\p{L}\p{N}]/u.test(dropTimes(text) || text)) return false;
  const owner = holder.closest(`${BUTTONS}, [role=menu], label`);
  if (owner instanceof HTMLLabelElement) return !owner.control || is(owner.control, "[type=checkbox], [type=radio]");
  return !owner || isWithin(control, owner);
}

function isLevelWith(node: Node, control: Element): boolean {
  const [one, other] = [boxOf(node), boxOf(control)];
  return one.top < other.bottom - 2 && other.top < one.bottom - 2;
}

/** The siblings on the control's line, in a list or a grid whose rows have no elements. */
function listRun(part: Element, control: Element): Node[] {
  const run: Node[] = [part];
  for (const side of ["previousSibling", "nextSibling"] as const) {
    for (let at = part[side], steps = 0; at && steps < 16; at = at[side], steps++) {
      if (!(at instanceof Element || at instanceof Text) || !at.textContent?.trim()) continue;
      if (!isLevelWith(at, control) || (at instanceof Element && holdsTwin(at, control))) break;
      run[side === "nextSibling" ? "push" : "unshift"](at);
    }
  }
  return run;
}

/** A box that nothing marks as a row or card is one if it is short, and has a title or words on the control's line. */
function isPlainRecord({ nodes: [box], pieces }: PageRecord, control: Element): boolean {
  if (!(box instanceof Element) || box.querySelector(`h1, ${TEXT_FIELDS}`) || pieces.length > 12) return false;
  const isBefore = ({ holder }: Piece) => holder.compareDocumentPosition(control) & Node.DOCUMENT_POSITION_FOLLOWING;
  return pieces.some(
    (piece) =>
      isAbout(piece, control) &&
      isBefore(piece) &&
      (piece.holder.closest(HEADINGS) ||
        isLevelWith(piece.holder === box ? (box.firstChild ?? box) : piece.holder, control)),
  );
}

export function findRecord(control: Element): PageRecord | undefined {
  const lineage = lineageOf(control).toArray();
  const dialog = lineage.slice(1).find(isDialog);
  const end = lineage.findIndex((part) => part === dialog || is(part, "html, body, main, [role=main]"));
  const parts = lineage.slice(0, Math.min(end, MAX_LEVELS));
  const tells = (record: PageRecord) => record.pieces.some((piece) => isAbout(piece, control));
  const find = (kind: PageRecord["kind"], test: (part: Element) => boolean, accepts = tells) =>
    parts
      .values()
      .filter(test)
      .map((part) => toRecord([part], kind))
      .find(accepts);
  const isRepeated = (part: Element) =>
    listNeighbours(part, 3).some((other) => looksAlike(part, other) && holdsTwin(other, control));
  const isDataRow = (part: Element) => is(part, ROWS) && !part.querySelector("table, h1");
  const repeated = parts.find(isRepeated);
  const isOuter = (part: Element) => part !== control && !part.querySelector("h1");
  const isField = is(control, `${TEXT_FIELDS}, select, [contenteditable]`);
  const isNamed = (record: PageRecord) => tells(record) && listKeys(record, control).some(({ isWeak }) => !isWeak);
  const run = repeated && !isCard(repeated) && toRecord(listRun(repeated, control), "card");
  const card = () =>
    (repeated && find("card", (part) => part === repeated)) ??
    (run && run.nodes.length > 1 && tells(run) ? run : undefined) ??
    find("card", (part) => isOuter(part) && (is(part, ITEMS) || isRepeated(part)));
  const looseCard = () =>
    find("card", (part) => isOuter(part) && isCard(part), isNamed) ??
    find(
      "card",
      (part) => isOuter(part) && parts.indexOf(part) <= 4,
      (record) => isPlainRecord(record, control),
    );
  return (
    find("row", isDataRow) ?? card() ?? (dialog ? toRecord([dialog], "dialog") : isField ? undefined : looseCard())
  );
}

/** A column in which other rows repeat a value holds a kind or a state, and not a name. */
function isInSharedColumn(holder: Element, row: Node): boolean {
  const cell = lineageOf(holder).find((part) => parentOf(part) === row);
  if (!cell || !(row instanceof Element)) return false;
  const column = [...row.children].indexOf(cell);
  const texts = [row, ...listNeighbours(row, 5)].flatMap((other) => other.children[column]?.textContent.trim() || []);
  return new Set(texts).size < texts.length;
}

function isOrdinal(text: string, [first]: Node[]): boolean {
  const number = Number(/^#?(\d{1,4})\.?$/.exec(text)?.[1]);
  if (Number.isNaN(number) || !(first instanceof Element)) return false;
  const index = Array.prototype.indexOf.call(first.parentElement?.children ?? [], first);
  return number === index || number === index + 1;
}

/** The texts that could name a record, the best first. A weak one may change, or come to be another record's. */
export function listKeys({ nodes, kind, pieces }: PageRecord, control: Element): { text: string; isWeak: boolean }[] {
  const isTitleLink = (piece: Piece) =>
    kind === "row" && is(control, "a[href]") && isWithin(piece.holder, control) && !VERBS.test(piece.text);
  const keys = pieces.slice(0, 30).flatMap((piece) => {
    if (!(isAbout(piece, control) || isTitleLink(piece)) || isOrdinal(piece.text, nodes)) return [];
    const { holder } = piece;
    const isAside = holder.closest(kind === "row" ? "time, label" : "time, [role=status], [aria-live]");
    const isTitle = kind !== "row" && holder.closest(`${HEADINGS}, [class*=title i], [class*=name i]`);
    const isInside = (found: Element | null | false) =>
      found && nodes.some((node) => node !== found && isWithin(found, node));
    const isShared = kind === "row" && nodes.some((row) => isInSharedColumn(holder, row));
    const pattern = DATED.test(piece.text) ? MONEY : new RegExp(`${MONEY.source}|${BARE_CLOCK.source}`, "gu");
    return splitAtTimes(piece.text).flatMap((part) => [
      ...part.split(pattern).map((words) => {
        const text = words.replace(/^[\s|·•,:;()–—-]+|[\s|·•,:;(–—-]+$/g, "").replaceAll("|", " ");
        const isWeak =
          isInside(isAside) ||
          isShared ||
          (STATES.test(text) && !isInside(isTitle)) ||
          COUNTS.test(text) ||
          !/\p{L}|^#?\d{3,}$/u.test(text);
        return { text, rank: isWeak ? 2 : isInside(isTitle) ? 0 : 1 };
      }),
      ...(part.match(pattern) ?? []).map((text) => ({ text, rank: 3 })),
    ]);
  });
  return keys
    .filter(({ text }) => /[\p{L}\p{N}]/u.test(text))
    .sort((a, b) => a.rank - b.rank)
    .map(({ text, rank }) => ({ text: shorten(text, KEY_CHARS), isWeak: rank > 1 }));
}

/**
 * What the parts of the page around a control are called, innermost first. A title is `stated` if the markup ties it
 * to its part. A heading that merely comes before may as well be a message about something else.
 */
export function listTitles(control: Element): { text: string; isStated: boolean }[] {
  const titles: { text: string; isStated: boolean }[] = [];
  const add = (text: string | null | undefined, isStated: boolean) => {
    const [first = ""] = splitAtTimes(tidy(text ?? "").replaceAll("|", " "));
    if (first.trim()) titles.push({ text: shorten(first.trim(), KEY_CHARS), isStated });
  };
  for (const part of lineageOf(control).take(30)) {
    if (part !== control) add(readOwn(part, "ariaLabel"), true);
    const isTitled = part !== control && (is(part, "fieldset, table") || isDialog(part));
    const own = isTitled && part.querySelector(isDialog(part) ? HEADINGS : ":scope > :is(legend, caption)");
    if (own) add(readText(own), true);
    let before = readOwn(part, "previousElementSibling");
    for (let steps = 0; before && steps < 12 && !is(part, ITEMS); steps++) {
      const heading = is(before, HEADINGS)
        ? before
        : is(before, "header, [class*=head]") && before.querySelector(HEADINGS);
      if (heading) add(readText(heading), false);
      before = heading ? null : readOwn(before, "previousElementSibling");
    }
  }
  return titles;
}
