// The MCP tools of routines, batches, schedules and stored secrets. Every agent that connects reads all of them, so they are short.
import { z } from "zod";
import { RowsQuery } from "../../protocol/batches.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { RoutineRequest } from "../../protocol/routines.ts";
import type { Tool } from "../operation.ts";

const READS = { readOnlyHint: true };
const STORES = { destructiveHint: true, idempotentHint: true, openWorldHint: false };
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
    title: "Save a routine",
    description:
      "Stores a task under a name, for browser_start, batch_start and schedule_save. Without `code`, a model does the first run and writes the code; later runs use no tokens, and the model mends the code if the site changes. It also takes the other fields of browser_start. Saving replaces the whole routine, so to change one, edit what routine_get gives.",
    annotations: STORES,
    input: z.looseObject({
      ...{ task, start_url, code, input_schema, unique_by, learn, writes, from_session },
      secrets: z
        .record(z.string(), SecretWithoutValue)
        .optional()
        .describe('Such as {"password": {"stored": "NAME"}}. secret_list has the names.'),
    }),
  },
  listRoutines: {
    name: "routine_list",
    title: "List routines",
    description: "Lists the saved routines.",
    annotations: READS,
  },
  getRoutine: {
    name: "routine_get",
    title: "Read a routine",
    description: 'Gives a routine with its input_schema and its code. The name "orders@3" gives version 3.',
    annotations: READS,
  },
  useRoutineVersion: {
    name: "routine_use",
    title: "Choose a routine's version",
    description:
      "Makes a version the current one. Choose one that awaits review only if your person has agreed to its code.",
    annotations: STORES,
  },
  createBatch: {
    name: "batch_start",
    title: "Start a batch",
    description:
      "Runs a saved routine once for each of `inputs`, and waits. Every input is checked before any row starts.",
  },
  listBatches: {
    name: "batch_list",
    title: "List batches",
    description: "Lists the latest batches.",
    annotations: READS,
  },
  getBatch: {
    name: "batch_wait",
    title: "Wait for a batch",
    description: "Waits until the batch has ended or stopped, or a row needs a person, and says where it stands.",
    annotations: READS,
    input: z.strictObject({ after: z.int().min(0).optional().describe("An earlier result's last_seq.") }),
  },
  listRows: {
    name: "batch_rows",
    title: "Read a batch's rows",
    description: "Gives rows with their input, result and error. For more, give next_cursor as cursor.",
    annotations: READS,
    input: RowsQuery.extend({ limit: z.int().min(1).max(LIMITS.page_size).default(USUAL_ROWS) }),
  },
  retryBatch: {
    name: "batch_retry",
    title: "Retry a batch",
    description: "Continues each failed row from where it failed, lets a stopped batch go on, and waits.",
  },
  cancelBatch: {
    name: "batch_cancel",
    title: "Cancel a batch",
    description: "Stops the batch for good. What its rows have already sent to a site stays sent.",
    annotations: STORES,
    waits: false,
  },
  putSchedule: {
    name: "schedule_save",
    title: "Save a schedule",
    description:
      "Runs a saved routine at set times, until it is deleted or saved with enabled: false. Give your person's timezone.",
    annotations: { ...STORES, openWorldHint: true },
  },
  listSchedules: {
    name: "schedule_list",
    title: "List schedules",
    description: "Lists the schedules, each with its next time and its latest sessions.",
    annotations: READS,
  },
  deleteSchedule: {
    name: "schedule_delete",
    title: "Delete a schedule",
    description: "Erases a schedule.",
    annotations: STORES,
  },
  listSecrets: {
    name: "secret_list",
    title: "List stored secrets",
    description:
      "Gives the names and domains of stored secrets. Your person stores one with `belay secret put`: never ask for its value.",
    annotations: READS,
  },
} satisfies Record<string, Tool>;
