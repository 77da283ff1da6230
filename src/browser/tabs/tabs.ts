import { CDPSessionEvent } from "@cloudflare/puppeteer/internal/api/CDPSession.js";
import { CdpCDPSession } from "@cloudflare/puppeteer/internal/cdp/CDPSession.js";
import type { Protocol } from "devtools-protocol";
import { bundle } from "#bundles";
import { within } from "../../agent/index.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { clip } from "../clip.ts";
import { type Cdp, type Connection, ignore } from "../connection/cdp.ts";
import { Changes } from "../connection/changes.ts";
import { type Surroundings, WORLD } from "./frame.ts";
import { Lag } from "./lag.ts";
import { Tab } from "./tab.ts";

export interface Viewport {
  width: number;
  height: number;
}

interface Options extends Omit<Surroundings, "changes" | "lag"> {
  contextId: string;
  viewport: Viewport;
  /** Sends its commands at once, to a target that has not yet run. */
  prepare(cdp: Cdp, type: string): Promise<unknown>;
}

export interface Target {
  id: string;
  type: string;
  url: string;
  cdp: Cdp;
}

type TargetInfo = Pick<Protocol.Target.TargetInfo, "targetId" | "type" | "url" | "openerId" | "parentFrameId">;

const AUTO_ATTACH = { autoAttach: true, waitForDebuggerOnStart: true, flatten: true };
const START_MS = 5000;

/** The tabs of one browser context. Every target in it is prepared before it runs. */
export class Tabs {
  readonly changes = new Changes();
  readonly lag: Lag;
  readonly #connection: Connection;
  readonly #options: Options;
  readonly #tabs = new Map<string, Tab>();
  /** By the id of their CDP session. */
  readonly #targets = new Map<string, Target & { parentSessionId?: string }>();
  readonly #ready = new WeakMap<Tab, Promise<unknown>>();
  /** The addresses at which unlisted tabs are about to open. */
  readonly #unlisted = new Map<string, (cdp: Promise<Cdp>) => void>();
  /** The tabs in the order in which they last had the focus. */
  #focused: Tab[] = [];
  #hasRefused = false;
  #opened = 0;

  constructor(connection: Connection, options: Options) {
    this.#connection = connection;
    this.#options = options;
    this.lag = new Lag(connection);
  }

  async start(): Promise<void> {
    this.lag.sample();
    this.#watchTargets(this.#connection);
    this.#connection.on(CDPSessionEvent.Disconnected, () => this.changes.emit());
    await this.#connection.send("Target.setAutoAttach", AUTO_ATTACH);
  }

  list(): Tab[] {
    return [...this.#tabs.values()];
  }

  /** Tabs, cross-site frames and workers. */
  listTargets(): Target[] {
    return [...this.#targets.values()].map((target) => {
      const frame = this.list()
        .find((tab) => tab.frames.has(target.id))
        ?.frames.get(target.id);
      return { ...target, url: frame?.url ?? target.url };
    });
  }

  get active(): Tab | undefined {
    return this.#focused.at(-1);
  }

  onChange(listener: () => void): () => void {
    return this.changes.on(listener);
  }

  /** Opens a tab and gives it the focus. With a `url`, the navigation has only begun when this returns. */
  async open(url?: string): Promise<Tab> {
    if (this.#tabs.size >= LIMITS.tabs) throw new Error(`${LIMITS.tabs} tabs are open, which is the limit. Close one.`);
    const { targetId } = await this.#connection.send("Target.createTarget", {
      url: "about:blank",
      browserContextId: this.#options.contextId,
    });
    await within(10_000).until(this.changes, () => this.#tabs.has(targetId));
    const tab = this.#find(targetId);
    await this.#ready.get(tab);
    if (url) tab.go(url);
    return tab;
  }

  /** Lends `work` a tab that is prepared like any other, but has no number, takes no focus and is in no checkpoint. */
  async withUnlistedTab<Result>(work: (cdp: Cdp, id: string) => Promise<Result>): Promise<Result> {
    const url = `about:blank#${crypto.randomUUID()}`;
    const attached = new Promise<Cdp>((resolve) => this.#unlisted.set(url, resolve));
    const params = { url, browserContextId: this.#options.contextId, background: true };
    const { targetId } = await this.#connection.send("Target.createTarget", params);
    try {
      return await work(await within(10_000).run((signal) => within(signal).race(attached)), targetId);
    } finally {
      this.#unlisted.delete(url);
      this.#connection.send("Target.closeTarget", { targetId }).catch(ignore);
    }
  }

  async activate(id: string): Promise<void> {
    this.#focus(this.#find(id));
    await this.#connection.send("Target.activateTarget", { targetId: id });
  }

  async close(id: string): Promise<void> {
    const tab = this.#find(id);
    await this.#connection.send("Target.closeTarget", { targetId: id });
    await within(3000).until(this.changes, () => tab.closed);
    this.#remove(tab);
  }

  /** Whether a page has opened more tabs than the limit since the last time. */
  takeRefusals(): { is: "refused"; limit: number }[] {
    const hasRefused = this.#hasRefused;
    this.#hasRefused = false;
    return hasRefused ? [{ is: "refused", limit: LIMITS.tabs }] : [];
  }

  #find(id: string): Tab {
    const tab = this.#tabs.get(id);
    if (!tab) throw new Error(`No tab has the id ${id}.`);
    return tab;
  }

  #focus(tab: Tab): void {
    this.#focused = [...this.#focused.filter((other) => other !== tab), tab];
    this.changes.emit();
  }

