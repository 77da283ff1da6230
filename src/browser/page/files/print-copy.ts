// A document as it stands, as HTML that needs no script. Nodes of other frames pass here, so `instanceof` is no use.
import { secretFields } from "../secret-fields.ts";
import { shadowOf } from "../tree.ts";

const DROPPED = new Set(["script", "noscript", "template", "base", "meta"]);
const EMPTY = new Set(["area", "br", "col", "hr", "img", "input", "link", "source", "track", "wbr"]);
const FRAMES = new Set(["iframe", "frame", "object", "embed"]);
const PICTURES = new Set(["img", "svg", "canvas"]);

interface Tally {
  omitted: number;
  hasContent: boolean;
}

/** Undefined leaves an attribute out. */
type Attributes = Record<string, string | undefined>;

function toHtml(text: string): string {
  return text.replace(/[&<"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

function isTag<Name extends keyof HTMLElementTagNameMap>(
  element: Element,
  name: Name,
): element is HTMLElementTagNameMap[Name] {
  return element.localName === name;
}

function writeRules(sheet: CSSStyleSheet | null): string {
  const rules = Array.from(sheet?.cssRules ?? [], ({ cssText }) => cssText);
  return rules.join("\n").replaceAll("</", "<\\/");
}

/** Undefined if it holds another site's pixels. */
function writePixels(picture: HTMLCanvasElement | HTMLImageElement): string | undefined {
  try {
    if (isTag(picture, "canvas")) return picture.toDataURL();
    const size = { width: picture.naturalWidth, height: picture.naturalHeight };
    const canvas = Object.assign(document.createElement("canvas"), size);
    canvas.getContext("2d")?.drawImage(picture, 0, 0);
    return canvas.toDataURL();
  } catch {
    return undefined;
  }
}

/** What the element shows and its markup does not say. */
function readState(element: Element, tally: Tally): Attributes {
  if (isTag(element, "input")) {
    const isKept = element.type === "password" || element.type === "hidden" || secretFields.has(element);
    return { value: isKept ? undefined : element.value, checked: element.checked ? "" : undefined };
  }
  if (isTag(element, "option")) return { selected: element.selected ? "" : undefined };
  if (isTag(element, "img")) {
    // A blob's address dies with its page.
    const isBlob = element.src.startsWith("blob:") && element.naturalWidth > 0;
    return { loading: undefined, ...(isBlob && { src: writePixels(element) }) };
  }
  if (isTag(element, "canvas")) {
    const src = writePixels(element);
    if (!src) tally.omitted++;
    return { src };
  }
  if (!FRAMES.has(element.localName)) return {};
  const inner: Document | null | undefined = Object(element).contentDocument;
  if (!inner && element.checkVisibility() && element.clientHeight > 1) tally.omitted++;
  return { src: undefined, data: undefined, loading: undefined, srcdoc: inner ? writeDocument(inner, tally) : "" };
}

function writeChildren(parent: Element | ShadowRoot, tally: Tally): string {
  return Array.from(parent.childNodes, (child) => writeNode(child, tally)).join("");
}

function writeContent(element: Element, tally: Tally): string {
  // Libraries fill an empty style element by script.
  if (isTag(element, "style")) return element.textContent.trim() ? element.textContent : writeRules(element.sheet);
  if (isTag(element, "title")) return toHtml(element.textContent);
  if (isTag(element, "textarea")) return secretFields.has(element) ? "" : toHtml(element.value);
  const root = shadowOf(element);
  const shadow = root && `<template shadowrootmode=open>${writeChildren(root, tally)}${writeAdopted(root)}</template>`;
  return (shadow ?? "") + writeChildren(element, tally);
}

function writeAdopted({ adoptedStyleSheets }: Document | ShadowRoot): string {
  return adoptedStyleSheets.map((sheet) => `<style>${writeRules(sheet)}</style>`).join("");
}

function writeNode(node: Node, tally: Tally): string {
  if (node.nodeType === Node.TEXT_NODE) {
    tally.hasContent ||= /\S/.test(node.nodeValue ?? "");
    return toHtml(node.nodeValue ?? "");
  }
  // Its type is checked before it is used.
  const element = node as Element;
  if (node.nodeType !== Node.ELEMENT_NODE || DROPPED.has(element.localName)) return "";
  tally.hasContent ||= PICTURES.has(element.localName);
  const stated = Object.fromEntries(Array.from(element.attributes, ({ name, value }) => [name, value]));
  const attributes = Object.entries<string | undefined>({ ...stated, ...readState(element, tally) })
    .map(([name, value]) => (value === undefined ? "" : ` ${name}="${toHtml(value)}"`))
    .join("");
  const tag = isTag(element, "canvas") ? "img" : element.localName;
  return `<${tag}${attributes}>${EMPTY.has(tag) ? "" : `${writeContent(element, tally)}</${tag}>`}`;
}

function writeDocument(page: Document, tally: Tally): string {
  const doctype = page.compatMode === "CSS1Compat" ? "<!doctype html>" : "";
  const root = page.documentElement ? writeNode(page.documentElement, tally) : "";
  return `${doctype}<base href="${toHtml(page.baseURI)}">${root}${writeAdopted(page)}`;
}

export function copyForPrint(): { html: string; omitted: number; fault?: "empty" } {
  const tally = { omitted: 0, hasContent: false };
  const html = writeDocument(document, tally);
  return { html, omitted: tally.omitted, fault: tally.hasContent ? undefined : "empty" };
}
