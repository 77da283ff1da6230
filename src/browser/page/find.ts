// Searching the whole page. In long lists, items whose raw text cannot match are never walked.
import type { PageApi } from "../page-api.ts";
import { findRoot } from "./read.ts";
import { CONTROL_ROLES, GROUP_ROLES } from "./roles.ts";
import { hidesValue, labelOption, readValue } from "./states.ts";
import { tidy } from "./text.ts";
import { hasSuspects, is, isWithin, lineageOf, listRoots, queryAll } from "./tree.ts";
import { type Draft, type Scope, toLines, Walk } from "./walk.ts";
import { fold } from "./wording.ts";

const MAX_MATCHES = 40;
const LONG_LIST = 30;
const RECORD_CHARS = 400;
const NAMING_ATTRIBUTES = ["aria-label", "alt", "title", "placeholder", "href"];

function isRoleWord(word: string): boolean {
  return CONTROL_ROLES.has(word) || GROUP_ROLES.has(word) || ["heading", "row", "img"].includes(word);
}

function describe({ role, name, value, state, node }: Draft): string {
  const options = node instanceof HTMLSelectElement ? [...node.options].map(labelOption).join(" ") : "";
  return fold(`${role === "text" ? "" : role} ${name} ${value ?? ""} ${state ?? ""} ${options}`).replace(
    /[\s|]+/g,
    " ",
  );
}

function scopeSearch(words: string[], isFull: Scope["isFull"]): Scope {
  const needed = words.filter((word) => !isRoleWord(word));
  const hasAny = (text: string | null | undefined) => text && needed.some((word) => fold(text).includes(word));
  // What an item shows beyond its raw text: attributes, values, shadow roots and frames.
  const named = NAMING_ATTRIBUTES.flatMap((name) =>
    queryAll(`[${name}]`).filter((element) => hasAny(element.getAttribute(name))),
  );
  const filled = queryAll("input, textarea").filter((field) => hasAny(readValue(field)) && !hidesValue(field));
  const hosts = listRoots().flatMap((root) => (root instanceof ShadowRoot ? [root.host] : []));
  const forced = new Set<Node>();
  for (const start of [...named, ...filled, ...hosts, ...queryAll("iframe, slot")]) {
    for (const element of lineageOf(start)) {
      if (forced.has(element)) break;
      forced.add(element);
    }
  }
  const mayMatch = (child: Element) => {
    const text = fold(child.textContent);
    // An item without words is known only by its hint.
    if (!/\S/.test(text)) return needed.every((word) => fold(child.outerHTML).includes(word));
    return needed.every((word) => text.includes(word));
  };
  return {
    *choose(_parent, children) {
      const all = Array.from(children);
      const isList = all.length > LONG_LIST && !all.some((child) => child instanceof Text && /\S/.test(child.data));
      let isSkipping = false;
      for (const child of all) {
        if (!isList || (child instanceof Element && (forced.has(child) || mayMatch(child)))) {
          isSkipping = false;
          yield child;
        } else if (child instanceof Element && !isSkipping) {
          isSkipping = true;
          yield { skipped: child };
        }
      }
    },
    isFull,
    singlesOut: ({ name }) => needed.length > 0 && needed.every((word) => fold(name).includes(word)),
  };
}

/** The lines of the item that holds a match, such as the price and the button beside a product's name. */
function listContext(lines: Draft[], index: number): Draft[] {
  const match = lines[index];
  if (!match) return [];
  let record = match.node;
  for (const element of lineageOf(match.node)) {
    if (element.childElementCount > 12 || tidy(element.textContent).length > RECORD_CHARS) break;
    record = element;
    if (is(element, "tr, li, article, [role=row], [role=listitem]")) break;
  }
  const near = lines.slice(Math.max(0, index - 4), index + 9);
  const context = near.filter((line) => line === match || isWithin(line.node, record));
  const next = lines[index + 1];
  return context.length === 1 && next && match.role !== "row" && !match.usable ? [match, next] : context;
}

export const find: PageApi["find"] = (query, rootId) => {
  const phrase = tidy(fold(query).replace(/["|]/g, " "));
  const words = phrase.split(" ");
  const root = findRoot(rootId);
  let checked = 0;
  let hits = 0;
  const isFull = (lines: Draft[]) => {
    for (const line of lines.slice(checked)) if (describe(line).includes(phrase)) hits++;
    checked = lines.length;
    return hits > MAX_MATCHES;
  };
  const walk = new Walk(scopeSearch(words, isFull), "outline");
  const { lines } = root ? walk.read(root) : walk;
  const texts = lines.map((line) => (line.role === "gap" ? "" : describe(line).replaceAll('"', "")));
  const select = (test: (text: string, index: number) => boolean) =>
    texts.flatMap((text, index) => (text && test(text, index) ? [index] : []));
  const hasWords = (text: string) => words.every((word) => text.includes(word));
  let found = select((text) => text.includes(phrase));
  if (found.length === 0) found = select(hasWords);
  // A phrase may run across a link, or across the pieces of a long text.
  const joinNext = (index: number) => lines.slice(index, index + 3).map(({ name }) => fold(name));
  if (found.length === 0)
    found = select((text, at) => text.includes(words[0] ?? "") && hasWords(joinNext(at).join(" ")));

  const shown = new Set<Draft>();
  for (const index of found.slice(0, MAX_MATCHES)) {
    for (const line of listContext(lines, index)) shown.add(line);
  }
  const matched = new Set(found.map((index) => lines[index]));
  const kept = lines.filter((line) => line.role === "iframe" || (shown.has(line) && line.role !== "gap"));
  return {
    lines: toLines(
      kept.map((line) => ({ ...line, usable: line.usable || matched.has(line), distance: shown.has(line) ? 0 : 1 })),
    ),
    more: walk.stopped || found.length > MAX_MATCHES,
    suspects: hasSuspects(),
    matches: Math.min(found.length, MAX_MATCHES),
  };
};
