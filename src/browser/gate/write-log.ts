import type { Protocol } from "devtools-protocol";
import { readHeader } from "./body.ts";
import type { Outgoing, WriteFacts } from "./decide.ts";
import { isDoubtful, type ReportDraft, type SentWrite, type WriteOutcome } from "./report.ts";
import { siteOf, withoutQuery } from "./url-pattern.ts";

type Paused = Protocol.Fetch.RequestPausedEvent;

const LABEL_CHARS = 200;
const FORM_WEIGHT = 2;
const BROKEN = /CONNECTION|INCOMPLETE_CHUNKED|LENGTH_MISMATCH|EMPTY_RESPONSE|HTTP2|QUIC|TIMED_OUT|NETWORK_CHANGED/;

export interface WriteStore {
  /** Durable. Gives the write's id, and throws at the session's limit. */
  record(write: WriteFacts, grantId?: string): string;
  /** Can come twice, as when a body breaks off after its status. */
  settle(id: string, outcome: WriteOutcome): void;
  redact(text: string): string;
}

function toOperation({ graphql }: Outgoing): string | null {
  return graphql?.kind === "mutation" ? graphql.fields.join(",") : null;
}

export function labelRequest(request: Outgoing, redact: (text: string) => string): string {
  const operation = toOperation(request);
  const label = `${request.method} ${withoutQuery(request.url)}${operation ? ` (${operation})` : ""}`;
  return redact(label).slice(0, LABEL_CHARS);
}

export function weigh({ request, resourceType }: Paused): number {
  if (resourceType === "Document") return FORM_WEIGHT;
  const page = siteOf(readHeader(request, "origin")) ?? siteOf(readHeader(request, "referer"));
  return page === undefined || page === siteOf(request.url) ? 1 : 0;
}

/** Follows each write from its record to its outcome. */
export class WriteLog {
  readonly #store: WriteStore;
  readonly #report: ReportDraft;
  /** By Fetch's id, which names one hop. */
  readonly #unanswered = new Map<string, SentWrite>();
  /** By Network's id, which lasts through redirects to the end of the body. */
  readonly #loading = new Map<string, SentWrite>();

  constructor(store: WriteStore, report: ReportDraft) {
    this.#store = store;
    this.#report = report;
  }

  record(event: Paused, request: Outgoing, grantId?: string): void {
    const redact = (text: string) => this.#store.redact(text);
    const facts = { method: request.method, url: redact(request.url), operation: toOperation(request) };
    const write = {
      id: this.#store.record(facts, grantId),
      label: labelRequest(request, redact),
      weight: weigh(event),
    };
    this.#unanswered.set(event.requestId, write);
    if (event.networkId) this.#loading.set(event.networkId, write);
    this.#report.addWrite(write);
  }

  follows(event: Paused): boolean {
    return this.#loading.has(event.networkId ?? "");
  }

  answer(event: Paused, outcome: WriteOutcome): void {
    const own = this.#unanswered.get(event.requestId);
    this.#unanswered.delete(event.requestId);
    // When the page that a write redirects to fails, the site has acted and nothing shows it.
    const write = own ?? (isDoubtful(outcome) ? this.#loading.get(event.networkId ?? "") : undefined);
    if (write) this.#settle(write, outcome);
  }

  /** Fetch says nothing when a page cancels a request or a body breaks off. Network does. */
  finish(networkId: string, errorText = ""): void {
    const write = this.#loading.get(networkId);
    this.#loading.delete(networkId);
    if (write && BROKEN.test(errorText)) this.#settle(write, "failed");
    else if (write && write.outcome === undefined && errorText.includes("ABORTED")) this.#settle(write, "cancelled");
  }

  /** Leaves the unanswered writes as they are: the end of a context is not the page's cancelling. */
  close(): void {
    this.#unanswered.clear();
    this.#loading.clear();
  }

  #settle(write: SentWrite, seen: WriteOutcome): void {
    // A form that was still waiting when its call ended is cancelled by the model's next move, not by the page.
    const outcome = seen === "cancelled" && write.isTold && write.weight === FORM_WEIGHT ? "failed" : seen;
    if (isDoubtful(write.outcome) || write.outcome === outcome) return;
    write.outcome = outcome;
    this.#store.settle(write.id, outcome);
    this.#report.addWrite(write);
  }
}
