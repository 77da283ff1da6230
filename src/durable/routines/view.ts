// A routine as its callers see it.
import type { Routine, RoutineSummary, RoutineVersionList } from "../../protocol/routines.ts";
import { learnOf, showVersion } from "./definition.ts";
import type { RoutineStore, StoredRoutine } from "./routine-store.ts";
import { findAwaitingReview } from "./versions.ts";

const SUMMARY_TASK_CHARS = 1000;

function showFacts(store: RoutineStore, { id, name, versions, updatedAt }: StoredRoutine) {
  return {
    name,
    id,
    current_version: versions.current,
    review_version: findAwaitingReview(versions),
    repairing: store.sessions.isRepairing(id),
    updated_at: updatedAt,
  };
}

export function showRoutine(store: RoutineStore, reference: string): Routine {
  const { routine, facts, definition } = store.open(reference);
  return { ...showFacts(store, routine), ...showVersion(definition, facts) };
}

export function listRoutines(store: RoutineStore): RoutineSummary[] {
  return store.listNames().map((name) => {
    const { routine, facts, definition } = store.open(name);
    const task = definition.task?.slice(0, SUMMARY_TASK_CHARS) ?? null;
    return { ...showFacts(store, routine), ...facts, task, learn: learnOf(definition) };
  });
}

export function listVersions(store: RoutineStore, name: string): RoutineVersionList["versions"] {
  const { routine } = store.open(name);
  return routine.versions.all.map((facts) => ({
    ...showVersion(store.openVersion(routine, facts.version).definition, facts),
    current: facts.version === routine.versions.current,
  }));
}
