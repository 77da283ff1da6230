import { DurableObject } from "cloudflare:workers";
import { Refusal } from "../protocol/errors.ts";
import type { Schedule, ScheduleRequest } from "../protocol/schedules.ts";
import type { Env } from "./env.ts";
import { logAbout } from "./log.ts";
import { createInputChecker } from "./routines/input.ts";
import { routinesOf } from "./routines-stub.ts";
import { toReply } from "./rpc.ts";
import { checkTiming } from "./schedules/cron.ts";
import { fire, IS_UNIQUE, ROUTINE_DELETED, readSessions } from "./schedules/fire.ts";
import { ScheduleStore, type StoredSchedule } from "./schedules/store.ts";

const ALARM_RETRY_MS = 10_000;
const LONGEST_SLEEP_MS = 365 * 86_400_000;

function missing(): never {
  throw new Refusal("not_found", "There is no such schedule.");
}

/** One owner's schedules. It starts their sessions from its alarm. */
export class Schedules extends DurableObject<Env> {
  readonly #store = new ScheduleStore(this.ctx.storage, this.env);
  /** By name, when a schedule whose turn failed gets the next one. */
  readonly #notBefore = new Map<string, number>();

  put(facts: Pick<StoredSchedule, "name" | "owner" | "origin" | "keyId">, request: ScheduleRequest) {
    return toReply(async () => {
      const routine = await routinesOf(this.env, facts.owner).read(request.routine);
      if (routine.unique_by?.length) throw new Refusal("invalid_request", `routine: ${IS_UNIQUE}`);
      const checked = createInputChecker(routine)(request.input);
      if ("fault" in checked) {
        const { field, cause } = checked.fault;
        throw new Refusal("invalid_request", `input${field === null ? "" : `.${field}`}: ${cause}`);
      }
      const firstAt = checkTiming(request, Date.now());
      const old = this.#store.get(facts.name);
      // A PUT at the very moment at which the schedule is due must not cost it that run.
      const isSameTiming = old?.request.cron === request.cron && old.request.timezone === request.timezone;
      const nextAt = request.enabled ? ((isSameTiming ? old.nextAt : null) ?? firstAt) : null;
      const history = old ?? { sessions: [], skipped: [], starting: null };
      const changes = { request, routineId: routine.id, nextAt, disabled_reason: null, updatedAt: Date.now() };
      this.#store.put({ ...history, ...facts, ...changes });
      this.#setAlarm();
      return this.#show(facts.name);
    });
  }

  read(name: string) {
    return toReply(() => this.#show(name));
  }

  list() {
    return toReply(() => Promise.all(this.#store.list().map(({ name }) => this.#show(name))));
  }

  remove(name: string) {
    return toReply(() => {
      if (!this.#store.remove(name)) missing();
      this.#setAlarm();
    });
  }

  /** Shows at once what each of these schedules would otherwise find when it is next due. */
  dropRoutine(routine: string) {
    return toReply(() => {
      for (const { name } of this.#store.list())
        if (this.#store.get(name)?.request.routine.split("@")[0] === routine) this.#store.update(name, ROUTINE_DELETED);
    });
  }

  /** The runtime runs an alarm again after a crash, but gives a failing one up after six tries, so this never fails. */
  override async alarm(): Promise<void> {
    const due = this.#listWakes().filter(({ at }) => at <= Date.now());
    await Promise.all(due.map(({ name }) => this.#fire(name)));
    this.#setAlarm();
  }

  async #fire(name: string): Promise<void> {
    try {
      await fire(this.#store, name);
      this.#notBefore.delete(name);
    } catch (error) {
      logAbout({ schedule: name }, "The schedule failed and will be tried again", { error: String(error) });
      this.#notBefore.set(name, Date.now() + ALARM_RETRY_MS);
    }
  }

  #listWakes(): { name: string; at: number }[] {
    const toWake = (name: string, at: number) => ({ name, at: Math.max(at, this.#notBefore.get(name) ?? 0) });
    return this.#store.list().flatMap(({ name, wake_at }) => (wake_at === null ? [] : toWake(name, wake_at)));
  }

  #setAlarm(): void {
    const at = Math.min(...this.#listWakes().map(({ at }) => at));
    if (at === Infinity) void this.ctx.storage.deleteAlarm();
    // An alarm for this very moment can be lost when it is set inside `alarm()`.
    else void this.ctx.storage.setAlarm(Math.max(Math.min(at, Date.now() + LONGEST_SLEEP_MS), Date.now() + 1));
  }

  async #show(name: string): Promise<Schedule> {
    const schedule = this.#store.get(name) ?? missing();
    const { request, disabled_reason, nextAt, skipped, updatedAt } = schedule;
    const next_at = nextAt === null ? null : new Date(nextAt).toISOString();
    const sessions = await readSessions(this.env, schedule);
    return {
      name,
      ...request,
      disabled_reason,
      next_at,
      sessions,
      skipped,
      updated_at: new Date(updatedAt).toISOString(),
    };
  }
}
