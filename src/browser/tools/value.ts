// What a call gives a program. Unlike the text for a model it is never cut, since code would not notice.
import { Buffer } from "node:buffer";
import { LIMITS } from "../../protocol/limits.ts";
import type { Browser } from "../browser.ts";
import { clip } from "../clip.ts";
import type { RawValue } from "../reading/observation.ts";

export const RAW_CHARS = 10_000;

export function toRaw({ observer }: Browser, text: string): RawValue {
  const cutAt = text.length > RAW_CHARS ? RAW_CHARS : undefined;
  // Well past the cut, so that a secret that lies across it is still known.
  const start = text.slice(0, RAW_CHARS + 10 * LIMITS.secret_chars);
  return { text: clip(observer.pen.redact(start), RAW_CHARS), cutAt };
}

export function refuseLarge(subject: string, advice: string): Error {
  return new Error(`${subject} is larger than the ${LIMITS.value_bytes} bytes that one call can give. ${advice}`);
}

/** Masks the secrets in a JSON value: in its strings, its keys and its numbers. */
export function redactData<T>(value: T, redact: (text: string) => string): T {
  const json = JSON.stringify(value);
  if (json === undefined || redact(json) === json) return value;
  return JSON.parse(json, (_, part: unknown) => {
    if (typeof part === "string") return redact(part);
    if (typeof part === "number") return redact(`${part}`) === `${part}` ? part : redact(`${part}`);
    if (typeof part !== "object" || part === null || Array.isArray(part)) return part;
    return Object.fromEntries(Object.entries(part).map(([key, inner]) => [redact(key), inner]));
  });
}

export function toValue<T>({ observer }: Browser, value: T, advice = "Ask for less, or for a part at a time."): T {
  if (Buffer.byteLength(JSON.stringify(value) ?? "") > LIMITS.value_bytes) throw refuseLarge("The result", advice);
  return redactData(value, observer.pen.redact);
}
