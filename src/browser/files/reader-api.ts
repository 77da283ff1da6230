// What the code in the reader's tab (reader/reader.entry.ts) offers to the driver, and what both know of formats.

export interface Wish {
  /** The path of a file within an archive. */
  entry?: string;
  sheet?: string;
  encoding?: string;
  password?: string;
}

/** As much of a file as one result holds. */
export interface Part {
  text?: string;
  /** The cursor of the next part. */
  next?: string;
  image?: { mediaType: string; base64: string };
}

export interface ReaderApi {
  addBytes(base64: string, isFirst: boolean): void;
  /** Without `showsImages`, a page that is a picture only says so, and does not end the part. */
  read(wish: Wish, options: { cursor: string; chars: number; showsImages: boolean }): Promise<Part>;
  /** Answers `needBundle`. */
  giveBundle(name: string, text: string | null): void;
}

/** The most that every provider takes. */
export const IMAGE_BYTES = 3_500_000;

const SIGNATURES = [
  ["pdf", /^\s*(\xef\xbb\xbf)?%PDF-/],
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are the signature.
  ["zip", /^PK\x03\x04|^PK\x05\x06/],
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are the signature.
  ["old_office", /^\xd0\xcf\x11\xe0/],
  ["image/png", /^\x89PNG/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8[79]a/],
  ["image/webp", /^RIFF....WEBP/s],
] as const;

export const OLD_OFFICE =
  "This is an xls, doc or ppt of the old kind, or an Office file with a password, and neither can be read here. See whether the site offers CSV, xlsx or PDF. The caller still gets it.";

/** Goes by a file's first bytes, since sites give files any name. */
export function findFormat(start: Uint8Array) {
  const text = String.fromCharCode(...start.subarray(0, 1024));
  return SIGNATURES.find(([, signature]) => signature.test(text))?.[0] ?? "text";
}

export function parseCursor(cursor: string): number[] {
  if (!/^(start|\d+(\.\d+)?)?$/.test(cursor)) throw new Error("A cursor is what the last read gave as its cursor.");
  return cursor.split(".").map((number) => Number(number) || 0);
}

/** Ends at a line or a word where it can, so that no row and no secret is cut in two. */
export function findEnd(text: string, chars: number): number {
  if (text.length <= chars) return text.length;
  const gaps = ["\n", " "].map((gap) => text.lastIndexOf(gap, chars) + 1);
  return gaps.find((gap) => gap > chars / 2) ?? chars;
}
