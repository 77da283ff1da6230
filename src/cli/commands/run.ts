import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { z } from "zod";
import { type Belay, BelayError, type CreateInput } from "../../client/index.ts";
import { toWebUrl } from "../../protocol/addresses.ts";
import { parseOrRefuse } from "../../protocol/errors.ts";
import { CreateRequest } from "../../protocol/requests.ts";
import { type ServerOptions, withServer } from "../connect.ts";
import { prepareFolder } from "../downloads.ts";
import { Failure } from "../failure.ts";
import { onFile, readJson, readText } from "../files.ts";
import { toLine } from "../print.ts";
import { type WatchOptions, watch } from "../watch.ts";

export interface RunFlags extends ServerOptions, WatchOptions {
  request?: string;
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
  file?: string[];
  maxSteps?: number;
  maxCost?: number;
  idempotencyKey?: string;
}

interface Upload {
  name: string;
  bytes: Buffer<ArrayBuffer>;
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

function dropUnset(fields: object): object {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

/** Flags add to the file's rules. Replacing them would let a request through unasked. */
function addRules(fromFile: unknown, actions: string[] = [], urls: string[] = []): unknown[] | undefined {
  const rules = [...urls.map((url) => ({ url })), ...actions.map((action) => ({ action }))];
  return rules.length > 0 ? [fromFile ?? [], rules].flat() : undefined;
}

/** Lays the flags over the request file, and refuses what the service would, before one is started. */
export function buildRequest(task: string | undefined, flags: RunFlags): CreateInput {
  const base = flags.request === undefined ? {} : readRequest(flags.request);
  const secrets = flags.secret?.map((flag) => readSecret(flag, flags.startUrl ?? base.start_url));
  const limits = dropUnset({ max_steps: flags.maxSteps, max_cost_usd: flags.maxCost });
  const request = {
    ...base,
    ...dropUnset({
      task: task === "-" ? readText("-") : task,
      start_url: flags.startUrl,
      model: flags.model,
      profile: flags.profile,
      script: flags.script && readScript(flags.script),
      output_schema: flags.schema && readJson(flags.schema),
      writes: flags.writes,
      approve: addRules(base.approve, flags.approveAction, flags.approve),
      allow: addRules(base.allow, flags.allowAction),
      allowed_domains: flags.allow?.flatMap((list) => list.split(",")),
      secrets: secrets && { ...Object(base.secrets), ...Object.fromEntries(secrets) },
      limits: Object.keys(limits).length > 0 ? { ...Object(base.limits), ...limits } : undefined,
    }),
  };
  return parseOrRefuse(CreateRequest, request);
}

/** An upload stays until it is deleted, so its id is shown, and a refused task takes its uploads back. */
async function create(belay: Belay, request: CreateInput, uploads: Upload[], idempotencyKey?: string) {
  const ids: string[] = [];
  try {
    for (const { name, bytes } of uploads) {
      const { id } = await belay.uploadFile(name, bytes);
      ids.push(id);
      console.error(`Uploaded ${toLine(name)} as ${id}`);
    }
    return await belay.create({ ...request, files: [...(request.files ?? []), ...ids] }, { idempotencyKey });
  } catch (error) {
    // After any other failure the session may exist, and need them.
    const isRefused = error instanceof BelayError && error.status !== undefined && error.status < 500;
    if (isRefused) await Promise.allSettled(ids.map((id) => belay.deleteFile(id)));
    throw error;
  }
}

export function run(words: string[], flags: RunFlags): Promise<number> {
  const request = buildRequest(words.length > 0 ? words.join(" ") : undefined, flags);
  const uploads = (flags.file ?? []).map((path) => ({
    name: basename(path),
    bytes: onFile(path, () => readFileSync(path)),
  }));
  if (uploads.length > 0 && flags.idempotencyKey) {
    throw new Failure(
      "--file uploads anew each time, so it cannot go with --idempotency-key. Name file ids in --request.",
    );
  }
  if (flags.download) prepareFolder(flags.download);
  return withServer(flags, async (server) => {
    const { id } = await create(server.belay, request, uploads, flags.idempotencyKey);
    console.error(`Session ${id}`);
    return watch(server, id, flags);
  });
}
