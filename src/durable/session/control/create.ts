import { checkOutputSchema, findPrice, resolveModelName } from "../../../agent/index.ts";
import { hashJson, randomId } from "../../../crypto/ids.ts";
import { OwnerFiles } from "../../../files/owner-files.ts";
import { isOnDomains } from "../../../protocol/addresses.ts";
import { Refusal } from "../../../protocol/errors.ts";
import { type CreateRequest, DEFAULT_RUN_LIMITS, type RunLimits } from "../../../protocol/requests.ts";
import type { FileInfo } from "../../../protocol/session.ts";
import type { Settings } from "../../../protocol/settings.ts";
import { configOf, type Env } from "../../env.ts";
import { slotsOf } from "../../stubs.ts";
import { mayReach } from "../output/webhook.ts";
import { DENIABLE_TOOLS } from "../run/executor.ts";
import { type FirstRecords, firstState, needOf, type Spec } from "../storage/state.ts";
import { Store } from "../storage/store.ts";

export interface Creation {
  id: string;
  owner: string;
  origin: string;
  request: CreateRequest;
  /** Only a batch sets this, for one of its rows. */
  batch?: Spec["batch"];
}

function refuse(field: string, cause: string): never {
  throw new Refusal("invalid_request", `${field}: ${cause}`);
}

/** Checks all that a schema cannot, and wins a place in the queue. A refusal leaves nothing stored. */
export async function admitSession(env: Env, creation: Creation): Promise<FirstRecords> {
  const { id, owner, origin, batch, request: whole } = creation;
  const { settings } = configOf(env);
  const { secrets, files, ...request } = whole;
  const model = chooseModelName(whole, settings);
  const schemaFault = request.output_schema && checkOutputSchema(request.output_schema);
  if (schemaFault) refuse("output_schema", schemaFault);
  const unknown = request.deny_tools.find((name) => !DENIABLE_TOOLS.includes(name));
  if (unknown) refuse("deny_tools", `${JSON.stringify(unknown)} is not one of ${DENIABLE_TOOLS.join(", ")}`);
  const misspelt = request.script?.findIndex(({ tool }) => tool !== "done" && !DENIABLE_TOOLS.includes(tool)) ?? -1;
  if (misspelt >= 0) refuse(`script[${misspelt}].tool`, `must be one of ${DENIABLE_TOOLS.join(", ")}, done`);
  const startHost = request.start_url && new URL(request.start_url).hostname;
  if (startHost && request.allowed_domains && !isOnDomains(startHost, request.allowed_domains)) {
    refuse("start_url", `its host ${startHost} is not in allowed_domains`);
  }
  if (request.webhook && !mayReach(request.webhook.url, settings)) {
    refuse("webhook.url", "is a private address, and ALLOW_PRIVATE_HOSTS is not set");
  }
  const limits = limitsOf({ model, request });
  const inputFiles = await findFiles(new OwnerFiles(env.FILES, owner), files);

  const createdAt = new Date().toISOString();
  const spec = {
    id,
    owner,
    origin,
    model,
    request,
    inputFiles,
    batch,
    createdAt,
    nonce: randomId("n"),
    salt: randomId("s"),
    digest: hashJson(whole),
  };
  const state = firstState(limits);
  await slotsOf(env).admit({ ...needOf(spec, state), version: state.revision });
  return { spec, state, secrets: Object.entries(secrets).map(([name, secret]) => ({ name, domains: [], ...secret })) };
}

export function storeSession(storage: DurableObjectStorage, env: Env, first: FirstRecords): Store {
  const store = new Store(storage, env, first);
  store.commit(() => {
    store.emit({ type: "state", data: { status: "queued", previous: null, reason: "created" } });
    store.outbox.post("slots");
    store.outbox.post("registry");
  });
  store.log("created", { owner: first.spec.owner, model: first.spec.model });
  return store;
}

/** The limits of a run. A script's own steps do not use up the default of `max_steps`. */
export function limitsOf(
  { model, request }: Pick<Spec, "model" | "request">,
  changes: Partial<RunLimits> = {},
): RunLimits {
  const max_steps = DEFAULT_RUN_LIMITS.max_steps + (request.script?.length ?? 0);
  const limits = { ...DEFAULT_RUN_LIMITS, max_steps, ...request.limits, ...changes };
  if (limits.max_cost_usd !== null && model !== "script" && !findPrice(model)) {
    refuse("limits.max_cost_usd", `${model} has no known price. Use max_tokens instead.`);
  }
  return limits;
}

function chooseModelName({ model, script, code }: CreateRequest, settings: Settings): string {
  let name: string;
  try {
    name = (script || code) && !model ? "script" : resolveModelName(model, settings);
  } catch (error) {
    refuse("model", Object(error).message);
  }
  if (name === "script" && !script && !code)
    refuse("script", 'required when the model is "script", unless code is given');
  return name;
}

function findFiles(ownerFiles: OwnerFiles, ids: string[]): Promise<FileInfo[]> {
  const find = async (id: string) =>
    (await ownerFiles.describe(id)) ?? refuse("files", `there is no file ${JSON.stringify(id)}`);
  return Promise.all([...new Set(ids)].map(find));
}
