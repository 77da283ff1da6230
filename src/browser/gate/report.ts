import type { Repeat } from "../actions/repeats.ts";
import type { BlockReason } from "./decide.ts";
import type { Fence } from "./forbidden.ts";
import type { AuthFailure } from "./http-auth.ts";

/**
 * An HTTP status, or: a socket answered; the connection broke; there was no connection; the page cancelled; the
 * request never left.
 */
export type WriteOutcome = number | "answered" | "failed" | "unreached" | "cancelled" | "unsent";

interface Labelled {
  /** Method, address and operation, with secrets redacted. */
  label: string;
  /** How likely it is that the model meant it: 2 for an action's form, 1 for its other writes, 0 for the page's own. */
  weight: number;
}

export interface SentWrite extends Labelled {
  id: string;
  actionId?: string;
  outcome?: WriteOutcome;
  inDoubt?: boolean;
}

export interface BlockReport extends Labelled {
  reason: BlockReason | { is: "unrecorded"; cause: string };
}

/** What the gate did since its last report. */
export interface GateReport {
  fenced: { fence: Fence; count: number; places: string[] }[];
  blocks: BlockReport[];
  /** Requests that were let go although they repeat a write, since `on_doubt` only warns. */
  repeats: { label: string; repeat: Repeat }[];
  writes: SentWrite[];
  authFailures?: AuthFailure[];
}

export const EMPTY_REPORT: GateReport = { fenced: [], blocks: [], repeats: [], writes: [] };

/** Whether a write of an action was blocked, or is in doubt where doubt counts. What a page sends as it comes or goes is spared. */
export function hasTrouble({ blocks, writes }: GateReport, onDoubt: "block" | "warn"): boolean {
  const isBlocked = blocks.some(({ weight, reason }) => weight > 0 && !["farewell", "restoring"].includes(reason.is));
  return isBlocked || (onDoubt === "block" && writes.some(({ weight, inDoubt }) => weight > 0 && inDoubt));
}

const KEPT = 200;

/** Gathers the next report. Its blocks are bounded however much a page sends. */
export class ReportDraft {
  #fenced = new Map<Fence, GateReport["fenced"][number]>();
  #blocks = new Map<string, BlockReport>();
  #repeats: GateReport["repeats"] = [];
  #authFailures = new Map<string, AuthFailure>();
  #writes = new Set<SentWrite>();

  /** A page that was kept from opening goes ahead of the trackers that share its fate. */
  addFenced(fence: Fence, place: string, isPage: boolean): void {
    const { count = 0, places = [] } = this.#fenced.get(fence) ?? {};
    const all = new Set(isPage ? [place, ...places] : [...places, place]);
    this.#fenced.set(fence, { fence, count: count + 1, places: [...all].slice(0, KEPT) });
  }

  addBlock(block: BlockReport): void {
    if (this.#blocks.size < KEPT || block.weight > 1) this.#blocks.set(JSON.stringify(block), block);
  }

  addRepeat(label: string, repeat: Repeat): void {
    if (this.#repeats.length < KEPT) this.#repeats.push({ label, repeat });
  }

  addAuthFailure(failure: AuthFailure): void {
    if (this.#authFailures.size < KEPT) this.#authFailures.set(failure.host, failure);
  }

  addWrite(write: SentWrite): void {
    this.#writes.add(write);
  }

  take(): GateReport {
    const byWeight = (one: Labelled, other: Labelled) => other.weight - one.weight;
    const writes = [...this.#writes].filter(({ outcome }) => outcome !== "unsent").sort(byWeight);
    const report = {
      fenced: [...this.#fenced.values()],
      blocks: [...this.#blocks.values()].sort(byWeight),
      repeats: this.#repeats.splice(0),
      writes: writes.map((write) => ({ ...write })),
      ...(this.#authFailures.size > 0 && { authFailures: [...this.#authFailures.values()] }),
    };
    for (const gathered of [this.#fenced, this.#blocks, this.#writes, this.#authFailures]) gathered.clear();
    return report;
  }
}
