// A custom list that takes no typing: Belay opens it, and finds the option that a person would press.
import type { FillPlan, PageApi } from "../../page-api.ts";
import { findFace } from "../aim.ts";
import { elementOf, idOf } from "../nodes.ts";
import { readPieces } from "../pieces.ts";
import { followRedraw, markTarget } from "../redraws.ts";
import { nextFrame } from "../rest.ts";
import { isMenuTrigger, statedRoleOf } from "../roles.ts";
import { isDisabled, readValue } from "../states.ts";
import { readText, tidy } from "../text.ts";
import { is, isShown, isWithin, lineageOf, listRoots, queryAll } from "../tree.ts";
import { fold, toWords } from "../wording.ts";
import { readBackWith } from "./typing.ts";

const OPTIONS = "[role=option], [role^=menuitem], [role=treeitem]";
const LIST_CLASS = /drop-?down|select(?!ed)|combo/i;
const MAX_SIMILAR = 10;
const MAX_SCROLLS = 60;

let opening: { control: Element; isOpen: boolean; shownBefore: Set<Element> } | undefined;

/** Nothing that might be a plain button counts, since `fill` presses it. */
function isList(element: Element): boolean {
  const role = statedRoleOf(element);
  if (role === "combobox" || role === "listbox" || isMenuTrigger(element)) return true;
  if (is(element, "[aria-haspopup]:is([aria-haspopup=listbox], [aria-haspopup=menu], [aria-haspopup=true])"))
    return true;
  if (is(element, "a[href], [type=submit], form button:not([type=button])")) return false;
  const names = lineageOf(element)
    .take(2)
    .map((part) => part.getAttribute("class") ?? "")
    .toArray();
  return !/item|option/i.test(names[0] ?? "") && LIST_CLASS.test(role === "button" ? `${names[0]}` : names.join(" "));
}

function isFloating(element: Element): boolean {
  return /fixed|absolute/.test(getComputedStyle(element).position);
}

/** The shown elements whose whole text is the label, or the options that they are in. */
function listLabelled(label: string, isPart = false): Element[] {
  const wanted = fold(tidy(label));
  const fits = (text: string) => (isPart ? fold(text).includes(wanted) : fold(tidy(text)) === wanted);
  const found = new Set(queryAll(OPTIONS).filter((one) => fits(one.ariaLabel ?? one.textContent)));
  for (const root of listRoots()) {
    const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const { nodeValue, parentElement: holder } = texts.currentNode;
      if (holder && fits(nodeValue ?? "")) found.add(holder.closest(OPTIONS) ?? holder);
    }
  }
  return [...found].filter(isShown);
}

/** What the closed control shows. An input that only takes keys has it in a box around it. */
function readFace(control: Element): string[] {
  const own = control instanceof HTMLInputElement ? control.value : readValue(control);
  if (own || statedRoleOf(control) === "listbox") return [own ?? ""];
  const face = control instanceof HTMLInputElement ? (findFace(control) ?? control).parentElement : control;
  const skip = (part: Element) =>
    is(part, `${OPTIONS}, [role=listbox]`) || (part.childElementCount > 1 && isFloating(part));
  const pieces = readPieces([...((face?.shadowRoot ?? face)?.childNodes ?? [])], {
    chars: 1000,
    nodes: 200,
    skip,
    isApart: () => true,
  });
  return pieces.map(({ text }) => text);
}

export function planChoice(control: Element, value: string): FillPlan | undefined {
  if (!isList(control)) return undefined;
  const id = idOf(control);
  const isOpen =
    control.ariaExpanded === "true" || (statedRoleOf(control) === "listbox" && control.ariaExpanded === null);
  opening = { control, isOpen, shownBefore: new Set(listLabelled(value, true)) };
  markTarget(id, control);
  return { by: "choosing", id, isOpen };
}

function isChosen(option: Element): boolean {
  return option.ariaSelected === "true" || option.ariaChecked === "true";
}

