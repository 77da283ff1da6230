import type { Cdp } from "../connection/cdp.ts";
import { siteOf } from "../gate/url-pattern.ts";
import type { Lag } from "./lag.ts";

interface Flight {
  cdp: Cdp;
  frameId: string | undefined;
  loaderId: string;
  method: string;
  url: string;
  /** How long it is worth waiting for, when the model asks to wait or a held request is let go. */
  patience: number;
  /** Until when an input waits for it. */
  awaitedUntil: number;
  /** Its page can tell by its address that it has ended. */
  isDistinct?: boolean;
}

/** The kinds of request whose answers can change what an outline shows, and how long each is waited for. */
const PATIENCE_MS: Record<string, number> = {
  Document: 4000,
  XHR: 4000,
  Fetch: 4000,
  Script: 4000,
  Stylesheet: 4000,
  Ping: 100,
};
const WRITE_PATIENCE_MS = 10_000;
/** A body that is still coming this long after its headers is taken for a stream. */
const BODY_PATIENCE_MS = 1500;
/** A request this soon after the input is taken for its effect, even where the page polls the same address. */
const PROMPT_MS = 100;
/** Requests that begin later than this are no longer waited for: other sites' are mostly advertisements. */
const LATE_MS = { ownSite: 5000, otherSite: 1200 };
const POLL_PATIENCE_MS = 500;
const SOCKET_PATIENCE_MS = 800;
const REPEATS_OF_A_POLL = 3;
const MAX_TRACKED = 500;

/** Long numbers are clocks and cache busters, which a poll changes each time. */
function toAddress(method: string, url: string): string {
  return `${method} ${url.replace(/\d*\.?\d{9,}/g, "")}`;
}

/** A tab's requests in flight, and which of them an input should wait for. Polls and streams never end. */
export class Traffic {
  /** Counts the requests that inputs have had to wait for. */
  begun = 0;
  readonly #flights = new Map<string, Flight>();
  /** Addresses that the page asks for by itself. */
  readonly #polled = new Set<string>();
  readonly #repeats = new Map<string, number>();
  readonly #onChange: () => void;
  readonly #lag: Lag;
  /** A new tab is itself the effect of an input. */
  #inputAt: number | undefined = Date.now();

  constructor(onChange: () => void, lag: Lag) {
    this.#onChange = onChange;
    this.#lag = lag;
  }

  /** How long after the input the page did what is being heard of now. */
  get #ageMs(): number {
    return Date.now() - (this.#inputAt ?? 0) - this.#lag.ms;
  }

  /** A request and its answer can each wait a round trip at the gate. */
  #toDeadline(patience: number): number {
    return Date.now() + patience + (patience > 0 ? 2 * this.#lag.ms : 0);
  }

