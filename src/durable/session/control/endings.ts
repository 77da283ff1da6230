// The three ways in which a run ends, and erasure.

import { toStorageState } from "../../../browser/checkpoint/index.ts";
import type { Warning } from "../../../protocol/actions.ts";
import type { RunErrorCode } from "../../../protocol/errors.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import type { Result } from "../../../protocol/session.ts";
import { noteEnding, warnOfRoutine } from "../routine/report.ts";
import { warnOfModel } from "../run/model-warnings.ts";
import { describeWrites } from "../run/notes.ts";
import type { Store } from "../storage/store.ts";
import { accountForRun } from "../writes/account.ts";
import { type Ending, isErasing } from "./phases.ts";

export interface Failure {
  code: RunErrorCode;
  message: string;
  retryable: boolean;
  progress?: string;
}

export function completeRun(
  store: Store,
  { success, message, data }: Pick<Result, "success" | "message" | "data">,
): void {
  endRun(store, "done", () => {
    const account = accountForRun(store);
    account.warnings?.push(
      ...warnOfRoutine(store, success),
      ...warnOfModel(store.state),
      ...saveProfile(store, success),
    );
    const told = store.secrets.redactAll({ message, data: data ?? null, ...account });
    const result = { success, ...told, files: store.state.files };
    store.emit({ type: "result", data: result });
    return { is: "completed", result };
  });
}

export function failRun(store: Store, { code, message, retryable, progress }: Failure): void {
  endRun(store, code, () => {
    saveProfile(store, false);
    const { spent, url } = store.state;
    const achieved = [
      progress ?? `Steps taken: ${spent.steps}.`,
      url && `The last page was ${url}.`,
      describeWrites("Writes sent", store.writes.list()),
    ];
    const texts = store.secrets.redactAll({ message, progress: achieved.filter(Boolean).join("\n") });
    const error = { code, retryable, ...texts };
    store.emit({ type: "error", data: error });
    return { is: "error", error };
  });
}

export function cancelRun(store: Store, { savesProfile = true } = {}): void {
  if (hasEnded(store.state.phase.is)) return;
  endRun(store, "cancelled", () => {
    if (savesProfile) saveProfile(store, false);
    return { is: "cancelled" };
  });
}

/** From here on the session is unknown to callers. Its storage goes once the browser and all others have let go. */
export function startErasing(store: Store): void {
  if (isErasing(store.state)) return;
  store.commit(() => {
    cancelRun(store, { savesProfile: false });
    store.move({ is: "erasing" });
    store.outbox.post("registry");
    store.outbox.post("files");
    if (store.spec.routine) store.outbox.post("routine");
    if (store.spec.batch) store.outbox.post("batch");
  });
}

function saveProfile(store: Store, hasSucceeded: boolean): Warning[] {
  const { profile, save_profile } = store.spec.request;
  // A run that opened no page has only the profile as it loaded it, which another session may have renewed since.
  const isWanted = hasSucceeded ? save_profile : save_profile === "always" && store.state.url?.startsWith("http");
  const checkpoint = profile && isWanted && store.records.get("checkpoint");
  if (!checkpoint) return [];
  store.records.put("profile", 0, { state: toStorageState(checkpoint), savedAt: Date.now() });
  store.outbox.post("profile");
  const losses = checkpoint.omitted.join("; ");
  return losses ? [{ code: "profile_incomplete", message: `The profile was saved without ${losses}.` }] : [];
}

function endRun(store: Store, reason: string, announce: () => Ending): void {
  store.commit((state) => {
    // The browser is about to close on these, so their answers will never be seen.
    store.writes.doubtUnanswered();
    const unused = store.grants.list().find(({ id }) => id === state.resumedId);
    const asked = unused && store.records.get("asked", unused.id);
    if (asked) store.records.put("asked", unused.id, { ...asked, lapsed: true });
    store.grants.dropUnused();
    store.records.remove("screenshot");
    state.pause = false;
    const ending = announce();
    noteEnding(store, ending.is === "completed" && ending.result.success);
    store.move({ is: "ended", reason, ending });
  });
}