/** The best of these ways that finds anything counts. A page that is drawn anew makes all its text look new. */
function listCandidates(id: number, label: string, isPart = false): Element[] {
  const control = elementOf(id);
  if (!opening) return [];
  const { isOpen, shownBefore } = opening;
  const listIds = `${control?.getAttribute("aria-controls")} ${control?.getAttribute("aria-owns")}`.split(" ");
  const lineages = listLabelled(label, isPart).map((option) => ({ option, parts: lineageOf(option).toArray() }));
  const isApart = (part: Element) => !control || !isWithin(control, part);
  const ways: ((option: Element, parts: Element[]) => boolean)[] = [
    (option, parts) =>
      is(option, OPTIONS) && parts.some((part) => part === control || (part.id && listIds.includes(part.id))),
    (option) => is(option, OPTIONS) && !shownBefore.has(option) && !isOpen,
    (option, parts) => (isOpen || !shownBefore.has(option)) && parts.some((part) => isApart(part) && isFloating(part)),
    (option, parts) =>
      !shownBefore.has(option) && control === opening?.control && parts.every((part) => part !== control),
  ];
  const found = ways.values().map((way) => lineages.filter(({ option, parts }) => way(option, parts)));
  return found.find((some) => some.length > 0)?.map(({ option }) => option) ?? [];
}

/** A long list draws only the options in view. */
async function scrollToOption(id: number, label: string): Promise<Element[]> {
  const last = queryAll(OPTIONS).findLast(isShown);
  const scrolls = (part: Element) =>
    part.scrollHeight > part.clientHeight * 1.5 && getComputedStyle(part).overflowY !== "visible";
  const panel = last && lineageOf(last).take(5).find(scrolls);
  for (let step = 0; panel && step < MAX_SCROLLS && step * panel.clientHeight < panel.scrollHeight; step++) {
    panel.scrollTo({ top: step * panel.clientHeight, behavior: "instant" });
    await nextFrame().then(nextFrame);
    const found = listCandidates(id, label);
    if (found.length > 0) return found;
  }
  return [];
}

export const findOption: PageApi["findOption"] = async (id, label) => {
  followRedraw(id);
  const shown = listCandidates(id, label);
  const [option, ...others] = shown.length > 0 ? shown : await scrollToOption(id, label);
  const refuse = (fault: string, closes = false) => ({ obstacle: fault, lasting: true, closes });
  if (!option) {
    const similar = listCandidates(id, label, true).slice(0, MAX_SIMILAR);
    const names = similar.map((one) => JSON.stringify(readText(one, 80))).join(", ");
    return refuse(
      `it shows no option ${JSON.stringify(label)}. ${names ? `Similar: ${names}` : "Its list is left open"}.`,
      names !== "",
    );
  }
  if (others.length > 0)
    return refuse(`it has ${others.length + 1} options ${JSON.stringify(label)}. Click the one you mean.`);
  if (isDisabled(option)) return refuse(`its option ${JSON.stringify(label)} is disabled.`, true);
  const face = () => {
    const control = elementOf(id);
    return control && readFace(control);
  };
  const before = face()?.join(" ");
  readBackWith(id, () => {
    const pieces = face();
    const now = pieces?.join(" ");
    const isNew = now !== before && toWords(now ?? "").includes(toWords(label));
    const isTaken = isNew || pieces?.some((piece) => toWords(piece) === toWords(label));
    if (isTaken || (option.isConnected && isChosen(option))) return { value: label, hidden: false, spread: false };
    // A menu never shows what was chosen.
    return now !== undefined && statedRoleOf(opening?.control ?? option) === "combobox"
      ? { value: now, hidden: false, spread: false }
      : null;
  });
  const isOneOfMany = option.closest("[aria-multiselectable=true], [role=menuitemcheckbox]") !== null;
  return { id: idOf(option), needsPress: !(isOneOfMany && isChosen(option)) };
};
