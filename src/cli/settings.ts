import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { parseEnv } from "node:util";
import { Refusal } from "../protocol/errors.ts";
import { readSettings, SETTING_NAMES } from "../protocol/settings.ts";
import { Failure } from "./failure.ts";
import { readText } from "./files.ts";

export type Given = Record<string, string>;

const FILE = ".dev.vars";
const NAMES: string[] = SETTING_NAMES;

export const PROVIDER_SETTINGS = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "COMPATIBLE_BASE_URL"];

export function readVars(path: string): Given {
  const lines = readText(path).replace(/\r\n?/g, "\n");
  return Object.fromEntries(Object.entries(parseEnv(lines)).map(([name, value = ""]) => [name.toUpperCase(), value]));
}

/** The settings that the user has given: those of the environment, laid over those of .dev.vars. */
export function gatherSettings(): Given {
  const saved = existsSync(FILE) ? readVars(FILE) : {};
  for (const name of Object.keys(saved).filter((name) => !NAMES.includes(name))) {
    // Past its first word, a malformed line may hold a key.
    console.error(`${FILE}: ${/^[A-Z_]*/.exec(name)?.[0] || "a line"} is not a setting of Belay, and is ignored.`);
  }
  const pairs = NAMES.map((name) => [name, process.env[name]?.trim() || saved[name]?.trim()]);
  return Object.fromEntries(pairs.filter(([, value]) => value));
}

export function makeCredentials() {
  return { BELAY_API_KEYS: `belay_${randomBytes(24).toString("hex")}`, BELAY_SECRET: randomBytes(32).toString("hex") };
}

/** Reads the settings as the service will, so that a bad one is named before anything starts. */
export function checkSettings(settings: Given) {
  try {
    return readSettings(settings);
  } catch (error) {
    throw error instanceof Refusal ? new Failure(error.message) : error;
  }
}

export function hasModel(settings: Given): boolean {
  return PROVIDER_SETTINGS.some((name) => settings[name]);
}
