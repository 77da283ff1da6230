import { clip } from "../clip.ts";
import { type Cdp, ignore } from "../connection/cdp.ts";
import { clipPageUrl, Frame, type FrameTab, type Surroundings } from "./frame.ts";
import { Traffic } from "./traffic.ts";

export interface Dialog {
  type: "alert" | "confirm" | "prompt" | "beforeunload";
  message: string;
  defaultPrompt: string;
}

interface Navigation {
  url: string;
  /** Unknown until the request is made. */
  method?: string;
  requestId?: string;
}

interface FrameTree {
  frame: { id: string; parentId?: string; url: string };
  childFrames?: FrameTree[];
}

const MAX_REFRESH_SECONDS = 3;

/** What CDP's events say about one tab. It never asks the page anything, so it is right even when the page hangs. */
export class Tab implements FrameTab {
  readonly id: string;
  /** What the model knows it by. */
  number = 0;
  readonly cdp: Cdp;
  readonly surroundings: Surroundings;
  readonly main: Frame;
  readonly frames = new Map<string, Frame>();
  readonly traffic: Traffic;
  openerId: string | undefined;
  title = "";
  dialog: Dialog | undefined;
  /** Counts its navigations, those within a document too. */
  moves = 0;
  /** Addresses whose pages were the answer to a form. */
  readonly postedUrls = new Set<string>();
  crashed = false;
  closed = false;
  /** A navigation that has begun and not yet replaced the page. Meanwhile Chrome holds back all questions to the page. */
  navigation: Navigation | undefined;
  /** The page has replaced the old one, and its HTML is still being read. */
  parsing = false;
  /** The HTTP status of the page, or Chrome's name for why it did not load. */
  status: number | string | undefined;
  /** Until when a navigation or a popup that the page has asked for is expected to begin. */
  expectedUntil = 0;
  /** A file chooser that the page opened. Chrome leaves it to us. */
  chooser: FrameTab["chooser"];
  readonly #changed: () => void;
  #nextStatus: number | string | undefined;

  constructor(id: string, cdp: Cdp, surroundings: Surroundings) {
    const changed = () => surroundings.changes.emit();
    this.surroundings = surroundings;
    this.id = id;
    this.cdp = cdp;
    this.#changed = changed;
    this.traffic = new Traffic(changed, surroundings.lag);
    this.main = this.ensureFrame(id, cdp);
    this.main.url = "about:blank";
    this.watchFrames(cdp);
    this.#watchNavigation();
    cdp.on("Page.javascriptDialogOpening", ({ type, message, defaultPrompt = "" }) => {
      this.dialog = { type, message: clip(message, 2000), defaultPrompt: clip(defaultPrompt, 200) };
      changed();
    });
    cdp.on("Page.javascriptDialogClosed", () => {
      this.dialog = undefined;
      changed();
    });
    cdp.on("Inspector.targetCrashed", () => {
      this.crashed = true;
      this.dialog = undefined;
      this.parsing = false;
      this.traffic.forget(() => true);
      changed();
    });
  }

  get url(): string {
    return this.main.url;
  }

  get navigating(): boolean {
    return this.navigation !== undefined;
  }

  async answerDialog(accept: boolean, text?: string): Promise<void> {
    const { dialog } = this;
    if (dialog?.type === "beforeunload" && accept) this.expectedUntil = Date.now() + 500;
    await this.cdp.send("Page.handleJavaScriptDialog", { accept, promptText: text ?? dialog?.defaultPrompt ?? "" });
    if (this.dialog === dialog) this.dialog = undefined;
    if (dialog?.type === "beforeunload" && !accept) this.navigation = undefined;
  }

  ensureFrame(id: string, cdp: Cdp, parentId?: string): Frame {
    const frame = this.frames.get(id) ?? new Frame(id, cdp, this);
    frame.parentId ??= parentId;
    this.frames.set(id, frame);
    return frame;
  }

  /** Follows the frames of the tab's own session, or of a cross-site frame's. */
  watchFrames(cdp: Cdp): void {
    this.traffic.watch(cdp);
    cdp.on("Page.frameAttached", ({ frameId, parentFrameId }) => this.ensureFrame(frameId, cdp, parentFrameId));
    cdp.on("Page.frameDetached", ({ frameId, reason }) => {
      if (reason !== "swap") this.#dropFrames((frame) => frame.id === frameId);
      this.#changed();
    });
    cdp.on(
      "Page.frameNavigated",
      ({ frame: { id, parentId, loaderId, url, urlFragment, unreachableUrl, ...rest }, type }) => {
        const frame = this.ensureFrame(id, cdp, parentId);
        frame.startDocument(cdp, unreachableUrl ?? url + (urlFragment ?? ""));
        this.traffic.forget((flight) => (flight.frameId === id || !parentId) && flight.loaderId !== loaderId);
        frame.isPdf = rest.mimeType === "application/pdf";
        if (frame === this.main) this.#startPage(type === "BackForwardCacheRestore");
        this.#changed();
      },
    );
    cdp.on("Page.navigatedWithinDocument", ({ frameId, url }) => {
      const frame = this.frames.get(frameId);
      if (frame) frame.url = url;
      if (frame === this.main) this.expectedUntil = 0;
      if (frame === this.main) this.moves++;
      this.#changed();
    });
    cdp.on("Page.frameRequestedNavigation", ({ url }) => {
      if (/^(https?|blob):/.test(url)) this.expectedUntil = Date.now() + 500;
    });
    cdp.on("Page.frameScheduledNavigation", ({ delay, reason }) => {
      if (/refresh/i.test(reason) && delay <= MAX_REFRESH_SECONDS)
        this.expectedUntil = Date.now() + delay * 1000 + 1000;
    });
    cdp.on("Page.windowOpen", () => {
      this.expectedUntil = Date.now() + 2000;
    });
    cdp.on("Network.requestWillBeSent", ({ type }) => {
      if (type === "Document") this.expectedUntil = 0;
    });
    cdp.on("Page.fileChooserOpened", ({ frameId, backendNodeId }) => {
      this.chooser = backendNodeId === undefined ? undefined : { frameId, backendNodeId };
      this.#changed();
    });
  }

