// What the code inside a frame (page/world.entry.ts) offers to the driver. All of it travels as JSON.
// An `id` names a node within one document. The driver turns ids into the refs that the model sees.

export interface Line {
  id: number;
  /** Which piece of a long text this is. */
  part?: number;
  depth: number;
  /** Besides ARIA's roles: `text`, `iframe`, `gap` for content that was passed over, and a few for bare elements. */
  role: string;
  name: string;
  value?: string;
  /** Such as `[checked]`. */
  state?: string;
  /** Gets a ref. */
  usable?: boolean;
  /** Pixels from the viewport: negative above it, 0 within it. */
  distance: number;
}

export type Format = "outline" | "text";

export interface Position {
  id: number;
  part?: number;
  /** Begins after that node and all within it. */
  after?: boolean;
}

export interface Reading {
  lines: Line[];
  /** The walk stopped before the end. */
  more: boolean;
  /** `takeSuspects` has elements to give. */
  suspects: boolean;
}

export interface Scroll {
  top: number;
  height: number;
  viewport: number;
}

export interface Identity {
  role: string;
  name: string;
}

export interface Point {
  x: number;
  y: number;
}

/** Why something cannot be done, as the end of a sentence. `lasting` if waiting will not help. */
export interface Obstacle {
  obstacle: string;
  lasting?: boolean;
}

export interface Aiming {
  press?: boolean;
  /** Waits first until the node has stopped moving. */
  steady?: boolean;
  /** Does not scroll. */
  stay?: boolean;
}

/** `stopped` by us, since it would have hit something else; `slipped` off the element before the release. */
export type Verdict = "hit" | "stopped" | "slipped" | "unseen";

export type FillPlan =
  | { by: "typing"; id: number; rich: boolean; empty: boolean }
  | { by: "click"; id: number; checked: boolean }
  | { by: "setting"; id: number; value: string };

/** What a page is still doing, if anything. `loading` means that it says so itself. */
export type Unrest = "loading" | "timer" | "changing" | null;

export interface PageApi {
  readViewport(): Reading & { scroll: Scroll; title: string; selection: string; brief: string[] };
  readOn(options: { format: Format; chars: number; root?: number; from?: Position }): Reading;
  find(query: string, root?: number): Reading & { matches: number };
  /** Counts the elements with this role and name, up to the `nth`, whose id it gives, or up to the one `before`. */
  countNamed(identity: Identity, limit: { nth?: number; before?: number }): { count: number; id?: number };
  identify(id: number): (Identity & { hint?: string }) | Obstacle;
  identifyAt(point: Point): Identity | null;
  identifyFocus(): (Identity & { id: number }) | null;
  /** Elements that may hold a closed shadow root from the HTML, which only CDP can see. Each is given once. */
  takeSuspects(): unknown[];
  register(node: unknown): number;

  /** Brings the node into view, finds a point that hits it, and stops the next press if it would hit another. */
  aim(id: number, options: Aiming): Promise<Point | Obstacle>;
  /** The same for a point within the frame that the element `id` holds. */
  aimThrough(id: number, point: Point, press: boolean): Point | Obstacle;
  endPress(): Verdict;
  focus(id: number): Obstacle | null;
  scroll(id: number | null, direction: string, pixels?: number): string | Obstacle;

  hostname(): string;
  planFill(id: number, value: string, secret: boolean): FillPlan | Obstacle;
  typeSecret(text: string): Promise<void>;
  readBack(id: number): { value: string; hidden: boolean; spread: boolean; caveat?: string } | null;
  commitFill(id: number): void;

  rest(ageMs: number): Promise<{ unrest: Unrest; changed: boolean; downloads: number }>;

  addFilePart(base64: string, first: boolean): void;
  planUpload(id: number): { by: "input" | "drop" | "click"; id: number; droppable: boolean } | Obstacle;
  /** `share` is how much of the largest request that the gate can take this file would use. */
  giveFile(id: number, file: { name: string; type: string; share: number }): Obstacle | null;
  blob(url: string): unknown;
  /** The name that a link asked to save this address under. */
  nameDownload(url: string): string | null;
}
