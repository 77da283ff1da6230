// The three ways in which a run ends, and erasure.
import { toStorageState } from "../../../browser/checkpoint/index.ts";
import type { RunErrorCode } from "../../../protocol/errors.ts";
import { hasEnded, type Status } from "../../../protocol/lifecycle.ts";
import type { Result } from "../../../protocol/session.ts";
import { describeWrites } from "../run/notes.ts";
import type { Store } from "../storage/store.ts";

export interface Failure {
  code: RunErrorCode;
  message: string;
  retryable: boolean;
  progress?: string;
}

export function completeRun(store: Store, { success, message, data }: Omit<Result, "files">): void {
  endRun(store, "completed", "done", () =>
    store.commit((state) => {
      const { profile, save_profile } = store.spec.request;
      const checkpoint = success && profile && save_profile && store.records.get("checkpoint");
      if (checkpoint) store.records.put("profile", 0, { state: toStorageState(checkpoint), savedAt: Date.now() });
      if (checkpoint) store.outbox.post("profile");
      state.result = { success, ...store.secrets.redactAll({ message, data: data ?? null }), files: state.files };
      store.emit({ type: "result", data: state.result });
    }),
  );
}

export function failRun(store: Store, { code, message, retryable, progress }: Failure): void {
  endRun(store, "error", code, () =>
    store.commit((state) => {
      const achieved = [
        progress ?? `Steps taken: ${state.spent.steps}.`,
        state.url && `The last page was ${state.url}.`,
        describeWrites("Writes sent", store.writes.list()),
      ];
      const texts = store.secrets.redactAll({ message, progress: achieved.filter(Boolean).join("\n") });
      state.error = { code, retryable, ...texts };
      store.emit({ type: "error", data: state.error });
    }),
  );
}

export function cancelRun(store: Store): void {
  if (!hasEnded(store.state.status)) endRun(store, "cancelled", "cancelled", () => {});
}

/** From here on the session is unknown to callers. Its storage goes once the browser and all others have let go. */
export function startErasing(store: Store): void {
  if (store.state.erasing) return;
  store.commit((state) => {
    cancelRun(store);
    state.erasing = true;
    store.outbox.post("registry");
    store.outbox.post("files");
  });
}

function endRun(store: Store, status: Status, reason: string, announce: () => void): void {
  store.commit((state) => {
    // The browser is about to close on these, so their answers will never be seen.
    store.writes.doubt("sent");
    const unused = store.writes.grants().find(({ id }) => id === state.resumedId);
    const asked = unused && store.records.get("asked", unused.id);
    if (asked) store.records.put("asked", unused.id, { ...asked, lapsed: true });
    store.writes.dropGrants();
    store.records.remove("screenshot");
    announce();
    if (state.seat) state.seat.closing = true;
    store.update({ interrupt: null, takeover: false, pause: false, endedAt: Date.now() });
    store.move(status, reason);
  });
}
