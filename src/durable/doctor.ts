import { createModel, listDefaultModels, resolveModelName, within } from "../agent/index.ts";
import { probeBrowser } from "../browser/probes.ts";
import type { Check, Diagnosis } from "../protocol/doctor.ts";
import type { Settings } from "../protocol/settings.ts";
import { configOf, type Env } from "./env.ts";

const CHECK_MS = 30_000;

async function runCheck(name: string, work: () => Promise<string>): Promise<Check> {
  try {
    const detail = await within(CHECK_MS).race(work());
    return { name, ok: detail !== undefined, detail: detail ?? `No answer in ${CHECK_MS / 1000} s.` };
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

async function probeModel(typed: string | undefined, settings: Settings): Promise<string> {
  const model = createModel(resolveModelName(typed, settings), settings);
  const messages = [{ kind: "user", text: "Reply with the word ok." } as const];
  const { usage } = await within(CHECK_MS).run((signal) => model.reply({ system: "", tools: [], messages, signal }));
  return `It answered, for ${usage.inputTokens + usage.outputTokens} tokens.`;
}

/** Each provider with a key, and the default model, which for a compatible server is the only name known to exist. */
function checkModels(settings: Settings): Promise<Check>[] {
  const names = new Set([...listDefaultModels(settings), settings.DEFAULT_MODEL ?? "script"]);
  names.delete("script");
  if (names.size === 0)
    return [runCheck("model", () => probeModel(undefined, { ...settings, DEFAULT_MODEL: undefined }))];
  return [...names].map((name) => runCheck(name, () => probeModel(name, settings)));
}

/** Tries what Belay needs of the platform and the providers. The browser visits only `origin`, the service itself. */
export async function diagnose(env: Env, origin: string): Promise<Diagnosis> {
  const { settings } = configOf(env);
  const others = [runCheck("storage", () => probeBucket(env.FILES)), ...checkModels(settings)];
  const checks: Check[] = [];
  const source = { binding: env.BROWSER, cdpUrl: settings.BROWSER_CDP_URL };
  await probeBrowser(source, { origin, allowPrivate: settings.ALLOW_PRIVATE_HOSTS }, async (name, work) => {
    const check = await runCheck(name, work);
    checks.push(check);
    return check.ok;
  });
  checks.push(...(await Promise.all(others)));
  return { ok: checks.every(({ ok }) => ok), checks };
}
