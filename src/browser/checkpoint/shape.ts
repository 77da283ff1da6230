import type { StorageState } from "../../protocol/storage-state.ts";

/** In characters of text. What lies past one is left out, and the model is told after a restore. */
export const CHECKPOINT_LIMITS = {
  storage: 1_000_000,
  indexedDb: 2_000_000,
  allOrigins: 5_000_000,
  cookies: 2_000_000,
  allTabs: 5_000_000,
  postedPage: 500_000,
  formValues: 200_000,
};

export type Origin = StorageState["origins"][number];
export type Items = Origin["localStorage"];
export type Database = NonNullable<Origin["indexedDB"]>[number];

/** `key` tells a control from the others of its frame. A list holds the chosen values of a select. */
export interface FormValue {
  key: string;
  label: string;
  value: string | boolean | string[];
  /** The control got a secret, so its value stays hidden from the model. */
  secret?: true;
}

export interface FrameState {
  url: string;
  scroll: [x: number, y: number];
  values: FormValue[];
  /** The labels of filled controls that are not kept: passwords, files, and what is past the limit. */
  unkept: string[];
}

export interface TabState {
  url: string;
  active: boolean;
  /** Only those with something to put back. */
  frames: FrameState[];
  sessionStorage: { origin: string; items: Items }[];
  /** Set when the page was the answer to a write. It holds that answer, unless it was too large. */
  posted?: { html?: string };
}

/** Plain JSON that is stored for ever: add to it, and change nothing. Equal states give equal JSON. */
export interface Checkpoint extends StorageState {
  tabs: TabState[];
  /** What could not be kept, in words for the model. */
  omitted: string[];
}

export interface Reading {
  frame: FrameState;
  origin: string;
  /** What it stores that no restore can reach: all of a cross-site frame's storage, and private files. */
  unreachable?: "frame" | "files";
  /** Left out when it is the same as at the last reading of this document. */
  storage?: { local: Items; session: Items; isComplete: boolean };
}

/** What `page/checkpoint.entry.ts` offers inside a frame. */
export interface CheckpointApi {
  read(withStorage: boolean): Reading;
  readDatabases(): Promise<{ databases: Database[]; isComplete: boolean }>;
  writeStorage(stored: Origin, session: Items): Promise<boolean>;
  /** The controls that do not hold their values, and whether any of those could take its value now. Hides secrets. */
  compare(values: FormValue[]): { differing: string[]; canFill: boolean };
  fill(values: FormValue[]): Promise<void>;
  /** False while the page is too short. */
  scroll(x: number, y: number): boolean;
}
