// Chrome shows the gate a request's whole body in one message, whenever the page sends it. So from the moment that a
// page has a large file until it has sent it, each call that acts first reserves the memory for that message.
import { reserveMemory } from "../../files/memory.ts";
import type { Cdp, Wire } from "../connection/cdp.ts";
import type { Frame } from "../tabs/frame.ts";

/** The message as text, the message as parsed, and the body as the gate takes it apart. */
const COPIES = 3;

interface Given {
  frame: Frame;
  document: number;
  unsentBytes: number;
  messageBytes: number;
}

export class UploadMemory {
  #given: Given[] = [];
  #call: { signal: AbortSignal; release?(): void } | undefined;

  constructor(wire: Wire) {
    // The connection's events are untyped, and this one is the same as a session's.
    (wire as Cdp).on("Fetch.requestPaused", ({ request, responseStatusCode }) => {
      // A body counts once it is answered, since a request that is held or fails comes again.
      if (this.#given.length === 0 || responseStatusCode === undefined) return;
      let sent = (request.postDataEntries ?? []).reduce((sum, { bytes = "" }) => sum + (bytes.length * 3) / 4, 0);
      for (const file of this.#given) {
        const part = Math.min(sent, file.unsentBytes);
        file.unsentBytes -= part;
        sent -= part;
      }
    });
  }

  /** Runs a call that may make a page send the files that it was given. */
  async during<Value>(signal: AbortSignal, call: () => Promise<Value>): Promise<Value> {
    if (this.#call) return call();
    this.#call = { signal };
    try {
      await this.#reserve();
      return await call();
    } finally {
      this.#call.release?.();
      this.#call = undefined;
    }
  }

  /** Comes before a frame is given a file, which it may send at once. */
  expect(frame: Frame, bytes: number, messageBytes: number): Promise<void> {
    this.#given.push({ frame, document: frame.document, unsentBytes: bytes, messageBytes });
    return this.#reserve();
  }

  async #reserve(): Promise<void> {
    const call = this.#call;
    this.#given = this.#given.filter(
      ({ frame, document, unsentBytes }) =>
        unsentBytes > 0 && frame.document === document && !frame.tab.closed && frame.tab.frames.has(frame.id),
    );
    if (!call) return;
    // Two calls that each kept a share while they waited for a larger one would wait for ever.
    call.release?.();
    const bytes = this.#given.reduce((sum, { messageBytes }) => sum + COPIES * messageBytes, 0);
    call.release = await reserveMemory(bytes, call.signal);
  }
}
