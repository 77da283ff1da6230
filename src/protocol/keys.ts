import { z } from "zod";
import { LIMITS } from "./limits.ts";
import { CreateRequest, ProfileName, RoutineName, ShownWebhook, Time, word } from "./requests.ts";
import { StoredName } from "./secrets.ts";

export const SCOPES = ["run", "read", "approve", "profiles", "admin"] as const;
export type Scope = (typeof SCOPES)[number];

/** In a policy's list of names, it stands for all. */
export const EVERY = "*";

function names(name: z.ZodType<string, string>, what: string) {
  const entry = z.string().superRefine((typed, context) => {
    const [issue] = typed.trim() === EVERY ? [] : (name.safeParse(typed).error?.issues ?? []);
    if (issue) context.addIssue({ code: "custom", message: issue.message });
  });
  return z
    .array(entry.overwrite((typed) => name.safeParse(typed).data ?? typed.trim()))
    .max(LIMITS.policy_names)
    .optional()
    .describe(`The ${what} that the key may use, or ["*"] for all. By default none.`);
}

const { shape } = CreateRequest;

export const KeyPolicy = z.strictObject({
  writes: shape.writes,
  approve: shape.approve.unwrap().optional(),
  allow: shape.allow,
  approvals_by: shape.approvals_by.unwrap().optional(),
  on_doubt: shape.on_doubt.unwrap().optional(),
  allowed_domains: shape.allowed_domains,
  deny_tools: shape.deny_tools.unwrap().optional(),
  limits: shape.limits.unwrap().optional(),
  model: shape.model,
  instructions: shape.instructions,
  webhook: shape.webhook,
  save_profile: shape.save_profile.unwrap().optional(),
  ignore_https_errors: shape.ignore_https_errors,
  stored_secrets: names(StoredName, "stored secrets"),
  profiles: names(ProfileName, "profiles"),
  routines: names(RoutineName, "routines"),
});
export type KeyPolicy = z.output<typeof KeyPolicy>;

export const KeyRequest = z.strictObject({
  name: z.string().trim().min(1, "must not be empty").max(LIMITS.name_chars),
  scopes: z
    .array(word(SCOPES))
    .min(1, `must have at least one of ${SCOPES.join(", ")}`)
    .max(LIMITS.fields),
  policy: KeyPolicy.default({}).describe("Binds every run of the key. A request can tighten it, and never loosen it."),
  expires_at: Time.optional().describe("A date alone means its start, in UTC."),
  max_cost_usd_per_day: z.number().positive().optional().describe("For the model, in a day of UTC."),
});
export type KeyRequest = z.output<typeof KeyRequest>;
export type KeyInput = z.input<typeof KeyRequest>;

export const KeyInfo = z.object({
  id: z.string(),
  name: z.string(),
  scopes: z.array(z.enum(SCOPES)),
  policy: z.object({ ...KeyPolicy.shape, webhook: ShownWebhook.optional() }),
  expires_at: z.iso.datetime().nullable(),
  max_cost_usd_per_day: z.number().nullable(),
  cost_usd_today: z.number(),
  created_at: z.iso.datetime(),
});
export type KeyInfo = z.infer<typeof KeyInfo>;

export const NewKey = KeyInfo.extend({ key: z.string().describe("No other reply has it.") });
export type NewKey = z.infer<typeof NewKey>;

export const KeyList = z.object({ keys: z.array(KeyInfo).describe("Oldest first.") });
export type KeyList = z.infer<typeof KeyList>;
