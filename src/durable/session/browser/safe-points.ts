import type { Checkpoint } from "../../../browser/checkpoint/index.ts";
import { randomId } from "../../../crypto/ids.ts";
import type { SafePointList } from "../../../protocol/replies.ts";
import type { SafePoint } from "../../../protocol/session.ts";
import type { Cached } from "../storage/caches.ts";
import type { Store } from "../storage/store.ts";

/** Adds a row to the log. It points to the latest checkpoint. */
export function addSafePoint(store: Pick<Store, "commit" | "update" | "records" | "progress">): SafePoint {
  return store.commit((state) => {
    const safePoint = { id: randomId("sp"), step: state.step, url: state.url, at: new Date().toISOString() };
    store.records.put("safePoint", state.safePoints++, safePoint);
    store.update({ safePoint, recoveries: 0 });
    store.progress({ kind: "safe_point", safe_point: safePoint });
    return safePoint;
  });
}

export function listSafePoints(store: Pick<Store, "records">): SafePointList["safe_points"] {
  return [...store.records.range("safePoint")].map((safePoint) => {
    const asked = store.records.get("asked", safePoint.id);
    return { ...safePoint, consumed: Boolean(asked?.answer || asked?.resumed) };
  });
}

/** The latest checkpoint, which is all that a session keeps of its browser. */
export class Checkpoints {
  readonly #store: Store;
  readonly #latest: Cached<Checkpoint | undefined>;

  constructor(store: Store) {
    this.#store = store;
    this.#latest = store.caches.create(() => store.records.get("checkpoint"));
  }

  get latest(): Checkpoint | undefined {
    return this.#latest.get();
  }

  /** The checkpoint shows the outcome of the writes that the model was told of, so those are covered from now on. */
  save(checkpoint: Checkpoint): void {
    if (JSON.stringify(checkpoint) !== JSON.stringify(this.latest))
      this.#store.records.put("checkpoint", 0, checkpoint);
    this.#latest.set(checkpoint);
    this.#store.writes.coverTold();
  }
}
