// What a row's session means for the row.
import { Buffer } from "node:buffer";
import type { Grant } from "../../browser/actions/approval.ts";
import type { BatchRow, RowStatus } from "../../protocol/batches.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { Result, Session } from "../../protocol/session.ts";

export type SessionFacts = Pick<
  Session,
  "id" | "status" | "run" | "last_seq" | "routine" | "result" | "error" | "usage" | "writes_in_doubt"
>;

/** What a session tells its batch. */
export interface RowReport {
  index: number;
  session: SessionFacts;
  isErased: boolean;
  /** The approvals that were given with `always`. */
  grants: Grant[];
}

export interface Outcome extends Pick<BatchRow, "result" | "error"> {
  status: RowStatus;
}

export const failed = (code: string, message: string): Outcome => ({
  status: "failed",
  result: null,
  error: { code, message },
});

export const SESSION_DELETED = failed(
  "session_deleted",
  "The row's session was deleted before it ended. It may have written to the site, so Belay does not start another.",
);

const IN_DOUBT = "The site may or may not have acted on a write of this row. Check it before you try again.";

export function judgeSession({ status, result, error, writes_in_doubt }: SessionFacts, isErased: boolean): Outcome {
  if (status === "queued" || status === "running") return { status: "running", result: null, error: null };
  if (status === "waiting_human") return { status, result: null, error: null };
  if (result) return judgeResult(result);
  if (status === "cancelled" && isErased) return SESSION_DELETED;
  const doubt = { code: "in_doubt", message: error ? `${IN_DOUBT}\n${error.message}` : IN_DOUBT };
  return {
    status: status === "cancelled" ? status : "failed",
    result: null,
    error: writes_in_doubt > 0 ? doubt : error && { code: error.code, message: error.message },
  };
}

/** A run that has completed has not always done its work. */
function judgeResult({ success, message, data, files, warnings = [] }: Result): Outcome {
  const result = { success, message, data, files, warnings };
  if (Buffer.byteLength(JSON.stringify(data ?? null)) > LIMITS.row_result_bytes) {
    const advice = `The data is larger than the ${LIMITS.row_result_bytes} bytes that a row keeps. Read it from the session.`;
    Object.assign(result, { data: null, warnings: [...warnings, { code: "data_omitted", message: advice }] });
  }
  const doubt = warnings.find(({ code }) => code === "action_in_doubt");
  if (doubt) return { ...failed("in_doubt", doubt.message), result };
  return success ? { status: "completed", result, error: null } : { ...failed("unsuccessful", message), result };
}
