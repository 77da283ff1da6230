import { type Grant, isForSameThing } from "../../../browser/actions/approval.ts";
import { hashJson } from "../../../crypto/ids.ts";
import type { Records } from "../../records.ts";
import type { Cached, Caches } from "../storage/caches.ts";
import type { Kinds } from "../storage/state.ts";

/** It has the id of the safe point at which it was given. */
type Given = Kinds["grants"][number];

const MAX_STANDING = 100;

/** Gives `known` itself if nothing is new. */
export function mergeStanding(known: Grant[], grants: Grant[]): Grant[] {
  const seen = new Set(known.map(hashJson));
  const added = grants.map((grant) => ({ ...grant, fields: [] })).filter((grant) => !seen.has(hashJson(grant)));
  return added.length > 0 ? [...known, ...added].slice(-MAX_STANDING) : known;
}

/** The approvals that let held writes go: those for one use, and those given with `always`. */
export class Grants {
  readonly #records: Records<Kinds>;
  /** By the id of the write that used it, in case that write turns out never to have left. */
  readonly #used: Cached<Record<string, Given>>;

  constructor(records: Records<Kinds>, caches: Caches) {
    this.#records = records;
    this.#used = caches.create(() => ({}));
  }

  list(): Given[] {
    return this.#records.get("grants") ?? [];
  }

  /** These outlast the run. */
  listStanding(): Grant[] {
    return this.#records.get("standingGrants") ?? [];
  }

  /** It replaces an unused one for the same thing, since to approve a changed action is not to approve both. */
  add(grant: Given): void {
    this.#records.put("grants", 0, [...this.list().filter((earlier) => !isForSameThing(earlier, grant)), grant]);
  }

  addStanding(grants: Grant[]): void {
    const known = this.listStanding();
    const merged = mergeStanding(known, grants);
    if (merged !== known) this.#records.put("standingGrants", 0, merged);
  }

  use(id: string, writeId: string): void {
    const used = this.list().find((grant) => grant.id === id);
    if (used) this.#used.set({ ...this.#used.get(), [writeId]: used });
    this.#records.put(
      "grants",
      0,
      this.list().filter((grant) => grant.id !== id),
    );
  }

  settle(writeId: string, hasLeft: boolean): void {
    const { [writeId]: used, ...others } = this.#used.get();
    if (!used) return;
    this.#used.set(others);
    if (!hasLeft) this.add(used);
  }

  dropUnused(): void {
    this.#used.forget();
    this.#records.remove("grants");
  }
}
