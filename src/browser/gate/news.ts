import type { Fence } from "./decide.ts";

/** An HTTP status, or: the connection failed; the page cancelled; the request never left. */
export type Outcome = number | "failed" | "cancelled" | "unsent";

export interface SentWrite {
  id: string;
  /** Method, address and operation, with secrets redacted. */
  label: string;
  /** How likely it is that the model meant it: 2 for a form, 1 for a call to the page's own site, else 0. */
  weight: number;
  outcome?: Outcome;
  isTold?: boolean;
}

const SHOWN = 3;
const KEPT = 200;

const FENCES: Record<Fence, string> = {
  scheme: "only http and https can be loaded",
  allow_list: "outside this session's allowed_domains",
  private: "a private address",
};

export function isDoubtful(outcome: Outcome | undefined): boolean {
  return outcome === "failed" || outcome === 502 || outcome === 504;
}

function describe({ id, label, outcome }: SentWrite): string {
  if (isDoubtful(outcome)) {
    const cause = outcome === "failed" ? "no whole answer came" : `a gateway answered ${outcome}`;
    return `Write ${id} is in doubt: ${label} was sent, but ${cause}. The site may have acted: look before going on.`;
  }
  if (outcome === "cancelled") return `Sent ${label}; the page did not wait for the answer. The site may have acted.`;
  return `Sent ${label}: ${outcome ?? "no answer yet, so do not send it again"}.`;
}

function firstFew(lines: string[], noun: string): string[] {
  const distinct = [...new Set(lines)];
  const more = distinct.length - SHOWN;
  return [...distinct.slice(0, SHOWN), ...(more > 0 ? [`And ${more} more ${noun}.`] : [])];
}

/** Gathers what the gate did, and tells it in a few lines however much a page sends. */
export class News {
  #fenced = new Map<Fence, { count: number; places: Set<string> }>();
  #blocks = new Map<string, number>();
  #writes = new Set<SentWrite>();

  /** A page that was kept from opening goes ahead of the trackers that share its fate. */
  addFenced(fence: Fence, place: string, isPage: boolean): void {
    const { count, places } = this.#fenced.get(fence) ?? { count: 0, places: new Set<string>() };
    const all = isPage ? [place, ...places] : [...places, place];
    this.#fenced.set(fence, { count: count + 1, places: new Set(all.slice(0, KEPT)) });
  }

  addLine(line: string, weight: number): void {
    if (this.#blocks.size < KEPT || weight > 1) this.#blocks.set(line, weight);
  }

  addWrite(write: SentWrite): void {
    this.#writes.add(write);
  }

  take(): string[] {
    const fenced = [...this.#fenced].map(([fence, { count, places }]) => {
      const named = [...places].slice(0, SHOWN * 2).join(", ") + (places.size > SHOWN * 2 ? " and others" : "");
      return `Blocked ${count === 1 ? "a request" : `${count} requests`} to ${named}: ${FENCES[fence]}.`;
    });
    const blocks = [...this.#blocks].sort(([, one], [, other]) => other - one).map(([line]) => line);
    const writes = [...this.#writes]
      .filter(({ outcome }) => outcome !== "unsent")
      .sort((one, other) => other.weight - one.weight);
    const doubtful = writes.filter(({ outcome }) => isDoubtful(outcome));
    const others = writes.filter(({ outcome }) => !isDoubtful(outcome));
    const meant = others.filter(({ weight }) => weight > 0);
    const background = others.filter(({ weight }) => weight === 0);
    for (const write of writes) write.isTold = true;
    this.#fenced.clear();
    this.#blocks.clear();
    this.#writes.clear();
    return [
      ...fenced,
      ...firstFew(blocks, "blocked"),
      ...firstFew(doubtful.map(describe), "in doubt"),
      ...firstFew(meant.map(describe), "sent"),
      ...(background[0] ? [`Writes sent to other sites: ${background.length}, such as ${background[0].label}.`] : []),
    ];
  }
}
