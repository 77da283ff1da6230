import { within } from "../agent/index.ts";
import type { FileSource, StoredFile } from "../files/owner-files.ts";
import type { FileInfo } from "../protocol/session.ts";
import type { Visitor } from "../protocol/visitor.ts";
import { ActionTracker } from "./actions/tracker.ts";
import { type Connection, ignore } from "./connection/cdp.ts";
import { isVacant } from "./connection/launch.ts";
import { Downloads } from "./files/downloads.ts";
import { ReaderTab } from "./files/reader-tab.ts";
import type { SavedFile } from "./files/saved-text.ts";
import { UploadMemory } from "./files/upload-memory.ts";
import { Gate, type GateHost } from "./gate/gate.ts";
import type { Observation, RawValue } from "./reading/observation.ts";
import { Observer } from "./reading/observer.ts";
import { Refs } from "./reading/refs.ts";
import { emulateInBrowser, emulateInTarget } from "./tabs/emulation.ts";
import type { Frame } from "./tabs/frame.ts";
import { type Input, Question } from "./tabs/question.ts";
import { settle } from "./tabs/settle.ts";
import type { Tab } from "./tabs/tab.ts";
import { Tabs, type Viewport } from "./tabs/tabs.ts";

const TIMEOUTS = {
  /** For a page to answer a question, after which its script is stopped. */
  pageMs: 10_000,
  /** For a site to answer a navigation, and for the model's own JavaScript. */
  loadMs: 30_000,
};

const OPENS_CHOOSER = "That opens a file chooser. Use upload with the same ref.";
const GOT_FOLDER = "The page asked for a folder, and got an empty one. To give it files, use upload with the same ref.";

export interface FileStore {
  /** The session's input files and downloads. */
  list(): FileInfo[];
  open(idOrName: string): Promise<StoredFile | undefined>;
  /** Throws past `LIMITS.file_bytes`. */
  save(name: string, body: ReadableStream<Uint8Array>, source?: FileSource): Promise<FileInfo>;
  /** Stores the next version of a file of `save_file`, which stays unlisted until the host keeps the call's result. */
  stage(name: string, body: ReadableStream<Uint8Array>): Promise<FileInfo>;
  findSaved(name: string): SavedFile | undefined;
}

export interface BrowserOptions {
  viewport: Viewport;
  visitor?: Visitor;
  gate: GateHost;
  files: FileStore;
  /** The host's durable counter, so that no ref is used twice, even after a recovery. */
  refs?: { next: number };
  /** Replaces each `{{secret:NAME}}`, or throws a message for the model. No host means that no site gets the value. */
  revealSecrets(text: string, hostname: string | null, holder?: "field" | "file"): string;
  /** Replaces only those that stand for one-time codes, each with a new code, for which it may have to wait. */
  revealCodes?(text: string, hostname: string, signal: AbortSignal): Promise<string>;
  timeouts?: Partial<typeof TIMEOUTS>;
}

/** One session's browser context, and all that the tools share. */
export class Browser {
  readonly connection: Connection;
  readonly options: BrowserOptions;
  readonly gate: Gate;
  readonly contextId: string;
  readonly tabs: Tabs;
  readonly actions: ActionTracker;
  readonly observer: Observer;
  readonly downloads: Downloads;
  readonly reader: ReaderTab;
  readonly uploadMemory: UploadMemory;
  readonly timeouts: typeof TIMEOUTS;
  /** A raw command can change the whole browser, in ways that outlast this context. */
  hadRawCommand = false;
  /** Set by a call that has more to give once its held request has been sent. */
  completeHeldCall: ((sent: Observation) => Promise<Observation>) | undefined;
  #input: Input | undefined;
  #question: Question | undefined;

  static async open(connection: Connection, options: BrowserOptions): Promise<Browser> {
    const { visitor = {}, revealSecrets: reveal } = options;
    const gate = await Gate.open(connection, options.gate, { login: visitor.http_auth, reveal });
    const browserContextId = gate.contextId;
    const browser = new Browser(connection, options, gate);
    await Promise.all([
      connection.send("Browser.setDownloadBehavior", { behavior: "deny", browserContextId, eventsEnabled: true }),
      emulateInBrowser(connection, browserContextId, visitor),
      browser.tabs.start(),
      browser.tabs.open(),
    ]);
    return browser;
  }

