// Chrome may save nothing to its disk. A download is taken off the wire, or out of its blob, and streamed to the store.

import { Buffer } from "node:buffer";
import { parse } from "content-disposition";
import type { Protocol } from "devtools-protocol";
import { within } from "../../agent/index.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { FileInfo } from "../../protocol/session.ts";
import { type Connection, ignore, type Wire } from "../connection/cdp.ts";
import type { Gate } from "../gate/gate.ts";
import type { Download } from "../reading/observation.ts";
import { ask, askForObject } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";
import type { Tabs } from "../tabs/tabs.ts";

type Paused = Protocol.Fetch.RequestPausedEvent;

/** A download that waits for its turn at the store holds one of these. */
const CHUNK_BYTES = 256 * 1024;
const STALL_MS = 30_000;
const MAX_REPORTED = 20;
/** What Chrome shows as a page. It would download all else, or show it in a viewer that no outline can read. */
const SHOWN_TYPES =
  /^(text\/(html|plain|xml|css|javascript|markdown|event-stream)|image\/(png|jpeg|gif|webp|avif|bmp|x-icon)|(video|audio|multipart)\/.*|application\/(json|xml|javascript)|.*\+(xml|json)|)$/;

function streamFrom(cdp: Wire, handle: string, size = 0): ReadableStream<Uint8Array> {
  let received = 0;
  const close = () => void cdp.send("IO.close", { handle }).catch(ignore);
  return new ReadableStream(
    {
      async pull(controller) {
        for (;;) {
          const { data, base64Encoded, eof } = await cdp.send(
            "IO.read",
            { handle, size: CHUNK_BYTES },
            { timeout: STALL_MS },
          );
          const bytes = Buffer.from(data, base64Encoded ? "base64" : "utf8");
          received += bytes.length;
          if (data) controller.enqueue(bytes);
          if (eof) close();
          // Chrome reports a connection that broke as the end.
          if (eof && received < size) throw new Error(`It broke off after ${received} of ${size} bytes.`);
          if (eof) return controller.close();
          if (data) return;
        }
      },
      cancel: close,
    },
    { highWaterMark: 0 },
  );
}

function toFileName(stated: string): string {
  const name = stated.split(/[/\\]/).at(-1) ?? "";
  return (
    name
      .replace(/\p{Cc}/gu, "")
      .trim()
      .slice(-LIMITS.name_chars)
      .toWellFormed() || "download"
  );
}

function nameFromUrl(url: string, type: string): string {
  const last = URL.parse(url)?.pathname.split("/").at(-1) ?? "";
  // Unlike decodeURIComponent, this takes a stray percent sign.
  const name = new URLSearchParams(`n=${last.replace(/[+&]/g, encodeURIComponent)}`).get("n") || "download";
  const extension = { "application/pdf": ".pdf", "text/csv": ".csv" }[type] ?? "";
  return name.toLowerCase().endsWith(extension) ? name : name + extension;
}

interface Sources {
  connection: Connection;
  tabs: Tabs;
  gate: Pick<Gate, "held" | "wire" | "onResponse">;
  files: { save(name: string, body: ReadableStream<Uint8Array>): Promise<FileInfo> };
  redact(text: string): string;
  loadMs: number;
}

export class Downloads {
  readonly patienceMs = 5000;
  readonly #sources: Sources;
  /** By the id of a tab that was opened to download something. */
  readonly #wishes = new Map<string, { name: string | undefined; isMet: boolean }>();
  #finished: Download[] = [];
  #startTimes: number[] = [];
  #inProgress = 0;

