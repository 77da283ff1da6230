import type { Action } from "../actions/action.ts";
import type { Cause } from "../actions/cause.ts";
import type { Outgoing } from "../requests/request.ts";
import type { ReportDraft, SentWrite, WriteOutcome } from "./report.ts";
import { withoutQuery } from "./url-pattern.ts";

const LABEL_CHARS = 200;
const BROKEN = /CONNECTION|INCOMPLETE_CHUNKED|LENGTH_MISMATCH|EMPTY_RESPONSE|HTTP2|QUIC|TIMED_OUT|NETWORK_CHANGED/;

export interface FlightIds {
  /** Names one request on the wire, or one message. */
  hop: string;
  /** Network's id, which lasts through redirects to the end of the body. */
  flow?: string;
  socket?: string;
}

export interface NewWrite {
  request: Outgoing;
  cause: Cause;
  action?: Action;
  watched: boolean;
  grantId?: string;
  isApproved?: boolean;
}

export interface WriteStore {
  /** Durable, and throws at the session's limit. */
  record(write: NewWrite): { id: string; actionId?: string };
  /** Can come twice, as when a body breaks off after its status. */
  settle(id: string, outcome: WriteOutcome, inDoubt: boolean): void;
  redact(text: string): string;
}

interface Flight extends Pick<NewWrite, "action" | "watched"> {
  write: SentWrite;
  socket?: string;
}

export function labelRequest({ method, url, operation }: Outgoing, redact: (text: string) => string): string {
  const address = redact(`${method} ${withoutQuery(url)}`).slice(0, LABEL_CHARS);
  return operation ? `${address} (operation ${JSON.stringify(operation)})` : address;
}

export function weigh({ kind }: Outgoing, action: Action | undefined): number {
  return action ? 1 + Number(kind === "page") : 0;
}

/** The site may have acted, and nothing shows it. A page's own write that it gave up, or that never connected, is spared. */
function isDoubtful(outcome: WriteOutcome, { action, watched }: Flight): boolean {
  if (!watched) return false;
  if (typeof outcome === "number") return outcome >= 500;
  return outcome === "failed" || (action !== undefined && (outcome === "cancelled" || outcome === "unreached"));
}

/** Follows each write from its record to its outcome. The ledger alone keeps what is known of it. */
export class Flights {
  readonly #store: WriteStore;
  readonly #report: ReportDraft;
  readonly #unanswered = new Map<string, Flight>();
  readonly #loading = new Map<string, Flight>();

  constructor(store: WriteStore, report: ReportDraft) {
    this.#store = store;
    this.#report = report;
  }

  record({ hop, flow, socket }: FlightIds, fresh: NewWrite): void {
    const { request, action, watched } = fresh;
    const { id, actionId } = this.#store.record(fresh);
    if (action) Object.assign(action, { id: actionId, stirredAt: Date.now() });
    const label = labelRequest(request, (text) => this.#store.redact(text));
    const flight = { write: { id, actionId, label, weight: weigh(request, action) }, action, watched, socket };
    this.#unanswered.set(hop, flight);
    if (flow) this.#loading.set(flow, flight);
    this.#report.addWrite(flight.write);
  }

  follows({ flow = "" }: FlightIds): boolean {
    return this.#loading.has(flow);
  }

  answer({ hop, flow = "" }: FlightIds, outcome: WriteOutcome): void {
    const own = this.#unanswered.get(hop);
    this.#unanswered.delete(hop);
    // When the page that a write redirects to fails, the site has acted and nothing shows it.
    const earlier = this.#loading.get(flow);
    const flight = own ?? (earlier && outcome !== "cancelled" && isDoubtful(outcome, earlier) ? earlier : undefined);
    if (flight) this.#settle(flight, outcome);
  }

  answerSocket(socket: string, outcome: WriteOutcome): void {
    for (const [hop, flight] of this.#unanswered) if (flight.socket === socket) this.answer({ hop }, outcome);
  }

  /** Fetch says nothing when a page cancels a request or a body breaks off. Network does. */
  finish(flow: string, errorText = ""): void {
    const flight = this.#loading.get(flow);
    this.#loading.delete(flow);
    if (!flight) return;
    const { outcome } = flight.write;
    if (BROKEN.test(errorText) && outcome !== "unreached") this.#settle(flight, "failed");
    else if (outcome === undefined && errorText.includes("ABORTED")) this.#settle(flight, "cancelled");
  }

  /** Leaves the unanswered writes as they are: the end of a context is not the page's cancelling. */
  close(): void {
    this.#unanswered.clear();
    this.#loading.clear();
  }

  #settle(flight: Flight, outcome: WriteOutcome): void {
    const { write, action } = flight;
    if (write.inDoubt || write.outcome === outcome) return;
    const inDoubt = isDoubtful(outcome, flight);
    Object.assign(write, { outcome, inDoubt });
    if (action) action.stirredAt = Date.now();
    this.#store.settle(write.id, outcome, inDoubt);
    this.#report.addWrite(write);
  }
}
