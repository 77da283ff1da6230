// What the code inside a frame (page/world.entry.ts) offers to the driver. All of it travels as JSON.
// An `id` names a node within one document. The driver turns ids into the refs that the model sees.

import type { Picker } from "../protocol/live.ts";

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
  /** The id of the line that names its row or card. */
  lead?: number;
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

export interface Control extends Identity {
  /** The text of the row, card or dialog that tells it from its twins, which have the same role and name. */
  in?: string;
}

/** How to find a control again. */
export interface Address extends Control {
  /** How many twins, itself included, no text tells apart. */
  of?: number;
  /** Its place among those. Items of a list get none, since another moves up when one goes. */
  nth?: number;
}

export interface ShownValue {
  label: string;
  /** A box is "checked" or "unchecked". A secret is "••••••", or "" while its field is empty. */
  value: string;
  amount?: true;
  secret?: true;
}

export interface ControlView {
  control: Control;
  /** The form's labelled values, then the amounts around the control. */
  values: ShownValue[];
  /** Since the page loaded. */
  changes: { label: string; was: string; now: string }[];
  /** Of all values and amounts, uncut, and of those past the limit of `values` too. */
  hash: string;
  signIn: boolean;
  inDialog: boolean;
  /** The names and ids of the page's fields that got a secret or are passwords. */
  secretFields: string[];
  /** The names of lists, boxes and radio buttons that only sound like a secret, such as a choice of pass. */
  choiceFields: string[];
  /** The address, if the control is a link. */
  link?: string;
}

export interface Point {
  x: number;
  y: number;
}

/** Why something cannot be done, as the end of a sentence. `lasting` if waiting will not help. */
export interface Obstacle {
  obstacle: string;
  lasting?: boolean;
  /** The element may come into sight when the mouse is over this one. */
  hoverId?: number;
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
  | { by: "typing"; id: number; rich: boolean; empty: boolean; pastes: boolean }
  | { by: "boxes"; id: number; pieces: string[] }
  | { by: "choosing"; id: number; isOpen: boolean }
  | { by: "click"; id: number; checked: boolean }
  | { by: "setting"; id: number; value: string };

export interface Held {
  value: string;
  hidden: boolean;
  /** It stands in several fields. */
  spread: boolean;
  caveat?: string;
  /** Its white space counts. */
  isExact?: boolean;
  /** It held the whole value at some moment. */
  hadIt?: boolean;
  /** The field went while keys were still coming. */
  hasLostKeys?: boolean;
}

/** What a page is still doing, if anything. `loading` means that it says so itself. */
export type Unrest = "loading" | "timer" | "changing" | null;

export interface Rest {
  unrest: Unrest;
  changed: boolean;
  downloads: number;
  title: string;
}

export interface Settling {
  /** Since the input began. */
  ageMs: number;
  /** Since the input ended, or the network last answered. */
  calmMs: number;
  /** How long the frame may take, after which it answers as things stand. */
  watchMs: number;
  /** The addresses of requests whose end comes first. */
  requests: string[];
  /** The input that `endPress` or `commitTyped` waits for comes first. */
  followsInput: boolean;
  expectsChange: boolean;
  reads: boolean;
  field?: number;
}

/** A frame that is at rest adds the readings that were asked for. */
export interface Settled extends Rest {
  calmMs: number;
  hasWaited: boolean;
  viewport?: ReturnType<PageApi["readViewport"]>;
  held?: ReturnType<PageApi["readBack"]>;
}

export interface FoundTable extends Identity {
  id: number;
  /** Without `on`, only the tables of the highest rank count: those with headers, and outside a page's margins. */
  rank: number;
  /** The heading above it. */
  title?: string;
  /** The first cells of its first row. */
  start: string[];
}

export interface TableData {
  /** Empty for a column without a header. */
  names: string[];
  rows: string[][];
  /** How many more rows it says that it has. */
  missing: number;
}

export interface Wanted {
  /** Any, if it is left out. */
  role?: string;
  name?: string;
  in?: string;
}

export interface PageApi {
  readViewport(): Reading & {
    scroll: Scroll;
    title: string;
    selection: string;
    brief: string[];
    hasCovered: boolean;
    isDialog: boolean;
  };
  readOn(options: { format: Format; chars: number; root?: number; from?: Position }): Reading;
  find(query: string, root?: number): Reading & { matches: number };
  /** The ids of the first `limit` elements that match. */
  findNamed(wanted: Wanted, limit: number): number[];
  /** For an error that says what the page has: these elements, or the few that come nearest to what was wanted. */
  listPlaces(wanted: number[] | Wanted): Control[];
  /** The tables of data in the frame, or the one that the element is, or those within it, or else the one around it. */
  findTables(id: number | null): FoundTable[];
  /** `header` says whether the first row names the columns, where the markup leaves that open. */
  readTable(
    id: number,
    options: { header?: boolean; footer?: boolean; maxCells: number; maxChars: number },
  ): TableData | { tooLarge: "cells" | "text" } | Obstacle;
  /** The first `chars` of the element's text or the frame's, and the elements of the frames within. */
  readWholeText(id: number | null, chars: number): { text: string; frames: number[] } | Obstacle;
  surveyRoots(): { found: boolean; suspects: boolean };
  identify(id: number): (Identity & { hint?: string; view: ControlView; address: Address }) | Obstacle;
  identifyAt(point: Point): (Identity & { id: number; view: ControlView }) | null;
  /** A `key` means the control that it would press now: for Enter in a field, the form's default button. */
  viewControl(of: { id: number } | { point: Point } | { key: string }): ControlView | null;
  /** The visible text, without the values of fields and editors, with each run of white space as one space. */
  readText(chars: number): string;
  /** Tells the page's world the number of the action, by which it marks requests, and gives `chars` of its text. */
  beginAction(number: number, chars: number): string;
  /** The first and last sums of money in that much of the text, since totals stand at the ends. */
  listMoney(chars: number): string[];
  identifyFocus(): (Identity & { id: number }) | null;
  /** Elements that may hold a closed shadow root from the HTML, which only CDP can see. Each is given once. */
  takeSuspects(): unknown[];
  register(node: unknown): number;

