// The one record of what a session has sent: its writes, their doubt, and the actions that caused them.
import type { Action as LiveAction } from "../../../browser/actions/action.ts";
import type { EarlierWrite } from "../../../browser/actions/repeats.ts";
import { clipAddress, clipMethod } from "../../../browser/addresses.ts";
import type { NewWrite } from "../../../browser/gate/flights.ts";
import type { WriteOutcome } from "../../../browser/gate/report.ts";
import { toEndpoint } from "../../../browser/gate/url-pattern.ts";
import type { Outgoing } from "../../../browser/requests/request.ts";
import type { Action, Write } from "../../../protocol/actions.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { Records } from "../../records.ts";
import type { Kinds, NewProgress, State } from "../storage/state.ts";
import { findOutcome, findStanding, numberOf, type Row, toWrite } from "./rows.ts";

/** The page's text before an action is kept while that action is in doubt or among this many latest. */
const TEXTS_KEPT = 20;
const EARLIER_ROWS = 1000;

interface LedgerStore {
  storage: { sql: SqlStorage };
  records: Records<Kinds>;
  secrets: { redact(text: string): string };
  commit<T>(change: (state: State) => T): T;
  progress(note: NewProgress): void;
}

type Identities = Pick<LiveAction, "identity" | "likeness" | "execution">;

export class Ledger {
  readonly #store: LedgerStore;

  constructor(store: LedgerStore) {
    this.#store = store;
  }

  list(firstStep = 0, lastStep = Infinity): Write[] {
    return this.#select("step BETWEEN ? AND ? ORDER BY number", firstStep, lastStep).map(toWrite);
  }

  /** Leaves out what is harmless, and what a page sends by its timers. */
  listWatched(firstStep: number): Write[] {
    return this.#select("step >= ? AND watched ORDER BY number", firstStep).map(toWrite);
  }

  get count(): number {
    return this.#select("number = (SELECT max(number) FROM writes)")[0]?.number ?? 0;
  }

  /** The watched writes that have left since the ledger held `count`. */
  listWatchedAfter(count: number): Write[] {
    return this.#select("number > ? AND watched AND verdict IS NOT 'unsent' ORDER BY number", count).map(toWrite);
  }

  uncovered(): Write[] {
    return this.#select("stage != 'covered' ORDER BY +number").map(toWrite);
  }

  doubts(): Write[] {
    return this.#select("in_doubt").map(toWrite);
  }

  /** Of one action, or else the one write: what only a person can let go again. */
  findUnclear(id: string): Write[] {
    const rows = this.#select(id.trim().toLowerCase().startsWith("a") ? "action = ?" : "number = ?", numberOf(id));
    return rows.filter((row) => ![undefined, "happened"].includes(findStanding(row))).map(toWrite);
  }

  has(stage: "sent" | "told"): boolean {
    return this.#select("stage != 'covered' AND stage = ? LIMIT 1", stage).length > 0;
  }

  get full(): boolean {
    return this.#select("number >= ?", LIMITS.writes_per_session).length > 0;
  }

