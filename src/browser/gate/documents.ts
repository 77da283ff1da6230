import type { Protocol } from "devtools-protocol";
import type { Cdp } from "../connection/cdp.ts";
import { isRead } from "../requests/request.ts";

type Paused = Protocol.Fetch.RequestPausedEvent;

/** What it takes to bring a page back without a write: knowing which pages came from one, and standing in for them. */
export class Documents {
  readonly #standIns = new Map<string, string>();
  /** The ids of the documents' requests, which are also those of their loaders. */
  readonly #posted = new Set<string>();
  readonly #postedFrames = new Map<string, string>();

  watch(cdp: Cdp): void {
    cdp.on("Page.frameNavigated", ({ frame: { id, loaderId } }) => {
      if (this.#posted.has(loaderId)) this.#postedFrames.set(id, loaderId);
      else this.#postedFrames.delete(id);
    });
  }

  /** Notes a request, and gives the HTML that is to answer it, if any. */
  meet({ request: { method, url }, resourceType, frameId, networkId = "" }: Paused): string | undefined {
    if (resourceType !== "Document") return undefined;
    const standIn = isRead(method) ? this.#standIns.get(`${frameId} ${url}`) : undefined;
    if (standIn === undefined && isRead(method)) this.#posted.delete(networkId);
    else this.#posted.add(networkId);
    return standIn;
  }

  /** For a GET that turns out to be a write. */
  markPosted(networkId = ""): void {
    this.#posted.add(networkId);
  }

  /** The id of the write whose answer a frame shows, or stands in for. */
  findPosted(frameId: string): string | undefined {
    return this.#postedFrames.get(frameId);
  }

  /** Runs `work` while the frame's request for `url` is answered with `html`, and the site is not asked. */
  withStandIn<T>(frameId: string, url: string, html: string, work: () => Promise<T>): Promise<T> {
    const key = `${frameId} ${url.replace(/#.*/, "")}`;
    this.#standIns.set(key, html);
    return work().finally(() => this.#standIns.delete(key));
  }
}
