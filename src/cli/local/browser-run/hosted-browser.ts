import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { WebSocket } from "ws";
import type { RunningChromium } from "./launch-chromium.ts";
import type { Link } from "./link.ts";

export type CloseReason = "NormalClosure" | "BrowserIdle" | "ChromiumCrashed" | "SessionEvicted";

interface Terms {
  link: Link;
  idleMs: number;
  /** Applied to each command. */
  confine(command: string): string;
}

/** One browser of the stand-in, from its launch until it is closed for some reason. */
export class HostedBrowser {
  /** As Browser Run lists it. */
  readonly record: {
    sessionId: string;
    startTime: number;
    connectionId?: string;
    endTime?: number;
    closeReasonText?: CloseReason;
  } = { sessionId: randomUUID(), startTime: Date.now() };
  readonly pid: number;
  readonly #chromium: RunningChromium;
  readonly #terms: Terms;
  readonly #sockets = new Set<WebSocket>();
  readonly #idle: NodeJS.Timeout;
  #closed: Promise<void> | undefined;

  constructor(chromium: RunningChromium, terms: Terms) {
    this.pid = chromium.pid;
    this.#chromium = chromium;
    this.#terms = terms;
    this.#idle = setTimeout(() => void this.close("BrowserIdle"), terms.idleMs);
    void chromium.exited.then(() => this.close("ChromiumCrashed"));
  }

  get isOpen(): boolean {
    return this.record.endTime === undefined;
  }

  /** Opens a socket to the browser, and then joins it to the client's that `accept` gives. */
  async connect(accept: () => WebSocket | undefined): Promise<WebSocket | undefined> {
    const { link, confine } = this.#terms;
    const browser = new WebSocket(this.#chromium.url, { perMessageDeflate: false, maxPayload: 0 });
    this.#sockets.add(browser.on("error", () => {}));
    await Promise.all([once(browser, "open"), link.cross()]);
    const client = browser.readyState === WebSocket.OPEN ? accept() : undefined;
    if (!client) return void browser.terminate();

    const [inward, outward, connectionId] = [link.openLane(), link.openLane(), randomUUID()];
    this.record.connectionId = connectionId;
    client.on("error", () => {});
    client.on("message", (data) =>
      inward(() => {
        // Only a command puts off the idle time-out. What the browser sends does not.
        if (this.isOpen) this.#idle.refresh();
        browser.send(confine(String(data)));
      }),
    );
    browser.on("message", (data) => outward(() => client.send(data, { binary: false })));
    client.on("close", () =>
      inward(() => {
        if (this.record.connectionId === connectionId) this.record.connectionId = undefined;
        this.#sockets.delete(browser);
        browser.terminate();
      }),
    );
    browser.on("close", () => {
      if (this.#sockets.has(browser)) void this.close("ChromiumCrashed");
      outward(() => client.terminate());
    });
    return client;
  }

  /** The first reason stands. */
  close(closeReasonText: CloseReason): Promise<void> {
    if (this.#closed) return this.#closed;
    Object.assign(this.record, { endTime: Date.now(), closeReasonText });
    clearTimeout(this.#idle);
    // The browser goes first, since it lets paused requests go when its client leaves.
    this.#closed = this.#chromium.stop();
    for (const socket of this.#sockets) socket.terminate();
    return this.#closed;
  }
}
