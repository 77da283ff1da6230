// A batch and its rows as callers see them.

import { within } from "../../agent/index.ts";
import type { Batch, BatchRow, RowPage, RowsQuery } from "../../protocol/batches.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Holder } from "../../protocol/key-rights.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { Wait } from "../session/control/supervisor.ts";
import { NO_WAIT, sessionOf } from "../session-stub.ts";
import { isUnderWay } from "./decide.ts";
import type { Row } from "./rows.ts";
import type { BatchStore } from "./store.ts";

/** How long a reply waits for the owner's list and for cancelled sessions, so that its reader finds them in step. */
const IN_STEP_MS = 5000;
/** A page ends early once its rows are this large, so that large results never fill memory. */
const PAGE_CHARS = 2_000_000;

/** The batch, once it is not running or a row needs a person, or at the deadline. */
export async function viewBatch(store: BatchStore, { until, after }: Wait): Promise<Batch> {
  if (store.listeners.size > LIMITS.subscribers && until > Date.now()) {
    throw new Refusal("limit_reached", `A batch takes ${LIMITS.subscribers} waiting requests. Ask without wait.`);
  }
  const needsPerson = () => store.state.counts.waiting_human > 0 && store.state.askingSeq > after;
  await within(until - Date.now()).until(store, () => store.state.status !== "running" || needsPerson());
  const isInStep = () => store.state.isListed && !store.state.isCancelling;
  await within(IN_STEP_MS).until(store, () => store.state.status === "erasing" || isInStep());
  const { id, status, routine, concurrency, counts, stopped, usage, seq, createdAt, updatedAt } = store.state;
  if (status === "erasing") throw new Refusal("not_found", "The batch was deleted.");
  const times = { created_at: new Date(createdAt).toISOString(), updated_at: new Date(updatedAt).toISOString() };
  return { id, status, routine, concurrency, counts, stopped, usage, last_seq: seq, ...times };
}

export async function listRows(
  store: BatchStore,
  { status, limit, cursor }: RowsQuery,
  reader: Holder,
): Promise<RowPage> {
  const found = store.rows.list({ status, from: Number(cursor ?? 0), limit: limit + 1 });
  const rows: BatchRow[] = [];
  let chars = 0;
  for (const row of found.slice(0, limit)) {
    rows.push(showRow(store, row));
    chars += JSON.stringify(rows.at(-1)).length;
    if (chars > PAGE_CHARS) break;
  }
  await Promise.all(
    rows.filter((row) => row.status === "waiting_human").map((row) => addInterrupt(store, row, reader)),
  );
  return { rows, next_cursor: found[rows.length]?.position.toString() ?? null };
}

function showRow({ records }: BatchStore, { position, status, session_id }: Row): BatchRow {
  const outcome = status === "pending" || isUnderWay(status) ? undefined : records.get("outcome", position);
  const { result = null, error = null } = outcome ?? {};
  return {
    index: position,
    input: records.get("input", position) ?? {},
    session_id,
    status,
    result,
    error,
    interrupt: null,
  };
}

/** Only the session can say who may have the link that answers it. */
async function addInterrupt({ env }: BatchStore, row: BatchRow, reader: Holder): Promise<void> {
  const session = sessionOf(env, row.session_id ?? "");
  row.interrupt = await session.read(reader, NO_WAIT).then(
    ({ interrupt }) => interrupt,
    () => null,
  );
}