  constructor(sources: Sources) {
    this.#sources = sources;
    sources.tabs.onChange(() => this.#takeShownPdfs());
    sources.gate.onResponse((event) => this.#takeResponse(event));
    sources.connection.on("Browser.downloadWillBegin", (event) => {
      // The connection's events are untyped.
      this.#takeDenied(event as Protocol.Browser.DownloadWillBeginEvent);
    });
  }

  get isBusy(): boolean {
    return this.#inProgress > 0;
  }

  countSince(time: number): number {
    return this.#startTimes.filter((at) => at >= time).length;
  }

  takeFinished(): Download[] {
    return this.#finished.splice(0);
  }

  /** Stores a file that `open` gives, and tells the model what came of it. */
  async save(name: string, open: () => Promise<ReadableStream<Uint8Array>>): Promise<void> {
    const { files, redact, tabs } = this.#sources;
    const fileName = toFileName(redact(name));
    const tell = (file: Download) => this.#finished.length < MAX_REPORTED && this.#finished.push(file);
    this.#startTimes = [...this.#startTimes.slice(-50), Date.now()];
    this.#inProgress++;
    tabs.changes.emit();
    try {
      if (this.#inProgress > LIMITS.downloads_at_once)
        throw new Error(`More than ${LIMITS.downloads_at_once} were in progress at once.`);
      const { id, size } = await files.save(fileName, await open());
      tell({ id, name: fileName, size });
    } catch (error) {
      tell({ name: fileName, failure: String(Object(error).message ?? error) });
    } finally {
      this.#inProgress--;
      tabs.changes.emit();
    }
  }

  /** Saves whatever `url` answers with, a page or an image too. It is loaded in a tab of its own, through the gate. */
  async fetch(url: string, name: string | undefined): Promise<void> {
    const { tabs, loadMs, gate } = this.#sources;
    const before = tabs.active;
    const tab = await tabs.open();
    const wish = { name, isMet: false };
    this.#wishes.set(tab.id, wish);
    tab.go(url);
    await within(loadMs * 2).until(tabs.changes, () => gate.held !== undefined || (!tab.navigating && !this.isBusy));
    if (gate.held) return;
    this.#wishes.delete(tab.id);
    await tabs.close(tab.id);
    if (before && !before.closed) await tabs.activate(before.id);
    if (!wish.isMet) throw new Error(`Nothing was downloaded${tab.status ? ` (${tab.status})` : ""}.`);
  }

  #findFrame(frameId: string): Frame | undefined {
    return this.#sources.tabs
      .list()
      .find((tab) => tab.frames.has(frameId))
      ?.frames.get(frameId);
  }

  async #takeResponse(event: Paused): Promise<boolean> {
    const { requestId, request, responseHeaders = [], responseStatusCode: status = 0, frameId } = event;
    const header = (name: string) => responseHeaders.find((other) => other.name.toLowerCase() === name)?.value ?? "";
    const type = header("content-type").split(";")[0]?.trim().toLowerCase() ?? "";
    const disposition = parse(header("content-disposition") || "inline");
    // A link with the download attribute is fetched by the browser and not by the page, so Network has no id for it.
    const isFromLink = event.networkId === undefined;
    const wish = this.#wishes.get(frameId);
    const isFile = wish || isFromLink || disposition.type === "attachment" || !SHOWN_TYPES.test(type);
    if (!isFile || status >= 400 || status === 204 || status === 205) return false;

    const { wire } = this.#sources.gate;
    const frame = this.#findFrame(frameId);
    const asked = isFromLink && frame ? await ask(frame, "nameDownload", request.url).catch(ignore) : undefined;
    if (wish) wish.isMet = true;
    await this.save(
      wish?.name || disposition.parameters.filename || asked || nameFromUrl(request.url, type),
      async () => {
        if (Number(header("content-length")) > LIMITS.file_bytes) {
          throw new Error(`It has ${header("content-length")} bytes, and the limit is ${LIMITS.file_bytes}.`);
        }
        const { stream } = await wire.send("Fetch.takeResponseBodyAsStream", { requestId });
        return streamFrom(wire, stream, header("content-encoding") ? 0 : Number(header("content-length")));
      },
    );
    await wire.send("Fetch.failRequest", { requestId, errorReason: "Aborted" }).catch(ignore);
    // A tab that was opened only for the file would stay blank.
    const isBlankPopup = frame?.tab.openerId && frame === frame.tab.main && frame.url === "about:blank";
    if (isBlankPopup) await this.#sources.tabs.close(frame.tab.id).catch(ignore);
    return true;
  }

  /** Chrome announces each download that it is about to refuse. These never were on the wire, or were let through. */
  #takeDenied({ frameId, url, suggestedFilename }: Protocol.Browser.DownloadWillBeginEvent): void {
    const frame = this.#findFrame(frameId);
    if (!frame) return;
    void this.save(suggestedFilename, async () => {
      if (url.startsWith("data:")) return (await fetch(url)).body ?? new Blob([]).stream();
      if (url.startsWith("blob:")) return this.#openBlob(url, frame);
      throw new Error("The site answered with an error, or did not say what kind of file it is.");
    });
  }

  /** A PDF that a page made opens in Chrome's viewer, which no outline can read. */
  #takeShownPdfs(): void {
    const { tabs } = this.#sources;
    for (const frame of tabs.list().flatMap((tab) => [...tab.frames.values()])) {
      if (!frame.isPdf || !frame.url.startsWith("blob:")) continue;
      frame.isPdf = false;
      const isPopup = frame === frame.tab.main && frame.tab.openerId !== undefined;
      void this.save("download.pdf", async () => {
        const body = await this.#openBlob(frame.url, frame);
        if (isPopup) await tabs.close(frame.tab.id);
        return body;
      });
    }
  }

  /** The blob may have been made by another frame of the same origin, or by the tab that opened this one. */
  async #openBlob(url: string, last: Frame): Promise<ReadableStream<Uint8Array>> {
    const frames = this.#sources.tabs.list().flatMap((tab) => [...tab.frames.values()]);
    for (const frame of [...frames.filter((other) => other !== last).slice(0, 50), last]) {
      const objectId = await askForObject(frame, "blob", url).catch(ignore);
      if (!objectId) continue;
      const { uuid } = await frame.cdp.send("IO.resolveBlob", { objectId });
      return streamFrom(frame.cdp, `blob:${uuid}`);
    }
    throw new Error("The page no longer has its content.");
  }
}
