import { setTimeout as sleep } from "node:timers/promises";

/** The network between a Worker and its browser. */
export class Link {
  /** What it adds to a round trip, half in each direction. It may be changed at any time. */
  ms: number;

  constructor(ms: number) {
    this.ms = ms;
  }

  async cross(): Promise<void> {
    if (this.ms > 0) await sleep(this.ms / 2);
  }

  /** One direction of a socket. Its deliveries keep their order, and none waits out the delay of another. */
  openLane(): (deliver: () => void) => void {
    let last: Promise<void> | undefined;
    return (deliver) => {
      last = Promise.all([last, this.cross()]).then(deliver);
    };
  }
}
