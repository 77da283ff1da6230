import { hash } from "node:crypto";

export interface FakeCall {
  name: string;
  /** A string goes out as it is, where the format has arguments as text. */
  args?: unknown;
}

export type Seen =
  | { role: "user"; text: string; images?: number }
  | { role: "assistant"; text: string; calls: FakeCall[]; reasoning: boolean }
  | { role: "result"; text: string; name: string; failed: boolean; images: number };

export interface Conversation {
  system: string;
  tools: { name: string; description?: string | null; parameters: unknown }[];
  messages: Seen[];
}

export interface Answer {
  text?: string;
  calls?: FakeCall[];
  /** An odd stop, in the provider's own word, such as max_tokens, max_output_tokens, MAX_TOKENS or length. */
  stop?: string;
}

export interface Counts {
  fresh: number;
  cached: number;
  output: number;
  thought: number;
}

export type Failure =
  "auth" | "region" | "quota" | "rate_limit" | "overloaded" | "overflow" | "signature" | "unknown_model";

/** One provider's wire format, and what its real API refuses. */
export interface Dialect<Body> {
  prefix: string;
  model: string;
  basePath: string;
  path: RegExp;
  readKey(headers: Headers): string | null | undefined;
  /** Throws a Refused where the real API answers 400. */
  read(body: Body, headers: Headers, verify: typeof isSigned): Conversation;
  /** The request in the order that a prompt cache sees it. */
  listItems(body: Body): unknown[];
  write(answer: Answer, body: Body, counts: Counts): unknown;
  wrapError(status: number, message: string): unknown;
  failures: Record<Failure, { status: number; body: unknown }>;
}

export class Refused extends Error {}

export function refuseUnless(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Refused(message);
}

export function refuseFields(object: object, names: string[]): void {
  for (const name of names) refuseUnless(!(name in object), `${name}: not supported by this model`);
}

/** Every `$ref` must lead somewhere within the tool's parameters. */
export function checkParameters(parameters: unknown): void {
  refuseUnless(Object(parameters).type === "object", "A tool's schema must have the type object.");
  for (const [, ref = ""] of JSON.stringify(parameters).matchAll(/"\$ref":"([^"]*)"/g)) {
    const [start, ...path] = ref.split("/");
    const target = path.reduce((node: unknown, key) => Object(node)[key], parameters);
    refuseUnless(start === "#" && target !== undefined, `The reference ${ref} leads nowhere.`);
  }
}

/** The longer edge of a PNG, from its header. Zero for other data. */
export function measurePng(base64: string): number {
  const head = Buffer.from(base64.slice(0, 32), "base64");
  return head.includes("IHDR") ? Math.max(head.readUInt32BE(16), head.readUInt32BE(20)) : 0;
}

export function sign(...content: unknown[]): string {
  return hash("sha256", JSON.stringify(content), "base64");
}

export function isSigned(signature: unknown, ...content: unknown[]): boolean {
  return signature === sign(...content);
}

export function newId(prefix: string): string {
  return `${prefix}_${crypto.randomUUID().replaceAll("-", "")}`;
}

export function writeArguments({ args = {} }: FakeCall): string {
  return typeof args === "string" ? args : JSON.stringify(args);
}

export function readArguments(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
