// A page chooses how long its addresses are. One that is cut ends in a hash, by which a repeat is still recognised.
import { createHash } from "node:crypto";
import { LIMITS } from "../protocol/limits.ts";
import { toAddressKey, withoutQuery } from "./gate/url-pattern.ts";

const HASH_CHARS = 16;
const METHOD_CHARS = 50;
/** A browser escapes this mark in an address, so no page can make one that passes for cut. */
const MARK = "…";

function hash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, HASH_CHARS);
}

/** At most `chars`. Texts that are cut are equal afterwards only if their `identity` was. */
function clipWithHash(text: string, chars: number, identity = text): string {
  if (text.length <= chars) return text;
  return text.slice(0, chars - HASH_CHARS - MARK.length).toWellFormed() + MARK + hash(identity);
}

export function clipMethod(method: string): string {
  return clipWithHash(method, METHOD_CHARS);
}

/** Redact first, since the hash would hide from redaction the part that it stands for. */
export function clipAddress(url: string, chars: number = LIMITS.write_url_chars): string {
  if (url.length <= chars) return url;
  const isCutInPath = withoutQuery(url).length >= chars - HASH_CHARS - MARK.length;
  return clipWithHash(url, chars, isCutInPath ? toAddressKey(url) : url);
}
