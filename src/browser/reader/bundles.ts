// The tab can load nothing, so it asks the driver for the large parts that only some files need.
import type { ReaderApi } from "../files/reader-api.ts";
import type { Sections } from "./document.ts";

export type PdfReader = (bytes: Uint8Array, password: string | undefined) => Promise<Sections>;

declare global {
  function needBundle(name: string): void;
  /** The PDF reader's bundle leaves this behind. */
  var createPdfReader: ((load: typeof loadBundle) => PdfReader) | undefined;
}

const asked = new Map<string, PromiseWithResolvers<string>>();

export function loadBundle(name: string): Promise<string> {
  const known = asked.get(name);
  if (known) return known.promise;
  const answer = Promise.withResolvers<string>();
  asked.set(name, answer);
  needBundle(name);
  return answer.promise;
}

export const giveBundle: ReaderApi["giveBundle"] = (name, text) => {
  if (text === null) asked.get(name)?.reject(new Error(`Belay has no ${name}.`));
  else asked.get(name)?.resolve(text);
};

export async function loadPdfReader(): Promise<PdfReader> {
  if (!globalThis.createPdfReader) {
    document.head.append(Object.assign(document.createElement("script"), { text: await loadBundle("pdf.js") }));
  }
  if (!globalThis.createPdfReader) throw new Error("This browser is too old for the PDF reader.");
  return globalThis.createPdfReader(loadBundle);
}
