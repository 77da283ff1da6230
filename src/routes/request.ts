// Reading a request: its body, its query and its headers.
import type { Context as HonoContext, Next } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { z } from "zod";
import type { Env } from "../durable/env.ts";
import { parseOrRefuse, Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";

export interface App {
  Bindings: Env;
  Variables: { sessionId?: string; text?: Promise<string> };
}
export type Context = HonoContext<App>;

/**
 * Reads and drops what a route left of the body. The runtime would close the connection instead, and a client that is
 * still sending would see a broken pipe in place of the refusal.
 */
export async function discardUnreadBody(c: Context, next: Next): Promise<void> {
  const reader = /^(GET|HEAD)$/.test(c.req.method) ? undefined : c.req.raw.body?.getReader();
  if (!reader) return next();
  // The route gets a stream of its own, which it may lock or cancel.
  async function pull(stream: ReadableStreamDefaultController): Promise<void> {
    const chunk = await reader?.read();
    if (chunk?.value) stream.enqueue(chunk.value);
    else stream.close();
  }
  c.req.raw = new Request(c.req.raw, { body: new ReadableStream({ pull }, { highWaterMark: 0 }) });
  await next();
  for (let bytes = 0; bytes <= LIMITS.discarded_bytes; ) {
    const chunk = await reader.read().catch(() => undefined);
    if (!chunk?.value) return;
    bytes += chunk.value.length;
  }
}

/** Reads the body once, however often it is asked. */
export function readText(c: Context, maxSize: number = LIMITS.body_bytes): Promise<string> {
  const text = c.var.text ?? decodeBody(c, maxSize);
  c.set("text", text);
  return text;
}

async function decodeBody(c: Context, maxSize: number): Promise<string> {
  const onError = () => Promise.reject(new Refusal("too_large", `The body may be at most ${maxSize} bytes.`));
  await bodyLimit({ maxSize, onError })(c, async () => {});
  const bytes = await c.req.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    throw new Refusal("invalid_request", "The body is not UTF-8 text. Save it as UTF-8.");
  }
}

/** An empty body counts as `{}`. */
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

function refuseDeepNesting(value: unknown, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth > LIMITS.nesting_depth) {
    throw new Refusal("invalid_request", `The body is nested deeper than ${LIMITS.nesting_depth} levels.`);
  }
  for (const part of Object.values(value)) refuseDeepNesting(part, depth + 1);
}

/** An empty parameter counts as not given, which is what a form or an unset shell variable means by it. */
export function readQuery(c: Context): Record<string, string> {
  return Object.fromEntries([...new URL(c.req.url).searchParams].filter(([, value]) => value.trim() !== ""));
}

export function readIdempotencyKey(c: Context): string | undefined {
  const key = c.req.header("idempotency-key")?.trim();
  if (key && key.length > LIMITS.name_chars) {
    throw new Refusal("invalid_request", `Idempotency-Key: must be at most ${LIMITS.name_chars} characters`);
  }
  return key || undefined;
}
