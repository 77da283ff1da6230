// What events, errors, links and webhooks may show of the journal. A raw tool's value is never part of it.
import { type Message, type ResultEntry, recap, type ToolResult } from "../../../agent/index.ts";
import { clip } from "../../../browser/clip.ts";
import { RAW_TOOLS } from "../../../browser/tools/index.ts";
import { runCode } from "../program/tool.ts";
import type { CallDetails } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";

export const OWNER_ONLY = "Only the session's owner sees what this returned.";
const RECAP_ENTRIES = 100;
const SUMMARY_CHARS = 300;

export function detailsOf({ details = {} }: ToolResult): CallDetails {
  return details;
}

/** A result without a summary comes from no Observation: it is the session's own words, such as why a call was not run. */
export function summarizeResult(result: ToolResult): string {
  return detailsOf(result).summary ?? clip(result.text.split("\n", 1)[0] ?? "", SUMMARY_CHARS);
}

/** A program can return what a raw tool gave it. */
export function isPrivate(tool: string): boolean {
  return RAW_TOOLS.has(tool) || tool === runCode.name;
}

export function toPublicResult(result: ResultEntry): ResultEntry {
  if (!isPrivate(result.name)) return result;
  const { summary } = detailsOf(result);
  const text = summary ? `${summary} (${OWNER_ONLY})` : OWNER_ONLY;
  return { ...result, text, brief: text };
}

/** It reads the steps themselves and not a summary of them, since a model's notes can quote a raw value. */
export function recapProgress({ records, state }: Pick<Store, "records" | "state">): string {
  const entries = [...records.range("entry", Math.max(0, state.entries - RECAP_ENTRIES))];
  const messages = entries.flatMap((entry): Message | [] => {
    if (entry.kind === "summary" || entry.kind === "blank" || entry.kind === "drop_images") return [];
    return entry.kind === "result" ? toPublicResult(entry) : entry;
  });
  return recap(messages) || "Nothing was done yet.";
}
