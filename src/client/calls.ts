// What the calls of every part of the client have in common.
import { BelayError } from "./error.ts";
import type { RequestOptions } from "./transport.ts";

export interface WaitOptions extends RequestOptions {
  /** Hold the reply for up to this many seconds, until the session or batch needs a person or has ended. */
  wait?: number;
  /** With `wait`: only an interrupt or an ending later than this `seq` counts. */
  after?: number;
}

export interface KeyedOptions extends WaitOptions {
  /** Made for you by default. Give your own to be safe across restarts of your program too. */
  idempotencyKey?: string;
}

/** URLs drop an empty or dotted segment even when it is escaped, which would send the request to another route. */
export function toSegment(name: string): string {
  const text = name.trim();
  if (/^\.{0,2}$/.test(text)) throw new BelayError("invalid_request", `${JSON.stringify(name)} is no id or name.`);
  return encodeURIComponent(text);
}

export function makeKey(): string {
  // randomUUID is missing from pages that are served over plain http.
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

export function toKeyHeader({ idempotencyKey }: KeyedOptions): Record<string, string> {
  const key = idempotencyKey?.trim() ?? makeKey();
  if (!/^[ -~]+$/.test(key)) throw new BelayError("invalid_request", "idempotencyKey: must be printable ASCII");
  return { "idempotency-key": key };
}
