// What a schedule does when it is due. A function that throws is called again by a later alarm.
import { randomId } from "../../crypto/ids.ts";
import { Refusal } from "../../protocol/errors.ts";
import { hasEnded } from "../../protocol/lifecycle.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { CreateRequest } from "../../protocol/requests.ts";
import type { Schedule } from "../../protocol/schedules.ts";
import type { Session } from "../../protocol/session.ts";
import type { Env } from "../env.ts";
import { findRoutine } from "../routines-stub.ts";
import { isPassing } from "../rpc.ts";
import { NO_WAIT, sessionOf } from "../session-stub.ts";
import { findNextTime } from "./cron.ts";
import type { ScheduleStore, StoredSchedule } from "./store.ts";

const RETRY_MS = 10_000;
export const IS_UNIQUE = "has unique_by, so the schedule's one input could run only once";

export const ROUTINE_DELETED = disable("Its routine was deleted.");

function disable(why: string) {
  return ({ request }: StoredSchedule): Partial<StoredSchedule> => ({
    request: { ...request, enabled: false },
    nextAt: null,
    disabled_reason: `${why} PUT the schedule again to turn it on.`,
  });
}

const toTime = (ms: number) => new Date(ms).toISOString();

/** It takes the place of an earlier note on the same time. */
function noteSkip({ skipped }: Pick<Schedule, "skipped">, dueAt: number, reason: string, message: string) {
  const note = { due_at: toTime(dueAt), reason, message };
  const notes = [note, ...skipped.filter(({ due_at }) => due_at !== note.due_at)];
  return { skipped: notes.sort((a, b) => b.due_at.localeCompare(a.due_at)).slice(0, LIMITS.schedule_history) };
}

const showSession = (session?: Session) => ({
  status: session?.status ?? null,
  success: session?.result?.success ?? null,
});

/** The schedule's sessions, with the latest as it stands now. */
export async function readSessions(env: Env, { owner, sessions }: StoredSchedule): Promise<Schedule["sessions"]> {
  const [latest, ...earlier] = sessions;
  if (!latest) return [];
  try {
    return [{ ...latest, ...showSession(await sessionOf(env, latest.id).read({ owner }, NO_WAIT)) }, ...earlier];
  } catch (error) {
    if (!(error instanceof Refusal) || isPassing(error)) throw error;
    return [{ ...latest, ...showSession() }, ...earlier];
  }
}

export async function fire(store: ScheduleStore, name: string): Promise<void> {
  const due = store.get(name);
  if (due && !due.starting) await claimRun(store, due);
  const claimed = store.get(name);
  if (claimed) await startRun(store, claimed);
}

async function claimRun(store: ScheduleStore, due: StoredSchedule): Promise<void> {
  const { name, owner, request, nextAt: dueAt } = due;
  if (dueAt === null || dueAt > Date.now()) return;
  const [routine, sessions] = await Promise.all([
    findRoutine(store.env, owner, request.routine),
    readSessions(store.env, due),
  ]);
  store.update(name, (schedule) => {
    // A PUT came meanwhile, and the next alarm looks at what it stored.
    if (JSON.stringify(schedule) !== JSON.stringify(due)) return {};
    if (routine?.id !== due.routineId) return ROUTINE_DELETED(schedule);
    if (routine.unique_by?.length) return disable(`Its routine now ${IS_UNIQUE}.`)(schedule);
    const now = Date.now();
    const moved = { sessions, nextAt: findNextTime(request, now), skipped: due.skipped };
    const alsoDueAt = findNextTime(request, dueAt) ?? Infinity;
    if (alsoDueAt <= now) {
      const message = `Belay was behind until ${toTime(now)}. It makes up for missed times with one run at most.`;
      Object.assign(moved, noteSkip(moved, alsoDueAt, "missed", message));
    }
    const [latest] = sessions;
    if (latest?.status && !hasEnded(latest.status)) {
      const message = `The session ${latest.id} had not ended: it was ${latest.status}.`;
      return { ...moved, ...noteSkip(moved, dueAt, "still_running", message) };
    }
    return {
      ...moved,
      starting: { id: randomId("ses"), dueAt, retryAt: now, routine: request.routine, input: request.input },
    };
  });
}

async function startRun(store: ScheduleStore, { name, owner, origin, keyId, starting }: StoredSchedule): Promise<void> {
  if (!starting) return;
  const { id, dueAt, routine, input } = starting;
  const update = (change: Parameters<ScheduleStore["update"]>[1]) =>
    store.update(name, (schedule) => (schedule.starting?.id === id ? change(schedule) : {}));
  try {
    const creation = { id, owner, origin, keyId, request: CreateRequest.parse({ routine, input }) };
    const { session } = await sessionOf(store.env, id).start(creation, NO_WAIT);
    const due_at = toTime(dueAt);
    update(({ sessions, skipped }) => ({
      starting: null,
      sessions: [{ id, due_at, ...showSession(session) }, ...sessions].slice(0, LIMITS.schedule_history),
      skipped: skipped.filter((note) => note.due_at !== due_at),
    }));
  } catch (error) {
    update((schedule) => {
      const { nextAt } = schedule;
      const retryAt = Date.now() + RETRY_MS;
      // After any failure but a refusal the session may exist, and only the same request again can tell.
      const isRefused = error instanceof Refusal && error.data.code !== "unavailable";
      const givesUp = isRefused && (!isPassing(error) || nextAt === null || nextAt <= retryAt);
      const cause = error instanceof Refusal ? error.message : "The session could not be reached.";
      const note = noteSkip(schedule, dueAt, "start_failed", givesUp ? cause : `${cause} Belay is trying again.`);
      return { ...note, starting: givesUp ? null : { ...starting, retryAt } };
    });
  }
}
