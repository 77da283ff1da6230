// The one place where a call or a journal entry becomes a public event.
import type { Call, Entry, ToolResult } from "../../../agent/index.ts";
import type { Retry } from "../../../agent/retry.ts";
import { clip } from "../../../browser/clip.ts";
import type { Store } from "../storage/store.ts";
import { summarizeResult } from "./public-results.ts";

const TEXT_CHARS = 4000;

type Publisher = Pick<Store, "progress" | "secrets">;

export function showArgs({ secrets }: Pick<Store, "secrets">, given: unknown): unknown {
  const args = secrets.redactAll(given ?? {});
  const text = JSON.stringify(args);
  return text.length > TEXT_CHARS ? { abridged: clip(text, TEXT_CHARS) } : args;
}

export function publishCall(store: Publisher, call: Pick<Call, "name" | "args">): void {
  store.progress({ kind: "action", tool: call.name, args: showArgs(store, call.args) });
}

export function publishResult(store: Publisher, tool: string, result: ToolResult): void {
  const { failed, skipped } = result;
  store.progress({ kind: "action_result", tool, ok: !failed, skipped, summary: summarizeResult(result) });
}

export function publishRetry(store: Publisher, { reason, attempt, delayMs }: Retry): void {
  store.progress({ kind: "retry", reason: store.secrets.redact(reason), attempt, delay_ms: delayMs });
}

/** Called in the transaction that journals the entry. */
export function publishEntry(store: Publisher, entry: Entry): void {
  if (entry.kind === "reply" && entry.text.trim()) {
    store.progress({ kind: "message", from: "model", text: clip(store.secrets.redact(entry.text), TEXT_CHARS) });
  }
  if (entry.kind === "result") publishResult(store, entry.name, entry);
  if (entry.kind === "summary") store.progress({ kind: "compacted" });
}