  private constructor(connection: Connection, options: BrowserOptions, gate: Gate) {
    this.connection = connection;
    this.options = options;
    this.gate = gate;
    this.contextId = gate.contextId;
    this.timeouts = { ...TIMEOUTS, ...options.timeouts };
    this.tabs = new Tabs(connection, {
      contextId: gate.contextId,
      viewport: options.viewport,
      prepare: (cdp, type) => {
        this.downloads.watch(cdp);
        return Promise.all([gate.prepare(cdp, type), emulateInTarget(cdp, type, options.visitor ?? {})]);
      },
      pageTimeoutMs: this.timeouts.pageMs,
      isHeld: () => gate.held !== undefined,
    });
    gate.onHold(() => this.tabs.changes.emit());
    const { tabs, timeouts } = this;
    const redact = (text: string) => options.gate.redact(text);
    this.downloads = new Downloads({ connection, tabs, gate, files: options.files, redact, loadMs: timeouts.loadMs });
    this.reader = new ReaderTab(connection);
    this.uploadMemory = new UploadMemory(gate.wire);
    this.observer = new Observer({ gate, tabs, downloads: this.downloads }, { refs: new Refs(options.refs), redact });
    this.actions = new ActionTracker({ tabs, salt: options.gate.salt, redact });
    gate.followActions(this.actions);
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

  /** The active tab. If the page has closed the last one, a blank one takes its place. */
  async currentTab(): Promise<Tab> {
    return this.tabs.active ?? this.tabs.open();
  }

  get hasInput(): boolean {
    return this.#input !== undefined;
  }

  /** Comes just before an input: what the page starts from now on is waited for as its effect. */
  beginInput(frame: Frame, expectsChange = true): void {
    this.actions.touch(frame);
    this.watchEffects(frame, expectsChange);
  }

  /** As `beginInput`, where the input's action has yet to start. */
  watchEffects(frame: Frame, expectsChange: boolean): void {
    this.#input = { startedAt: this.#input?.startedAt ?? Date.now(), expectsChange };
    this.#question = undefined;
    this.tabs.lag.sample();
    frame.stirredAt = Date.now();
    frame.tab.chooser = undefined;
    // A popup's effect often shows in the tab that opened it.
    for (const tab of this.tabs.list()) tab.traffic.noteInput();
  }

  /**
   * Sends the first question of `settle` together with an input to the main frame. The function that it returns says
   * that this input was the call's last, and so that the answer counts.
   */
  askAhead(frame: Frame, field?: number): () => void {
    const tab = this.tabs.active;
    if (!this.#input || frame !== tab?.main) return ignore;
    const question = new Question(tab, { ...this.#input, field, reads: this.#hasReader }, { followsInput: true });
    return () => {
      this.#question = question;
    };
  }

  /** Readings that nobody has used would be out of date by the next call. */
  forgetReadings(): void {
    for (const frame of this.tabs.list().flatMap((tab) => [...tab.frames.values()])) frame.settled = undefined;
  }

  get #hasReader(): boolean {
    return this.observer.hasReader || (this.tabs.active?.frames.size ?? 1) > 1;
  }

  /**
   * Waits for the effects of the present input, or without one, for all that is in flight. Gives notes on the rest.
   * With `reads`, which is for a call that then describes the page, the frames are read in the same round trip.
   */
  async settle({ reads = false, field }: Pick<Input, "reads" | "field"> = {}): Promise<string[]> {
    const input = this.#input ?? { startedAt: Date.now(), expectsChange: false };
    const question = this.#question;
    if (!this.#input) this.tabs.active?.traffic.renew();
    this.#input = this.#question = undefined;
    this.forgetReadings();
    try {
      return await settle(this, { ...input, field, reads: reads && this.#hasReader }, question);
    } finally {
      for (const tab of this.tabs.list()) tab.traffic.endInput();
    }
  }

  /** Waits for the page to settle, and observes what changed. */
  async report(headline: string): Promise<Observation> {
    return this.describe([headline, ...(await this.settle({ reads: true }))]);
  }

  /** Observes what changed, without waiting. If `quiet`, a page that is as it was is left out. */
  async describe(notes: string[], { quiet, raw }: { quiet?: boolean; raw?: RawValue } = {}): Promise<Observation> {
    let content = await this.observer.look("changes");
    this.forgetReadings();
    if (content?.is === "unreadable" && notes.includes(content.reason ?? "")) content.reason = undefined;
    if (
      quiet &&
      content?.is === "changes" &&
      content.lines.length === 0 &&
      !content.hasClosedDialog &&
      !content.heading &&
      !content.scroll
    ) {
      content = undefined;
    }
    const opened = this.tabs.active?.chooser;
    const chooser = opened ? [opened.gotEmptyFolder ? GOT_FOLDER : OPENS_CHOOSER] : [];
    if (this.tabs.active) this.tabs.active.chooser = undefined;
    return this.observer.observe([...notes, ...chooser], { content, raw });
  }

  /** Returns whether Chrome has confirmed the end of the context. */
  async close(): Promise<boolean> {
    await within(2000).race(Promise.all([this.gate.close().catch(ignore), this.reader.close()]));
    const disposal = this.connection.send("Target.disposeBrowserContext", { browserContextId: this.contextId });
    // A tab that changes its document at this moment loses the order to close, and would live on without a gate.
    const reminder = setInterval(() => {
      for (const { id } of this.tabs.list()) this.connection.send("Target.closeTarget", { targetId: id }).catch(ignore);
    }, 100);
    const reply = await within(3000).race(disposal.catch(ignore));
    clearInterval(reminder);
    return reply !== undefined;
  }

  /** After a confirmed `close`, removes the latch. Returns whether nothing of this session is left in the browser. */
  async tidyUp(): Promise<boolean> {
    if (this.hadRawCommand) return false;
    await within(3000).race(this.gate.removeLatch());
    return isVacant(this.connection);
  }
}
