import type { ToolResult } from "../agent/index.ts";
import type { FileInfo } from "../protocol/session.ts";
import { type Connection, ignore, within } from "./cdp.ts";
import { Gate, type GateHost } from "./gate/gate.ts";
import { Tabs, type Viewport } from "./tabs.ts";

export interface FileStore {
  /** The session's input files and downloads. */
  list(): FileInfo[];
  open(idOrName: string): Promise<{ info: FileInfo; body: ReadableStream<Uint8Array> } | undefined>;
  /** Throws past `LIMITS.file_bytes`. */
  save(name: string, body: ReadableStream<Uint8Array>): Promise<FileInfo>;
}

export interface BrowserOptions {
  viewport: Viewport;
  gate: GateHost;
  files: FileStore;
  /** The host's durable counter, so that no ref is used twice, even after a recovery. */
  refs?: { next: number };
  /** Replaces each `{{secret:NAME}}`, or throws a message for the model. */
  revealSecrets(text: string, hostname: string): string;
}

/** One session's browser context, and all that the tools share. */
export class Browser {
  readonly connection: Connection;
  readonly options: BrowserOptions;
  readonly gate: Gate;
  readonly contextId: string;
  readonly tabs: Tabs;

  static async open(connection: Connection, options: BrowserOptions): Promise<Browser> {
    const gate = await Gate.open(connection, options.gate);
    // If this connection dies, Chrome destroys the context, and with it every request that the gate holds.
    const { browserContextId } = await connection.send("Target.createBrowserContext", {
      ...gate.contextOptions(),
      disposeOnDetach: true,
    });
    const browser = new Browser(connection, options, gate, browserContextId);
    await Promise.all([
      connection.send("Browser.setDownloadBehavior", { behavior: "deny", browserContextId, eventsEnabled: true }),
      browser.tabs.start(),
    ]);
    await browser.tabs.open();
    return browser;
  }

  private constructor(connection: Connection, options: BrowserOptions, gate: Gate, contextId: string) {
    this.connection = connection;
    this.options = options;
    this.gate = gate;
    this.contextId = contextId;
    this.tabs = new Tabs(connection, {
      contextId,
      viewport: options.viewport,
      prepare: (cdp, type) => gate.prepare(cdp, type),
    });
  }

  get url(): string | null {
    return this.tabs.active?.url ?? null;
  }

  /** The active tab as a JPEG in base64, if it can be drawn. */
  async screenshot(): Promise<string | undefined> {
    const params = { format: "jpeg", quality: 70, optimizeForSpeed: true } as const;
    const shot = await this.tabs.active?.cdp.send("Page.captureScreenshot", params, { timeout: 4000 }).catch(ignore);
    return shot?.data;
  }

  async report(headline: string): Promise<ToolResult> {
    return { text: [headline, ...this.tabs.takeNews(), ...this.gate.takeNews()].join("\n") };
  }

  async close(): Promise<void> {
    await within(2000, this.gate.close().catch(ignore));
    const disposal = this.connection.send("Target.disposeBrowserContext", { browserContextId: this.contextId });
    // A tab that changes its document at this moment loses the order to close, and would live on without a gate.
    const reminder = setInterval(() => {
      for (const { id } of this.tabs.list()) this.connection.send("Target.closeTarget", { targetId: id }).catch(ignore);
    }, 100);
    await within(3000, disposal.catch(ignore));
    clearInterval(reminder);
  }
}
