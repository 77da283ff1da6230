import type { Protocol } from "devtools-protocol";
import { within } from "../../agent/index.ts";
import { ignore, type Wire } from "../connection/cdp.ts";
import { readHeader } from "./body.ts";

type Paused = Protocol.Fetch.RequestPausedEvent;

const STEP_MS = 5000;

/**
 * Keeps one request waiting in a way that fails safe, also where there is no latch.
 *
 * Chrome sends a paused request on when its client dies, and the context's disposal does not always win that race.
 * So the request is first sent to port 0, which Chrome refuses without a connection, and it is that failure which
 * waits. If the session dies, the page gets the failure. An approval turns it into a redirect to the real address.
 */
export class Hold {
  readonly event: Paused;
  readonly #wire: Wire;
  #next: ((event: Paused) => void) | undefined;

  constructor(wire: Wire, event: Paused) {
    this.#wire = wire;
    this.event = event;
  }

  /** False if the page has given up. */
  async begin(): Promise<boolean> {
    const { requestId, request } = this.event;
    const { protocol, hostname } = new URL(request.url);
    const params = { requestId, url: `${protocol}//${hostname}:0/`, interceptResponse: true };
    return (await this.#step(() => this.#wire.send("Fetch.continueRequest", params))) !== undefined;
  }

  /** The request, paused anew at its real address. Undefined if the page has given up or follows no redirect. */
  resume(): Promise<Paused | undefined> {
    const { requestId, request } = this.event;
    const responseHeaders = [
      { name: "location", value: request.url + (request.urlFragment ?? "") },
      { name: "access-control-allow-origin", value: readHeader(request, "origin") || "*" },
      { name: "access-control-allow-credentials", value: "true" },
    ];
    const params = { requestId, responseCode: 307, responseHeaders, body: "" };
    return this.#step(() => this.#wire.send("Fetch.fulfillRequest", params));
  }

  /** Takes the event that a step is waiting for. */
  claim(event: Paused): boolean {
    const isNext = [event.requestId, event.redirectedRequestId].includes(this.event.requestId);
    if (!isNext || !this.#next) return false;
    this.#next(event);
    return true;
  }

  async #step(command: () => Promise<unknown>): Promise<Paused | undefined> {
    const next = Promise.withResolvers<Paused>();
    this.#next = next.resolve;
    const event = await within(STEP_MS).race(command().then(() => next.promise, ignore));
    this.#next = undefined;
    return event;
  }
}
