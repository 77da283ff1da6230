import { z } from "zod";
import { parseArgs, type Tool, toParameters } from "../../agent/index.ts";
import type { Call } from "../actions/tracker.ts";
import type { Browser } from "../browser.ts";
import { type Observation, observeFailure, type RawValue } from "../reading/observation.ts";
import { KEPT_RESULTS } from "../reading/observer.ts";
import { toPagePixels } from "./screenshot-scale.ts";

export interface CallOptions extends Pick<Call, "execution" | "resumes"> {
  /** A program's call: its target must match exactly one element, unless it has `nth`, and its `value` must be whole. */
  strict?: boolean;
  /** `fill` sends `change` at once. A person's typing does not, but the scripts of 0.1.0 count on it. */
  commits?: boolean;
  /** The pixels of a screenshot for each pixel of the page. */
  screenshotScale?: number;
  /** The same for the call's points and distances: a model reads them off a screenshot, and a script does not. */
  pointScale?: number;
}

export interface BrowserTool extends Omit<Tool, "run"> {
  /** What it returns can be anything, a cookie included, and what it runs can press anything. */
  isRaw?: boolean;
  /** Anyone may call it, but it is for programs, so the model's list of tools does not describe it. */
  isUnlisted?: boolean;
  run(args: unknown, browser: Browser, signal: AbortSignal, options?: CallOptions): Promise<Observation>;
}

interface Definition<Schema extends z.ZodType> {
  name: string;
  description: string;
  schema: Schema;
  run(args: z.output<Schema>, browser: Browser, call: CallOptions & { signal: AbortSignal }): Promise<Observation>;
  isRaw?: boolean;
  isUnlisted?: boolean;
  ephemeral?: number;
  group?: string;
}

const TARGETS = new Map(Object.entries({ on: "ref", ref: "ref", to: "to_ref", to_ref: "to_ref" }));

export const Ref = z.string().min(1).max(2000);
/** For the tools that can write. The prompt says what it means. */
export const again = z.boolean().optional();

/** A raw tool's failure. What the page threw or gave stays apart from the message, since events show the message. */
export class RawFailure extends Error {
  readonly raw: RawValue;

  constructor(message: string, raw: RawValue) {
    super(message);
    this.raw = raw;
  }
}

/** A tool that throws only when it is aborted. */
export function browserTool<Schema extends z.ZodType>({ schema, run, ...rest }: Definition<Schema>): BrowserTool {
  const parameters = toParameters(rest.name, schema);
  return {
    ephemeral: KEPT_RESULTS,
    group: "page",
    ...rest,
    parameters,
    async run(given, browser, signal, { strict, commits, screenshotScale, pointScale = 1, ...origin } = {}) {
      try {
        const args = parseArgs(rest.name, schema, readTargets(dropUnset(given), parameters));
        const converted = toPagePixels(args, pointScale);
        Object.assign(Object(args), converted);
        const values = rest.isRaw ? await browser.actions.readAmounts() : undefined;
        signal.throwIfAborted();
        browser.forgetReadings();
        browser.actions.open({ tool: rest.name, args: Object(args), isRaw: rest.isRaw, values, ...origin });
        const call = { ...origin, strict, commits, screenshotScale, pointScale, signal };
        const observation = await run(args, browser, call).catch((error: unknown) => {
          signal.throwIfAborted();
          return observeThrow(browser, error);
        });
        return converted ? { ...observation, scriptArgs: observation.scriptArgs ?? Object(args) } : observation;
      } catch (error) {
        signal.throwIfAborted();
        return observeFailure(toMessage(error));
      }
    },
  };
}

/** Whatever goes wrong, the model also hears what has happened in the browser meanwhile, such as a dialog. */
async function observeThrow(browser: Browser, error: unknown): Promise<Observation> {
  const notes = new Set([toMessage(error), ...(browser.hasInput ? await browser.settle() : [])]);
  const raw = error instanceof RawFailure ? error.raw : undefined;
  return { ...(await browser.describe([...notes], { quiet: true, raw })), outcome: "failed" };
}

function toMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** `on` stands for `ref`, and `to` for `to_ref`. */
function readTargets(args: unknown, { properties }: Tool["parameters"]): unknown {
  if (typeof args !== "object" || args === null || Array.isArray(args)) return args;
  const entries = Object.entries(args).map(([given, value]) => {
    const key = TARGETS.get(given);
    if (!key) return [given, value];
    if (key !== given && !Object.hasOwn(Object(properties), key)) throw new Error(`This tool takes no \`${given}\`.`);
    return [key, typeof value === "object" ? JSON.stringify(value) : value];
  });
  return Object.fromEntries(entries);
}

/** Some models write null or "" for each argument that they mean to leave out. */
function dropUnset(args: unknown): unknown {
  if (typeof args !== "object" || args === null || Array.isArray(args)) return args;
  const isUnset = ([key, value]: [string, unknown]) =>
    value === null || (value === "" && !["value", "text"].includes(key));
  return Object.fromEntries(Object.entries(args).filter((entry) => !isUnset(entry)));
}