  /** Brings the node into view, finds a point that hits it, and stops the next press if it would hit another. */
  aim(id: number, options: Aiming): Promise<Point | Obstacle>;
  /** The same for a point within the frame that the element `id` holds. */
  aimThrough(id: number, point: Point, press: boolean): Point | Obstacle;
  /** `aim` for a press, sent together with `identify`. It does nothing to an element that `identify` refuses. */
  aimFirst(id: number): Promise<Point | Obstacle>;
  /** With `releases`, it first waits until the button has come up that often. */
  endPress(releases?: number): Promise<Verdict>;
  /** Says that the whole input has arrived, for a frame that has not seen all of it. */
  endInput(): void;
  focus(id: number): Obstacle | null;
  scroll(id: number | null, direction: string, pixels?: number): string | Obstacle;

  hostname(): string;
  planFill(id: number, value: string, secret: boolean): FillPlan | Obstacle;
  /** `planFill`, sent together with `identify`. Null where that would set the value, and not only prepare for it. */
  planFirst(id: number, value: string): FillPlan | Obstacle | null;
  /** A field that gets a one-time code is not filled again after a restore. */
  typeSecret(text: string, isCode: boolean): Promise<void>;
  readBack(id: number): Held | null;
  /** Follows the keys that are about to go to the focus, as `planFill` and `focus` do. */
  followFocus(): void;
  hasLostKeys(): boolean;
  /** Sends `change` although the focus stays. */
  commitFill(id: number): void;
  /** Waits until that many keys have come up. False if the field then holds another value than one given. */
  awaitTyped(id: number, value: string | null, releases: number, commits: boolean): Promise<boolean>;
  focusBox(index: number): boolean;
  /** False if the page leaves pasting to the browser, as no code editor does. */
  pasteText(id: number, text: string): boolean;
  /** Keeps the selected text for `readBack`. False if that shows the field to be no editor, which has refused the paste. */
  copyText(id: number, wanted: string): boolean;
  /** An obstacle that `closes` has told all that the open list would. */
  findOption(
    id: number,
    label: string,
  ): Promise<{ id: number; needsPress: boolean } | (Obstacle & { closes: boolean })>;

  rest(ageMs: number): Promise<Rest>;
  settle(question: Settling): Promise<Settled>;
  /** The last `viewport` of `settle` was used. Otherwise the next reading tells of the same changes again. */
  keepReading(): void;

  /** `file` is the place of the file among those that `giveFiles` is about to give. */
  addFilePart(base64: string, file: number, first: boolean): void;
  planUpload(id: number): { by: "input" | "drop" | "click"; id: number; droppable: boolean } | Obstacle;
  /**
   * Without an id, to the picker that is open. `share` is how much of the largest request that the gate can take a file
   * would use. For an input, the answer counts the files that it held before, which stay only if this `adds`.
   */
  giveFiles(
    id: number | null,
    files: { name: string; type: string; share: number }[],
    adds: boolean,
  ): Promise<{ kept: number; replaced: number } | Obstacle | null>;
  blob(url: string): unknown;
  /** The name that a link asked to save this address under. */
  nameDownload(url: string): string | null;
  shrinkJpeg(base64: string, size: { width: number; height: number }): Promise<string>;
}

/** What page/live.entry.ts offers during a takeover. */
export interface LivePage {
  /** The values of the fields for passwords, cards and codes. */
  listSensitive(): string[];
  copy(): string;
  /** The field with the focus, if a browser would offer a picker for it. */
  describePicker(): Picker | null;
  pick(value: string): void;
  end(): void;
}
