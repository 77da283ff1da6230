import { Refusal } from "../../protocol/errors.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { Schedule, ScheduleRequest } from "../../protocol/schedules.ts";
import { migrate } from "../database.ts";
import { configOf, type Env } from "../env.ts";
import { RECORDS_TABLE, Records } from "../records.ts";

const MIGRATIONS = [`${RECORDS_TABLE} CREATE TABLE schedules (name TEXT PRIMARY KEY, wake_at INTEGER);`];

export interface StoredSchedule extends Pick<Schedule, "name" | "sessions" | "skipped" | "disabled_reason"> {
  owner: string;
  origin: string;
  /** The scoped key that stored it, whose policy binds its runs. */
  keyId?: string;
  request: ScheduleRequest;
  routineId: string;
  nextAt: number | null;
  /** A run that is on record before its session is asked for, so that a crash between the two cannot start two. */
  starting: (Pick<ScheduleRequest, "routine" | "input"> & { id: string; dueAt: number; retryAt: number }) | null;
  updatedAt: number;
}

/** One owner's schedules, encrypted, and when each needs the alarm. */
export class ScheduleStore {
  readonly env: Env;
  readonly #storage: DurableObjectStorage;
  readonly #records: Records<{ schedule: StoredSchedule }>;

  constructor(storage: DurableObjectStorage, env: Env) {
    migrate(storage, MIGRATIONS);
    this.env = env;
    this.#storage = storage;
    this.#records = new Records(storage.sql, configOf(env).keyring);
  }

  get(name: string): StoredSchedule | undefined {
    return this.#records.get("schedule", name);
  }

  /** By name. */
  list(): { name: string; wake_at: number | null }[] {
    return this.#storage.sql
      .exec<{ name: string; wake_at: number | null }>("SELECT * FROM schedules ORDER BY name")
      .toArray();
  }

  put(schedule: StoredSchedule): void {
    const { name, starting, nextAt } = schedule;
    if (this.list().filter((other) => other.name !== name).length >= LIMITS.schedules_per_owner)
      throw new Refusal("limit_reached", `An owner may keep ${LIMITS.schedules_per_owner} schedules. Delete one.`);
    this.#storage.transactionSync(() => {
      this.#records.put("schedule", name, schedule);
      this.#storage.sql.exec("REPLACE INTO schedules VALUES (?, ?)", name, starting?.retryAt ?? nextAt);
    });
  }

  /** Changes the schedule as it is now, which after a wait may not be as it was read. A deleted one stays deleted. */
  update(name: string, change: (schedule: StoredSchedule) => Partial<StoredSchedule>): void {
    const schedule = this.get(name);
    if (schedule) this.put({ ...schedule, ...change(schedule) });
  }

  /** Returns whether there was one. */
  remove(name: string): boolean {
    return this.#storage.transactionSync(() => {
      this.#records.remove("schedule", name);
      return this.#storage.sql.exec("DELETE FROM schedules WHERE name = ? RETURNING name", name).toArray().length > 0;
    });
  }
}
