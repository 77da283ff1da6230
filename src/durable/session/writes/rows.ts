// What a row of the ledger means.
import type { OwnKind } from "../../../browser/actions/cause.ts";
import type { EarlierWrite } from "../../../browser/actions/repeats.ts";
import type { Action, Write } from "../../../protocol/actions.ts";

export type Row = Pick<Write, "step" | "method" | "url" | "status" | "by"> & {
  number: number;
  operation: string | null;
  in_doubt: number;
  /**
   * A write goes `sent`, `settled` (it has an outcome), `told` (the model is about to hear of it) and `covered`. Once
   * the model has seen the answer and a checkpoint holds the page, a crash no longer puts the write in doubt.
   */
  stage: "sent" | "settled" | "told" | "covered";
  /** The rest is null, or its default, in what 0.1.0 stored. */
  action: number | null;
  own: OwnKind | null;
  watched: number;
  timed: number;
  endpoint: string | null;
  names: string | null;
  hash: string | null;
  /**
   * What is known beside the status: it never left; its socket answered; a person `allowed` a repeat; a person says
   * that it `happened`; the model has `claimed` so.
   */
  verdict: "unsent" | "answered" | "allowed" | "happened" | "claimed" | null;
};

export function numberOf(id: string): number {
  return Number(id.trim().slice(1));
}

export function toWrite({ number, step, method, url, status, in_doubt, by, action, operation }: Row): Write {
  const action_id = action === null ? null : `a${action}`;
  return { id: `w${number}`, step, method, url, status, in_doubt: in_doubt === 1, by, action_id, operation };
}

/** Nothing for a write that no later one can repeat: it is harmless, was refused, never left, or may go again. */
export function findStanding({ watched, in_doubt, stage, status, verdict }: Row): EarlierWrite["standing"] | undefined {
  if (!watched || verdict === "allowed" || verdict === "unsent") return undefined;
  if (in_doubt) return "doubted";
  if (verdict) return verdict === "claimed" ? verdict : "happened";
  if (stage === "sent") return "open";
  return status !== null && status < 400 ? "happened" : undefined;
}

/** `rows` are the action's writes that left. */
export function findOutcome(rows: Row[], unsent: Action["unsent"]): Action["outcome"] {
  const standings = rows.map(findStanding);
  if (standings.includes("doubted") || standings.includes("open")) return "in_doubt";
  if (unsent) return unsent.reason === "approval" ? "held" : unsent.reason === "denied" ? "denied" : "blocked";
  if (rows.some(({ verdict }) => verdict === "happened" || verdict === "claimed")) return "confirmed";
  // A refusal that the page then mended, as by renewing its login, is no refusal. Its timers mend nothing.
  const last = rows.findLast(({ timed }) => !timed) ?? rows.at(-1);
  if (!last) return "blocked";
  return (last.status ?? 0) >= 400 && last.verdict !== "allowed" ? "refused" : "sent";
}
