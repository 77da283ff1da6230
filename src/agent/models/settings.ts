import { z } from "zod";

const PREFIXES = ["ANTHROPIC", "OPENAI", "GEMINI", "COMPATIBLE"] as const;
export type Prefix = (typeof PREFIXES)[number];

type Name =
  `${Prefix}_${"API_KEY" | "BASE_URL" | "HEADERS"}` | "ANTHROPIC_WORKSPACE_ID" | "DEFAULT_MODEL" | "MODEL_PRICES";

/** As an environment holds them. */
export type ProviderSettings = Partial<Record<Name, string>> & { COMPATIBLE_MAX_TOKENS?: string | number };

const HeaderValues = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));
/** Shorter values, such as "1", would be found inside any word. */
const MASKED_CHARS = 4;

/** The error never quotes the setting, which may hold a secret. */
export function readJson<Value>(settings: ProviderSettings, name: Name, read: (json: unknown) => Value): Value {
  try {
    return read(JSON.parse(settings[name]?.trim() || "{}"));
  } catch {
    const example = name === "MODEL_PRICES" ? '{"provider/name": {"input": 2, "output": 10}}' : '{"name": "value"}';
    throw new Error(`The setting ${name} must be JSON such as ${example}.`);
  }
}

/** The names come in lower case. */
export function readHeaders(settings: ProviderSettings, prefix: Prefix): Record<string, string> {
  const headers = readJson(settings, `${prefix}_HEADERS`, (json) => new Headers(HeaderValues.parse(json)));
  const workspace = prefix === "ANTHROPIC" && settings.ANTHROPIC_WORKSPACE_ID?.trim();
  return { ...Object.fromEntries(headers), ...(workspace && { "anthropic-workspace-id": workspace }) };
}

export function readMaxTokens({ COMPATIBLE_MAX_TOKENS: typed = "" }: ProviderSettings): number | undefined {
  if (String(typed).trim() === "") return undefined;
  if (Number.isInteger(Number(typed)) && Number(typed) > 0) return Number(typed);
  throw new Error("The setting COMPATIBLE_MAX_TOKENS must be a whole number.");
}

/** A provider's key, and the values of its headers whose names match. A token counts without its "Bearer" too. */
function listSecretsOf(settings: ProviderSettings, prefix: Prefix, names: RegExp): string[] {
  const values = Object.entries(readHeaders(settings, prefix)).flatMap(([name, value]) =>
    names.test(name) ? [value, value.replace(/^(bearer|basic|token) +/i, "")] : [],
  );
  return [settings[`${prefix}_API_KEY`]?.trim() ?? "", ...values];
}

/** For masking in pages. Other headers hold such things as a site's name, which a task may have to read. */
export function listCredentials(settings: ProviderSettings): string[] {
  return PREFIXES.flatMap((prefix) => listSecretsOf(settings, prefix, /auth|key|token|secret|password|cookie/));
}

/** Servers echo what they were sent, plainly or inside JSON, and any header may be a secret. */
export function maskEchoes(text: string, settings: ProviderSettings, prefix: Prefix): string {
  const [key = "", ...values] = listSecretsOf(settings, prefix, /./);
  return [key, ...values.filter((value) => value.length >= MASKED_CHARS)]
    .flatMap((value) => (value ? [value, JSON.stringify(value).slice(1, -1)] : []))
    .sort((a, b) => b.length - a.length)
    .reduce((masked, value) => masked.replaceAll(value, value === key ? "[key]" : "[header]"), text);
}
