// A PDF's pages: their text, what is filled in or noted on them, and a picture of those that text does not tell.
import { getDocument, OPS, type PDFDocumentProxy, type PDFPageProxy } from "pdfjs-dist";
// @ts-expect-error: the package has no types for its worker.
import * as pdfjsWorker from "pdfjs-dist/build/pdf.worker.mjs";
import type { loadBundle } from "./bundles.ts";
import { describeError, type Section } from "./document.ts";

/** A scanner's stamp or a page number leaves a page a picture still. */
const FEW_CHARS = 200;
const SCAN_PIXELS = 300_000;
/** Providers shrink a larger image. */
const PICTURE_PIXELS = 1_150_000;
const MAX_EDGE = 1568;

// With this, pdf.js does its worker's work on this thread.
Object.assign(globalThis, { pdfjsWorker });

interface Annotation {
  subtype: string;
  fieldType?: string;
  fieldName?: string;
  alternativeText?: string;
  fieldValue?: string | string[] | null;
  options?: { exportValue: string; displayValue: string }[];
  checkBox?: boolean;
  radioButton?: boolean;
  exportValue?: string;
  password?: boolean;
  contentsObj?: { str: string };
}

function showAnnotation(annotation: Annotation): string[] {
  const { subtype, fieldValue, options, checkBox, radioButton, contentsObj } = annotation;
  if (subtype !== "Widget") return contentsObj?.str && subtype !== "Popup" ? [`(Note: ${contentsObj.str})`] : [];
  const isButton = annotation.fieldType === "Btn" && !checkBox && !radioButton;
  if (isButton || annotation.fieldType === "Sig" || annotation.password) return [];
  const values = [fieldValue ?? []].flat().filter((value) => !(radioButton && value === "Off"));
  const labels = values.map(
    (value) => options?.find(({ exportValue }) => exportValue === value)?.displayValue ?? value,
  );
  const isChecked = fieldValue !== "Off" && fieldValue === annotation.exportValue;
  const shown = checkBox ? (isChecked ? "checked" : "unchecked") : labels.join(", ");
  return [`[${annotation.alternativeText || annotation.fieldName}: ${shown}]`];
}

async function isPicture(page: PDFPageProxy, words: string): Promise<boolean> {
  // A font without a table of its letters gives signs that are no text.
  const unreadable = words.match(/[\p{Co}\ufffd]|[^\P{Cc}\s]/gu)?.length ?? 0;
  if (unreadable * 10 > words.length) return true;
  if (words.length >= FEW_CHARS) return false;
  const { fnArray, argsArray } = await page.getOperatorList();
  const pixels = fnArray.reduce((sum: number, operation, at) => {
    const [first, width, height] = argsArray[at] ?? [];
    if (operation === OPS.paintImageXObject) return sum + width * height;
    return sum + (first?.width * first?.height || 0);
  }, 0);
  return pixels > SCAN_PIXELS || (words === "" && (pixels > 0 || fnArray.includes(OPS.constructPath)));
}

async function draw(page: PDFPageProxy) {
  const { width, height } = page.getViewport({ scale: 1 });
  const scale = Math.min(Math.sqrt(PICTURE_PIXELS / (width * height)), MAX_EDGE / Math.max(width, height));
  const viewport = page.getViewport({ scale });
  const canvas = Object.assign(document.createElement("canvas"), { width: viewport.width, height: viewport.height });
  // Drawing for the screen waits for frames, which a tab in the background does not get.
  await page.render({ canvas, viewport, intent: "print" }).promise;
  page.cleanup();
  return { mediaType: "image/jpeg", base64: canvas.toDataURL("image/jpeg", 0.8).replace(/^.*,/, "") };
}

async function listOmissions(pdf: PDFDocumentProxy): Promise<string[]> {
  const [{ info }, attached] = await Promise.all([pdf.getMetadata(), pdf.getAttachments()]);
  const names = [...(attached?.values() ?? [])].map(({ filename }) => filename);
  return [
    Object(info).IsXFAPresent ? "(This PDF has an XFA form, whose fields may be missing here.)" : "",
    names.length > 0 ? `(Files are attached to this PDF, and are not read: ${names.join(", ")}.)` : "",
  ];
}

async function readPage(pdf: PDFDocumentProxy, number: number): Promise<Omit<Section, "heading">> {
  const page = await pdf.getPage(number);
  const [{ items }, annotations] = await Promise.all([page.getTextContent(), page.getAnnotations()]);
  const words = items
    .map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : ""))
    .join("")
    .trim();
  const needsPicture = await isPicture(page, words);
  page.cleanup();
  const lines = new Set([
    ...(number === 1 ? await listOmissions(pdf) : []),
    needsPicture ? "(This page is a picture, such as a scan, and its words are not in this text.)" : "",
    words || (needsPicture ? "" : "(No text.)"),
    ...annotations.flatMap(showAnnotation),
  ]);
  return { text: [...lines].filter(Boolean).join("\n"), draw: needsPicture ? () => draw(page) : undefined };
}

let latest: ReturnType<typeof getDocument> | undefined;

globalThis.createPdfReader = (load: typeof loadBundle) => async (data, password) => {
  class BinaryDataFactory {
    fetch = async ({ filename }: { filename: string }) => Uint8Array.fromBase64(await load(`pdf/${filename}`));
  }
  await latest?.destroy();
  latest = getDocument({ data, password, BinaryDataFactory, useWorkerFetch: false, verbosity: 0 });
  const pdf = await latest.promise.catch((error) => {
    if (error?.name !== "PasswordException") throw new Error(`This PDF cannot be read: ${describeError(error)}`);
    throw new Error(password ? "That password does not open this PDF." : "This PDF needs a `password`.");
  });
  return Array.from({ length: pdf.numPages }, (_, index) => async () => ({
    heading: `Page ${index + 1} of ${pdf.numPages}`,
    ...(await readPage(pdf, index + 1).catch((error) => ({ text: `(Not read: ${describeError(error)})` }))),
  }));
};
