import { Buffer } from "node:buffer";
import type { Protocol } from "devtools-protocol";
import { type Graphql, readGraphql } from "./graphql.ts";

/** A larger body is not taken apart: it counts as a write, and an approval covers its exact bytes. */
export const INSPECTED_BYTES = 1024 * 1024;
const MAX_FIELDS = 500;
/** The name of the one part of a body that is not taken apart. */
export const WHOLE_BODY = "(body)";
/** A script that gives fetch() a string sends it as plain text, whatever it is. */
const QUERY_LIKE = /^[\w.%[\]-]+=[^\s&]*(&[\w.%[\]-]+=[^\s&]*)*$/;

export interface Body {
  /** Undefined when the browser does not hand all of it over, as with a stream. */
  bytes: Buffer<ArrayBuffer> | undefined;
  type: string;
  text?: string;
  json?: unknown;
  graphql?: Graphql;
}

/** `exact` is what has to be equal, where that is more than `value` shows. */
export interface Part {
  name: string;
  value: string;
  exact?: string | Uint8Array<ArrayBuffer>;
}

export function readHeader(request: Protocol.Network.Request, name: string): string {
  return Object.entries(request.headers).find(([key]) => key.toLowerCase() === name)?.[1] ?? "";
}

export function readBody(request: Protocol.Network.Request): Body {
  const type = readHeader(request, "content-type");
  const entries = request.postDataEntries ?? [];
  const isHidden = entries.some(({ bytes }) => bytes === undefined) || (request.hasPostData && entries.length === 0);
  const parts = entries.map((entry) => Buffer.from(entry.bytes ?? "", "base64"));
  return readBytes(isHidden ? undefined : parts.length === 1 ? parts[0] : Buffer.concat(parts), type, request.url);
}

export function readBytes(bytes: Body["bytes"], type: string, url: string): Body {
  if (!bytes) return { bytes, type };
  if (bytes.length > INSPECTED_BYTES) return { bytes, type };
  const text = bytes.toString();
  if (text.includes("\ufffd") || text.includes("\0")) return { bytes, type };
  const json = parseJson(text);
  // Some servers prefer a document in the URL to the one in the body.
  const isOverridden = /[?&]query=/.test(url);
  const envelope = /^application\/graphql\s*(;|$)/i.test(type) ? { query: text } : json;
  return { bytes, type, text, json, graphql: isOverridden ? undefined : readGraphql(envelope) };
}

/** Socket.IO puts a packet's kind, namespace and number before its JSON, and SignalR puts a separator after it. */
export function unframe(message: string): string {
  const text = message.replace(/^42(\/[^,]*,)?\d*(?=\[)/, "");
  return text.endsWith("\x1e") ? text.slice(0, -1) : text;
}

function parseJson(text: string): unknown {
  try {
    return /^\s*[[{]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** Takes a body apart into named values or, where that cannot be done without loss, gives it as one. */
export async function splitBody(body: Body): Promise<Part[]> {
  const { bytes, text } = body;
  if (!bytes) return [{ name: WHOLE_BODY, value: "(a stream, which cannot be inspected)", exact: crypto.randomUUID() }];
  if (bytes.length === 0) return [];
  const parts = await splitByType(body).catch(() => undefined);
  if (parts?.length && parts.length <= MAX_FIELDS) return parts;
  return [{ name: WHOLE_BODY, value: text ?? `(${bytes.length} bytes, too large or not text)`, exact: bytes }];
}

async function splitByType({ bytes, type, text, json }: Body): Promise<Part[] | undefined> {
  if (/^multipart\/form-data/i.test(type)) {
    const form = await new Response(bytes, { headers: { "content-type": type } }).formData();
    return Promise.all([...form].map(([name, value]) => describePart(name, value)));
  }
  if (text === undefined) return undefined;
  if (json !== undefined) return flatten(JSON.parse(text, keepDigits), "");
  return /^application\/x-www-form-urlencoded/i.test(type) || QUERY_LIKE.test(text) ? splitQuery(text) : undefined;
}

/** The parameters of an address, whose names get a `?` in front. */
export function splitSearch(query: string): Part[] {
  const parts = splitQuery(query);
  return parts.length > MAX_FIELDS
    ? [{ name: "?", value: query }]
    : parts.map((part) => ({ ...part, name: `?${part.name}` }));
}

function splitQuery(query: string): Part[] {
  return query
    .split("&")
    .flatMap((pair) => [...new URLSearchParams(pair)].map(([name, value]) => ({ name, value, exact: pair })));
}

async function describePart(name: string, value: string | File): Promise<Part> {
  if (typeof value === "string") return { name, value };
  const exact = Buffer.concat([Buffer.from(`${value.name}\0`), await value.bytes()]);
  return { name, value: `(file "${value.name}", ${value.size} bytes)`, exact };
}

/** Keeps a number as it was written, since two long account numbers can round to the same double. */
function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  return typeof value === "number" ? Symbol(context?.source ?? value) : value;
}

function flatten(value: unknown, name: string): Part[] {
  if (typeof value === "symbol") return [{ name, value: value.description ?? "" }];
  const children = typeof value === "object" && value !== null ? Object.entries(value) : [];
  if (children.length === 0) {
    const exact = JSON.stringify(value);
    return [{ name: name || WHOLE_BODY, value: typeof value === "string" ? value : exact, exact }];
  }
  return children.flatMap(([key, child]) =>
    flatten(child, Array.isArray(value) ? `${name}[${key}]` : name ? `${name}.${key}` : key),
  );
}
