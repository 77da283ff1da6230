// What a batch does next. All of it is pure: the store applies the changes, and the driver makes the calls.
import type { Batch, RowStatus } from "../../protocol/batches.ts";
import type { Routine } from "../../protocol/routines.ts";

export const FAILURES_THAT_STOP = 5;

export type Stop = NonNullable<Batch["stopped"]>;
export type RoutineFacts = Pick<Routine, "id" | "name" | "version" | "review_version" | "repairing">;

/** What a batch has learned from the rows that have ended since it began, or since it was last told to go on. */
export interface Experience {
  /** The version of the routine with which a row last succeeded. */
  provenVersion: number | null;
  failuresInARow: number;
}

export const NO_EXPERIENCE: Experience = { provenVersion: null, failuresInARow: 0 };

export interface Course extends Experience, Pick<Batch, "concurrency" | "counts"> {
  routineId: string;
}

export type Move =
  | { is: "start"; count: number }
  | { is: "stop"; stop: Stop }
  /** After `look_again`, no row will bring the news that lets the batch go on. */
  | { is: "complete" | "wait" | "look_again" };

export const isUnderWay = (status: RowStatus) => status === "running" || status === "waiting_human";

/** A row that waits for a person keeps its place, since rows share an account and perhaps a cart. */
export const countUnderWay = ({ counts }: Pick<Course, "counts">) => counts.running + counts.waiting_human;

/** The move, where it does not depend on the routine. */
export function decideAlone(course: Course): Move | undefined {
  const underWay = countUnderWay(course);
  if (course.counts.pending === 0) return { is: underWay > 0 ? "wait" : "complete" };
  if (course.failuresInARow < FAILURES_THAT_STOP) return underWay < course.concurrency ? undefined : { is: "wait" };
  const message = `${FAILURES_THAT_STOP} rows failed in a row. Read their errors, mend the cause, and retry the batch. New code reaches only the rows that have not started: a failed row keeps its version.`;
  return stopOnceQuiet(course, { reason: "failures", message });
}

/** `routine` is null if it no longer exists. */
export function decide(course: Course, routine: RoutineFacts | null): Move {
  const move = decideAlone(course);
  if (move) return move;
  if (routine?.id !== course.routineId) return stopOnceQuiet(course, ROUTINE_GONE);
  const review = findReview(routine);
  if (review) return stopOnceQuiet(course, review);
  if (routine.repairing) return { is: "look_again" };
  // One row signs in, learns or tries new code, and the rest profit.
  const places = routine.version === course.provenVersion ? course.concurrency : 1;
  const count = Math.min(places - countUnderWay(course), course.counts.pending);
  return count > 0 ? { is: "start", count } : { is: "wait" };
}

export const ROUTINE_GONE: Stop = {
  reason: "routine_deleted",
  message: "The routine was deleted. Store a routine of that name again and retry the batch, or cancel the batch.",
};

export function findReview({ name, review_version: version }: RoutineFacts): Stop | undefined {
  if (version === null) return undefined;
  const choose = `POST /v1/routines/${name}/versions/${version}/use`;
  const message = `Version ${version} of the routine awaits review. Read its code, choose it with ${choose}, and retry the batch.`;
  return { reason: "review", message };
}

/** A batch that says that it has stopped has no row under way. */
function stopOnceQuiet(course: Course, stop: Stop): Move {
  return countUnderWay(course) > 0 ? { is: "wait" } : { is: "stop", stop };
}

/** A row that fails again does not count, or five hopeless rows would bar the way to all the rows behind them. */
export function learnFrom(
  { provenVersion, failuresInARow }: Experience,
  row: { status: RowStatus; version: number | null; hasFailedBefore: boolean },
): Experience {
  const hasStopped = failuresInARow >= FAILURES_THAT_STOP;
  if (row.status === "completed")
    return { provenVersion: row.version, failuresInARow: hasStopped ? failuresInARow : 0 };
  return { provenVersion, failuresInARow: failuresInARow + Number(row.status === "failed" && !row.hasFailedBefore) };
}
