import type { Cdp } from "../connection/cdp.ts";
import { siteOf } from "../gate/url-pattern.ts";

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

/** A tab's requests in flight, and which of them an input should wait for. Polls and streams never end. */
export class Traffic {
  readonly #flights = new Map<string, Flight>();
  /** Addresses that the page asks for by itself. */
  readonly #polled = new Set<string>();
  readonly #repeats = new Map<string, number>();
  readonly #onChange: () => void;
  /** A new tab is itself the effect of an input. */
  #inputAt: number | undefined = Date.now();

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  watch(cdp: Cdp): void {
    cdp.on("Network.requestWillBeSent", ({ requestId, request, type = "", frameId, loaderId, documentURL }) => {
      // A worker's script has no loader, and its end is reported to the worker.
      if (!(type in PATIENCE_MS) || !loaderId || !request.url.startsWith("http")) return;
      if (this.#flights.size >= MAX_TRACKED) this.#flights.delete(this.#flights.keys().next().value ?? "");
      const { method } = request;
      const url = request.url.slice(0, 500);
      const patience = this.#choosePatience(type, method, url);
      const lateMs = LATE_MS[siteOf(url) === siteOf(documentURL) ? "ownSite" : "otherSite"];
      const awaitedUntil = patience > 0 && Date.now() - (this.#inputAt ?? 0) < lateMs ? Date.now() + patience : 0;
      this.#flights.set(requestId, { cdp, frameId, loaderId, method, url, patience, awaitedUntil });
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
      if (Date.now() - (this.#inputAt ?? 0) > PROMPT_MS) return;
      const flight = { cdp, frameId: undefined, loaderId: "", method: "GET", url: "", patience: 0 };
      this.#flights.set(requestId, { ...flight, awaitedUntil: Date.now() + SOCKET_PATIENCE_MS });
    });
    cdp.on("Network.webSocketFrameReceived", end);
  }

  #choosePatience(type: string, method: string, url: string): number {
    const patience = PATIENCE_MS[type] ?? 0;
    if (type !== "XHR" && type !== "Fetch") return patience;
    // Long numbers are clocks and cache busters, which a poll changes each time.
    const address = `${method} ${url.replace(/\d*\.?\d{9,}/g, "")}`;
    const repeats = (this.#repeats.get(address) ?? 0) + 1;
    if (this.#repeats.size < MAX_TRACKED) this.#repeats.set(address, repeats);
    const isPrompt = this.#inputAt !== undefined && Date.now() - this.#inputAt < PROMPT_MS;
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
    for (const flight of this.#flights.values()) flight.awaitedUntil = Date.now() + flight.patience;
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
    if (this.#inputAt !== undefined) this.#inputAt = Date.now() - PROMPT_MS;
    this.#polled.clear();
    this.#repeats.clear();
  }
}
