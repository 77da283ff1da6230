// Every change to a routine's versions, as pure functions.
import { LIMITS } from "../../protocol/limits.ts";
import type { RoutineVersion } from "../../protocol/routines.ts";

export type VersionFacts = Pick<
  RoutineVersion,
  "version" | "state" | "made_by" | "session_id" | "based_on" | "created_at" | "runs"
>;
export type Outcome = keyof VersionFacts["runs"];

export interface Versions {
  /** 0 before the first. */
  current: number;
  /** Oldest first. At most one awaits review. */
  all: VersionFacts[];
}

export const NO_VERSIONS: Versions = { current: 0, all: [] };

export function findAwaitingReview({ all }: Versions): number | null {
  return all.find(({ state }) => state === "awaiting_review")?.version ?? null;
}

/** A model may follow only the version that is current, and only one of its versions can wait for review. */
export function takesCodeFor(versions: Versions, basedOn: number): boolean {
  return versions.current === basedOn && findAwaitingReview(versions) === null;
}

export function addByCaller(
  versions: Versions,
  { hasCode, ...origin }: { hasCode: boolean } & Pick<VersionFacts, "session_id" | "created_at">,
): Versions {
  const state = hasCode ? "ready" : "no_code";
  return append(passOver(versions), { ...origin, state, made_by: "caller", based_on: null });
}

/** Changes nothing if another repair, or the caller, came first. */
export function addByModel(
  versions: Versions,
  { needsReview, ...origin }: { needsReview: boolean; based_on: number; session_id: string; created_at: string },
): Versions {
  if (!takesCodeFor(versions, origin.based_on)) return versions;
  return append(versions, { ...origin, state: needsReview ? "awaiting_review" : "on_trial", made_by: "model" });
}

/** Choosing any version ends a review. A model's code that has been reviewed still has its trial before it. */
export function chooseVersion(versions: Versions, version: number): Versions {
  const all = passOver(versions).all.map((facts): VersionFacts => {
    return facts.version === version && facts.state === "passed_over" ? { ...facts, state: "on_trial" } : facts;
  });
  return { current: version, all };
}

export function countRun(versions: Versions, version: number, outcome: Outcome): Versions {
  const all = versions.all.map((facts): VersionFacts => {
    if (facts.version !== version) return facts;
    const state = facts.state === "on_trial" && outcome === "succeeded" ? "ready" : facts.state;
    return { ...facts, state, runs: { ...facts.runs, [outcome]: facts.runs[outcome] + 1 } };
  });
  return { ...versions, all };
}

function passOver(versions: Versions): Versions {
  const all = versions.all.map((facts): VersionFacts => {
    return facts.state === "awaiting_review" ? { ...facts, state: "passed_over" } : facts;
  });
  return { ...versions, all };
}

/** At the limit the oldest version makes room, since a refusal would keep the routine from healing. */
function append(versions: Versions, facts: Omit<VersionFacts, "version" | "runs">): Versions {
  const version = (versions.all.at(-1)?.version ?? 0) + 1;
  const current = facts.state === "awaiting_review" ? versions.current : version;
  const isFull = versions.all.length >= LIMITS.routine_versions;
  const dropped = isFull && versions.all.find((old) => old.version !== versions.current);
  const added = { ...facts, version, runs: { succeeded: 0, needed_model: 0, failed: 0 } };
  return { current, all: [...versions.all.filter((old) => old !== dropped), added] };
}
