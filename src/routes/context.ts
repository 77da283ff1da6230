// What every route stands on: the settings, the caller's key, and reading a request.
import type { Context } from "hono";
import { createMiddleware } from "hono/factory";
import type { z } from "zod";
import { isSameText, type Keyring } from "../crypto/keyring.ts";
import type { Caller, Env } from "../durable/env.ts";
import { parseOrRefuse, Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";
import { WaitQuery } from "../protocol/requests.ts";
import type { Settings } from "../protocol/settings.ts";

export interface App {
  Bindings: Env;
  Variables: {
    settings: Settings;
    keyring: Keyring;
    /** Set by `requireKey`. */
    owner: string;
    /** Set on the routes of one session, by its id or by a link. */
    sessionId: string;
    caller: Caller;
  };
}

export const requireKey = createMiddleware<App>(async (c, next) => {
  const given = /^bearer\s+(\S+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
  const known = c.var.settings.BELAY_API_KEYS.find(({ key }) => isSameText(key, given ?? ""));
  if (!known) {
    const message = given ? "This key is not one of BELAY_API_KEYS." : "Send the header Authorization: Bearer KEY.";
    throw new Refusal("unauthorized", message);
  }
  c.set("owner", known.owner);
  await next();
});

/** Reads a JSON body, whatever its content type says. An empty one counts as `{}`. */
export async function readJson<Schema extends z.ZodType>(
  c: Context<App>,
  schema: Schema,
  maxBytes: number = LIMITS.body_bytes,
): Promise<z.output<Schema>> {
  return parseJson(await readText(c, maxBytes), schema);
}

export function parseJson<Schema extends z.ZodType>(text: string, schema: Schema): z.output<Schema> {
  let value: unknown;
  try {
    value = JSON.parse(text.trim() || "{}");
  } catch (error) {
    // The parser's message may quote the body, and the body may hold a secret.
    const where = /\(line \d+ column \d+\)/.exec(String(error))?.[0] ?? "(check its quotes, commas and brackets)";
    throw new Refusal("invalid_request", `The body is not valid JSON ${where}.`);
  }
  refuseDeepNesting(value, 1);
  // Many languages write null for a field that is not set.
  if (value instanceof Object)
    for (const [name, field] of Object.entries(value)) if (field === null) Reflect.deleteProperty(value, name);
  return parseOrRefuse(schema, value);
}

export async function readText(c: Context<App>, maxBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of c.req.raw.body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new Refusal("too_large", `The body may be at most ${maxBytes} bytes.`);
    chunks.push(chunk);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: false }).decode(await new Blob(chunks).bytes());
  } catch {
    throw new Refusal("invalid_request", "The body is not UTF-8 text. Save it as UTF-8.");
  }
}

function refuseDeepNesting(value: unknown, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth > LIMITS.nesting_depth) {
    throw new Refusal("invalid_request", `The body is nested deeper than ${LIMITS.nesting_depth} levels.`);
  }
  for (const part of Object.values(value)) refuseDeepNesting(part, depth + 1);
}

/** An empty parameter counts as not given, which is what a form or an unset shell variable means by it. */
export function readQuery(c: Context<App>): Record<string, string> {
  return Object.fromEntries([...new URL(c.req.url).searchParams].filter(([, value]) => value.trim() !== ""));
}

/** A deadline and not a duration, so that a call which is made again does not wait again. */
export function readWait(c: Context<App>): { until: number; after: number } {
  const { wait, after } = parseOrRefuse(WaitQuery, readQuery(c));
  return { until: Date.now() + wait * 1000, after };
}

export function readIdempotencyKey(c: Context<App>): string | undefined {
  const key = c.req.header("idempotency-key")?.trim();
  if (key && key.length > LIMITS.name_chars) {
    throw new Refusal("invalid_request", `Idempotency-Key: must be at most ${LIMITS.name_chars} characters`);
  }
  return key || undefined;
}