  /** What the gate compares a new write with. */
  earlier(hash: string, identity: string | null): EarlierWrite[] {
    const numbers = `SELECT number FROM writes WHERE in_doubt
      UNION SELECT number FROM writes WHERE stage != 'covered' AND stage = 'sent'
      UNION SELECT number FROM writes WHERE hash = ?1 AND (own IS NULL OR verdict IS NOT NULL)
      UNION SELECT writes.number FROM actions JOIN writes ON action = actions.number WHERE identity = ?2`;
    const query = `SELECT writes.*, identity, likeness, execution FROM writes LEFT JOIN actions ON actions.number = action
      WHERE writes.number IN (${numbers}) ORDER BY in_doubt DESC, writes.number DESC LIMIT ${EARLIER_ROWS}`;
    const rows = this.#store.storage.sql.exec<Row & Identities>(query, hash, identity).toArray();
    return rows.reverse().flatMap(({ identity, likeness, execution, ...row }) => {
      const standing = findStanding(row);
      if (!standing) return [];
      const action = row.action === null ? null : { id: `a${row.action}`, identity, likeness, execution };
      // 0.1.0 stored only the address, redacted by the secrets known then.
      const endpoint = row.endpoint ?? toEndpoint(row.method, this.#store.secrets.redact(row.url));
      const signature = {
        endpoint,
        operation: row.operation,
        names: JSON.parse(row.names ?? "null"),
        hash: row.hash ?? "",
      };
      return { ...signature, id: `w${row.number}`, action, own: row.own, isTimed: row.timed === 1, standing };
    });
  }

  record(
    { request, cause, action, watched, isApproved }: NewWrite,
    by: Write["by"],
  ): { id: string; actionId?: string } {
    if (this.full) throw new Error(`The session has reached its limit of ${LIMITS.writes_per_session} writes.`);
    return this.#store.commit(({ step }) => {
      const actionId = action && this.#keepAction(action);
      if (actionId && isApproved) this.#setUnsent(actionId, undefined);
      const { method, url, operation } = this.#bound(request);
      const row = {
        ...{ step, method, url, operation, by, in_doubt: 0, stage: watched ? "sent" : "covered" },
        action: actionId ? numberOf(actionId) : null,
        own: cause.own ?? null,
        watched: Number(watched),
        timed: Number(!cause.own && cause.isTimed),
        ...{ endpoint: request.endpoint, names: JSON.stringify(request.names), hash: request.hash },
      };
      const [columns, values] = [Object.keys(row), Object.values(row)];
      const [id = ""] = this.#change(`INSERT INTO writes (${columns}) VALUES (${values.map(() => "?")})`, ...values);
      return { id, actionId };
    });
  }

  /** Records that a write of the action did not leave, and gives the action's id. */
  keepBack(action: LiveAction, request: Outgoing, reason: string): string {
    return this.#store.commit(() => {
      const id = this.#keepAction(action);
      this.#setUnsent(id, { ...this.#bound(request), reason });
      return id;
    });
  }

  /** What became of the action's held write, if it is not to leave. */
  closeHeld(id: string, reason: string): void {
    const { unsent } = this.#store.records.get("action", numberOf(id)) ?? {};
    if (unsent) this.#setUnsent(id, { ...unsent, reason });
  }

  /** A write may settle twice, as when its answer breaks off. The later outcome stands, and doubt stays. */
  settle(id: string, outcome: WriteOutcome, inDoubt: boolean): void {
    const verdict = outcome === "answered" || outcome === "unsent" ? outcome : null;
    this.#change(
      `UPDATE writes SET status = coalesce(?1, status), in_doubt = max(in_doubt, ?2 AND verdict IS NULL),
         stage = iif(watched AND ?3 IS NOT 'unsent', 'settled', 'covered'), verdict = coalesce(verdict, ?3)
       WHERE number = ?4`,
      ...[typeof outcome === "number" ? outcome : null, Number(inDoubt), verdict, numberOf(id)],
    );
  }

  markTold(): void {
    this.#exec("UPDATE writes SET stage = 'told' WHERE stage != 'covered' AND stage = 'settled'");
  }

  coverTold(): void {
    this.#exec("UPDATE writes SET stage = 'covered' WHERE stage != 'covered' AND stage = 'told'");
  }

  /** For writes of an earlier browser, once the model has been told of them. */
  cover(ids: string[]): void {
    const update = "UPDATE writes SET stage = 'covered' WHERE number IN (SELECT value FROM json_each(?))";
    this.#exec(update, JSON.stringify(ids.map(numberOf)));
  }

  /** The browser closes on these. A page's own request that is only still open, such as a long poll, is spared. */
  doubtUnanswered(): void {
    this.#exec("UPDATE writes SET stage = 'covered' WHERE stage != 'covered' AND stage = 'sent' AND own IS NOT NULL");
    this.#doubt("stage != 'covered' AND stage = 'sent'");
  }

  /** The browser is lost, and no checkpoint shows what came of these. */
  doubtUncovered(): void {
    this.#doubt("stage != 'covered'");
  }

  doubtAction(id: string): void {
    this.#doubt("action = ? AND watched AND coalesce(status, 0) < 400", numberOf(id));
  }

  /** Ends the doubt about a write and about the rest of its action. */
  resolve(writeId: string, verdict: "allowed" | "happened" | "claimed"): void {
    const update = `UPDATE writes SET in_doubt = 0, stage = 'covered', verdict = iif(own IS NOT NULL AND ?1 = 'happened', 'claimed', ?1)
      WHERE (number = ?2 OR action = (SELECT action FROM writes WHERE number = ?2)) AND watched AND verdict IS NOT 'unsent'`;
    this.#change(update, verdict, numberOf(writeId));
  }

  listActions(): Action[] {
    const rows = Map.groupBy(this.#select("action IS NOT NULL ORDER BY number"), ({ action }) => action);
    return [...this.#store.records.range("action")].map(({ id, step, tool, control, unsent }) => {
      const own = (rows.get(numberOf(id)) ?? []).filter(({ verdict }) => verdict !== "unsent");
      return { id, step, tool, control, writes: own.map(toWrite), outcome: findOutcome(own, unsent), unsent };
    });
  }

  /** The writes that making the action again would repeat. */
  listLeft(actionId: string): Write[] {
    return this.#select("action = ? AND watched AND verdict IS NOT 'unsent'", numberOf(actionId)).map(toWrite);
  }

  /** Keeps an action when it first writes or tries to. One that is made again takes the place of the approved one. */
  #keepAction(action: LiveAction): string {
    if (action.id) return action.id;
    const { records, secrets, storage } = this.#store;
    const { tool, page, control, answer, values, changes, identity, likeness, execution, resumes, before } = action;
    const insert = "REPLACE INTO actions VALUES (?, ?, ?, ?) RETURNING number";
    const given = [resumes ? numberOf(resumes) : null, identity, likeness, execution];
    const { number } = storage.sql.exec<{ number: number }>(insert, ...given).one();
    const id = `a${number}`;
    const step = this.#store.commit((state) => state.step);
    records.put("action", number, {
      id,
      step,
      tool,
      page: clipAddress(secrets.redact(page)),
      control,
      answer,
      values,
      changes,
    });
    if (before !== undefined) records.put("textBefore", number, secrets.redact(before));
    if (this.findUnclear(`a${number - TEXTS_KEPT}`).length === 0) records.remove("textBefore", number - TEXTS_KEPT);
    return id;
  }

  #setUnsent(id: string, unsent: Action["unsent"]): void {
    const { records } = this.#store;
    const stored = records.get("action", numberOf(id));
    if (stored && stored.unsent?.reason !== unsent?.reason) records.put("action", numberOf(id), { ...stored, unsent });
  }

  #bound({ method, url, operation }: Outgoing) {
    return { method: clipMethod(method), url: clipAddress(this.#store.secrets.redact(url)), operation };
  }

  #doubt(where: string, ...values: unknown[]): void {
    const isOpen = "NOT in_doubt AND coalesce(verdict, 'answered') = 'answered'";
    this.#change(`UPDATE writes SET in_doubt = 1 WHERE ${where} AND ${isOpen}`, ...values);
  }

  /** Each write that changes is an event. */
  #change(statement: string, ...values: unknown[]): string[] {
    return this.#store.commit(() => {
      const changed = this.#exec(`${statement} RETURNING *`, ...values).map(toWrite);
      for (const write of changed) this.#store.progress({ kind: "write", write });
      return changed.map(({ id }) => id);
    });
  }

  #select(where: string, ...values: unknown[]): Row[] {
    return this.#exec(`SELECT * FROM writes WHERE ${where}`, ...values);
  }

  #exec(statement: string, ...values: unknown[]): Row[] {
    return this.#store.storage.sql.exec<Row>(statement, ...values).toArray();
  }
}
