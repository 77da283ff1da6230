// What a session tells its routine, and what its result says of the routine.
import type { Warning } from "../../../protocol/actions.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { RunEnding } from "../../routines/run.ts";
import type { Store } from "../storage/store.ts";
import { placesOf } from "./places.ts";

type Session = Pick<Store, "spec" | "state" | "records">;

/** After a success, a follow-up is a task of its own, which says nothing about the routine. */
export function isRoutineAtWork({ spec, records }: Pick<Store, "spec" | "records">): boolean {
  return spec.routine !== undefined && (records.get("routineEnding")?.outcome ?? "failed") === "failed";
}

export function mayLearn(store: Pick<Store, "spec" | "records">): boolean {
  return isRoutineAtWork(store) && store.spec.routine?.learn !== "off" && !store.records.get("learning")?.isTooLate;
}

/** Called in the commit that ends the run. */
export function noteEnding(store: Session & Pick<Store, "writes" | "outbox">, hasSucceeded: boolean): void {
  const { spec, state, records, writes } = store;
  if (!isRoutineAtWork(store) || spec.routine?.isDryRun) return;
  // A write that was blocked only after the code had returned stopped nothing, and must still fail the trial.
  const hasStrayed = () => spec.routine?.trial && writes.listActions().some(({ unsent }) => unsent?.reason === "trial");
  const outcome = !hasSucceeded ? "failed" : state.usedModel ? "needed_model" : hasStrayed() ? "failed" : "succeeded";
  const ending: RunEnding = { run: state.run, outcome };
  if (outcome !== "failed") {
    const places = new Set(writes.list().flatMap((write) => placesOf(write, spec.request.input)));
    ending.places = [...places].slice(-LIMITS.routine_places);
    ending.code = findNewCode(store);
  }
  records.put("routineEnding", 0, ending);
  store.outbox.post("routine");
}

function findNewCode({ spec, records }: Session): string | undefined {
  const { code } = records.get("learning") ?? {};
  return code?.trim() === spec.request.code?.trim() ? undefined : code;
}

export function warnOfRoutine(store: Session, hasSucceeded: boolean): Warning[] {
  const { routine, request } = store.spec;
  if (!routine || !isRoutineAtWork(store)) return [];
  const { name, version, learn, reviewVersion } = routine;
  const hasSaved = hasSucceeded && findNewCode(store) !== undefined;
  const warnings: Warning[] = [];
  if (store.state.usedModel) {
    const what = (request.code ?? request.script) ? "did not finish this run" : "has no code";
    const message = `Version ${version} of the routine ${name} ${what}, so a model did the work. It wrote ${hasSaved ? "new" : "no"} code for later runs.`;
    warnings.push({ code: "routine_needed_model", message });
  }
  if (reviewVersion !== null || (hasSaved && learn === "review")) {
    const message = `Code that a model wrote for the routine ${name} awaits review. GET /v1/routines/${name} gives its review_version, and POST …/versions/N/use chooses it.`;
    warnings.push({ code: "routine_awaits_review", message });
  }
  return warnings;
}
