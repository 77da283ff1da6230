// Words how a program ended: for the model and the owner, and apart from that for events, links and webhooks.
import type { ToolResult } from "../../../agent/index.ts";
import { clip } from "../../../browser/clip.ts";
import { renderUntrusted } from "../../../browser/reading/render.ts";
import { RAW_TOOLS } from "../../../browser/tools/index.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import { OWNER_ONLY } from "../run/public-results.ts";
import type { Ending } from "./interpret.ts";
import type { Fault, ProgramCall } from "./stored.ts";

const VALUE_CHARS = 20_000;
const LOG_LINE_CHARS = 160;
/** Of a long log, this many of the first calls and of the last are shown. */
const LOG_ENDS = { first: 5, last: 15 };

const OVERRUNS = {
  cpu: `It passed its CPU limit of ${LIMITS.program_operations} operations or ${LIMITS.program_cpu_seconds} s. Look for a loop that never ends.`,
  memory: `It passed its memory limit of ${LIMITS.program_memory_bytes / 2 ** 20} MiB. Keep less, or append to a file with save_file as you go.`,
  stack: "It overflowed its stack. Look for a function that calls itself without end.",
  crash: "QuickJS, which runs it, broke down.",
};

function showCall({ tool, args }: ProgramCall, chars: number): string {
  return `${tool}(${clip(JSON.stringify(args), chars)})`;
}

function showPublicly({ tool, result }: ProgramCall): string {
  return RAW_TOOLS.has(tool) ? `${result?.summary} (${OWNER_ONLY})` : (result?.text ?? "");
}

export function blameCall(calls: readonly ProgramCall[], place: number): Fault {
  const call = calls[place];
  return { text: call ? showPublicly(call) : "", privateText: call?.result?.text, line: call?.line, call: place };
}

export function toFault(ending: Exclude<Ending, { is: "returned" }>, calls: readonly ProgramCall[]): Fault {
  if (ending.is === "overran") return { text: OVERRUNS[ending.limit] };
  if (ending.is === "diverged") {
    const why = "It did not make the same calls when it was resumed, so it cannot go on safely.";
    return { text: `${why} The first to differ was call ${ending.place + 1}.`, line: ending.line };
  }
  const { message, line, call } = ending;
  if (call !== undefined && calls[call]?.result?.ok === false) return blameCall(calls, call);
  // The code's own error may quote one that it caught.
  const raw = calls.filter(({ tool, result }) => RAW_TOOLS.has(tool) && result?.ok === false);
  const text = raw.reduce((told, one) => told.split(one.result?.text ?? "").join(showPublicly(one)), message);
  return { text, privateText: message, line };
}

/** It holds no value that a call returned. */
export function describeCalls(calls: readonly ProgramCall[]): string {
  const describe = (call: ProgramCall) => {
    const { line, result } = call;
    const [summary = ""] = result?.summary.split("\n", 1) ?? ["no result"];
    // A model that goes on from here must not have to ask the person again.
    const told = call.tool === "ask_human" && result ? result.text : clip(summary, LOG_LINE_CHARS);
    const outcome = `${result?.ok === false ? "failed: " : ""}${told}`;
    return `- ${line ? `line ${line}: ` : ""}${showCall(call, LOG_LINE_CHARS)} → ${outcome}`;
  };
  const { first, last } = LOG_ENDS;
  const skipped = calls.length - first - last;
  const lines =
    skipped > 1
      ? [...calls.slice(0, first).map(describe), `- ${skipped} more calls`, ...calls.slice(-last).map(describe)]
      : calls.map(describe);
  return lines.length > 0 ? [`Its calls (${calls.length}):`, ...lines].join("\n") : "It made no call.";
}

export interface Account {
  calls: readonly ProgramCall[];
  /** What it gave to `console.log`. */
  logs: string[];
  writes: string;
  url: string | null;
}

function describeAccount({ calls, logs, writes }: Account): string[] {
  return [describeCalls(calls), logs.length > 0 ? `It logged:\n${renderUntrusted(logs.join("\n"))}` : "", writes];
}

export function reportFault({ text, privateText, line, call }: Fault, account: Account): ToolResult {
  const blamed = call === undefined ? undefined : account.calls[call];
  const where = `The program failed${line ? ` at line ${line}` : ""}${blamed ? `, in ${showCall(blamed, 300)}` : ""}`;
  const page = account.url && !text.includes(account.url) ? `Page: ${clip(account.url, 300)}` : "";
  const summary = [`${where}: ${text}`, page].filter(Boolean).join("\n");
  // A call's failure is in Belay's own words. What the code throws may come from a page.
  const cause = call === undefined && privateText ? renderUntrusted(privateText) : (privateText ?? text);
  const parts = [`${where}:`, cause, ...describeAccount(account)];
  return { text: parts.filter(Boolean).join("\n"), failed: true, details: { summary } };
}

export function reportValue(json: string, account: Account): ToolResult {
  const failures = account.calls.filter(({ result }) => !result?.ok).length;
  const caught = failures > 0 ? ` It caught the failure of ${failures} of its calls.` : "";
  const summary = `The program ran to its end.${caught}`;
  const parts = [
    `${summary} It returned:`,
    renderUntrusted(clip(json, VALUE_CHARS)),
    json.length > VALUE_CHARS ? `That is cut, from ${json.length} characters. Return less, or use save_file.` : "",
    ...describeAccount(account),
  ];
  return { text: parts.filter(Boolean).join("\n"), details: { summary } };
}
