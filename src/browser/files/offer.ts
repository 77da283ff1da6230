/** An offer travels as JSON, in base64, after this. */
export const OFFER_ADDRESS = "data:application/x-belay;base64,";

/** What a page does with a file, where Chrome has no event for it. */
export type Offer =
  /** `omitted` counts the frames and drawings that the copy lacks. */
  | { is: "print"; title: string; html: string; omitted: number; fault?: "empty" | "too_large" }
  | { is: "file"; name: string; url: string }
  | { is: "picker"; gotEmptyFolder: boolean };
