import { LIMITS } from "../../protocol/limits.ts";
import { clipAddress } from "../addresses.ts";
import type { Cdp } from "../connection/cdp.ts";
import type { Changes } from "../connection/changes.ts";
import type { Settled } from "../page-api.ts";
import type { Lag } from "./lag.ts";
import type { Traffic } from "./traffic.ts";

export const WORLD = "belay";

/** What all tabs of a browser share. */
export interface Surroundings {
  changes: Changes;
  lag: Lag;
  /** How long a page may take to answer before its script is stopped. */
  pageTimeoutMs: number;
  /** Whether the gate holds a request, on which the page may be blocked. */
  isHeld(): boolean;
}

/** A tab, as far as the work on one of its frames needs it. */
export interface FrameTab {
  readonly url: string;
  readonly title: string;
  readonly id: string;
  readonly cdp: Cdp;
  readonly surroundings: Surroundings;
  readonly main: Frame;
  readonly frames: Map<string, Frame>;
  readonly traffic: Traffic;
  readonly openerId: string | undefined;
  readonly dialog: object | undefined;
  readonly navigating: boolean;
  readonly crashed: boolean;
  readonly closed: boolean;
  /** A picker has no input element. */
  chooser: { frameId: string; backendNodeId?: number; gotEmptyFolder?: boolean } | undefined;
}

export function clipPageUrl(url: string): string {
  return clipAddress(url, LIMITS.url_chars);
}

/** One frame of a tab. It outlives its documents, and moves between CDP sessions as it moves between sites. */
export class Frame {
  readonly id: string;
  readonly tab: FrameTab;
  parentId: string | undefined;
  cdp: Cdp;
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
  /** What it showed as it came to rest, for the present call to use in place of asking again. */
  settled: Settled | undefined;
  #url = "";
  #nextWorld: Promise<number> | undefined;
  #world: Promise<number> | undefined;

  constructor(id: string, cdp: Cdp, tab: FrameTab) {
    this.tab = tab;
    this.id = id;
    this.cdp = cdp;
  }

  get url(): string {
    return this.#url;
  }

  set url(url: string) {
    this.#url = clipPageUrl(url);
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
    this.settled = undefined;
    this.#world = undefined;
    if (this.#nextWorld) void this.#keepWorld(this.#nextWorld.catch(() => this.#createWorld()));
  }

  /** Chrome holds back a command during a navigation, so an answer that comes after the new document is about that one. */
  expectDocument(): void {
    if (this.#nextWorld) return;
    const forget = () => {
      this.#nextWorld = undefined;
    };
    this.#nextWorld = this.#createWorld();
    this.#nextWorld.then(forget, forget);
  }

  /** The context of Belay's isolated world. Asking for it spares `Runtime.enable`, by which a page could flood us. */
  world(): Promise<number> {
    return this.#world ?? this.#keepWorld(this.#createWorld());
  }

  #keepWorld(world: Promise<number>): Promise<number> {
    this.#world = world;
    world.catch(() => {
      if (this.#world === world) this.#world = undefined;
    });
    return world;
  }

  async #createWorld(): Promise<number> {
    const world = await this.cdp.send("Page.createIsolatedWorld", { frameId: this.id, worldName: WORLD });
    return world.executionContextId;
  }
}
