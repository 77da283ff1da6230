import type { Protocol } from "devtools-protocol";
import { within } from "../../agent/index.ts";
import { ignore, type Wire } from "../connection/cdp.ts";
import { readHeader } from "../requests/body.ts";
import type { Passage } from "./dispatcher.ts";

type Paused = Protocol.Fetch.RequestPausedEvent;

const STEP_MS = 5000;
const ABORT_MS = 3000;

/**
 * An HTTP request that Fetch has paused. It is held in a way that fails safe, also where there is no latch.
 *
 * Chrome sends a paused request on when its client dies, and the context's disposal does not always win that race.
 * So a held request is first sent to port 0, which Chrome refuses without a connection, and it is that failure which
 * waits. If the session dies, the page gets the failure. An approval turns it into a redirect to the real address.
 */
export class PausedRequest implements Passage {
  readonly #wire: Wire;
  /** By the id of a request, who awaits its next pause. The gate looks here first. */
  readonly #awaited: Map<string, (event: Paused) => void>;
  readonly #first: Paused;
  #event: Paused;

  constructor(wire: Wire, event: Paused, awaited: Map<string, (event: Paused) => void>) {
    this.#wire = wire;
    this.#awaited = awaited;
    this.#first = this.#event = event;
  }

  get ids() {
    return { hop: this.#event.requestId, flow: this.#event.networkId };
  }

  hold(): Promise<boolean> {
    const { protocol, hostname } = new URL(this.#first.request.url);
    const params = { requestId: this.ids.hop, url: `${protocol}//${hostname}:0/`, interceptResponse: true };
    return this.#step(() => this.#wire.send("Fetch.continueRequest", params));
  }

  /** False too if the page follows no redirect. */
  resume(): Promise<boolean> {
    const { request } = this.#first;
    const responseHeaders = [
      { name: "location", value: request.url + (request.urlFragment ?? "") },
      { name: "access-control-allow-origin", value: readHeader(request, "origin") || "*" },
      { name: "access-control-allow-credentials", value: "true" },
    ];
    const params = { requestId: this.ids.hop, responseCode: 307, responseHeaders, body: "" };
    return this.#step(() => this.#wire.send("Fetch.fulfillRequest", params));
  }

  async send(isFollowed: boolean): Promise<boolean> {
    // The detour of a hold has changed its Origin and Referer.
    const original = Object.entries(this.#first.request.headers).map(([name, value]) => ({ name, value }));
    const headers = this.#event === this.#first ? undefined : original;
    const interceptResponse = isFollowed || this.#event.resourceType === "Document";
    try {
      await this.#wire.send("Fetch.continueRequest", { requestId: this.ids.hop, interceptResponse, headers });
      return true;
    } catch (error) {
      // After any other failure it may have left.
      return !String(error).includes("Invalid InterceptionId");
    }
  }

  async abort(): Promise<void> {
    // An aborted navigation leaves the page as it was, where any other failure puts an error page in its place.
    const errorReason = this.#event.resourceType === "Document" ? "Aborted" : "BlockedByClient";
    await this.#wire
      .send("Fetch.failRequest", { requestId: this.ids.hop, errorReason }, { timeout: ABORT_MS })
      .catch(ignore);
  }

  async #step(command: () => Promise<unknown>): Promise<boolean> {
    const { hop } = this.ids;
    const next = Promise.withResolvers<Paused>();
    this.#awaited.set(hop, next.resolve);
    const event = await within(STEP_MS).race(command().then(() => next.promise, ignore));
    this.#awaited.delete(hop);
    this.#event = event ?? this.#event;
    return event !== undefined;
  }
}
