import { z } from "zod";
import { LIMITS } from "./limits.ts";
import { RoutineRef, word } from "./requests.ts";
import { Interrupt, Result, RunError, TokenUsage } from "./session.ts";

const Time = z.iso.datetime();

export const BatchRequest = z
  .strictObject({
    routine: RoutineRef,
    inputs: z
      .array(z.record(z.string(), z.unknown()))
      .min(1, "must have at least one row")
      .max(LIMITS.batch_rows, `must have at most ${LIMITS.batch_rows} rows`)
      .optional()
      .describe("One input for each row."),
    file: z.string().trim().min(1).max(LIMITS.name_chars).optional().describe("The id of an uploaded CSV file."),
    concurrency: z.int().min(1).max(LIMITS.batch_concurrency).default(1).describe("How many rows may run at once."),
  })
  .refine(({ inputs, file }) => (inputs === undefined) !== (file === undefined), {
    path: ["inputs"],
    message: "give either inputs or file",
  });
export type BatchRequest = z.output<typeof BatchRequest>;
export type BatchInput = z.input<typeof BatchRequest>;

export const BATCH_STATUSES = ["running", "stopped", "completed", "cancelled"] as const;
export type BatchStatus = (typeof BATCH_STATUSES)[number];

export const ROW_STATUSES = [
  "pending",
  "running",
  "waiting_human",
  "completed",
  "failed",
  "skipped",
  "cancelled",
] as const;
export type RowStatus = (typeof ROW_STATUSES)[number];

export const STOP_REASONS = ["failures", "review", "routine_deleted"] as const;

export const Batch = z.object({
  id: z.string(),
  status: z.enum(BATCH_STATUSES).describe("completed: every row has ended, though some may have failed."),
  routine: RoutineRef,
  concurrency: z.int(),
  counts: z.record(z.enum(["total", ...ROW_STATUSES]), z.int()).describe("How many rows have each status."),
  stopped: z
    .object({ reason: z.string().describe(`One of ${STOP_REASONS.join(", ")}. More may come.`), message: z.string() })
    .nullable()
    .describe("Why the batch has stopped, and what lets it go on."),
  usage: TokenUsage,
  last_seq: z.int().describe("Rises with every change. Give it as `after` to wait past the rows that wait now."),
  created_at: Time,
  updated_at: Time,
});
export type Batch = z.infer<typeof Batch>;

export const BatchPage = z.object({ batches: z.array(Batch), next_cursor: z.string().nullable() });
export type BatchPage = z.infer<typeof BatchPage>;

export const BatchRow = z.object({
  index: z.int().describe("Counts from 0."),
  input: z.record(z.string(), z.unknown()),
  session_id: z.string().nullable().describe("Null until the row starts. For a skipped row, the earlier session."),
  status: z.enum(ROW_STATUSES),
  result: Result.pick({ success: true, message: true, data: true, files: true, warnings: true })
    .nullable()
    .describe("The session has the rest of it, such as the actions."),
  error: RunError.pick({ message: true })
    .extend({
      code: z
        .string()
        .describe(
          "The code of the session's error, or of the refusal to start it, or one of unsuccessful, in_doubt, " +
            "session_deleted. More may come.",
        ),
    })
    .nullable()
    .describe("Why the row failed."),
  interrupt: Interrupt.nullable().describe("What a waiting row asks. Answer it at the row's session."),
});
export type BatchRow = z.infer<typeof BatchRow>;

export const RowPage = z.object({ rows: z.array(BatchRow), next_cursor: z.string().nullable() });
export type RowPage = z.infer<typeof RowPage>;

const Cursor = z.string().regex(/^\d{1,15}$/, "must be the next_cursor of an earlier page");

export const BatchListQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(LIMITS.batch_page_size).default(20),
  cursor: Cursor.optional(),
});
export type BatchListQuery = z.output<typeof BatchListQuery>;

export const RowsQuery = z.strictObject({
  status: word(ROW_STATUSES).optional(),
  limit: z.coerce.number().int().min(1).max(LIMITS.page_size).default(LIMITS.page_size),
  cursor: Cursor.optional().describe("The index of the row to start from, which is what next_cursor holds."),
});
export type RowsQuery = z.output<typeof RowsQuery>;
