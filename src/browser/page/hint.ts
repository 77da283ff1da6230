// Something to tell a nameless element by: the words that its author gave to it or to its icon, or else its looks.
import { readPieces } from "./pieces.ts";
import { CONTROL_ROLES } from "./roles.ts";
import { shorten, tidy } from "./text.ts";
import { is, readOwn, shadowOf } from "./tree.ts";

const TELLING_ATTRIBUTE = /^(id|name|title|aria-label|icon|data-(test-?id|icon|action|tooltip|title|name|color))$/;
const ICON_CLASS = /icon|^(fa|bi|mdi|lucide)-/;

function* listWords(part: Element): Generator<string> {
  const source = is(part, "img, use, iframe") && (part.getAttribute("src") ?? part.getAttribute("href"));
  if (source && !source.startsWith("data:")) yield source.split("?")[0]?.split(/[/#]/).at(-1) ?? "";
  if (part.localName === "title") yield part.textContent;
  for (const { name, value } of readOwn(part, "attributes")) if (TELLING_ATTRIBUTE.test(name)) yield value;
}

function describeLooks(element: Element): string {
  const { backgroundColor, fill } = getComputedStyle(element);
  const colour = element instanceof SVGGeometryElement ? fill : backgroundColor;
  const { x, y, width, height } = element.getBoundingClientRect();
  const [size, place] = [
    [width, height],
    [x + scrollX, y + scrollY],
  ].map((pair) => pair.map(Math.round));
  const paint = colour === "rgba(0, 0, 0, 0)" ? "" : ` ${colour.replaceAll(" ", "").slice(0, 40)}`;
  return `${element.localName.slice(0, 60)} ${size?.join("x")} at ${place}${paint}`;
}

function listHints(element: Element): string[] {
  const parts = [element, ...(shadowOf(element) ?? element).querySelectorAll("*").values().take(4)];
  const classes = parts.flatMap((part) => [...part.classList]);
  const icons = classes.filter((name) => ICON_CLASS.test(name));
  const { content } = getComputedStyle(element, "::before");
  const all = new Set([
    ...parts.flatMap((part) => [...listWords(part)]),
    ...(icons.length > 0 ? icons : classes.slice(0, 3)),
    content.startsWith('"') ? content.slice(1, -1) : "",
  ]);
  // Of `icon` and `icon-trash`, the longer says it all.
  return [...all].filter((word) => !all.values().some((other) => other.startsWith(`${word}-`)));
}

/** The part of the hint that is the same on the next visit: no place, no generated id and no class of a state. */
export function nameByHint(element: Element): string {
  if (is(element, "input:not([type=image]), textarea, select")) return shorten(element.getAttribute("name") ?? "", 70);
  const isSteady = (word: string) => !/\d|^[:«_]|active|focus|hover|selected|open|^(on|off|checked)$/.test(word);
  return shorten(tidy(listHints(element).filter(isSteady).join(" ")), 70);
}

/** The first line that a nameless control shows, such as a dropdown's caption. The outline has it under the control. */
export function nameByText(element: Element, role: string): string {
  return CONTROL_ROLES.has(role) || role === "menu"
    ? shorten(readPieces([element], { chars: 100, nodes: 50 })[0]?.text ?? "", 70)
    : "";
}

export function hintOf(element: Element): string {
  const hint = shorten(tidy(element.getAttribute("title") || listHints(element).join(" ")), 70);
  return element instanceof SVGGeometryElement || !hint ? tidy(`${hint} ${describeLooks(element)}`) : hint;
}
