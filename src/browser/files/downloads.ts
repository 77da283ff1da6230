// Chrome may save nothing to its disk. A download is taken off the wire, or out of its blob, and streamed to the store.

import { Buffer } from "node:buffer";
import { parse } from "content-disposition";
import type { Protocol } from "devtools-protocol";
import { z } from "zod";
import { within } from "../../agent/index.ts";
import { type FileSource, readCharset } from "../../files/owner-files.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { FileInfo } from "../../protocol/session.ts";
import { type Cdp, type Connection, ignore, type Wire } from "../connection/cdp.ts";
import type { Gate } from "../gate/gate.ts";
import type { Download } from "../reading/observation.ts";
import { ask, askForObject } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";
import type { Tabs } from "../tabs/tabs.ts";
import { decodeName, nameFromUrl, toFileName } from "./names.ts";
import { OFFER_ADDRESS, type Offer } from "./offer.ts";
import { printCopy } from "./print.ts";

type Paused = Protocol.Fetch.RequestPausedEvent;

/** A download that waits for its turn at the store holds one of these. */
const CHUNK_BYTES = 256 * 1024;
const STALL_MS = 30_000;
const BLOCKED_MS = 300_000;
const MAX_REPORTED = 20;
const TITLE_CHARS = 100;
/** What Chrome shows as a page. It would download all else, or show it in a viewer that no outline can read. */
const SHOWN_TYPES =
  /^(text\/(html|plain|xml|css|javascript|markdown|event-stream)|image\/(png|jpeg|gif|webp|avif|bmp|x-icon)|(video|audio|multipart)\/.*|application\/(json|xml|javascript)|.*\+(xml|json)|)$/;

const PRINT_FAULTS = {
  empty: "The page printed a document with nothing in it.",
  too_large: "What the page printed is too large to copy. cdp with Page.printToPDF stores the tab's page.",
};

const Offered: z.ZodType<Offer> = z.union([
  z.object({
    is: z.literal("print"),
    ...{ title: z.string(), html: z.string(), omitted: z.int(), fault: z.enum(["empty", "too_large"]).optional() },
  }),
  z.object({ is: z.literal("file"), name: z.string(), url: z.string() }),
  z.object({ is: z.literal("picker"), gotEmptyFolder: z.boolean() }),
]);

/** A page can make such a request too, with anything in it. */
function parseOffer(url: string): Offer | undefined {
  try {
    return Offered.parse(JSON.parse(Buffer.from(url.slice(OFFER_ADDRESS.length), "base64").toString()));
  } catch {
    return undefined;
  }
}

function listHosts(...urls: string[]): string[] {
  return urls.flatMap((url) => URL.parse(url.replace(/^blob:/, ""))?.hostname.slice(0, LIMITS.name_chars) || []);
}

async function openData(url: string): Promise<ReadableStream<Uint8Array>> {
  return (await fetch(url)).body ?? new Blob([]).stream();
}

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

interface Sources {
  connection: Connection;
  tabs: Tabs;
  gate: Pick<Gate, "held" | "wire" | "documents" | "onResponse">;
  files: { save(name: string, body: ReadableStream<Uint8Array>, source?: FileSource): Promise<FileInfo> };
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

  /** Follows one target, for the files that never are on the wire. */
  watch(cdp: Cdp): void {
    cdp.on("Network.requestWillBeSent", ({ request: { url }, frameId = "" }) => {
      const offer = url.startsWith(OFFER_ADDRESS) && parseOffer(url);
      const frame = offer && this.#findFrame(frameId);
      if (offer && frame) this.#takeOffer(offer, frame);
    });
    cdp.on("Page.frameNavigated", ({ frame: { url, mimeType } }) => {
      if (mimeType === "application/pdf" && url.startsWith("data:"))
        void this.save("download.pdf", () => openData(url));
    });
  }

  /** Stores a file that `open` gives, and tells the model what came of it. */
  save(name: string, open: () => Promise<ReadableStream<Uint8Array>>, source?: FileSource): Promise<void> {
    return this.#report(name, async (fileName) => this.#sources.files.save(fileName, await open(), source));
  }

