import { z } from "zod";
import { Domains, WebUrl } from "./addresses.ts";
import { EVENT_TYPES } from "./events.ts";
import { STATUSES } from "./lifecycle.ts";
import { LIMITS } from "./limits.ts";
import { AllowRule, ApprovalRule } from "./rules.ts";
import { Secret } from "./secrets.ts";
import { Name } from "./session.ts";
import { VISITOR } from "./visitor.ts";

const Text = z.string().trim().min(1, "must not be empty").max(LIMITS.task_chars);
const Id = z.string().trim().min(1).max(LIMITS.name_chars);
const Json = z.record(z.string(), z.unknown());

/** One of a few words, in any letter case and with any spaces around it. */
export function word<const Words extends readonly [string, ...string[]]>(words: Words) {
  return z.preprocess((value) => (typeof value === "string" ? value.trim().toLowerCase() : value), z.enum(words));
}

function atMost(count: number) {
  return z.refine<object>((record) => Object.keys(record).length <= count, `must have at most ${count} entries`);
}

export const ProfileName = z
  .string()
  .trim()
  .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.@ -]{0,99}$/u, "must be 1 to 100 letters, digits, spaces or _ . @ -");

const ROUTINE_NAME = "[a-z\\d][a-z\\d_.-]{0,63}";
export const RoutineName = z
  .string()
  .trim()
  .toLowerCase()
  .regex(new RegExp(`^${ROUTINE_NAME}$`), "must be a letter or a digit, then up to 63 letters, digits or _ . -");

/** "name" is the routine's current version, and "name@3" its third. */
export const RoutineRef = z
  .string()
  .trim()
  .toLowerCase()
  .regex(new RegExp(`^${ROUTINE_NAME}(@[1-9]\\d{0,8})?$`), "must be a routine's name, or name@3 for its version 3");

export const DEFAULT_RUN_LIMITS: RunLimits = {
  max_steps: 100,
  max_seconds: 1800,
  max_tokens: null,
  max_cost_usd: null,
  wait_seconds: 86_400,
  warm_seconds: 300,
  min_warm_seconds: 0,
};

const RunLimits = z.strictObject({
  max_steps: z.int().min(1).max(LIMITS.steps_per_run),
  max_seconds: z.number().positive().max(LIMITS.seconds_per_run),
  max_tokens: z.int().positive().nullable(),
  max_cost_usd: z.number().positive().nullable(),
  wait_seconds: z.number().positive().max(LIMITS.wait_seconds),
  warm_seconds: z.number().min(0).max(LIMITS.warm_seconds),
  min_warm_seconds: z.number().min(0).max(LIMITS.warm_seconds),
});
export type RunLimits = z.infer<typeof RunLimits>;

