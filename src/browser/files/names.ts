// What a download is called.
import { Buffer } from "node:buffer";
import { unescape as decodePercents } from "node:querystring";
import { LIMITS } from "../../protocol/limits.ts";

/** RFC 2047 is for mail, but servers use it in Content-Disposition, and Chrome reads it there. */
const ENCODED_WORD = /=\?([\w-]+)\?([bq])\?([^?]*)\?=(?:\s+(?==\?))?/gi;

function decodeWord(word: string, charset: string, form: string, text: string): string {
  const toByte = (_: string, hex: string) => String.fromCharCode(Number.parseInt(hex, 16));
  const bytes = /b/i.test(form)
    ? Buffer.from(text, "base64")
    : Buffer.from(text.replaceAll("_", " ").replace(/=([\da-f]{2})/gi, toByte), "latin1");
  try {
    return new TextDecoder(charset).decode(bytes);
  } catch {
    return word;
  }
}

/** Reads a header's file name as Chrome does. Most servers escape it as they would an address. */
export function decodeName(stated: string): string {
  const decoded = decodePercents(stated.replace(ENCODED_WORD, decodeWord));
  return decoded.includes("\ufffd") ? stated : decoded;
}

export function toFileName(stated: string): string {
  const name = stated.split(/[/\\]/).at(-1) ?? "";
  return (
    name
      .replace(/\p{Cc}/gu, "")
      .trim()
      .slice(-LIMITS.name_chars)
      .toWellFormed() || "download"
  );
}

export function nameFromUrl(url: string, type: string): string {
  const name = decodeName(URL.parse(url)?.pathname.split("/").at(-1) ?? "") || "download";
  const extension = { "application/pdf": ".pdf", "text/csv": ".csv" }[type] ?? "";
  return name.toLowerCase().endsWith(extension) ? name : name + extension;
}