  async #report(name: string, store: (fileName: string) => Promise<Download>): Promise<void> {
    const { redact, tabs } = this.#sources;
    const fileName = toFileName(redact(name));
    const tell = (file: Download) => this.#finished.length < MAX_REPORTED && this.#finished.push(file);
    this.#startTimes = [...this.#startTimes.slice(-50), Date.now()];
    this.#inProgress++;
    tabs.changes.emit();
    try {
      if (this.#inProgress > LIMITS.downloads_at_once)
        throw new Error(`More than ${LIMITS.downloads_at_once} were in progress at once.`);
      tell(await store(fileName));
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

  #takeOffer(offer: Offer, frame: Frame): void {
    if (offer.is === "file")
      void this.save(offer.name, () => this.#openBlob(offer.url, frame), { hosts: listHosts(this.#findOrigin(frame)) });
    else if (offer.is === "print") void this.#print(offer, frame);
    else {
      frame.tab.chooser = { frameId: frame.id, gotEmptyFolder: offer.gotEmptyFolder };
      this.#sources.tabs.changes.emit();
    }
  }

  #print({ title, html, omitted, fault }: Offer & { is: "print" }, frame: Frame): Promise<void> {
    const { tabs, gate, files, redact } = this.#sources;
    const name = redact(title).replace(/[/\\]/g, "_").trim().slice(0, TITLE_CHARS) || "print";
    return this.#report(`${name}.pdf`, async (fileName) => {
      if (fault) throw new Error(PRINT_FAULTS[fault]);
      const copy = { html, url: `${this.#findOrigin(frame)}/.belay-print` };
      const store = (cdp: Wire, handle: string) => files.save(fileName, streamFrom(cdp, handle));
      const file = await printCopy({ tabs, documents: gate.documents }, copy, store);
      return omitted > 0 ? { ...file, omitted } : file;
    });
  }

  /** A blank frame or popup has the origin of the page that made it. */
  #findOrigin(frame: Frame | undefined): string {
    if (!frame) return "https://print.invalid";
    const origin = URL.parse(frame.url)?.origin ?? "";
    return origin.startsWith("http")
      ? origin
      : this.#findOrigin(frame.parent ?? this.#findFrame(frame.tab.openerId ?? ""));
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
      wish?.name || decodeName(disposition.parameters.filename ?? "") || asked || nameFromUrl(request.url, type),
      async () => {
        if (Number(header("content-length")) > LIMITS.file_bytes) {
          throw new Error(`It has ${header("content-length")} bytes, and the limit is ${LIMITS.file_bytes}.`);
        }
        const { stream } = await wire.send("Fetch.takeResponseBodyAsStream", { requestId });
        return streamFrom(wire, stream, header("content-encoding") ? 0 : Number(header("content-length")));
      },
      { charset: readCharset(header("content-type")), hosts: listHosts(request.url, this.#findOrigin(frame)) },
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
    void this.save(
      suggestedFilename,
      async () => {
        if (url.startsWith("data:")) return openData(url);
        if (url.startsWith("blob:")) return this.#openBlob(url, frame);
        throw new Error("The site answered with an error, or did not say what kind of file it is.");
      },
      { hosts: listHosts(this.#findOrigin(frame)) },
    );
  }

  /** A PDF that a page made opens in Chrome's viewer, which no outline can read. */
  #takeShownPdfs(): void {
    const { tabs } = this.#sources;
    for (const frame of tabs.list().flatMap((tab) => [...tab.frames.values()])) {
      if (!frame.isPdf || !frame.url.startsWith("blob:")) continue;
      frame.isPdf = false;
      const isPopup = frame === frame.tab.main && frame.tab.openerId !== undefined;
      void this.save(
        "download.pdf",
        async () => {
          const body = await this.#openBlob(frame.url, frame);
          if (isPopup) await tabs.close(frame.tab.id);
          return body;
        },
        { hosts: listHosts(frame.url) },
      );
    }
  }

  /** The blob may have been made by another frame of the same origin, or by the tab that opened this one. */
  async #openBlob(url: string, last: Frame | undefined): Promise<ReadableStream<Uint8Array>> {
    const { tabs, gate } = this.#sources;
    // A page often says "Exported" in an alert, which blocks it. The alert can open before the question, or during it.
    const isFree = () => !last?.tab.dialog && !gate.held;
    const deadline = Date.now() + BLOCKED_MS;
    do {
      await within(deadline - Date.now()).until(tabs.changes, isFree);
      const others = tabs.list().flatMap((tab) => [...tab.frames.values()].filter((other) => other !== last));
      for (const frame of [...others.slice(0, 50), ...(last ? [last] : [])]) {
        const objectId = await askForObject(frame, "blob", url).catch(ignore);
        if (!objectId) continue;
        const { uuid } = await frame.cdp.send("IO.resolveBlob", { objectId });
        return streamFrom(frame.cdp, `blob:${uuid}`);
      }
    } while (!isFree() && Date.now() < deadline);
    throw new Error("The page no longer has its content.");
  }
}
