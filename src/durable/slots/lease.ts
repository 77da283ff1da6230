// What a session and Slots say to each other.

/** A holder that stays silent for this long loses what it holds. */
export const LEASE_MS = 60_000;

/** The one message that a session sends to Slots: what it needs now. */
export interface Need {
  session: string;
  owner: string;
  version: number;
  slot: boolean;
  browser: boolean;
  /** It has a browser now. That counts even if its lease has lapsed. */
  open: boolean;
  /** A new number gives up the slot, and goes to the back of the line. */
  turn: number;
  /** A new number gives up the browser, so that the next launch is paced like any other. */
  launch: number;
  resuming: boolean;
  /** From when its browser may be closed for another session. */
  spareAt: number | null;
  /** Browser Run refused a launch, and no one should try before this time. */
  retryAt: number;
  /** Set for a batch's row. Rows of one owner with the same value may use a browser one after another. */
  batch?: string;
  /** The id of the browser that it has just given up, if that is fit for another row and still runs. */
  leaves?: string;
}

export interface Lease {
  slot: boolean;
  browser: boolean;
  /** Another session needs this one's warm browser. */
  park: boolean;
  /** The id of a browser that an earlier row has left, to be used in place of a launch. */
  inherited?: string;
}
