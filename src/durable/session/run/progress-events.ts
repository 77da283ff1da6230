// The one place where what happens in the runtime becomes a public event.
import type { AgentEvent, Entry } from "../../../agent/index.ts";
import { clip } from "../../../browser/clip.ts";
import type { Store } from "../storage/store.ts";

const TEXT_CHARS = 4000;
const SUMMARY_CHARS = 300;
/** What these return can be anything, a cookie included, so it goes only to the model and to the owner's replay. */
export const RAW_TOOLS = ["evaluate", "cdp", "chrome"];

export function publishHappening(store: Store, event: AgentEvent): void {
  const { secrets } = store;
  if (event.type === "call") {
    const args = secrets.redactAll(event.call.args ?? {});
    const text = JSON.stringify(args);
    const shown = text.length > TEXT_CHARS ? { abridged: clip(text, TEXT_CHARS) } : args;
    store.progress({ kind: "action", tool: event.call.name, args: shown });
  }
  if (event.type === "retry") {
    const reason = secrets.redact(event.reason);
    store.progress({ kind: "retry", reason, attempt: event.attempt, delay_ms: event.delayMs });
  }
}

/** Called in the transaction that journals the entry. */
export function publishEntry(store: Store, entry: Entry): void {
  if (entry.kind === "reply" && entry.text.trim()) {
    store.progress({ kind: "message", from: "model", text: clip(store.secrets.redact(entry.text), TEXT_CHARS) });
  }
  if (entry.kind === "result") {
    const [headline = "", ...rest] = entry.text.replace(/<untrusted>.*<\/untrusted>/s, "").split("\n");
    const first = RAW_TOOLS.includes(entry.name) && !entry.failed ? "" : headline;
    const lines = [first || "Done.", ...rest.filter((line) => line.startsWith("Blocked ")).slice(0, 3)];
    const summary = lines.map((line) => clip(line, SUMMARY_CHARS)).join("\n");
    store.progress({ kind: "action_result", tool: entry.name, ok: !entry.failed, summary });
  }
  if (entry.kind === "summary") store.progress({ kind: "compacted" });
}
