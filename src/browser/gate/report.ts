import type { Fence } from "./decide.ts";

/** An HTTP status, or: the connection failed; the page cancelled; the request never left. */
export type WriteOutcome = number | "failed" | "cancelled" | "unsent";

interface Labelled {
  /** Method, address and operation, with secrets redacted. */
  label: string;
  /** How likely it is that the model meant it: 2 for a form, 1 for a call to the page's own site, else 0. */
  weight: number;
}

export interface SentWrite extends Labelled {
  id: string;
  outcome?: WriteOutcome;
  isTold?: boolean;
}

export type BlockReason =
  { is: "unattended" | "restoring" } | { is: "doubt"; writeId: string } | { is: "unrecorded"; cause: string };

/** What the gate did since its last report. */
export interface GateReport {
  fenced: { fence: Fence; count: number; places: string[] }[];
  blocks: (Labelled & { reason: BlockReason })[];
  /** Requests that were let go although they repeat a write in doubt. */
  repeats: { label: string; writeId: string }[];
  writes: SentWrite[];
}

export const EMPTY_REPORT: GateReport = { fenced: [], blocks: [], repeats: [], writes: [] };

const KEPT = 200;

export function isDoubtful(outcome: WriteOutcome | undefined): boolean {
  return outcome === "failed" || outcome === 502 || outcome === 504;
}

/** Gathers the next report. Its blocks are bounded however much a page sends. */
export class ReportDraft {
  #fenced = new Map<Fence, GateReport["fenced"][number]>();
  #blocks = new Map<string, GateReport["blocks"][number]>();
  #repeats: GateReport["repeats"] = [];
  #writes = new Set<SentWrite>();

  /** A page that was kept from opening goes ahead of the trackers that share its fate. */
  addFenced(fence: Fence, place: string, isPage: boolean): void {
    const { count = 0, places = [] } = this.#fenced.get(fence) ?? {};
    const all = new Set(isPage ? [place, ...places] : [...places, place]);
    this.#fenced.set(fence, { fence, count: count + 1, places: [...all].slice(0, KEPT) });
  }

  addBlock(block: GateReport["blocks"][number]): void {
    if (this.#blocks.size < KEPT || block.weight > 1) this.#blocks.set(JSON.stringify(block), block);
  }

  addRepeat(label: string, writeId: string): void {
    this.#repeats.push({ label, writeId });
  }

  addWrite(write: SentWrite): void {
    this.#writes.add(write);
  }

  take(): GateReport {
    const byWeight = (one: Labelled, other: Labelled) => other.weight - one.weight;
    const writes = [...this.#writes].filter(({ outcome }) => outcome !== "unsent").sort(byWeight);
    for (const write of writes) write.isTold = true;
    const report = {
      fenced: [...this.#fenced.values()],
      blocks: [...this.#blocks.values()].sort(byWeight),
      repeats: this.#repeats.splice(0),
      writes: writes.map((write) => ({ ...write })),
    };
    for (const gathered of [this.#fenced, this.#blocks, this.#writes]) gathered.clear();
    return report;
  }
}
