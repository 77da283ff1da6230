// All the sessions and requests of an isolate share its 128 MB. Work on a large file first takes a share of this budget.
import { sleep } from "../agent/operation.ts";

const MB = 1024 * 1024;
/** Files arrive at a site's or a caller's pace. They have room apart, so that a slow one stops no other kind of work. */
const ROOM = { arriving: 15 * MB, working: 48 * MB };
/** So that one session's slow site cannot keep all the others waiting. */
const SHARES_PER_GROUP = 2;
/** A Durable Object that is reset runs no `finally`, so a share that shows no sign of life for this long is over. */
const SILENCE_MS = 30_000;
const POLL_MS = 20;

/** In the order in which they were asked for. */
const shares = new Set<Share>();

export class Share {
  readonly #room: keyof typeof ROOM;
  readonly #bytes: number;
  readonly #group: object;
  #aliveAt = 0;
  #isGranted = false;

  /** A share that is larger than its room has the room to itself. */
  constructor(room: keyof typeof ROOM, bytes: number, group: object = {}) {
    this.#room = room;
    this.#bytes = Math.min(bytes, ROOM[room]);
    this.#group = group;
  }

  /** Waits for the share or, once it has come, renews it. It polls, since workerd ties a promise to one request. */
  async take(signal?: AbortSignal): Promise<void> {
    for (; ; await sleep(POLL_MS, signal)) {
      this.renew();
      this.#isGranted ||= this.#isNext();
      if (this.#isGranted) return;
    }
  }

  renew(): void {
    this.#aliveAt = Date.now();
    shares.add(this);
  }

  end(): void {
    this.#isGranted = false;
    shares.delete(this);
  }

  #isNext(): boolean {
    for (const share of shares) if (share.#aliveAt < Date.now() - SILENCE_MS) shares.delete(share);
    const all = [...shares].filter((share) => share.#room === this.#room);
    const granted = all.filter((share) => share.#isGranted);
    const mayGo = (share: Share) => granted.filter((other) => other.#group === share.#group).length < SHARES_PER_GROUP;
    const ahead = all.slice(0, all.indexOf(this)).filter((share) => !share.#isGranted && mayGo(share));
    const bytes = [...granted, ...ahead].reduce((sum, share) => sum + share.#bytes, this.#bytes);
    return mayGo(this) && bytes <= ROOM[this.#room];
  }
}

/** Up to this much needs no share, so that small files never wait for large ones. */
export const SMALL_BYTES = 256 * 1024;

/** Waits until `bytes` are free, and holds them until the function that it gives is called. */
export async function reserveMemory(bytes: number, signal: AbortSignal): Promise<() => void> {
  if (bytes <= 4 * SMALL_BYTES) return () => {};
  const share = new Share("working", bytes);
  await share.take(signal).catch((error: unknown) => {
    share.end();
    throw error;
  });
  // The timer dies with its object.
  const renewal = setInterval(() => share.renew(), SILENCE_MS / 6);
  return () => {
    clearInterval(renewal);
    share.end();
  };
}
