// Reads the flags that describe a task, a routine or an input.
import { existsSync } from "node:fs";
import { z } from "zod";
import type { Belay } from "../client/index.ts";
import { toWebUrl } from "../protocol/addresses.ts";
import { type Input, readTextInput } from "../protocol/inputs.ts";
import { Failure } from "./failure.ts";
import { parseJson, readJson, readText } from "./files.ts";

export interface RequestFlags {
  request?: string;
  code?: string;
  script?: string;
  schema?: string;
  startUrl?: string;
  model?: string;
  profile?: string;
  writes?: string;
  approve?: string[];
  approveAction?: string[];
  allowAction?: string[];
  allow?: string[];
  secret?: string[];
  storedSecret?: string[];
  maxSteps?: number;
  maxCost?: number;
}

const Fields = z.record(z.string(), z.unknown());

function readRequest(path: string) {
  // An unset shell variable must not start the task without the file's rules.
  if (path === "") throw new Failure("--request needs the name of a file, and got an empty one.");
  const request = Fields.safeParse(readJson(path));
  if (!request.success) throw new Failure(`${path} must hold one JSON object: the body of POST /v1/sessions.`);
  return request.data;
}

/** Takes a list of steps, or a saved replay that holds one. */
function readScript(path: string): unknown[] {
  const saved = readJson(path);
  const steps = Array.isArray(saved) ? saved : Fields.safeParse(saved).data?.script;
  if (!Array.isArray(steps))
    throw new Failure(`${path} must hold a JSON list of steps, as "belay replay ID --script" prints.`);
  return steps;
}

/** Reads NAME or NAME@DOMAIN,DOMAIN. The value comes from the environment, since other users can read arguments. */
function readSecret(flag: string, startUrl: unknown) {
  const [name = "", domains = toWebUrl(String(startUrl ?? ""))?.hostname] = flag.trim().split("@");
  if (name.includes("=")) throw new Failure("--secret takes the name of an environment variable, and never the value.");
  const value = process.env[name] ?? process.env[name.toUpperCase()];
  if (!value) throw new Failure(`--secret ${name}: the environment variable ${name} is not set.`);
  if (!domains) throw new Failure(`--secret ${name} needs a domain: write ${name}@shop.example, or give --start-url.`);
  return [name, { value, domains: domains.split(",") }];
}

export function dropUnset(fields: object): object {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

/** Flags add to the file's rules. Replacing them would let a request through unasked. */
function addRules(fromFile: unknown, actions: string[] = [], urls: string[] = []): unknown[] | undefined {
  const rules = [...urls.map((url) => ({ url })), ...actions.map((action) => ({ action }))];
  return rules.length > 0 ? [fromFile ?? [], rules].flat() : undefined;
}

/** Lays the flags over the request file. The caller parses the outcome, as a create request or as a routine. */
export function gatherFields(task: string | undefined, flags: RequestFlags): Record<string, unknown> {
  const base = flags.request === undefined ? {} : readRequest(flags.request);
  const secrets = [
    ...(flags.secret ?? []).map((flag) => readSecret(flag, flags.startUrl ?? base.start_url)),
    ...(flags.storedSecret ?? []).map((name) => [name.trim(), { stored: name }]),
  ];
  const limits = dropUnset({ max_steps: flags.maxSteps, max_cost_usd: flags.maxCost });
  return {
    ...base,
    ...dropUnset({
      task: task === "-" ? readText("-") : task,
      start_url: flags.startUrl,
      model: flags.model,
      profile: flags.profile,
      code: flags.code && readText(flags.code),
      script: flags.script && readScript(flags.script),
      output_schema: flags.schema && readJson(flags.schema),
      writes: flags.writes,
      approve: addRules(base.approve, flags.approveAction, flags.approve),
      allow: addRules(base.allow, flags.allowAction),
      allowed_domains: flags.allow?.flatMap((list) => list.split(",")),
      secrets: secrets.length > 0 ? { ...Object(base.secrets), ...Object.fromEntries(secrets) } : undefined,
      limits: Object.keys(limits).length > 0 ? { ...Object(base.limits), ...limits } : undefined,
    }),
  };
}

/** One `--input`: JSON has its own types, and typed text gets them from the routine. */
type InputPart = { values: Input } | { texts: Record<string, string> };

export function readInputFlag(flag: string): InputPart {
  const isJson = /^\s*[{[]/.test(flag);
  const [, name, text = ""] = /^([^=]+)=(.*)$/s.exec(flag) ?? [];
  if (!isJson && flag !== "-" && !existsSync(flag)) {
    if (name) return { texts: { [name]: text } };
    throw new Failure(`--input ${flag}: it must be name=value, a JSON object, or the name of a file that exists.`);
  }
  const values = Fields.safeParse(isJson ? parseJson("--input", flag) : readJson(flag));
  if (!values.success) throw new Failure("--input must be one JSON object. For a list of them, use belay batch.");
  return { values: values.data };
}

/** Of two parts that give one field, the later counts. */
export async function joinInput(belay: Belay, routine: string | undefined, parts: InputPart[]): Promise<Input> {
  const isTyped = routine && parts.some((part) => "texts" in part);
  const schema = isTyped ? (await belay.routines.get(routine)).input_schema : undefined;
  return Object.assign({}, ...parts.map((part) => ("texts" in part ? readTextInput(schema, part.texts) : part.values)));
}
