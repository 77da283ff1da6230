import { childrenOf } from "./tree.ts";

export const UNREAD_TAGS = new Set(["script", "style", "noscript", "template", "head", "datalist", "desc", "title"]);

/** One line, without the private characters of icon fonts and the invisible ones of line breaking. */
export function tidy(text: string): string {
  return text
    .replace(/[\ue000-\uf8ff\u200b\u00ad\ufeff]/g, "")
    .replace(/\s+/g, " ")
    .trim();
}

/** Where to cut so that a piece has at most `chars`. A word stays whole, since half a secret would escape redaction. */
export function findCut(text: string, from: number, chars: number): number {
  if (text.length - from <= chars) return text.length;
  const piece = text.slice(from, from + chars + 1);
  const lineEnd = piece.lastIndexOf("\n");
  const gap = lineEnd > chars / 2 ? lineEnd : piece.lastIndexOf(" ");
  if (gap > 0) return from + gap;
  return from + (piece.slice(0, chars).isWellFormed() ? chars : chars - 1);
}

export function shorten(text: string, chars: number): string {
  return text.length > chars ? `${text.slice(0, findCut(text, 0, chars))}…` : text;
}

/** The beginning of the text that a person sees in the element. Unlike innerText, it enters shadow roots. */
export function readText(element: Element, chars = 200): string {
  let text = "";
  let budget = 500;
  const visit = (parent: Element) => {
    const children = childrenOf(parent);
    for (let index = 0; index < children.length && text.length < chars * 2 && budget-- > 0; index++) {
      const child = children[index];
      if (child instanceof Text) text += child.data.slice(0, chars * 20).replace(/\s+/g, " ");
      if (!(child instanceof Element) || UNREAD_TAGS.has(child.localName)) continue;
      if (child instanceof HTMLSelectElement || child instanceof HTMLTextAreaElement) continue;
      const { display, visibility } = getComputedStyle(child);
      if (display === "none" || visibility !== "visible") continue;
      const gap = display === "inline" && child.localName !== "br" ? "" : " ";
      text += gap + (child instanceof HTMLImageElement ? ` ${child.alt} ` : "");
      visit(child);
      text += gap;
    }
  };
  visit(element);
  return shorten(tidy(text), chars);
}

/** Words that a style sheet puts in an empty element, such as a status badge's. */
export function readStyledText(element: Element): string {
  const contents = ["::before", "::after"].map((part) => getComputedStyle(element, part).content);
  return contents.map((content) => /^"(.*[\p{L}\p{N}✓✔✗✘★].*)"$/u.exec(content)?.[1] ?? "").join("");
}
