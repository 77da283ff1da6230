// A request or a socket's message, taken apart into what the gate decides by.

import { createHash } from "node:crypto";
import { toEndpoint, withoutIds, withoutQuery } from "../gate/url-pattern.ts";
import { type Body, type Part, splitBody, splitSearch, WHOLE_BODY } from "./body.ts";
import type { Graphql } from "./graphql.ts";
import { hashOf } from "./hash.ts";
import { findOperation } from "./operation.ts";
import { isToken } from "./tokens.ts";

const NAMES_KEPT = 50;
const NAME_CHARS = 60;

export interface Sending {
  method: string;
  url: string;
  /** A page to show, a call by a script, a message over a socket, or anything else, such as an image. */
  kind: "page" | "call" | "message" | "other";
  /** It follows a redirect. */
  isHop?: boolean;
  /** The browser itself reports on the page. */
  isReport?: boolean;
  body: Body;
  readHeader(name: string): string;
}

/** What is stored of a write, by which a later one is known to repeat it. It holds no secret. */
export interface Signature {
  /** The method and the address, without the query and with `:id` for each id. */
  endpoint: string;
  operation: string | null;
  /** Of its fields, without tokens. Null if the body could not be taken apart. */
  names: string[] | null;
  /** Equal for two requests that differ only in their tokens. */
  hash: string;
}

export interface Outgoing extends Omit<Sending, "readHeader">, Signature {
  graphql?: Graphql;
  /** The query's come first, and their names begin with `?`. */
  parts: (Part & { digest: string })[];
}

export interface Reader {
  redact(text: string): string;
  /** A one-time code is a token too: with a new one, a request is still the one that was approved, or already sent. */
  maskCodes?(text: string): string;
  /** The session's own, so that no stored hash can be tried against guesses. */
  salt: string;
  /** The caller's names for tokens. */
  ignored: readonly string[];
}

export function isRead(method: string): boolean {
  return method === "GET" || method === "HEAD" || method === "OPTIONS";
}

export async function readRequest({ readHeader, ...sending }: Sending, reader: Reader): Promise<Outgoing> {
  const { method, url, body, kind } = sending;
  const query = splitSearch(new URL(url).search.slice(1));
  const parts = [...query, ...(await splitBody(body))].map((part) => ({ ...part, digest: digestOf(part, reader) }));
  const meant = parts.filter(({ name }) => !isToken(name, reader.ignored));
  const names = new Set(meant.map(({ name }) => name.replace(/\d+/g, "").slice(0, NAME_CHARS)));
  const operation = findOperation({ parts, graphql: body.graphql, isMessage: kind === "message", readHeader });
  return {
    ...sending,
    graphql: body.graphql,
    parts,
    endpoint: toEndpoint(method, reader.redact(url)),
    operation: operation && withoutIds(reader.redact(operation)),
    names: names.has(WHOLE_BODY) ? null : [...names].sort().slice(0, NAMES_KEPT).map(reader.redact),
    hash: hashOf(reader.salt, method, withoutQuery(url), operation, meant.map(({ digest }) => digest).sort()),
  };
}

/** Stored approvals hold these, so the recipe is permanent. */
function digestOf({ name, value, exact = value }: Part, { maskCodes }: Reader): string {
  const meant = maskCodes && typeof exact === "string" ? maskCodes(exact) : exact;
  return createHash("sha256").update(`${name}\0`).update(meant).digest("base64");
}
