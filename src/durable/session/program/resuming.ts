// The decisions by which a program goes on in a restored browser, or after it has failed.
import { LOOKING_TOOLS } from "../../../browser/tools/index.ts";
import type { Fault, ProgramCall } from "./stored.ts";

/** Making one of these a second time leaves the page as the first time did. */
export const ENTERING_TOOLS: ReadonlySet<string> = new Set(["fill", "upload"]);

export const isReading = (tool: string) => LOOKING_TOOLS.has(tool) || tool === "wait";

interface Restore {
  /** The restore reported that it could not bring something back. */
  hasLosses: boolean;
  /** Belay is about to press an approved action again, which opens its own dialogs. */
  pressesAgain: boolean;
  /** How many writes the ledger held when the latest watched one was recorded, that one included. */
  latestWrite: number;
}

/** The calls whose effect the restored page lacks. No write has left since the first of them began. */
export function listLostCalls(calls: readonly ProgramCall[], restore: Restore): ProgramCall[] {
  const made = calls.filter(({ tool, result }) => result?.ok && !LOOKING_TOOLS.has(tool));
  const isBarrier = ({ tool, args, writesBefore }: ProgramCall) =>
    writesBefore < restore.latestWrite || (tool === "ask_human" && Object(args).kind === "takeover");
  const recent = made.slice(made.findLastIndex(isBarrier) + 1).filter(({ tool }) => tool !== "ask_human");
  const kept = recent.slice(0, recent.findLastIndex(({ result }) => result?.isKept) + 1);
  const unkept = restore.pressesAgain ? [] : recent.slice(kept.length);

  const url = kept.at(-1)?.result?.url;
  const onPage = kept.slice(kept.findLastIndex(({ tool, result }) => tool === "navigate" || result?.url !== url) + 1);
  const entered = restore.hasLosses ? onPage.filter(({ tool }) => ENTERING_TOOLS.has(tool)) : [];
  return [...entered, ...unkept];
}

/** Whether a call means the same whatever page is open. */
export function needsNoPage(tool: string, args: unknown): boolean {
  const { url, text, gone } = Object(args);
  if (tool === "navigate") return !/^\s*(back|forward|reload)\s*$/i.test(url);
  return tool === "wait" ? !text && !gone : ["ask_human", "save_file", "read_file"].includes(tool);
}

/** The failed call. Where the code itself threw, the last things that it read, since the page may say otherwise now. */
export function findRetryPlace(calls: readonly ProgramCall[], { call }: Fault): number {
  const isSettled = ({ tool, result }: ProgramCall) => result?.ok && (tool === "save_file" || !LOOKING_TOOLS.has(tool));
  return call ?? calls.findLastIndex(isSettled) + 1;
}
