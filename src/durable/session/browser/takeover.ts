import { within } from "../../../agent/index.ts";
import { startLiveView } from "../../../browser/input/live-view.ts";
import { Refusal } from "../../../protocol/errors.ts";
import { LiveInput, type LiveOutput } from "../../../protocol/live.ts";
import { isTakenOver } from "../control/phases.ts";
import type { Store } from "../storage/store.ts";
import type { SessionBrowser } from "./session-browser.ts";

export const LIVE_TAG = "live";
const IDLE_MS = 5 * 60_000;
const MAX_VIEWERS = 4;
/** A viewer who is this far behind misses pictures, so that a slow line cannot fill the memory. */
const BACKLOG_BYTES = 2 * 1024 * 1024;

/** Puts the browser in a person's hands. What they type goes to the page and nowhere else. */
export class Takeover {
  readonly #ctx: DurableObjectState;
  readonly #store: Store;
  /** The latest message of each type, for a viewer who comes late. */
  readonly #shown = new Map<string, string>();
  #view: Awaited<ReturnType<typeof startLiveView>> | undefined;
  #activeAt = 0;

  constructor(ctx: DurableObjectState, store: Store) {
    this.#ctx = ctx;
    this.#store = store;
  }

  get idleAt(): number {
    return this.#view ? this.#activeAt + IDLE_MS : Infinity;
  }

  /** Lasts until the person hands back or goes idle, and ends with a checkpoint either way. */
  async run(sessionBrowser: SessionBrowser, signal: AbortSignal): Promise<void> {
    const store = this.#store;
    const browser = await sessionBrowser.open(signal);
    sessionBrowser.user = "person";
    const hide = (typed: string) => void (store.erased || store.secrets.hide(typed));
    const view = await within(signal).race(startLiveView(browser, (message) => this.#show(message), hide));
    try {
      [this.#view, this.#activeAt] = [view, Date.now()];
      this.#show({ type: "status", status: "live" });
      while (isTakenOver(store.state)) await within(IDLE_MS).until(store, () => !isTakenOver(store.state));
    } finally {
      this.#view = undefined;
      await within(signal).race(view.stop());
    }
    // This waits for what the person's last click set off.
    await within(signal).race(browser.settle());
    await sessionBrowser.keep(signal);
  }

  add(socket: WebSocket, safePointId: string): void {
    const { phase } = this.#store.state;
    if (phase.is !== "waiting_human" || !phase.takeover || phase.safePointId !== safePointId) {
      throw new Refusal("invalid_state", "No takeover is under way. Start one from the page.");
    }
    for (const old of this.#ctx.getWebSockets(LIVE_TAG).slice(MAX_VIEWERS - 1))
      old.close(1000, "The live view was opened in too many other places.");
    this.#ctx.acceptWebSocket(socket, [LIVE_TAG]);
    if (!this.#view) socket.send(JSON.stringify({ type: "status", status: "starting" } satisfies LiveOutput));
    for (const text of this.#shown.values()) socket.send(text);
  }

  /** A fault is dropped without a log, since its message could quote what was typed. */
  async receive(text: string): Promise<void> {
    this.#activeAt = Date.now();
    try {
      await this.#view?.input(LiveInput.parse(JSON.parse(text)));
    } catch {}
  }

  dismissViewers(): void {
    const { state, records } = this.#store;
    const isOpen = state.phase.is === "waiting_human" && !records.get("asked", state.phase.safePointId)?.answer;
    const isIdle = this.#activeAt > 0 && Date.now() >= this.#activeAt + IDLE_MS;
    this.#show({ type: "status", status: "ended", reason: isOpen ? (isIdle ? "idle" : "lost") : "over" });
    this.#shown.clear();
    for (const socket of this.#ctx.getWebSockets(LIVE_TAG)) socket.close(1000, "The takeover has ended.");
  }

  #show(message: LiveOutput): void {
    const text = JSON.stringify(message.type === "frame" ? message : this.#store.secrets.redactAll(message));
    if (!("text" in message)) this.#shown.set(message.type, text);
    for (const socket of this.#ctx.getWebSockets(LIVE_TAG)) {
      const isBehind = message.type === "frame" && socket.bufferedAmount > BACKLOG_BYTES;
      if (socket.readyState === WebSocket.OPEN && !isBehind) socket.send(text);
    }
  }
}
