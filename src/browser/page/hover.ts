// What a row shows only while the mouse is over it. The style sheets tell, where they can be read.
import { isCard } from "./records.ts";
import { boxOf, is, isShown, lineageOf } from "./tree.ts";

const REVEALING = ["display", "visibility", "left", "position"];
const HOVER = /(?<!\\):hover(?![\w-])/g;
const OVER_ANOTHER = /(?<!\\):hover\)?[\s>+~]/;

let known = { sheets: -1, selector: "" };

function* listSelectors(rules: CSSRuleList, outer = "*"): Generator<string> {
  for (const rule of rules) {
    const own = rule instanceof CSSStyleRule ? rule.selectorText.replaceAll("&", `:is(${outer})`) : outer;
    const style: CSSStyleDeclaration | undefined = own.includes(":hover") ? Reflect.get(rule, "style") : undefined;
    if (style && style.display !== "none" && REVEALING.some((name) => style.getPropertyValue(name))) {
      yield* own.split(/,(?![^(]*\))/).filter((part) => OVER_ANOTHER.test(part));
    }
    if (rule instanceof CSSGroupingRule || rule instanceof CSSStyleRule) yield* listSelectors(rule.cssRules, own);
  }
}

function readSheet(sheet: CSSStyleSheet): string[] {
  try {
    return [...listSelectors(sheet.cssRules)];
  } catch {
    // It is another site's.
    return [];
  }
}

/** The row or card to move the mouse over, for an element that is out of sight. */
export function findHoverHost(element: Element): Element | undefined {
  const isInSight = (part: Element) => isShown(part) && boxOf(part).right > 0;
  return lineageOf(element)
    .drop(1)
    .take(8)
    .find((part) => isCard(part) && isInSight(part));
}

export function showsOnHover(element: Element): boolean {
  const { styleSheets } = document;
  if (known.sheets !== styleSheets.length) {
    const selector = [...styleSheets].flatMap(readSheet).join().replace(HOVER, ":is(*)");
    known = { sheets: styleSheets.length, selector };
  }
  return known.selector !== "" && is(element, `:is(${known.selector})`);
}
