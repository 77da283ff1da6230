// A batch and its rows in words.
import type { Batch, BatchRow } from "../../client/index.ts";
import { toLine } from "../print.ts";

const BAR_WIDTH = 24;
const COUNT_WORDS = {
  completed: "done",
  failed: "failed",
  skipped: "skipped",
  cancelled: "cancelled",
  running: "running",
  waiting_human: "waiting for a person",
  pending: "not started",
} as const;

export const countEnded = ({ counts }: Batch) => counts.completed + counts.failed + counts.skipped + counts.cancelled;

export function describeCounts({ counts }: Batch): string {
  const parts = Object.entries(COUNT_WORDS).map(([status, word]) => [Reflect.get(counts, status), word]);
  return parts.flatMap(([count, word]) => (count ? `${count} ${word}` : [])).join(", ");
}

export function describeProgress(batch: Batch): string {
  return `${countEnded(batch)}/${batch.counts.total}: ${describeCounts(batch)}`;
}

export function drawBar(batch: Batch): string {
  const filled = Math.floor((BAR_WIDTH * countEnded(batch)) / batch.counts.total);
  return `${"█".repeat(filled).padEnd(BAR_WIDTH, "░")} ${describeProgress(batch)}`;
}

export function describeInput({ input }: BatchRow): string {
  const show = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
  return toLine(Object.values(input).map(show).join(", "), 50);
}

/** People count rows from 1. */
export const nameRow = (row: BatchRow) => `Row ${row.index + 1} (${describeInput(row)})`;

export function describeOutcome({ error, interrupt, result }: BatchRow): string {
  if (error) return `${error.code}: ${error.message.split("\n", 1)}`;
  if (interrupt) return `${interrupt.kind}: ${interrupt.message}`;
  const warnings = result?.warnings?.map(({ code }) => `(${code}) `).join("") ?? "";
  return warnings + (result?.data == null ? (result?.message ?? "") : JSON.stringify(result.data));
}

/** What a person can do next. The service's own message for a review names routes, and this names commands. */
export function advise({ id, status, routine, stopped, counts }: Batch): string[] {
  const retry = `belay batch retry ${id}`;
  const [name] = routine.split("@");
  if (stopped?.reason === "review") {
    return [
      `It has stopped, since the model wrote code that awaits review. Read it: belay routine diff ${name}`,
      `Then choose a version with belay routine use, and go on: ${retry}`,
    ];
  }
  if (stopped) return [`It has stopped: ${toLine(stopped.message, 1000)}`, `To go on: ${retry}`];
  if (status === "running") return [`To follow it: belay batch watch ${id}`, `To end it: belay batch cancel ${id}`];
  return status === "completed" && counts.failed > 0 ? [`To retry the failed rows: ${retry}`] : [];
}
