// Every way in which a batch or one of its rows changes. Each is one commit, and harmless when it is made again.
import type { Grant } from "../../browser/actions/approval.ts";
import { Refusal } from "../../protocol/errors.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { TokenUsage } from "../../protocol/session.ts";
import { mergeStanding } from "../session/writes/grants.ts";
import {
  countUnderWay,
  findReview,
  isUnderWay,
  learnFrom,
  type Move,
  NO_EXPERIENCE,
  ROUTINE_GONE,
  type RoutineFacts,
} from "./decide.ts";
import { judgeSession, type Outcome, type RowReport } from "./outcome.ts";
import type { Row } from "./rows.ts";
import type { BatchStore, State } from "./store.ts";

/** A row is on record as running before its session is asked for, so a crash between the two loses neither. */
export function makeMove(store: BatchStore, move: Move): void {
  if (move.is === "wait" || move.is === "look_again") return;
  store.commit((state) => {
    if (move.is === "complete") state.status = "completed";
    if (move.is === "stop") Object.assign(state, { status: "stopped", stopped: move.stop });
    if (move.is !== "start") return;
    for (const row of store.rows.list({ status: "pending", limit: move.count }))
      store.rows.update(row, { status: "running", owed: 1 }, state.counts);
  });
}

/** Reports and replies come in any order, and more than once. */
export function hearOfSession(store: BatchStore, { index, session, isErased }: Omit<RowReport, "grants">): void {
  const row = store.state.status === "erasing" ? undefined : store.rows.get(index);
  if (!row || session.id !== store.sessionIdOf(index) || session.last_seq <= row.seq) return;
  // What a caller asks of the session after the row is done is no part of the row.
  if (row.status === "completed") return;
  const awaitsRetry = row.session_id !== null && (row.status === "pending" || row.owed === 1);
  if (awaitsRetry && session.run <= row.run) return;
  const outcome = judgeSession(session, isErased);
  if (outcome.status === row.status && row.status === "running" && !row.owed) return;
  const heard = { session_id: session.id, run: session.run, seq: session.last_seq };
  settleRow(store, row, outcome, { heard, version: session.routine?.version, usage: session.usage });
}

/** Gives a row its new status. */
export function settleRow(
  store: BatchStore,
  row: Row,
  { status, result, error }: Outcome,
  { heard, version, usage }: { heard?: Partial<Row>; version?: number; usage?: TokenUsage } = {},
): void {
  store.commit((state) => {
    store.rows.update(row, { ...heard, status, owed: 0 }, state.counts);
    if (status === "waiting_human") state.askingSeq = state.seq;
    // A caller has sent a failed row's session a follow-up of their own.
    if (isUnderWay(status) && state.status === "completed") state.status = "running";
    // A create that was on its way during a crash can arrive after the cancel.
    state.isCancelling = (state.isCancelling || row.status === "cancelled") && countUnderWay(state) > 0;
    if (isUnderWay(status)) return;
    const before = store.records.get("outcome", row.position);
    store.records.put("outcome", row.position, { result, error, usage: usage ?? before?.usage });
    if (usage) state.usage = addUsage(state.usage, usage, before?.usage);
    noteDataFields(store, result?.data);
    Object.assign(state, learnFrom(state, { status, version: version ?? null, hasFailedBefore: Boolean(before) }));
  });
}

/** Returns all that the batch has. */
export function shareGrants({ records }: BatchStore, grants: Grant[]): Grant[] {
  const known = records.get("grants") ?? [];
  const merged = mergeStanding(known, grants);
  if (merged !== known) records.put("grants", 0, merged);
  return merged;
}

/** `routine` is null if it does not exist. One that was stored anew under the same name takes the old one's place. */
export function retryBatch(store: BatchStore, routine: RoutineFacts | null): void {
  const { status, counts } = store.state;
  if (status === "cancelled") throw new Refusal("invalid_state", "A cancelled batch does not go on. Start a new one.");
  if (counts.failed === 0 && status !== "stopped") return;
  const stop = routine ? findReview(routine) : ROUTINE_GONE;
  store.commit((state) => {
    if (stop && status !== "running") return void Object.assign(state, { status: "stopped", stopped: stop });
    store.rows.retryFailed(state.counts);
    const changes: Partial<State> = { status: "running", stopped: null, routineId: routine?.id ?? state.routineId };
    Object.assign(state, NO_EXPERIENCE, changes);
  });
}

/** The driver then cancels the sessions of the rows that are under way. */
export function cancelBatch(store: BatchStore): void {
  if (store.state.status === "completed" || store.state.status === "cancelled") return;
  store.commit((state) => {
    store.rows.cancelPending(state.counts);
    Object.assign(state, { status: "cancelled", stopped: null, isCancelling: countUnderWay(state) > 0 });
  });
}

/** From here on the batch is unknown to callers. Its storage goes once its sessions have been told to go. */
export function startErasing(store: BatchStore): void {
  if (store.state.status === "erasing") return;
  store.commit((state) => {
    store.rows.removeThoseWithoutSessions();
    state.status = "erasing";
  });
}

/** A session's usage covers all of its runs, so what was counted of it before is taken off. */
function addUsage(total: TokenUsage, now: TokenUsage, before: TokenUsage | undefined): TokenUsage {
  const add = (name: keyof TokenUsage) => (total[name] ?? 0) + (now[name] ?? 0) - (before?.[name] ?? 0);
  return {
    input_tokens: add("input_tokens"),
    cached_input_tokens: add("cached_input_tokens"),
    output_tokens: add("output_tokens"),
    cost_usd: total.cost_usd === null || now.cost_usd === null ? null : Number(add("cost_usd").toFixed(8)),
  };
}

/** A CSV of the rows needs its header before it has read them. */
function noteDataFields({ records }: BatchStore, data: unknown): void {
  if (typeof data !== "object" || data === null || Array.isArray(data)) return;
  const known = records.get("dataFields") ?? [];
  const named = Object.keys(data).filter((name) => name.length <= LIMITS.name_chars);
  const fields = [...new Set([...known, ...named])].slice(0, LIMITS.batch_columns);
  if (fields.length > known.length) records.put("dataFields", 0, fields);
}
