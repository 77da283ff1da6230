import type { Limits, Spent } from "./budget.ts";
import type { Call, ReplyEntry, ToolResult, Usage } from "./entries.ts";
import type { History } from "./history.ts";
import type { ErrorCode, Model, ModelRequest } from "./model.ts";
import type { Retry } from "./retry.ts";
import type { Done, Stop, Tool } from "./tool.ts";

export type AgentEvent =
  | { type: "reply"; entry: ReplyEntry }
  | { type: "call"; call: Call }
  | { type: "result"; call: Call; result: ToolResult }
  | ({ type: "retry" } & Retry)
  | { type: "compacted"; usage: Usage };

export type ErrorOutcome = { stop: "error"; code: ErrorCode; message: string; retryable: boolean; progress: string };
export type Outcome = Stop | ErrorOutcome;

/** For anything that makes calls. `Halt` is what the host's hooks stop it with. */
export interface CallerOptions<Halt> {
  history: History;
  signal?: AbortSignal;
  limits?: Limits;
  /** What this run spent earlier, before a wait or a crash. */
  spent?: Spent;
  /** Runs before every model request and every call. It may append to the history, or stop the run. */
  beforeStep?: () => Halt | undefined;
  /** Makes a call and answers it in the history. With a `Halt`, the call stays open for the host to answer later. */
  executeCall: (call: Call, signal: AbortSignal) => Promise<Done | Halt | undefined>;
}

export interface LoopOptions<Halt> extends CallerOptions<Halt>, Pick<ModelRequest, "system" | "tools"> {
  model: Model;
  /** `autonomous`, the default, ends only on a tool's stop. `cli` also ends on a reply without calls. */
  mode?: "autonomous" | "cli";
  /** The history is compacted once what blanking cannot remove is about this large. */
  historyTokens?: number;
  /** Added to every summary, for what must not depend on the model's notes. */
  facts?: () => string;
  onEvent?: (event: AgentEvent) => void;
}

export interface RunOptions<Context> extends Omit<LoopOptions<Stop>, "executeCall"> {
  tools: readonly Tool<Context>[];
  context: Context;
}
