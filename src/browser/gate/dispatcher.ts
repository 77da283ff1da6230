// Carries out what `decide` says of each request or message, and keeps those waiting that a person has to see first.
import type { Rule } from "../../protocol/rules.ts";
import type { Action } from "../actions/action.ts";
import type { Cause } from "../actions/cause.ts";
import type { Outgoing } from "../requests/request.ts";
import { type Circumstances, type Decision, decide, type Question } from "./decide.ts";
import { type FlightIds, type Flights, labelRequest, type WriteStore, weigh } from "./flights.ts";
import type { BlockReport, ReportDraft } from "./report.ts";

/** Writes of one action that wait behind the one that a person is asked about. */
const MAX_WAITING = 20;

/** The way out for one request or message. Each false means that the page has given it up. */
export interface Passage {
  readonly ids: FlightIds;
  hold(): Promise<boolean>;
  resume(): Promise<boolean>;
  /** With `isFollowed`, the gate sees the answer too. */
  send(isFollowed: boolean): Promise<boolean>;
  abort(): Promise<void>;
}

export interface Departure {
  passage: Passage;
  request: Outgoing;
  cause: Cause;
  /** The address of its page. */
  page: string;
  /** Called just before it leaves as a write. */
  onWrite(): void;
}

/** The session's side of the gate. All of it is synchronous, so nothing comes between a decision and its record. */
export interface GateHost extends Circumstances, WriteStore {
  /** The session's own, for hashes. */
  salt: string;
  /** Records that a write of this action did not leave, and gives the action's id. */
  keepBack(action: Action, request: Outgoing, reason: string): string;
  noteMatches(rules: Rule[]): void;
  /** The model is about to hear of all settled writes. */
  told(): void;
}

export type Held = Question & { actionId?: string };

interface Waiting {
  departure: Departure;
  action?: Action;
  /** Set on the first, once it waits safely. */
  held?: Held;
}

export class Dispatcher {
  readonly listeners = new Set<() => void>();
  readonly #host: GateHost;
  readonly #flights: Flights;
  readonly #report: ReportDraft;
  #waiting: Waiting[] = [];
  #isClosed = false;

  constructor(host: GateHost, flights: Flights, report: ReportDraft) {
    this.#host = host;
    this.#flights = flights;
    this.#report = report;
  }

  get held(): Held | undefined {
    return this.#waiting[0]?.held;
  }

  /** Says whether a write left. */
  async dispatch(departure: Departure): Promise<boolean> {
    const { passage, request, cause, page } = departure;
    if (this.#isClosed) return passage.abort().then(() => false);
    const decision = decide(request, cause, page, this.#host);
    if (decision.matched.length > 0) this.#host.noteMatches(decision.matched);
    if (decision.is === "pass") return passage.send(this.#flights.follows(passage.ids)).then(() => false);

    if (decision.is === "send") decision.action?.keptBack.delete(request.hash);
    // The ledger itself stops a repeat, whoever sends it.
    else if (decision.is === "hold" || !("writeId" in decision.reason)) decision.action?.keptBack.add(request.hash);

    const [first] = this.#waiting;
    const needsPerson =
      decision.is === "send"
        ? decision.grantId !== undefined
        : decision.is === "hold" || decision.reason.is === "unattended";
    // One question is asked at a time, and no other request may take the grant that is meant for it.
    if (first && needsPerson) {
      const isBeside =
        first.action !== undefined && first.action === decision.action && this.#waiting.length < MAX_WAITING;
      await (isBeside
        ? this.#wait(departure, decision)
        : this.#block(departure, decision.action, { is: "unattended" }));
    } else if (decision.is === "hold") await this.#wait(departure, decision);
    else if (decision.is === "block") await this.#block(departure, decision.action, decision.reason);
    else return this.#send(departure, decision);
    return false;
  }

  /** Decides anew about all that waits, now that the host has stored a grant. False if no write left. */
  async release(): Promise<boolean> {
    if (!this.held) return false;
    let hasLeft = false;
    for (const { departure } of this.#waiting.splice(0)) {
      if (await departure.passage.resume()) hasLeft = (await this.dispatch(departure)) || hasLeft;
    }
    return hasLeft;
  }

  /** Aborts all that waits. Its action can send nothing more. */
  async deny(): Promise<void> {
    const waiting = this.#waiting.splice(0);
    if (waiting[0]?.action) waiting[0].action.approval = "denied";
    await Promise.all(waiting.map(({ departure }) => departure.passage.abort()));
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.deny();
  }

  async #wait(departure: Departure, decision: Decision): Promise<void> {
    const { action } = decision;
    const waiting: Waiting = { departure, action };
    const isFirst = this.#waiting.length === 0;
    if (action && isFirst) action.id = this.#host.keepBack(action, departure.request, "approval");
    this.#waiting.push(waiting);
    // If the page has given up already, the question still stands: an approval then has the action made again.
    await departure.passage.hold();
    if (this.#waiting[0] !== waiting || decision.is !== "hold") return;
    waiting.held = { ...decision.question, actionId: action?.id };
    for (const listener of [...this.listeners]) listener();
  }

  async #send(departure: Departure, decision: Decision & { is: "send" }): Promise<boolean> {
    const { passage, request, cause } = departure;
    const { action, watched, grantId, isApproved, repeats } = decision;
    try {
      this.#flights.record(passage.ids, { request, cause, action, watched, grantId, isApproved });
    } catch (error) {
      await this.#block(departure, undefined, { is: "unrecorded", cause: String(Object(error).message ?? error) });
      return false;
    }
    if (repeats) this.#report.addRepeat(this.#label(request), repeats);
    const approval = action?.approval ?? "open";
    if (action && isApproved) action.approval = "given";
    departure.onWrite();
    if (await passage.send(true)) return true;
    if (action) action.approval = approval;
    this.#flights.answer(passage.ids, "unsent");
    return false;
  }

  #block({ passage, request }: Departure, action: Action | undefined, reason: BlockReport["reason"]): Promise<void> {
    // A page's own retry that is stopped takes nothing away from what its action did send.
    const isOwnRetry = "actionId" in reason && reason.actionId === action?.id;
    if (action && !isOwnRetry) action.id = this.#host.keepBack(action, request, reason.is);
    this.#report.addBlock({ label: this.#label(request), weight: weigh(request, action), reason });
    return passage.abort();
  }

  #label(request: Outgoing): string {
    return labelRequest(request, (text) => this.#host.redact(text));
  }
}