export const ScriptStep = z.strictObject({
  tool: z.string().trim().toLowerCase().min(1).max(LIMITS.name_chars),
  on: z
    .strictObject({
      role: z.string().trim().toLowerCase(),
      name: z.string().optional(),
      in: z
        .string()
        .regex(/[^\s|"]/, "must hold a word")
        .optional()
        .describe("Whole words of its row, card or dialog. The step fails unless exactly one element matches."),
      nth: z.int().min(0).optional().describe("Counts from 0 among the elements that match."),
      of: z.int().min(1).optional().describe("The step fails unless exactly this many elements match."),
    })
    .optional()
    .describe("Stands for `ref`."),
  args: Json.default({}),
});
export type ScriptStep = z.input<typeof ScriptStep>;

/** The fences of a Markdown block go, and their lines stay, so that an error's line is the one that the writer sees. */
export const Code = z
  .string()
  .max(LIMITS.code_chars)
  .overwrite((code) => {
    const plain = code.replace(/^\uFEFF/, "").trimEnd();
    const [, blank, fenced] = /^(\s*)```[\w ]*(\r?\n.*)```$/s.exec(plain) ?? [];
    return fenced === undefined ? code.replace(/^\uFEFF/, "") : blank + fenced;
  })
  .regex(/\S/, "must not be empty");

const Input = Json.refine(
  (input) => new TextEncoder().encode(JSON.stringify(input)).length <= LIMITS.input_bytes,
  `must be at most ${LIMITS.input_bytes} bytes`,
);

export const WebhookFields = z.strictObject({
  url: WebUrl,
  secret: z
    .string()
    .trim()
    .regex(
      /^(whsec_)?([A-Za-z\d+/]{4}){8,64}([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/,
      "must be whsec_ and then 24 bytes or more in base64, such as the output of `openssl rand -base64 32`",
    )
    .optional()
    .describe("Required, unless the format is slack."),
  events: z.array(word(EVENT_TYPES)).min(1).max(EVENT_TYPES.length).optional(),
  format: word(["event", "slack"]).optional().describe("slack: a readable message, for a Slack incoming webhook."),
});

const Webhook = WebhookFields.refine(({ secret, format }) => secret !== undefined || format === "slack", {
  path: ["secret"],
  message: "required",
});

export const ShownWebhook = z.object(WebhookFields.omit({ secret: true }).shape);

export function showWebhook(webhook?: z.output<typeof Webhook>): z.output<typeof ShownWebhook> | undefined {
  return webhook && { url: webhook.url, events: webhook.events, format: webhook.format };
}

export const CreateRequest = z
  .strictObject({
    task: Text.optional().describe("Required, unless code, a routine or a script is given."),
    start_url: WebUrl.optional(),
    model: Id.optional().describe("anthropic/…, openai/…, google/…, compatible/…, or script."),
    instructions: z.string().trim().max(LIMITS.task_chars).optional(),
    mode: word(["autonomous", "cli"]).default("autonomous"),
    output_schema: Json.refine(
      (schema) => JSON.stringify(schema).length <= LIMITS.schema_bytes,
      `must be at most ${LIMITS.schema_bytes} bytes`,
    ).optional(),
    secrets: z.record(Name, Secret).check(atMost(LIMITS.secrets)).default({}),
    allowed_domains: Domains.optional(),
    // These two have no default, or a request that 0.1.0 stored would no longer equal its repeat.
    writes: word(["allow", "ask", "none"])
      .optional()
      .describe(
        "ask: a person approves each action that writes. none: read-only. allow, the default: only rules hold.",
      ),
    allow: z.array(AllowRule).max(LIMITS.approval_rules).optional().describe("What is harmless, such as a search."),
    approve: z.array(ApprovalRule).max(LIMITS.approval_rules).default([]),
    approvals_by: word(["any", "link"]).default("any"),
    on_doubt: word(["block", "warn"]).default("block"),
    deny_tools: z.array(Id.toLowerCase()).max(LIMITS.fields).default([]),
    profile: ProfileName.optional(),
    save_profile: z
      .union(
        [
          z.boolean(),
          z
            .string()
            .trim()
            .toLowerCase()
            .pipe(z.literal("always"))
            .meta({ enum: ["always"] }),
        ],
        'must be true, false or "always"',
      )
      .default(true)
      .describe("true saves after a success, and always after any ending."),
    files: z.array(Id).max(LIMITS.files_per_session).default([]),
    webhook: Webhook.optional(),
    limits: RunLimits.partial().default({}),
    viewport: z
      .strictObject({ width: z.int().min(240).max(3840), height: z.int().min(240).max(2160) })
      .default({ width: 1280, height: 800 }),
    ...VISITOR,
    metadata: z
      .record(Id, z.union([z.string().max(LIMITS.metadata_value_chars), z.number(), z.boolean()]))
      .check(atMost(LIMITS.metadata_keys))
      .default({}),
    code: Code.optional().describe("A program: the body of an async function whose value becomes the result's data."),
    input: Input.optional().describe("What the code or the routine gets as `input`."),
    routine: RoutineRef.optional().describe('Runs a stored routine with `input`: "name", or "name@3" for a version.'),
    script: z.array(ScriptStep).min(1).max(LIMITS.script_steps).optional(),
  })
  .refine((request) => (request.task ?? request.script ?? request.code ?? request.routine) !== undefined, {
    path: ["task"],
    message: "required, unless a script is given, or code or a routine",
  })
  .refine((request) => request.code === undefined || request.script === undefined, {
    path: ["code"],
    message: "cannot go with a script. Give one of the two",
  })
  .refine(
    (request) => request.approvals_by === "any" || (request.webhook?.events ?? ["interrupt"]).includes("interrupt"),
    {
      path: ["webhook", "events"],
      message: 'must include "interrupt" when approvals_by is "link", since only the webhook gets the link',
    },
  )
  .refine((request) => request.approvals_by === "any" || (request.webhook ?? request.routine) !== undefined, {
    path: ["webhook"],
    message: 'required when approvals_by is "link", since only the webhook gets the link',
  });
export type CreateRequest = z.output<typeof CreateRequest>;
export type CreateInput = z.input<typeof CreateRequest>;

export const RespondRequest = z.strictObject({ safe_point_id: Id, answer: Json, resume: z.boolean().default(true) });
export type RespondRequest = z.output<typeof RespondRequest>;

export const LinkAnswer = RespondRequest.pick({ answer: true });

export const ResumeRequest = z.strictObject({ safe_point_id: Id });

export const MessageRequest = z.strictObject({ text: Text, limits: RunLimits.partial().optional() });
export type MessageRequest = z.output<typeof MessageRequest>;

export const TaskRequest = z.strictObject({ task: Text });

const Seq = z.coerce.number().int().min(0);
export const Time = z
  .string()
  .trim()
  // A + in a query arrives as a space.
  .overwrite((text) => text.replace(/ (\d\d:\d\d)$/, "+$1"))
  .refine((text) => /^\d{4}-\d\d-\d\d(T[\d:.]+(Z|[+-]\d\d:\d\d))?$/.test(text) && !Number.isNaN(Date.parse(text)), {
    message: "must be a date such as 2026-01-31, or a time with its zone such as 2026-01-31T09:00:00Z",
  });

export const WaitQuery = z.strictObject({
  wait: z.coerce.number("must be a number of seconds").min(0).max(LIMITS.long_poll_seconds).default(0),
  after: Seq.default(0),
});
export type WaitQuery = z.output<typeof WaitQuery>;

export const PageQuery = z.strictObject({
  after: Seq.default(0),
  limit: z.coerce.number().int().min(1).max(LIMITS.page_size).default(LIMITS.page_size),
});
export type PageQuery = z.output<typeof PageQuery>;

/** The filters of the session list. Each `metadata.KEY` parameter arrives here as `metadata[KEY]`. */
export const ListQuery = z.strictObject({
  status: word(STATUSES).optional(),
  success: word(["true", "false"]).optional(),
  created_after: Time.optional(),
  created_before: Time.optional(),
  metadata: z.record(z.string(), z.string()).check(atMost(LIMITS.metadata_keys)).default({}),
  limit: z.coerce.number().int().min(1).max(LIMITS.page_size).default(50),
  cursor: z
    .string()
    .regex(/^\d{1,15}\.\w+$/, "must be the next_cursor of an earlier page")
    .optional(),
});
export type ListQuery = z.output<typeof ListQuery>;
