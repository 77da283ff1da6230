import { z } from "zod";
import { STATUSES } from "./lifecycle.ts";
import { LIMITS } from "./limits.ts";
import { RoutineRef } from "./requests.ts";

const Time = z.iso.datetime();
const Input = z.record(z.string(), z.unknown());
const Text = z.string().trim().min(1, "must not be empty").max(LIMITS.name_chars);

export const ScheduleRequest = z.strictObject({
  routine: RoutineRef,
  input: Input.default({}),
  cron: Text.describe('Minute, hour, day of the month, month and day of the week, such as "30 8 * * MON".'),
  timezone: Text.default("UTC").describe("Such as Europe/Berlin."),
  enabled: z.boolean().default(true),
});
export type ScheduleRequest = z.output<typeof ScheduleRequest>;
export type ScheduleInput = z.input<typeof ScheduleRequest>;

export const Schedule = z.object({
  name: z.string(),
  routine: RoutineRef,
  input: Input,
  cron: z.string(),
  timezone: z.string(),
  enabled: z.boolean(),
  disabled_reason: z.string().nullable().describe("Set if Belay itself turned the schedule off."),
  next_at: Time.nullable().describe("Null while it is not enabled."),
  sessions: z
    .array(
      z.object({
        id: z.string(),
        due_at: Time,
        status: z.enum(STATUSES).nullable().describe("Null once the session has been erased."),
        success: z.boolean().nullable(),
      }),
    )
    .describe("The latest that it started, newest first."),
  skipped: z
    .array(
      z.object({
        due_at: Time,
        reason: z.string().describe("One of still_running, missed, start_failed. More may come."),
        message: z.string(),
      }),
    )
    .describe("The latest times at which it was due and started nothing, newest first."),
  updated_at: Time,
});
export type Schedule = z.infer<typeof Schedule>;

export const ScheduleList = z.object({ schedules: z.array(Schedule) });
export type ScheduleList = z.infer<typeof ScheduleList>;
