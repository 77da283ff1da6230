import type { ReplyEntry, ResultEntry, UserEntry } from "./entries.ts";
import type { Tool } from "./tool.ts";

/** `summary` marks a message that stands for earlier steps, and `notes` are what it says of them. */
export type Message = (UserEntry & { summary?: boolean; notes?: string }) | ReplyEntry | ResultEntry;

export function hasImage(message: Message): boolean {
  return message.kind === "result" && message.image !== undefined;
}

export interface ModelRequest {
  system: string;
  tools: readonly Pick<Tool, "name" | "description" | "parameters">[];
  /** Starts and ends with a user message or a result. Each reply is followed by its results, in the order of its calls. */
  messages: readonly Message[];
  signal: AbortSignal;
}

export interface Model {
  /** As `provider/name`, or `script`. */
  name: string;
  contextTokens: number;
  /** Makes one attempt. Retries are the loop's business. */
  reply(request: ModelRequest): Promise<ReplyEntry>;
}

export type ErrorCode =
  | "max_steps"
  | "max_seconds"
  | "max_tokens"
  | "max_cost_usd"
  | "model_auth"
  | "model_quota"
  | "model_rejected"
  | "model_unavailable"
  | "model_stalled"
  | "script_failed";

interface Advice {
  /** What may make the same request succeed: time, a shorter history, or one without reasoning or images. */
  remedy?: "wait" | "compact" | "drop_reasoning" | "drop_images";
  retryAfterMs?: number;
}

/** Why a run cannot go on, unless its remedy works. */
export class AgentError extends Error {
  readonly code: ErrorCode;
  readonly advice: Advice;

  constructor(code: ErrorCode, message: string, advice: Advice = {}) {
    super(message);
    this.code = code;
    this.advice = advice;
  }
}

/** The `cut` of a reply that ran into the end of the context window. */
export const CONTEXT_FULL = "context window full";
export const SCRIPT = "script";
