// The MCP tools of routines, batches, schedules and stored secrets. Every agent that connects reads all of them, so they are short.
import { z } from "zod";
import { RowsQuery } from "../../protocol/batches.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { RoutineRequest } from "../../protocol/routines.ts";
import type { Tool } from "../operation.ts";

const READS = { readOnlyHint: true };
const STORES = { idempotentHint: true };
/** A model's context is small beside a page of the API. */
const USUAL_ROWS = 50;

const { task, start_url, code, input_schema, unique_by, learn, writes, from_session } = RoutineRequest.shape;
/** Beside `stored`, these are the fields with which a reply shows a secret, so that it can be sent back. */
const SecretWithoutValue = z
  .strictObject(
    { stored: z.string(), type: z.string(), domains: z.array(z.string()) },
    "takes no value here. Give {stored: NAME}",
  )
  .partial();

export const TOOLS = {
  putRoutine: {
    name: "routine_save",
    description:
      "Stores a task, replacing any of that name. The first run learns `code`, and later runs use no model. Also takes the fields of browser_start.",
    annotations: STORES,
    input: z.looseObject({
      ...{ task, start_url, code, input_schema, unique_by, learn, writes, from_session },
      secrets: z.record(z.string(), SecretWithoutValue).optional(),
    }),
  },
  listRoutines: {
    name: "routine_list",
    description: "Lists routines.",
    annotations: READS,
  },
  getRoutine: {
    name: "routine_get",
    description: 'Gives a routine and its code. "orders@3" is version 3.',
    annotations: READS,
  },
  useRoutineVersion: {
    name: "routine_use",
    description: "Makes a version current. Choose one under review only if your person agreed.",
    annotations: STORES,
  },
  createBatch: {
    name: "batch_start",
    description: "Runs a routine for each of `inputs`, or each row of a CSV `file`.",
  },
  listBatches: {
    name: "batch_list",
    description: "Lists batches.",
    annotations: READS,
  },
  getBatch: {
    name: "batch_wait",
    description: "Waits until a batch ends, stops or needs a person.",
    annotations: READS,
    input: z.strictObject({ after: z.int().min(0).optional() }),
  },
  listRows: {
    name: "batch_rows",
    description: "Gives rows with their results.",
    annotations: READS,
    input: RowsQuery.extend({ limit: z.int().min(1).max(LIMITS.page_size).default(USUAL_ROWS) }),
  },
  retryBatch: {
    name: "batch_retry",
    description: "Continues the failed rows.",
  },
  cancelBatch: {
    name: "batch_cancel",
    description: "Stops a batch for good.",
    annotations: STORES,
    waits: false,
  },
  putSchedule: {
    name: "schedule_save",
    description: "Runs a routine at set times. Give your person's timezone.",
    annotations: STORES,
  },
  listSchedules: {
    name: "schedule_list",
    description: "Lists schedules.",
    annotations: READS,
  },
  deleteSchedule: {
    name: "schedule_delete",
    description: "Erases a schedule.",
    annotations: STORES,
  },
  listSecrets: {
    name: "secret_list",
    description: "Names the stored secrets. Never ask for a secret's value.",
    annotations: READS,
  },
} satisfies Record<string, Tool>;