  #remove(tab: Tab): void {
    tab.closed = true;
    this.#tabs.delete(tab.id);
    this.#focused = this.#focused.filter((other) => other !== tab);
    this.changes.emit();
  }

  #watchTargets(parent: Cdp | Connection, tab?: Tab): void {
    // The connection's events are untyped, and these two are the same as a session's.
    const events = parent as Cdp;
    events.on("Target.attachedToTarget", ({ sessionId, targetInfo, waitingForDebugger }) => {
      const cdp = this.#connection.session(sessionId);
      const isKnown = [...this.#targets.values()].some(({ id }) => id === targetInfo.targetId);
      const isInContext = tab !== undefined || targetInfo.browserContextId === this.#options.contextId;
      const isOurs = isInContext && targetInfo.type !== "browser_ui";
      if (!cdp) return;
      if (isOurs && (!isKnown || targetInfo.type === "iframe")) this.#adopt(cdp, targetInfo, tab);
      else if (waitingForDebugger) cdp.send("Runtime.runIfWaitingForDebugger").catch(ignore);
    });
    events.on("Target.detachedFromTarget", ({ sessionId }) => {
      this.#forget(sessionId);
    });
  }

  #forget(sessionId: string): void {
    const target = this.#targets.get(sessionId);
    if (!target) return;
    this.#targets.delete(sessionId);
    // Chrome announces no end for the sessions within one that has ended, and a command to them is never answered.
    for (const [id, { parentSessionId }] of this.#targets) {
      if (parentSessionId !== sessionId) continue;
      const session = this.#connection._sessions.get(id);
      if (session instanceof CdpCDPSession) session._onClosed();
      this.#connection._sessions.delete(id);
      this.#forget(id);
    }
    for (const tab of this.list()) {
      if (tab.cdp === target.cdp) this.#remove(tab);
      else tab.forgetSession(target.cdp);
    }
  }

  #adopt(cdp: Cdp, info: TargetInfo, parentTab: Tab | undefined): void {
    const { targetId: id, type, url } = info;
    const lend = this.#unlisted.get(url);
    lend?.(this.#prepare(cdp, type).then(() => cdp));
    if (lend) return;
    if (type === "page" && this.#tabs.size >= LIMITS.tabs) {
      this.#hasRefused = true;
      // A popup waits in its opener's process. If it were closed before it runs, that process would wait for ever.
      const close = () => this.#connection.send("Target.closeTarget", { targetId: id });
      within(START_MS).race(this.#prepare(cdp, type)).then(close).catch(ignore);
      return;
    }
    this.#targets.set(cdp.id(), { id, type, url: clip(url, 500), cdp, parentSessionId: cdp.parentSession()?.id() });
    const { changes, lag } = this;
    const tab = type === "page" ? new Tab(id, cdp, { ...this.#options, changes, lag }) : parentTab;
    if (type === "iframe" && tab) {
      tab.ensureFrame(id, cdp, info.parentFrameId).startDocument(cdp, url);
      tab.watchFrames(cdp);
    }
    this.#watchTargets(cdp, tab);
    const ready = this.#prepare(cdp, type);
    if (type !== "page" || !tab) return;
    this.#ready.set(tab, ready);
    tab.number = ++this.#opened;
    tab.openerId = info.openerId;
    // A dialog also blocks the other tabs of its process, so it has to be answered first.
    cdp.on("Page.javascriptDialogOpening", () => this.#focus(tab));
    // A popup is blank until the navigation that it was opened for begins.
    if (info.openerId) tab.expectedUntil = Date.now() + 500;
    if (this.active) this.active.expectedUntil = 0;
    this.#tabs.set(id, tab);
    this.#focus(tab);
  }

  /** A target that is waiting may answer nothing until it runs, so all commands go out together, in order. */
  #prepare(cdp: Cdp, type: string): Promise<unknown> {
    const commands: Promise<unknown>[] = [];
    const script = (name: `${string}.js`) => ({ source: bundle(name), runImmediately: true });
    if (type === "page" || type === "iframe") {
      commands.push(
        cdp.send("Page.enable"),
        cdp.send("Page.addScriptToEvaluateOnNewDocument", { ...script("world.js"), worldName: WORLD }),
        cdp.send("Page.addScriptToEvaluateOnNewDocument", script("hooks.js")),
        cdp.send("Page.setInterceptFileChooserDialog", { enabled: true }),
      );
    }
    if (type === "page") {
      const metrics = { ...this.#options.viewport, deviceScaleFactor: 1, mobile: false };
      commands.push(
        cdp.send("Emulation.setDeviceMetricsOverride", metrics),
        cdp.send("Emulation.setFocusEmulationEnabled", { enabled: true }),
      );
    }
    commands.push(
      this.#options.prepare(cdp, type),
      cdp.send("Target.setAutoAttach", AUTO_ATTACH),
      cdp.send("Runtime.runIfWaitingForDebugger"),
    );
    return Promise.allSettled(commands);
  }
}
