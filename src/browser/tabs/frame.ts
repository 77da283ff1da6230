import type { Cdp } from "../connection/cdp.ts";
import type { Tab } from "./tab.ts";

export const WORLD = "belay";

/** One frame of a tab. It outlives its documents, and moves between CDP sessions as it moves between sites. */
export class Frame {
  readonly id: string;
  readonly tab: Tab;
  parentId: string | undefined;
  cdp: Cdp;
  url = "";
  /** Rises with each new document, so that nothing learnt of an old one is used on it. */
  document = 0;
  /** When it last got a document or an input. Settling asks only such frames, and those in view. */
  stirredAt = 0;
  inView = false;
  /** It shows a PDF that has yet to be stored. */
  isPdf = false;
  /** When its present document failed to answer. */
  hangs: number[] = [];
  /** The id of its element, within its parent's document. */
  ownerId: number | undefined;
  #world: Promise<number> | undefined;

  constructor(id: string, cdp: Cdp, tab: Tab) {
    this.tab = tab;
    this.id = id;
    this.cdp = cdp;
  }

  get parent(): Frame | undefined {
    return this.tab.frames.get(this.parentId ?? "");
  }

  startDocument(cdp: Cdp, url: string): void {
    this.cdp = cdp;
    this.url = url;
    this.document++;
    this.hangs = [];
    this.stirredAt = Date.now();
    this.#world = undefined;
  }

  /** The context of Belay's isolated world. Asking for it spares `Runtime.enable`, by which a page could flood us. */
  world(): Promise<number> {
    this.#world ??= this.cdp.send("Page.createIsolatedWorld", { frameId: this.id, worldName: WORLD }).then(
      ({ executionContextId }) => executionContextId,
      (error) => {
        this.#world = undefined;
        throw error;
      },
    );
    return this.#world;
  }
}
