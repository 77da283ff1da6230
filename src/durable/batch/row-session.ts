// The calls that a batch makes to the session of one row. Each throws if it has to be made again.
import { Refusal } from "../../protocol/errors.ts";
import { hasEnded } from "../../protocol/lifecycle.ts";
import { CreateRequest } from "../../protocol/requests.ts";
import type { Session } from "../../protocol/session.ts";
import { isPassing } from "../rpc.ts";
import { NO_WAIT, sessionOf } from "../session-stub.ts";
import { hearOfSession, settleRow } from "./changes.ts";
import { failed, type Outcome, SESSION_DELETED } from "./outcome.ts";
import type { Row } from "./rows.ts";
import type { BatchStore } from "./store.ts";

const GO_ON = "Try again. Go on with the task from where it stands, and do not repeat what the site already has.";
const NOT_RETRIED = "\nThe row was not retried: ";
const ENDED = { result: null, error: null };

/** A row that has a session only ever gets a follow-up, since a second session would not know what the first wrote. */
export async function startRow(store: BatchStore, row: Row): Promise<void> {
  const answer = await ask(() => (row.session_id ? followUp(store, row) : create(store, row)));
  if (!(answer instanceof Refusal)) return hear(store, row, answer);
  const { code, message, session_id = null } = answer.data;
  if (code === "duplicate_input") return settle(store, row, { status: "skipped", ...ENDED }, { session_id });
  if (!row.session_id) return settle(store, row, failed(code, message));
  const why = code === "not_found" ? "Its session has been erased, and another could write twice." : message;
  const { result, error } = readFailure(store, row);
  const [earlier = ""] = error?.message.split(NOT_RETRIED) ?? [];
  // A refusal may quote the failure, which the row already shows.
  const news = earlier.split("\n").reduce((text, line) => text.replace(line, ""), why);
  const refused = failed(error?.code ?? code, `${earlier}${NOT_RETRIED}${news.replace(/\s+/g, " ").trim()}`);
  settle(store, row, { ...refused, result });
}

/** Covers a report that will never come, as from a session whose storage can no longer be read. */
export async function checkRow(store: BatchStore, row: Row): Promise<void> {
  const answer = await ask(() => reach(store, row).read(callerOf(store), NO_WAIT));
  if (answer instanceof Refusal) settle(store, row, describeLoss(answer));
  else hear(store, row, answer);
}

export async function cancelRow(store: BatchStore, row: Row): Promise<void> {
  const answer = await ask(() => reach(store, row).cancel(callerOf(store), NO_WAIT));
  if (answer instanceof Refusal)
    return settle(store, row, row.session_id ? describeLoss(answer) : { status: "cancelled", ...ENDED });
  hear(store, row, answer);
  // The follow-up was never sent, so the session has nothing new to say.
  if (row.owed && row.session_id && hasEnded(answer.status)) settle(store, row, readFailure(store, row));
}

export async function eraseRow(store: BatchStore, row: Row): Promise<void> {
  await ask(() => reach(store, row).erase(callerOf(store)));
  store.rows.remove(row.position);
}

const callerOf = ({ state }: BatchStore) => ({ owner: state.owner });

function reach(store: BatchStore, { position }: Row) {
  return sessionOf(store.env, store.sessionIdOf(position));
}

async function create(store: BatchStore, row: Row): Promise<Session> {
  const { id, owner, origin, keyId, routine } = store.state;
  const request = CreateRequest.parse({ routine, input: store.records.get("input", row.position) });
  const creation = { id: store.sessionIdOf(row.position), owner, origin, keyId, request };
  const asRow = { batch: { id, index: row.position }, standingGrants: store.records.get("grants") };
  return (await reach(store, row).start({ ...creation, ...asRow }, NO_WAIT)).session;
}

function followUp(store: BatchStore, row: Row): Promise<Session> {
  return reach(store, row).message(callerOf(store), NO_WAIT, { text: GO_ON }, `${store.state.id} after run ${row.run}`);
}

/** Gives a refusal that will stand, and throws one that will pass. */
async function ask<Answer>(call: () => Promise<Answer>): Promise<Answer | Refusal> {
  try {
    return await call();
  } catch (error) {
    if (error instanceof Refusal && !isPassing(error)) return error;
    throw error;
  }
}

function hear(store: BatchStore, { position }: Row, session: Session): void {
  hearOfSession(store, { index: position, session, isErased: false });
}

/** Unless the session has reported while the call was out. */
function settle(store: BatchStore, row: Row, outcome: Outcome, heard?: Partial<Row>): void {
  const now = store.state.status === "erasing" ? undefined : store.rows.get(row.position);
  if (now?.seq === row.seq && now.status === row.status) settleRow(store, now, outcome, { heard });
}

function readFailure({ records }: BatchStore, { position }: Row): Outcome {
  return { ...ENDED, ...records.get("outcome", position), status: "failed" };
}

function describeLoss({ data: { code, message } }: Refusal): Outcome {
  return code === "not_found" ? SESSION_DELETED : failed(code, message);
}
