import type { Grant } from "../../../browser/actions/approval.ts";
import type { RowReport } from "../../batch/outcome.ts";
import { type Reply, reach } from "../../rpc.ts";
import { isErasing } from "../control/phases.ts";
import type { Store } from "../storage/store.ts";
import { viewOf } from "./view.ts";

/** The Batch object calls sessions, so its own type cannot be imported here. */
interface Batch {
  report(report: RowReport): Promise<Reply<Grant[]>>;
}

/** Tells a row's batch where the session stands, and takes on the approvals that other rows were given with `always`. */
export async function reportToBatch(store: Store): Promise<void> {
  const { env, spec, state, grants } = store;
  if (!spec.batch) return;
  const { id, status, run, last_seq, routine, result, error, usage, writes_in_doubt } = viewOf(store, "link", null);
  const shared = await reach<Batch>(env, "BATCH", spec.batch.id).report({
    index: spec.batch.index,
    session: { id, status, run, last_seq, routine, result, error, usage, writes_in_doubt },
    isErased: isErasing(state),
    grants: grants.listStanding(),
  });
  if (!store.erased) grants.addStanding(shared);
}
