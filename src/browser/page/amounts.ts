// The sums of money that a page shows around a control.
import { TOTAL } from "../../protocol/action-words.ts";
import type { ShownValue } from "../page-api.ts";
import { isInline, joinPieces, readPieces, styleIfRead } from "./pieces.ts";
import { BUTTONS, isCard, isDialog, listNeighbours, looksAlike, type PageRecord } from "./records.ts";
import { tidy } from "./text.ts";
import { childrenOf, is, lineageOf, listRoots, readOwn } from "./tree.ts";
import { dropTimes, MAY_BE_MONEY, MONEY, TIMERS } from "./wording.ts";

const MAX_AMOUNTS = 300;
const MAX_NODES = 5000;
/** Of a longer list only both ends are read, where its totals are. */
const LONG_LIST = 200;
const LIST_END = 10;

const skip = (element: Element) => is(element, `del, s, strike, ${TIMERS}`);
const readShown = (node: Node) => joinPieces(readPieces([node], { chars: 400, nodes: 100, skip }));

/** Longer than what is shown of it, since the host redacts a label before it cuts it. */
function toLabel(before: string): string {
  return dropTimes(before.slice(-300).replace(MONEY, " ")).replace(/^[\s,.;:|·)–—-]+|[\s:=(|·–—-]+$/g, "");
}

/** The words before an amount that stands alone, such as the previous cell. */
function findLabel(start: Node): string {
  for (let node: Node | null = start, steps = 0; node && steps < 12; steps++) {
    const before: Node | null = readOwn(node, "previousSibling");
    const label = before ? toLabel(readShown(before)) : "";
    if (/\p{L}/u.test(label)) return label;
    node = before ?? readOwn(node, "parentNode");
  }
  return "";
}

function listChildren(parent: Element): Node[] {
  const children = childrenOf(parent);
  const { slice } = Array.prototype;
  if (readOwn(parent, "childElementCount") <= LONG_LIST) return slice.call(children);
  const [head, tail]: [Node[], Node[]] = [[], []];
  for (let at = parent.firstElementChild; at && head.length < LIST_END; at = at.nextElementSibling) head.push(at);
  for (let at = parent.lastElementChild; at && tail.length < LIST_END; at = at.previousElementSibling) tail.unshift(at);
  return [...head, ...tail];
}

/** The elements whose raw text leaves out what their shadow roots and slots show. */
function listHosts(): Set<Element> {
  const hosts = new Set<Element>();
  for (const root of listRoots()) {
    if (!(root instanceof ShadowRoot)) continue;
    for (const start of [root.host, ...root.querySelectorAll("slot")]) {
      for (let at: Element | null = start; at && !hosts.has(at); at = readOwn(at, "parentElement")) hosts.add(at);
    }
  }
  return hosts;
}

/** The nearest come first. */
export function listAmounts(control: Element, record: PageRecord | undefined, form: Element | undefined): ShownValue[] {
  const amounts: ShownValue[] = [];
  const hosts = listHosts();
  const own = record?.kind === "dialog" ? undefined : record?.nodes[0];
  let budget = MAX_NODES;
  let isInOwnPart = true;

  const hasControl = (element: Element) =>
    (element.shadowRoot ?? element).querySelector(`${BUTTONS}, a[href]`) !== null;
  const isAnotherItem = (element: Element) => {
    const isItem = isCard(element);
    const isLikeOwn = own instanceof Element && own.parentNode === element.parentNode && looksAlike(own, element);
    if (!isLikeOwn && (isInOwnPart || !hasControl(element))) return false;
    const isRepeated = () =>
      listNeighbours(element, 2).some(
        (other) => looksAlike(element, other) && hasControl(other) && MAY_BE_MONEY.test(other.textContent),
      );
    const isListed = isLikeOwn
      ? hasControl(element) || is(element, "tr, li")
      : (isItem || element.className) && isRepeated();
    return isListed && !(TOTAL.test(element.textContent) && !(isLikeOwn && hasControl(element)));
  };

  const scan = (children: Node[], done?: Node) => {
    let [run, start]: [string, Node | undefined] = ["", undefined];
    const flush = () => {
      const text = MAY_BE_MONEY.test(run) ? tidy(run) : "";
      let from = 0;
      for (const { 0: value, index } of text.matchAll(MONEY)) {
        if (amounts.length >= MAX_AMOUNTS) break;
        const label = toLabel(text.slice(from, index)) || (start && from === 0 ? findLabel(start) : "");
        amounts.push({ label: label || "Amount", value, amount: true });
        from = index + value.length;
      }
      [run, start] = ["", undefined];
    };
    for (const child of children) {
      if (budget-- < 0) break;
      const style = child instanceof Element && child !== done && !skip(child) ? styleIfRead(child) : undefined;
      if (child instanceof Text) {
        run += child.data.slice(0, 20_000);
        start ??= child;
      } else if (child instanceof Element && style?.visibility === "visible") {
        const text = readOwn(child, "textContent");
        const isShort = text.length < 40 && !hosts.has(child);
        // A price is often set in parts, as a sign, a whole number and its cents.
        if (isShort && (isInline(child, style) || /^\s*(?:\p{Sc}|[A-Z]{3}|[\d.,\s]+)\s*$/u.test(text))) {
          const gap = isInline(child, style) && child.localName !== "sup" ? "" : " ";
          run +=
            (child.localName === "sup" && /\d$/.test(run) && /^\d\d$/.test(text) ? "." : gap) + readShown(child) + gap;
          start ??= child;
          continue;
        }
        flush();
        if ((hosts.has(child) || MAY_BE_MONEY.test(text)) && !isAnotherItem(child)) scan(listChildren(child));
      } else if (child === done) flush();
    }
    flush();
  };

  if (control instanceof HTMLInputElement && is(control, BUTTONS)) scan([new Text(control.value)]);
  let done: Element | undefined;
  for (const part of lineageOf(control)) {
    const isRunOwner = record && record.nodes.length > 1 && record.nodes.some((node) => node === done);
    if (styleIfRead(part)) scan(isRunOwner ? record.nodes : listChildren(part), done);
    if (part === document.body || (amounts.length > 0 && isDialog(part))) break;
    if (part === (own ?? form) || !(own ?? form)) isInOwnPart = false;
    done = part;
  }
  return amounts;
}
