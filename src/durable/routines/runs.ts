// A routine's part in a session: making its request, giving it its unique input, and taking its report.
import { type ProviderSettings, resolveModelName } from "../../agent/index.ts";
import { Refusal } from "../../protocol/errors.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { CreateRequest } from "../../protocol/requests.ts";
import { type Definition, hasCode, learnOf } from "./definition.ts";
import { type RoutineStore, refuseMissing } from "./routine-store.ts";
import type { RoutineRun, RunReport } from "./run.ts";
import { makeRunRequest } from "./run-request.ts";
import type { Repair } from "./session-table.ts";
import { type Holder, hashUniqueInput, refuseDuplicate } from "./unique-inputs.ts";
import { addByModel, countRun, findAwaitingReview, takesCodeFor } from "./versions.ts";

/** A session stores itself as soon as it has its unique input. One that has not by this time never will. */
const STORING_MS = 10_000;
const LOOK_AGAIN_MS = 200;

export function prepareRun(
  store: RoutineStore,
  given: CreateRequest,
  settings: ProviderSettings,
): { request: CreateRequest; routine: RoutineRun } {
  const { routine, facts, definition } = store.open(given.routine ?? "");
  const { id, name, versions } = routine;
  const { version, state } = facts;
  const request = makeRunRequest(definition, given);
  const isReadOnly = request.writes === "none";
  const isDryRun = isReadOnly && definition.writes !== "none";
  const isUnreviewed = state === "awaiting_review" || state === "passed_over";
  if (isUnreviewed && !isReadOnly) {
    const advice = `Try it with writes: "none", or choose it with POST /v1/routines/${name}/versions/${version}/use.`;
    throw new Refusal("invalid_state", `A model wrote version ${version}, and nobody has chosen it. ${advice}`);
  }

  const { unique_by = [], task, instructions, start_url } = definition;
  const isUnique = unique_by.length > 0 && !isReadOnly;
  const uniqueHash = isUnique ? hashUniqueInput(routine.salt, unique_by, request.input ?? {}) : undefined;
  const holder = uniqueHash && store.uniqueInputs.find(id, uniqueHash);
  if (holder && holder.unconfirmed_since === null) refuseDuplicate(holder);

  // The secrets and the profile that the run adds count too.
  const learn = isDryRun ? "off" : learnOf({ ...request, learn: definition.learn });
  return {
    request: { ...request, model: given.model ?? chooseModel(definition, learn !== "off", settings) },
    routine: {
      ...{ id, name, version, isDryRun, uniqueHash },
      learn: takesCodeFor(versions, version) ? learn : "off",
      reviewVersion: findAwaitingReview(versions),
      trial: state === "on_trial" || isUnreviewed ? routine.places : undefined,
      wording: [task, instructions, start_url].join("\n"),
    },
  };
}

/** Code runs with no model at all, so a model that is not there only means that nothing can take over. */
function chooseModel(definition: Definition, heals: boolean, settings: ProviderSettings): string | undefined {
  if (!hasCode(definition) || (!heals && !definition.model)) return definition.model;
  try {
    return resolveModelName(definition.model, settings);
  } catch {
    return undefined;
  }
}

export interface UniqueClaim {
  routine: Pick<RoutineRun, "id" | "name">;
  hash: string;
  session: string;
}

interface Surroundings {
  transact<T>(work: () => T): T;
  sessionExists(id: string): Promise<boolean>;
}

/** Refuses a duplicate. A hash whose session crashed before it was stored passes to the next that asks. */
export async function claimUniqueInput(
  store: RoutineStore,
  { routine, hash, session }: UniqueClaim,
  { transact, sessionExists }: Surroundings,
): Promise<void> {
  for (let abandoned: Holder | undefined; ; ) {
    if (!store.findById(routine.id)) refuseMissing(routine.name);
    const holder = store.uniqueInputs.find(routine.id, hash);
    if (holder?.unconfirmed_since === null) refuseDuplicate(holder);
    const isAbandoned = holder?.unconfirmed_since === abandoned?.unconfirmed_since;
    if (!holder || holder.session === session || isAbandoned) {
      return transact(() => store.uniqueInputs.take(routine.id, hash, session));
    }
    const isOverdue = Date.now() > holder.unconfirmed_since + STORING_MS;
    if (await sessionExists(holder.session)) refuseDuplicate(holder);
    if (isOverdue) abandoned = holder;
    else await scheduler.wait(LOOK_AGAIN_MS);
  }
}

export function startRepair(store: RoutineStore, repair: Repair): { isTurn: boolean; takesCode: boolean } {
  const routine = store.findById(repair.routine);
  if (!routine) return { isTurn: true, takesCode: false };
  return { isTurn: store.sessions.startRepair(repair), takesCode: takesCodeFor(routine.versions, repair.version) };
}

export function takeReport(store: RoutineStore, { routine: run, session, ending, isErased }: RunReport): void {
  const before = store.findById(run.id);
  if (!before) return;
  if (run.uniqueHash) store.uniqueInputs.confirm(run.id, run.uniqueHash);
  // Once the session's row is gone, a repeat of this report could not be told from the first.
  if (isErased) store.sessions.remove(session);
  if (isErased || !ending || !store.sessions.endRun(run.id, session, ending.run)) return;

  const { outcome, code, places = [] } = ending;
  const routine = {
    ...before,
    versions: countRun(before.versions, run.version, outcome),
    places: [...before.places.filter((place) => !places.includes(place)), ...places].slice(-LIMITS.routine_places),
  };
  const versions =
    code === undefined
      ? routine.versions
      : addByModel(routine.versions, {
          needsReview: run.learn === "review",
          based_on: run.version,
          session_id: session,
          created_at: new Date().toISOString(),
        });
  if (versions === routine.versions) store.save(routine);
  else
    store.saveVersions(routine, versions, {
      ...store.openVersion(routine, run.version).definition,
      code,
      script: undefined,
    });
}
