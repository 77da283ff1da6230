import { ignore, type Wire } from "../connection/cdp.ts";

const SAMPLES = 3;
const SAMPLE_EVERY_MS = 2000;
const MAX_LAG_MS = 3000;

/** How long a round trip to the browser takes. What an input causes is heard of that much later than it was sent. */
export class Lag {
  readonly #wire: Wire;
  #samples: number[] = [];
  #sampledAt = 0;

  constructor(wire: Wire) {
    this.#wire = wire;
  }

  /** The least of the latest samples, since a busy browser answers late too. */
  get ms(): number {
    return this.#samples.length > 0 ? Math.min(...this.#samples, MAX_LAG_MS) : 0;
  }

  /** Nothing waits for this. */
  sample(): void {
    const sentAt = Date.now();
    if (sentAt - this.#sampledAt < SAMPLE_EVERY_MS) return;
    this.#sampledAt = sentAt;
    this.#wire.send("Browser.getVersion").then(() => {
      this.#samples = [...this.#samples, Date.now() - sentAt].slice(-SAMPLES);
    }, ignore);
  }
}
