import { z } from "zod";
import { Action, AskedAction, Warning, Write } from "./actions.ts";
import { RUN_ERROR_CODES } from "./errors.ts";
import { STATUSES } from "./lifecycle.ts";
import { LIMITS } from "./limits.ts";

const Time = z.iso.datetime();

/** The name of a secret or a field, as it stands in `{{secret:NAME}}`. */
export const Name = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,63}$/, "must be a letter, then up to 63 letters, digits, _ or -");

export const Field = z.object({
  name: Name,
  label: z.string().max(LIMITS.name_chars),
  type: z.enum(["text", "number", "boolean", "choice", "secret"]),
  options: z.array(z.string().max(LIMITS.name_chars)).min(1).max(100).optional(),
  required: z.boolean().optional().describe("True unless set to false."),
});
export type Field = z.infer<typeof Field>;

/** A request that is held for approval, in readable form and with secrets masked. */
export const HeldRequest = z.object({
  method: z.string(),
  url: z.string(),
  operation: z.string().nullable().optional(),
  body: z.string(),
  fields: z.array(z.object({ name: z.string(), value: z.string() })).describe("The body, taken apart where it can be."),
  changed: z
    .array(z.object({ name: z.string(), was: z.string().nullable(), now: z.string().nullable() }))
    .describe("How it differs from a request that was approved earlier and never sent."),
});
export type HeldRequest = z.infer<typeof HeldRequest>;

export const Interrupt = z.object({
  kind: z.enum(["question", "approval", "takeover", "pause"]),
  safe_point_id: z.string(),
  message: z.string(),
  fields: z.array(Field),
  request: HeldRequest.nullable(),
  action: AskedAction.optional().describe("With an approval: the action that it is about, if there is one."),
  earlier: z.array(Action).optional().describe("With an approval: the actions sent so far, those in doubt first."),
  url: z.string().nullable(),
  respond_url: z.string().optional().describe("Left out wherever the reader may not answer."),
  expires_at: Time,
  answered: z.boolean(),
});
export type Interrupt = z.infer<typeof Interrupt>;

export const FileInfo = z.object({ id: z.string(), name: z.string(), size: z.int() });
export type FileInfo = z.infer<typeof FileInfo>;

export const Result = z.object({
  success: z.boolean(),
  message: z.string(),
  data: z.unknown(),
  files: z.array(FileInfo),
  actions: z.array(Action).optional().describe("Those that wrote or tried to. Missing only where 0.1.0 ended the run."),
  warnings: z.array(Warning).optional().describe("Reasons not to take success at its word."),
  own_writes: z.array(Write).optional().describe('With writes: "none": what the pages sent by themselves.'),
});
export type Result = z.infer<typeof Result>;

export const RunError = z.object({
  code: z.string().describe(`One of ${RUN_ERROR_CODES.join(", ")}. More may come.`),
  message: z.string(),
  retryable: z.boolean(),
  progress: z.string().describe("What was achieved so far."),
});
export type RunError = z.infer<typeof RunError>;

export const SafePoint = z.object({ id: z.string(), step: z.int(), url: z.string().nullable(), at: Time });
export type SafePoint = z.infer<typeof SafePoint>;

export const TokenUsage = z.object({
  input_tokens: z.int(),
  cached_input_tokens: z.int(),
  output_tokens: z.int(),
  cost_usd: z.number().nullable(),
});
export type TokenUsage = z.infer<typeof TokenUsage>;

export const Session = z.object({
  id: z.string(),
  status: z.enum(STATUSES),
  task: z.string().nullable(),
  model: z.string(),
  run: z.int(),
  step: z.int(),
  last_seq: z.int(),
  created_at: Time,
  updated_at: Time,
  metadata: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  routine: z.object({ name: z.string(), version: z.int() }).nullable().optional().describe("The routine that it runs."),
  batch_id: z.string().nullable().optional().describe("The batch of which it is a row."),
  queue_position: z.int().nullable(),
  url: z.string().nullable(),
  writes_in_doubt: z.int().describe("How many; the writes route lists them."),
  browser: z.enum(["none", "live", "warm", "parked"]),
  safe_point: SafePoint.nullable(),
  interrupt: Interrupt.nullable(),
  files: z.array(FileInfo),
  result: Result.nullable(),
  error: RunError.nullable(),
  usage: TokenUsage.extend({ browser_seconds: z.number() }),
  links: z.object({ events: z.string(), watch: z.string() }),
  duplicate: z.boolean().optional().describe("True when a command had been carried out before."),
});
export type Session = z.infer<typeof Session>;
