import { z } from "zod";
import { toWebUrl } from "./addresses.ts";
import { restorePlaceholders } from "./inputs.ts";
import { LIMITS } from "./limits.ts";
import { CreateRequest, ShownWebhook, WebhookFields, word } from "./requests.ts";
import { Secret, ShownSecrets } from "./secrets.ts";

const Time = z.iso.datetime();
const Json = z.record(z.string(), z.unknown());
const { routine, ...fields } = CreateRequest.shape;

export const LEARN_MODES = ["auto", "review", "off"] as const;

/** An input can stand in the path, the query or the fragment, where it cannot choose the site. */
const StartUrl = z
  .string()
  .max(LIMITS.url_chars)
  .refine((typed) => !/^\s*(https?:\/\/)?[^/?#]*\{\{/i.test(typed), {
    message: "may hold {{input:NAME}} only after its host",
    abort: true,
  })
  .refine(toWebUrl, { message: "must be an http or https address", abort: true })
  .overwrite((typed) => restorePlaceholders(toWebUrl(typed)?.href ?? typed));

const SecretOrOutline = z.strictObject({ ...Secret.shape, type: z.enum(["value", "totp"]).optional() });

/** Where the fields of a create request differ for a routine. The whole is checked as a create request later. */
const definition = {
  ...fields,
  task: fields.task.describe("May hold {{input:NAME}}. Required, unless code or a script is given."),
  start_url: StartUrl.optional().describe("May hold {{input:NAME}} after its host."),
  input_schema: Json.refine(
    (schema) => JSON.stringify(schema).length <= LIMITS.schema_bytes,
    `must be at most ${LIMITS.schema_bytes} bytes`,
  )
    .optional()
    .describe("A JSON Schema for the object that a run gives as input."),
  unique_by: z
    .preprocess(
      (given) => (typeof given === "string" ? [given] : given),
      z.array(z.string().trim().min(1).max(LIMITS.name_chars)).max(LIMITS.fields),
    )
    .optional()
    .describe("Fields of the input. The same values never start a second session."),
};

export const VERSION_STATES = ["no_code", "ready", "on_trial", "awaiting_review", "passed_over"] as const;

const versionFacts = {
  version: z.int(),
  state: z
    .enum(VERSION_STATES)
    .describe(
      "on_trial: a model wrote the code, which has yet to succeed alone. awaiting_review: it waits for …/use. passed_over: it did, and another was chosen.",
    ),
  made_by: z.enum(["caller", "model"]),
  session_id: z.string().nullable().describe("The session in which a model wrote the code, or from_session."),
  based_on: z.int().nullable().describe("The version that ran in that session, if a model wrote the code."),
  created_at: Time,
  runs: z
    .object({ succeeded: z.int(), needed_model: z.int(), failed: z.int() })
    .describe("Ended runs: those that succeeded without the model, those that succeeded with it, and all others."),
};

const routineFacts = {
  name: z.string(),
  id: z.string().describe("A routine that is deleted and made again has another."),
  current_version: z.int().describe("The version that the name alone runs."),
  review_version: z.int().nullable().describe("A mended or learned version that waits for …/use."),
  repairing: z.boolean().describe("True while a model is at work in a run that may save new code."),
  updated_at: Time,
};

/** What a reply holds beyond the definition. A PUT ignores these, so that a reply can be edited and sent back. */
export const READ_ONLY_FIELDS = Object.keys({ ...versionFacts, ...routineFacts });
const ignored: Record<never, z.ZodType> = Object.fromEntries(
  READ_ONLY_FIELDS.map((name) => [name, z.unknown().optional().describe("Ignored.")]),
);

export const RoutineRequest = z.strictObject({
  ...definition,
  secrets: z
    .record(z.string(), SecretOrOutline)
    .default({})
    .describe("As in a create request. An entry with only its unchanged domains keeps the value that it has."),
  webhook: WebhookFields.optional().describe("With its url unchanged, it may omit the secret."),
  learn: word(LEARN_MODES)
    .optional()
    .describe("What becomes of code that a model writes. The default is review with secrets or a profile, else auto."),
  from_session: z
    .string()
    .trim()
    .regex(/^\w{1,64}$/, "must be a session's id")
    .optional()
    .describe("Takes every field that this request omits from that session's request, policy and secrets included."),
  ...ignored,
});
export type RoutineRequest = z.output<typeof RoutineRequest>;
export type RoutineInput = z.input<typeof RoutineRequest>;

/** One version: its definition, without the values of secrets, and what is known of it. */
export const RoutineVersion = z.object({
  ...definition,
  secrets: ShownSecrets,
  webhook: ShownWebhook.optional(),
  learn: z.enum(LEARN_MODES),
  ...versionFacts,
});
export type RoutineVersion = z.output<typeof RoutineVersion>;

/** A routine at one version, which is the current one unless another was asked for. */
export const Routine = RoutineVersion.extend(routineFacts);
export type Routine = z.output<typeof Routine>;

export const RoutineSummary = z
  .object({ ...routineFacts, ...versionFacts })
  .extend({ task: z.string().nullable().describe("Its first 1,000 characters."), learn: z.enum(LEARN_MODES) });
export type RoutineSummary = z.output<typeof RoutineSummary>;

export const RoutineList = z.object({ routines: z.array(RoutineSummary).describe("By name.") });
export type RoutineList = z.output<typeof RoutineList>;

export const RoutineVersionList = z.object({
  versions: z.array(RoutineVersion.extend({ current: z.boolean() })).describe("Oldest first."),
});
export type RoutineVersionList = z.output<typeof RoutineVersionList>;
