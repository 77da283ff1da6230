import { Buffer } from "node:buffer";
import { Refusal } from "../../../protocol/errors.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import { isErasing } from "../control/phases.ts";
import type { Store } from "../storage/store.ts";
import { type Audience, listEvents } from "./view.ts";

const TAG = "events";
/** Sending costs time that the run could use, so the more subscribers there are, the more events go out together. */
const DELAY_MS_PER_SUBSCRIBER = 1;
/** A socket does not tell when it has room again, so a subscriber who is behind is tried after a growing delay. */
const RETRY_MS = { first: 2, longest: 1000 };

interface Subscription {
  audience: Audience;
  after: number;
  /** Gets many events to a message, one a line. */
  paged: boolean;
  /** Has had the events up to `after` only, and gets the rest from the log as its socket makes room. */
  behind?: boolean;
}

/** The sockets that follow the event log. They belong to the runtime, so the object can hibernate under them. */
export class Subscribers {
  readonly #ctx: DurableObjectState;
  readonly #store: Store;
  /** Every subscriber who is not behind has had the events up to here. */
  #sentSeq: number;
  #count: number;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #retry: ReturnType<typeof setTimeout> | undefined;
  #retryMs = RETRY_MS.first;

  constructor(ctx: DurableObjectState, store: Store) {
    this.#ctx = ctx;
    this.#store = store;
    this.#sentSeq = store.state.lastSeq;
    this.#count = this.#sockets().length;
  }

  add(socket: WebSocket, subscription: Subscription): void {
    this.#flush();
    if (this.#count >= LIMITS.subscribers) {
      throw new Refusal("limit_reached", `A session takes ${LIMITS.subscribers} subscribers. Poll its events instead.`);
    }
    this.#ctx.acceptWebSocket(socket, [TAG]);
    this.#count++;
    this.#feed(socket, { ...subscription, behind: true }, this.#sentSeq, new Map());
  }

  notify(): void {
    if (isErasing(this.#store.state)) {
      this.#flush();
      this.#catchUp();
    } else if (this.#count === 0) this.#sentSeq = this.#store.state.lastSeq;
    else if (this.#sentSeq < this.#store.state.lastSeq)
      this.#timer ??= setTimeout(() => this.#flush(), this.#count * DELAY_MS_PER_SUBSCRIBER);
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const sockets = this.#sockets();
    this.#count = sockets.length;
    const from = this.#sentSeq;
    this.#sentSeq = this.#store.state.lastSeq;
    if (from === this.#sentSeq) return;
    const fresh = new Map<string, string>();
    for (const socket of sockets) this.#feed(socket, socket.deserializeAttachment(), from, fresh);
  }

  /** One who reads must not wait out the long delay of one who has stalled. */
  #retrySoon(): void {
    if (this.#retryMs === RETRY_MS.first) return;
    clearTimeout(this.#retry);
    this.#retry = undefined;
    this.#retryMs = RETRY_MS.first;
  }

  #catchUp(): void {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    this.#retryMs = Math.min(this.#retryMs * 2, RETRY_MS.longest);
    for (const socket of this.#sockets()) {
      const subscription: Subscription = socket.deserializeAttachment();
      if (subscription.behind) this.#feed(socket, subscription, this.#sentSeq, new Map());
    }
  }

  /** Sends what the socket lacks and has room for. `fresh` shares the events after `from` between sockets. */
  #feed(socket: WebSocket, subscription: Subscription, from: number, fresh: Map<string, string>): void {
    const { audience, paged, behind } = subscription;
    let after = behind ? subscription.after : Math.max(subscription.after, from);
    const texts: string[] = [];
    // The last event may pass the limit, so that one of any size gets through.
    for (let bytes = 0; after < this.#sentSeq && hasRoom(socket, bytes); after++) {
      const text = fresh.get(`${audience} ${after}`) ?? this.#readNext(after, audience);
      if (after >= from) fresh.set(`${audience} ${after}`, text);
      texts.push(text);
      bytes += Buffer.byteLength(text);
    }
    if (texts.length > 0) {
      for (const text of paged ? [texts.join("\n")] : texts) socket.send(text);
      if (after < this.#sentSeq) this.#retrySoon();
    }
    const isBehind = after < this.#sentSeq;
    if (behind || isBehind) socket.serializeAttachment({ audience, paged, after, behind: isBehind });
    if (isBehind && isErasing(this.#store.state))
      socket.close(1001, "The session was erased before you had read all events.");
    else if (isBehind) this.#retry ??= setTimeout(() => this.#catchUp(), this.#retryMs);
    else if (after >= this.#store.state.lastSeq && hasEnded(this.#store.state.phase.is))
      socket.close(1000, "The session has ended.");
  }

  #readNext(after: number, audience: Audience): string {
    return JSON.stringify(listEvents(this.#store, { after, limit: 1 }, audience).events[0]);
  }

  #sockets(): WebSocket[] {
    return this.#ctx.getWebSockets(TAG).filter((socket) => socket.readyState === WebSocket.OPEN);
  }
}

export function hasRoom(socket: WebSocket, moreBytes = 0): boolean {
  return socket.bufferedAmount + moreBytes < LIMITS.socket_backlog_bytes;
}
