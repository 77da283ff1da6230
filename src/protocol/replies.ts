// The OpenAPI document lists every shape that this file exports, under its name here.
import { z } from "zod";
import { Action, Write } from "./actions.ts";
import { ANSWERED_BY, SessionEvent, Skipped } from "./events.ts";
import { STATUSES } from "./lifecycle.ts";
import { ScriptStep } from "./requests.ts";
import { SafePoint, Session, TokenUsage } from "./session.ts";

const Time = z.iso.datetime();

export const EventPage = z.object({ events: z.array(SessionEvent), has_more: z.boolean() });
export type EventPage = z.infer<typeof EventPage>;

/** A session as the list shows it. */
export const SessionSummary = Session.pick({
  id: true,
  status: true,
  task: true,
  model: true,
  run: true,
  step: true,
  created_at: true,
  updated_at: true,
  metadata: true,
  url: true,
  usage: true,
}).extend({ success: z.boolean().nullable() });
export type SessionSummary = z.infer<typeof SessionSummary>;

export const SessionPage = z.object({ sessions: z.array(SessionSummary), next_cursor: z.string().nullable() });
export type SessionPage = z.infer<typeof SessionPage>;

export const SafePointList = z.object({ safe_points: z.array(SafePoint.extend({ consumed: z.boolean() })) });
export type SafePointList = z.infer<typeof SafePointList>;

export const WriteList = z.object({ writes: z.array(Write) });
export type WriteList = z.infer<typeof WriteList>;

export const ActionList = z.object({ actions: z.array(Action) });
export type ActionList = z.infer<typeof ActionList>;

export const Delivery = z.object({
  id: z.string().describe("The webhook-id header."),
  seq: z.int(),
  type: z.string(),
  status: z.enum(["pending", "delivered", "failed"]),
  attempts: z.int(),
  last_outcome: z.string().nullable(),
  next_attempt_at: Time.nullable(),
});
export type Delivery = z.infer<typeof Delivery>;
export const DeliveryList = z.object({ deliveries: z.array(Delivery) });

export const ReplayStep = z.object({
  step: z.int(),
  run: z.int(),
  at: Time,
  message: z.string().describe("What the model said beside its calls."),
  calls: z.array(
    z.object({
      tool: z.string(),
      args: z.unknown(),
      ok: z.boolean().nullable(),
      skipped: Skipped,
      result: z.string().nullable(),
      line: z
        .int()
        .optional()
        .describe("For a call that a program made: its line. It follows that program's run_code."),
    }),
  ),
  messages: z.array(z.string()).describe("What the caller sent before the next step."),
  writes: z.array(Write),
  answers: z.array(z.object({ answer: z.record(z.string(), z.unknown()), ...ANSWERED_BY })),
  safe_points: z.array(SafePoint),
  screenshot: z.string().nullable().describe("A name to fetch below the session, at screenshots/NAME."),
  usage: TokenUsage,
});
export type ReplayStep = z.infer<typeof ReplayStep>;

export const Replay = z.object({
  steps: z.array(ReplayStep),
  has_more: z.boolean().describe("Ask again with after= the last step."),
  script: z.array(ScriptStep).describe("Repeats the whole session, whichever steps this page holds."),
});
export type Replay = z.infer<typeof Replay>;

/** What a session was asked to do, without its policy and with no secret's value. */
export const Assignment = z.object({
  task: z.string().optional(),
  start_url: z.string().optional(),
  instructions: z.string().optional(),
  code: z.string().optional(),
  script: z.array(ScriptStep).optional(),
  input: z.record(z.string(), z.unknown()).optional(),
});
export type Assignment = z.infer<typeof Assignment>;

export const SlotCounts = z.object({
  slots: z.object({ max: z.int(), used: z.int() }),
  browsers: z.object({ max: z.int(), open: z.int() }),
  queued: z.int(),
});
export type SlotCounts = z.infer<typeof SlotCounts>;

export const ProfileInfo = z.object({ name: z.string(), size: z.int(), updated_at: Time });
export type ProfileInfo = z.infer<typeof ProfileInfo>;
export const ProfileList = z.object({ profiles: z.array(ProfileInfo) });

export const LinkReply = z.object({ answered: z.literal(true), duplicate: z.boolean() });

export const Task = z.object({
  id: z.string(),
  status: z.enum(STATUSES),
  output: z.string().nullable(),
  error: Session.shape.error,
});
export type Task = z.infer<typeof Task>;
