import manifest from "../../package.json" with { type: "json" };
import { createModel, listCredentials, listDefaultModels, resolveModelName, within } from "../agent/index.ts";
import { probeBrowser } from "../browser/probes.ts";
import type { Check, Diagnosis } from "../protocol/doctor.ts";
import { SETTING_NAMES, type Settings } from "../protocol/settings.ts";
import { EXCHANGE_MS, probeModel } from "./doctor-model.ts";
import { browserSourceOf, configOf, type Env } from "./env.ts";

const CHECK_MS = 30_000;
/** A shorter part, such as the path /v1, gives nothing away. */
const MASKED_CHARS = 8;

async function runCheck(name: string, work: () => Promise<string>, ms = CHECK_MS): Promise<Check> {
  try {
    const detail = await within(ms).race(work());
    return { name, ok: detail !== undefined, detail: detail ?? `No answer in ${ms / 1000} s.` };
  } catch (error) {
    return { name, ok: false, detail: error instanceof Error ? error.message : String(error) };
  }
}

async function probeBucket(bucket: R2Bucket): Promise<string> {
  const key = `doctor/${crypto.randomUUID()}`;
  await bucket.put(key, key);
  const read = await (await bucket.get(key))?.text();
  await bucket.delete(key);
  if (read !== key) throw new Error("An object did not come back as it was written.");
  return "An object was written, read and deleted.";
}

function checkModel(name: string, typed: string | undefined, settings: Settings): Promise<Check> {
  const work = async () => probeModel(createModel(resolveModelName(typed, settings), settings));
  // The exchange has a deadline of its own, at which it can name the turn.
  return runCheck(name, work, EXCHANGE_MS + 1000);
}

/** Each provider with a key, and the default model, which for a compatible server is the only name known to exist. */
function checkModels(settings: Settings): Promise<Check>[] {
  const names = new Set([...listDefaultModels(settings), settings.DEFAULT_MODEL ?? "script"]);
  names.delete("script");
  if (names.size === 0) return [checkModel("model", undefined, { ...settings, DEFAULT_MODEL: undefined })];
  return [...names].map((name) => checkModel(name, name, settings));
}

/** People paste the report into public places. Numbers and flags show, and of the texts only these. */
function showSettings(settings: Settings): Record<string, string> {
  const shown = SETTING_NAMES.flatMap((name) => {
    const value: unknown = settings[name];
    if (value === undefined || (Array.isArray(value) && value.length === 0)) return [];
    const isPlain = ["number", "boolean"].includes(typeof value) || /^(DEFAULT_MODEL|LOCATION_HINT)$/.test(name);
    return [[name, isPlain ? String(value) : "(set)"]];
  });
  return Object.fromEntries(shown);
}

/** Takes out the keys, and all that says where the deployment or its servers are. */
function maskDetail(detail: string, settings: Settings, origin: string): string {
  const addresses = Object.entries({ ...settings, SERVICE_URL: origin }).flatMap(([name, value]) => {
    const url = name.endsWith("_URL") ? URL.parse(String(value)) : null;
    if (!url) return [];
    const parts = [String(value), url.host, url.hostname, url.password, url.pathname, ...url.searchParams.values()];
    return parts.map((part) => [part, `[${name}]`] as const);
  });
  return [...addresses, ...listCredentials(settings).map((key) => [key, "[key]"] as const)]
    .filter(([part]) => part.length >= MASKED_CHARS)
    .sort(([a], [b]) => b.length - a.length)
    .reduce((text, [part, mask]) => text.replaceAll(part, mask), detail);
}

/** Tries what Belay needs of the platform and the providers. The browser visits only `origin`, the service itself. */
export async function diagnose(env: Env, origin: string): Promise<Diagnosis> {
  const { settings } = configOf(env);
  const others = [runCheck("storage", () => probeBucket(env.FILES)), ...checkModels(settings)];
  const checks: Check[] = [];
  const source = browserSourceOf(env);
  await probeBrowser(source, { origin, allowPrivate: settings.ALLOW_PRIVATE_HOSTS }, async (name, work) => {
    const check = await runCheck(name, work);
    checks.push(check);
    return check.ok;
  });
  checks.push(...(await Promise.all(others)));
  return {
    ok: checks.every(({ ok }) => ok),
    version: manifest.version,
    settings: showSettings(settings),
    checks: checks.map((check) => ({ ...check, detail: maskDetail(check.detail, settings, origin) })),
  };
}
