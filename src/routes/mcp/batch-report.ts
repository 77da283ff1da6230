// A batch as a calling model gets it, with what to do next.
import type { Batch } from "../../protocol/batches.ts";

export function reportBatch(batch: Batch) {
  const { id, created_at, updated_at, ...facts } = batch;
  return { batch_id: id, next: advise(batch), ...facts };
}

function advise({ status, stopped, counts, last_seq }: Batch): string {
  const readFailed = 'Call batch_rows with status "failed", and read each error.';
  const retry = "call batch_retry: a new batch could repeat what this one has sent.";
  if (status === "cancelled") return "It was cancelled, and cannot be continued. batch_rows says which rows were done.";
  if (stopped?.reason === "review") {
    return `A model wrote new code, which awaits review. routine_get gives review_version, and the code for "name@version". Show it to your person. Once they have chosen a version, call routine_use, and then ${retry}`;
  }
  if (stopped)
    return `It has stopped: stopped.message says why. ${counts.failed > 0 ? `${readFailed} ` : ""}Mend the cause, and then ${retry}`;
  if (status === "running") {
    if (counts.waiting_human === 0) return "It is still working. Call batch_wait.";
    return `A row needs a person. Call batch_rows with status "waiting_human", and browser_wait with the row's session_id, which says what to do. Then call batch_wait with after=${last_seq}.`;
  }
  const skipped =
    counts.skipped > 0
      ? " A skipped row's input has had a session before, which may have failed: look with browser_wait."
      : "";
  if (counts.failed + counts.cancelled === 0)
    return `No row failed. Call batch_rows for the results and their warnings.${skipped}`;
  return `Not every row is done, so do not report success. ${readFailed} For in_doubt, a person has to check the site first. To try the failed rows again, ${retry}${skipped}`;
}