  /** A cross-site frame's session has ended: the frame is gone, or has come back to its parent's site. */
  forgetSession(cdp: Cdp): void {
    this.#dropFrames((frame) => frame.cdp === cdp);
    this.traffic.forget((flight) => flight.cdp === cdp);
    this.#changed();
  }

  #dropFrames(isGone: (frame: Frame) => boolean): void {
    for (const frame of this.frames.values()) {
      if (frame === this.main || !isGone(frame)) continue;
      frame.document++;
      this.frames.delete(frame.id);
      this.traffic.forget((flight) => flight.frameId === frame.id);
      this.#dropFrames((other) => other.parentId === frame.id);
    }
  }

  #startPage(isFromCache: boolean): void {
    this.#dropFrames((frame) => frame.cdp === this.cdp);
    this.traffic.startDocument();
    this.status = this.#nextStatus;
    this.#nextStatus = undefined;
    if (this.navigation?.method === "POST" && this.postedUrls.size < 1000) this.postedUrls.add(this.navigation.url);
    this.moves++;
    this.title = "";
    this.navigation = undefined;
    this.chooser = undefined;
    this.crashed = false;
    this.parsing = !isFromCache;
    if (isFromCache) this.cdp.send("Page.getFrameTree").then(({ frameTree }) => this.#addFrames(frameTree), ignore);
    this.expectedUntil = 0;
  }

  /** A page that comes back from the cache announces none of its frames. */
  #addFrames({ frame, childFrames = [] }: FrameTree): void {
    if (!this.frames.has(frame.id)) this.ensureFrame(frame.id, this.cdp, frame.parentId).url = frame.url;
    for (const child of childFrames) this.#addFrames(child);
  }

  #watchNavigation(): void {
    const { cdp } = this;
    cdp.on("Network.requestWillBeSent", ({ type, frameId, requestId, request: { url, method } }) => {
      if (type !== "Document" || frameId !== this.id) return;
      this.navigation = { url: clipPageUrl(url), method, requestId };
      this.main.expectDocument();
      this.#changed();
    });
    cdp.on("Network.responseReceived", ({ requestId, response }) => {
      if (requestId === this.navigation?.requestId) this.#nextStatus = response.status;
    });
    cdp.on("Network.loadingFailed", ({ requestId, errorText }) => {
      if (requestId !== this.navigation?.requestId) return;
      // An abort leaves the old page in place. After any other failure Chrome goes on to show its error page.
      const isAborted = errorText === "net::ERR_ABORTED";
      if (isAborted) this.navigation = undefined;
      this.#nextStatus = isAborted ? undefined : errorText;
      this.#changed();
    });
    cdp.on("Page.loadEventFired", () => this.#readTitle());
    cdp.on("Page.navigatedWithinDocument", () => this.#readTitle());
    cdp.on("Page.domContentEventFired", () => {
      this.parsing = false;
      this.#changed();
    });
    cdp.on("Page.frameStoppedLoading", ({ frameId }) => {
      if (frameId !== this.id) return;
      this.navigation = undefined;
      this.parsing = false;
      this.#changed();
    });
  }

  /** Chrome has no event for a title. Its history knows it, and asking that cannot hang. */
  #readTitle(): void {
    this.cdp.send("Page.getNavigationHistory").then(({ entries, currentIndex }) => {
      this.title = clip(entries[currentIndex]?.title ?? "", 200);
      this.#changed();
    }, ignore);
  }

  /** Starts to load `url`. What comes of it shows in this tab's state. */
  go(url: string): void {
    const navigation = { url };
    this.navigation = navigation;
    const end = (reply?: { loaderId?: string; errorText?: string }) => {
      // The reply comes before the new document does, if there is to be one.
      const bringsDocument = reply?.loaderId !== undefined && !reply.errorText;
      if (this.navigation === navigation && !bringsDocument) this.navigation = undefined;
      this.#changed();
    };
    this.cdp.send("Page.navigate", { url }).catch(ignore).then(end, ignore);
  }
}
