import { z } from "zod";
import { WebUrl } from "./addresses.ts";
import { describeIssues, Refusal } from "./errors.ts";

const text = z.string().trim();
const count = z.coerce.number("must be a whole number").int("must be a whole number").min(1);
const Secret = text.min(32, "must be 32 characters or more, such as the output of `openssl rand -hex 32`");

function split(list: string): string[] {
  return list
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

function toKey(entry: string): { owner: string; key: string } {
  const colon = entry.indexOf(":");
  return { owner: colon < 0 ? "default" : entry.slice(0, colon).trim(), key: entry.slice(colon + 1).trim() };
}

const ApiKeys = text
  .transform((list) => split(list).map(toKey))
  .refine(
    (keys) => keys.length > 0 && keys.every(({ owner, key }) => /^[\w.@-]{1,64}$/.test(owner) && /^\S+$/.test(key)),
    {
      message: "must read owner:key,owner:key, with no spaces inside an owner or a key",
    },
  )
  .refine((keys) => new Set(keys.map(({ key }) => key)).size === keys.length, "names the same key twice");

/** It stays text. The message never quotes it, since it may hold a secret. */
function json(shape: z.ZodType, example: string) {
  function fits(typed: string): boolean {
    try {
      return shape.safeParse(JSON.parse(typed)).success;
    } catch {
      return false;
    }
  }
  return text.refine(fits, `must be JSON such as ${example}`).optional();
}

const HeaderValue = z.union([z.string().regex(/^[\t -~]*$/), z.number(), z.boolean()]);
const HeaderList = json(
  z.record(z.string().regex(/^[\w.-]+$/), HeaderValue),
  '{"cf-aig-authorization": "Bearer TOKEN"}',
);
const Dollars = z.number().min(0);
const Price = z.strictObject({ input: Dollars, output: Dollars, cached_input: Dollars.optional() });
const ModelName = z.string().regex(/^\s*(anthropic|openai|google|compatible)\s*\/./i);

const LOCATIONS = ["wnam", "enam", "sam", "weur", "eeur", "apac", "apac-ne", "apac-se", "oc", "afr", "me"] as const;

const Settings = z.object({
  BELAY_API_KEYS: ApiKeys,
  BELAY_SECRET: Secret,
  BELAY_OLD_SECRETS: text.transform(split).pipe(z.array(Secret)).default([]),
  ANTHROPIC_API_KEY: text.optional(),
  ANTHROPIC_BASE_URL: WebUrl.optional(),
  OPENAI_API_KEY: text.optional(),
  OPENAI_BASE_URL: WebUrl.optional(),
  GEMINI_API_KEY: text.optional(),
  GEMINI_BASE_URL: WebUrl.optional(),
  COMPATIBLE_API_KEY: text.optional(),
  COMPATIBLE_BASE_URL: WebUrl.optional(),
  ANTHROPIC_HEADERS: HeaderList,
  OPENAI_HEADERS: HeaderList,
  GEMINI_HEADERS: HeaderList,
  COMPATIBLE_HEADERS: HeaderList,
  ANTHROPIC_WORKSPACE_ID: text.regex(/^[\w-]+$/, "must be a workspace's id, such as wrkspc_01Ab").optional(),
  COMPATIBLE_MAX_TOKENS: count.optional(),
  MODEL_PRICES: json(z.record(ModelName, Price), '{"compatible/NAME": {"input": 0.3, "output": 2.5}}'),
  DEFAULT_MODEL: text.optional(),
  LOCATION_HINT: text
    .toLowerCase()
    .pipe(z.enum(LOCATIONS, `must be one of ${LOCATIONS.join(", ")}`))
    .optional(),
  MAX_SLOTS: count.default(8),
  MAX_BROWSERS: count.default(10),
  MAX_QUEUED: count.default(10_000),
  LAUNCHES_PER_MINUTE: count.default(180),
  PUBLIC_URL: WebUrl.optional(),
  ALLOW_PRIVATE_HOSTS: text.pipe(z.stringbool("must be true or false")).default(false),
  BROWSER_CDP_URL: text.regex(/^(wss?|https?):\/\/./i, "must start with ws://, wss://, http:// or https://").optional(),
  RETENTION_DAYS: z.coerce.number("must be a number").positive().max(3650).default(30),
});
export type Settings = z.infer<typeof Settings>;

export const SETTING_NAMES = Settings.keyof().options;
/** Matches the names of the settings that concern models. */
export const MODEL_SETTING = /^(ANTHROPIC|OPENAI|GEMINI|COMPATIBLE)_|MODEL/;

/** Reads the settings from an environment, where an empty value counts as unset. Refuses with the name of a bad one. */
export function readSettings(env: object): Settings {
  // Cloudflare hands over a variable of the type JSON already parsed.
  const toText = (value: unknown) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  const given = SETTING_NAMES.map((name) => [name, toText(Reflect.get(env, name) ?? "").trim() || undefined]);
  const parsed = Settings.safeParse(Object.fromEntries(given), {
    error: (issue) => (issue.input === undefined ? "must be set" : undefined),
  });
  if (parsed.success) return parsed.data;
  throw new Refusal("misconfigured", `A setting is wrong. ${describeIssues(parsed.error)}`);
}
