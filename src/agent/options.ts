import type { Limits, Spent } from "./budget.ts";
import type { Call, ReplyEntry, ToolResult, Usage } from "./entries.ts";
import type { History } from "./history.ts";
import type { ErrorCode, Model } from "./model.ts";
import type { Retry } from "./retry.ts";
import type { Stop, Tool } from "./tool.ts";

export type AgentEvent =
  | { type: "reply"; entry: ReplyEntry }
  | { type: "call"; call: Call }
  | { type: "result"; call: Call; result: ToolResult }
  | ({ type: "retry" } & Retry)
  | { type: "compacted"; usage: Usage };

export type Outcome = Stop | { stop: "error"; code: ErrorCode; message: string; retryable: boolean; progress: string };

export interface RunOptions<Context> {
  model: Model;
  system: string;
  tools: readonly Tool<Context>[];
  context: Context;
  history: History;
  /** `autonomous`, the default, ends only on a tool's stop. `cli` also ends on a reply without calls. */
  mode?: "autonomous" | "cli";
  signal?: AbortSignal;
  limits?: Limits;
  /** What this run spent earlier, before a wait or a crash. */
  spent?: Spent;
  /** The history is compacted once what blanking cannot remove is about this large. */
  historyTokens?: number;
  /** Runs before every model request and every call. It may append to the history, or stop the run. */
  between?: () => Promise<Stop | undefined>;
  /** Added to every summary, for what must not depend on the model's notes. */
  facts?: () => string;
  onEvent?: (event: AgentEvent) => void;
}