  #add(requestId: string, flight: Flight): void {
    this.#flights.set(requestId, flight);
    if (flight.awaitedUntil === 0) return;
    this.begun++;
    this.#onChange();
  }

  watch(cdp: Cdp): void {
    cdp.on("Network.requestWillBeSent", (event) => {
      const { requestId, request, type = "", frameId, loaderId, documentURL } = event;
      // A worker's script has no loader, and its end is reported to the worker.
      if (!(type in PATIENCE_MS) || !loaderId || !request.url.startsWith("http")) return;
      if (this.#flights.size >= MAX_TRACKED) this.#flights.delete(this.#flights.keys().next().value ?? "");
      const { method } = request;
      const url = request.url.slice(0, 500);
      const patience = this.#choosePatience(type, method, url);
      const lateMs = LATE_MS[siteOf(url) === siteOf(documentURL) ? "ownSite" : "otherSite"];
      const awaitedUntil = patience > 0 && this.#ageMs < lateMs ? this.#toDeadline(patience) : 0;
      const isCall = type === "XHR" || type === "Fetch";
      const isDistinct = isCall && !event.redirectResponse && this.#repeats.get(toAddress(method, url)) === 1;
      this.#add(requestId, { cdp, frameId, loaderId, method, url, patience, awaitedUntil, isDistinct });
    });
    cdp.on("Network.responseReceived", ({ requestId, response }) => {
      const flight = this.#flights.get(requestId);
      if (!flight) return;
      const isStream = response.mimeType === "text/event-stream";
      flight.patience = Math.min(flight.patience, isStream ? POLL_PATIENCE_MS : BODY_PATIENCE_MS);
      flight.awaitedUntil = Math.min(flight.awaitedUntil, Date.now() + flight.patience);
      this.#onChange();
    });
    const end = ({ requestId }: { requestId: string }) => this.#flights.delete(requestId) && this.#onChange();
    cdp.on("Network.loadingFinished", end);
    cdp.on("Network.loadingFailed", end);
    // A message sent just after the input usually gets a reply.
    cdp.on("Network.webSocketFrameSent", ({ requestId }) => {
      if (this.#ageMs > PROMPT_MS) return;
      const flight = { cdp, frameId: undefined, loaderId: "", method: "GET", url: "", patience: 0 };
      this.#add(requestId, { ...flight, awaitedUntil: this.#toDeadline(SOCKET_PATIENCE_MS) });
    });
    cdp.on("Network.webSocketFrameReceived", end);
  }

  #choosePatience(type: string, method: string, url: string): number {
    const patience = PATIENCE_MS[type] ?? 0;
    if (type !== "XHR" && type !== "Fetch") return patience;
    const address = toAddress(method, url);
    const repeats = (this.#repeats.get(address) ?? 0) + 1;
    if (this.#repeats.size < MAX_TRACKED) this.#repeats.set(address, repeats);
    const isPrompt = this.#ageMs < PROMPT_MS;
    const isPoll = this.#inputAt === undefined || (!isPrompt && repeats >= REPEATS_OF_A_POLL);
    if (isPoll && this.#polled.size < MAX_TRACKED) this.#polled.add(address);
    if (!this.#polled.has(address)) return method === "GET" ? patience : WRITE_PATIENCE_MS;
    if (!isPrompt || repeats > 1) return this.#inputAt === undefined && method !== "GET" ? patience : 0;
    return method === "GET" ? POLL_PATIENCE_MS : patience;
  }

  /** From now until `endInput`, new requests may be an input's effect. */
  noteInput(): void {
    this.#inputAt = Date.now();
    this.#repeats.clear();
  }

  /** Waits anew for the requests that an earlier input left in flight. */
  renew(): void {
    this.noteInput();
    for (const flight of this.#flights.values()) {
      Object.assign(flight, { awaitedUntil: this.#toDeadline(flight.patience), isDistinct: false });
    }
  }

  endInput(): void {
    this.#inputAt = undefined;
    for (const flight of this.#flights.values()) flight.awaitedUntil = 0;
  }

  /** How much longer the present input should wait for its requests, at most. */
  get awaitedMs(): number {
    const now = Date.now();
    return Math.max(0, ...[...this.#flights.values()].map(({ awaitedUntil }) => awaitedUntil - now));
  }

  /** The addresses of the awaited requests, if that frame can tell by itself when all of them have ended. */
  listAwaited(frameId: string): string[] | undefined {
    const awaited = [...this.#flights.values()].filter(({ awaitedUntil }) => awaitedUntil > Date.now());
    const isKnown = awaited.every((flight) => flight.isDistinct && flight.frameId === frameId);
    return isKnown ? awaited.map(({ url }) => url) : undefined;
  }

  /** The requests of the present input that outlasted its patience. */
  listOverdue(): string[] {
    return [...this.#flights.values()]
      .filter(({ awaitedUntil, patience }) => awaitedUntil > 0 && patience > POLL_PATIENCE_MS)
      .map(({ method, url }) => `${method} ${url}`);
  }

  /** Chrome reports no end for the requests of a document or a target that has gone. */
  forget(isGone: (flight: Flight) => boolean): void {
    for (const [id, flight] of this.#flights) if (isGone(flight)) this.#flights.delete(id);
  }

  startDocument(): void {
    if (this.#inputAt !== undefined) this.#inputAt = Date.now() - PROMPT_MS - this.#lag.ms;
    this.#polled.clear();
    this.#repeats.clear();
  }
}
