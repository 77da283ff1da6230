import { z } from "zod";
import { Write } from "./actions.ts";
import { STATUSES } from "./lifecycle.ts";
import { Interrupt, Result, RunError, SafePoint, Session } from "./session.ts";

/** The types that are stored and numbered. `ping` is the sixth and last. */
export const EVENT_TYPES = ["state", "progress", "interrupt", "result", "error"] as const;

export const Skipped = z
  .boolean()
  .optional()
  .describe("True if the call was never made, as after a message. ok is false.");

export const ANSWERED_BY = {
  answered_by: z.enum(["api", "link"]).describe("A link is the respond_url of that interrupt."),
  key_id: z.string().optional().describe("With api: a scoped key's id, or BELAY_API_KEYS#2 for the second key there."),
  key_name: z.string().optional(),
};

function progress<const Kind extends string, Shape extends z.ZodRawShape>(kind: Kind, shape: Shape) {
  return z.object({ step: z.int(), kind: z.literal(kind), ...shape });
}

export const Progress = z.discriminatedUnion("kind", [
  progress("message", { text: z.string(), from: z.enum(["model", "caller"]) }),
  progress("action", { tool: z.string(), args: z.unknown() }),
  progress("action_result", { tool: z.string(), ok: z.boolean(), skipped: Skipped, summary: z.string() }),
  progress("write", { write: Write }),
  progress("safe_point", { safe_point: SafePoint }),
  progress("answer", {
    safe_point_id: z.string(),
    answer: z.record(z.string(), z.unknown()),
    ...ANSWERED_BY,
  }),
  progress("recovered", { reason: z.string(), attempt: z.int(), writes_in_doubt: z.int() }),
  progress("browser", { browser: Session.shape.browser }),
  progress("retry", { reason: z.string(), attempt: z.int(), delay_ms: z.number() }),
  progress("compacted", {}),
]);
export type Progress = z.infer<typeof Progress>;

function event<const Type extends string, Data extends z.ZodType>(type: Type, data: Data) {
  const envelope = { v: z.literal(1), session_id: z.string(), run: z.int(), seq: z.int(), at: z.iso.datetime() };
  return z.object({ ...envelope, type: z.literal(type), data });
}

export const SessionEvent = z.discriminatedUnion("type", [
  event("state", z.object({ status: z.enum(STATUSES), previous: z.enum(STATUSES).nullable(), reason: z.string() })),
  event("progress", Progress),
  event("interrupt", Interrupt),
  event("result", Result),
  event("error", RunError),
]);
export type SessionEvent = z.infer<typeof SessionEvent>;

export const PING = JSON.stringify({ v: 1, type: "ping" });
