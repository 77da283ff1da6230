// All the sessions and requests of an isolate share its 128 MB, so they take turns to hold a file's part in memory.
import { sleep } from "../agent/operation.ts";

const AT_ONCE = 3;
/** Fewer, so that one session's slow site cannot keep all the others waiting. */
const AT_ONCE_PER_GROUP = 2;
/** A Durable Object that is reset runs no `finally`, so a turn that shows no sign of life for this long is over. */
const SILENCE_MS = 60_000;
const POLL_MS = 20;

/** In the order in which they were asked for. */
const turns = new Set<Turn>();

export class Turn {
  readonly #group: object;
  #aliveAt = 0;
  #isGranted = false;

  constructor(group: object) {
    this.#group = group;
  }

  /** Waits for the turn or, once it has come, renews it. It polls, since workerd ties a promise to one request. */
  async take(): Promise<void> {
    for (; ; await sleep(POLL_MS)) {
      this.#aliveAt = Date.now();
      turns.add(this);
      this.#isGranted ||= this.#isNext();
      if (this.#isGranted) return;
    }
  }

  end(): void {
    this.#isGranted = false;
    turns.delete(this);
  }

  #isNext(): boolean {
    for (const turn of turns) if (turn.#aliveAt < Date.now() - SILENCE_MS) turn.end();
    const granted = [...turns].filter((turn) => turn.#isGranted);
    const hasRoom = (turn: Turn) => granted.filter((other) => other.#group === turn.#group).length < AT_ONCE_PER_GROUP;
    const waiting = [...turns].filter((turn) => !turn.#isGranted && hasRoom(turn));
    return waiting.slice(0, Math.max(AT_ONCE - granted.length, 0)).includes(this);
  }
}
