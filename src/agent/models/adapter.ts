import type { Call, ReplyEntry } from "../entries.ts";
import type { ModelRequest } from "../model.ts";

export const TIMEOUT_MS = 600_000;

/** Google's documented stand-in for a thought signature, on a call that the model did not make itself. */
export const NO_SIGNATURE = "skip_thought_signature_validator";

export interface Endpoint {
  /** The provider's own name for the model. */
  model: string;
  apiKey: string;
  baseUrl: string;
  /** Sent with every request. The names are in lower case. */
  headers: Record<string, string>;
  cacheKey?: string;
  /** For a compatible server: the most tokens in a reply. */
  maxTokens?: number;
}

export interface Tokens {
  /** Includes the two below. */
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

export type ProviderReply = Pick<ReplyEntry, "text" | "calls" | "raw" | "cut"> & { tokens: Tokens };

/**
 * Speaks one provider's format, and throws what its SDK throws. In the request no text is empty or ill-formed, every
 * call's `args` is an object, and a reply has `raw` only if this model wrote it.
 */
export type Adapter = (endpoint: Endpoint) => (request: ModelRequest) => Promise<ProviderReply>;

/** Arguments that are not JSON stay a string, and the loop tells the model so. */
export function parseArguments(text: string): Call["args"] {
  try {
    return JSON.parse(text.trim() || "{}");
  } catch {
    return text;
  }
}

/** Fits every provider's rule for ids: at most 40 letters, digits and underscores. */
export function newCallId(): string {
  return `call_${crypto.randomUUID().replaceAll("-", "")}`;
}

export function toDataUrl(image: { mediaType: string; base64: string }): string {
  return `data:${image.mediaType};base64,${image.base64}`;
}

/** Joins neighbours of one role, since a reply's results must all stand in the one next message. */
export function joinTurns<Role, Part>(turns: { role: Role; parts: Part[] }[]): { role: Role; parts: Part[] }[] {
  const joined: typeof turns = [];
  for (const { role, parts } of turns) {
    const last = joined.at(-1);
    if (last?.role === role) last.parts.push(...parts);
    else joined.push({ role, parts: [...parts] });
  }
  return joined;
}
