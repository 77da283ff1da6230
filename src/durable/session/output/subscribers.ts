import { Refusal } from "../../../protocol/errors.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import { MORE_TO_COME } from "../../env.ts";
import { isErasing } from "../control/phases.ts";
import type { Store } from "../storage/store.ts";
import { type Audience, listEvents } from "./view.ts";

const TAG = "events";
/** Sending costs time that the run could use, so the more subscribers there are, the more events go out together. */
const DELAY_MS_PER_SUBSCRIBER = 1;

interface Subscription {
  audience: Audience;
  after: number;
  /** Gets many events to a message, one a line, and the backlog a page at a time. */
  paged: boolean;
}

/** The sockets that follow the event log. They belong to the runtime, so the object can hibernate under them. */
export class Subscribers {
  readonly #ctx: DurableObjectState;
  readonly #store: Store;
  /** Every subscriber has had the events up to here. */
  #sentSeq: number;
  #count: number;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(ctx: DurableObjectState, store: Store) {
    this.#ctx = ctx;
    this.#store = store;
    this.#sentSeq = store.state.lastSeq;
    this.#count = this.#sockets().length;
  }

  /** Runs without a pause, so no event can fall between the backlog and the live ones. */
  add(socket: WebSocket, subscription: Subscription): void {
    this.#flush();
    if (this.#count >= LIMITS.subscribers) {
      throw new Refusal("limit_reached", `A session takes ${LIMITS.subscribers} subscribers. Poll its events instead.`);
    }
    this.#ctx.acceptWebSocket(socket, [TAG]);
    socket.serializeAttachment(subscription);
    this.#count++;
    for (let { after } = subscription; after < this.#sentSeq; after += LIMITS.page_size) {
      if (subscription.paged && after > subscription.after) {
        socket.close(MORE_TO_COME);
        return;
      }
      send(socket, subscription, this.#read(after, LIMITS.page_size, subscription.audience));
    }
    this.#closeIfEnded(socket);
  }

  notify(): void {
    if (this.#timer !== undefined || this.#sentSeq === this.#store.state.lastSeq) return;
    if (this.#count === 0) this.#sentSeq = this.#store.state.lastSeq;
    else if (isErasing(this.#store.state)) this.#flush();
    else this.#timer = setTimeout(() => this.#flush(), this.#count * DELAY_MS_PER_SUBSCRIBER);
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const sockets = this.#sockets();
    this.#count = sockets.length;
    const [from, to] = [this.#sentSeq, this.#store.state.lastSeq];
    if (from === to || this.#store.erased) return;
    this.#sentSeq = to;
    const texts = new Map<Audience, string[]>();
    for (const socket of sockets) {
      const subscription: Subscription = socket.deserializeAttachment();
      const fresh = texts.get(subscription.audience) ?? this.#read(from, to - from, subscription.audience);
      texts.set(subscription.audience, fresh);
      send(socket, subscription, fresh.slice(Math.max(0, subscription.after - from)));
      this.#closeIfEnded(socket);
    }
  }

  #read(after: number, limit: number, audience: Audience): string[] {
    return listEvents(this.#store, { after, limit }, audience).events.map((event) => JSON.stringify(event));
  }

  #closeIfEnded(socket: WebSocket): void {
    if (hasEnded(this.#store.state.phase.is)) socket.close(1000, "The session has ended.");
  }

  #sockets(): WebSocket[] {
    return this.#ctx.getWebSockets(TAG).filter((socket) => socket.readyState === WebSocket.OPEN);
  }
}

function send(socket: WebSocket, { paged }: Subscription, texts: string[]): void {
  if (texts.length > 0) for (const text of paged ? [texts.join("\n")] : texts) socket.send(text);
}
