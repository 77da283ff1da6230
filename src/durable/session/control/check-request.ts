// All that a schema cannot check of a create request. A routine is checked in the same way when it is stored.
import { checkOutputSchema, findPrice, resolveModelName } from "../../../agent/index.ts";
import { OwnerFiles } from "../../../files/owner-files.ts";
import { isOnDomains } from "../../../protocol/domains.ts";
import { refuseField } from "../../../protocol/errors.ts";
import { PLACEHOLDER } from "../../../protocol/placeholders.ts";
import { type CreateRequest, DEFAULT_RUN_LIMITS, type RunLimits } from "../../../protocol/requests.ts";
import type { FileInfo } from "../../../protocol/session.ts";
import type { Settings } from "../../../protocol/settings.ts";
import { configOf, type Env } from "../../env.ts";
import { mayReach } from "../output/webhook.ts";
import { checkCode } from "../program/sandbox.ts";
import { DENIABLE_TOOLS } from "../run/executor.ts";
import { resolveSecrets } from "../secrets/resolve.ts";
import type { Spec } from "../storage/state.ts";

/** Gives what the checks have looked up. A routine `mayLackModel`, since each of its runs can name one. */
export async function checkRequest(env: Env, owner: string, request: CreateRequest, { mayLackModel = false } = {}) {
  const { settings } = configOf(env);
  const model = mayLackModel && !request.model ? "script" : chooseModelName(request, settings);
  const schemaFault = request.output_schema && checkOutputSchema(request.output_schema);
  if (schemaFault) refuseField("output_schema", schemaFault);
  const unknown = request.deny_tools.find((name) => !DENIABLE_TOOLS.includes(name));
  if (unknown) refuseField("deny_tools", `${JSON.stringify(unknown)} is not one of ${DENIABLE_TOOLS.join(", ")}`);
  const misspelt = request.script?.findIndex(({ tool }) => tool !== "done" && !DENIABLE_TOOLS.includes(tool)) ?? -1;
  if (misspelt >= 0) refuseField(`script[${misspelt}].tool`, `must be one of ${DENIABLE_TOOLS.join(", ")}, done`);
  const startHost = request.start_url && new URL(request.start_url).hostname;
  if (startHost && request.allowed_domains && !isOnDomains(startHost, request.allowed_domains)) {
    refuseField("start_url", `its host ${startHost} is not in allowed_domains`);
  }
  if (request.webhook && !mayReach(request.webhook.url, settings)) {
    refuseField("webhook.url", "is a private address, and ALLOW_PRIVATE_HOSTS is not set");
  }
  const codeFault = request.code && (await checkCode(request.code, owner));
  if (codeFault) refuseField("code", codeFault);
  const limits = limitsOf({ model, request }, settings);
  const inputFiles = await findFiles(new OwnerFiles(env.FILES, owner), request.files);
  const secrets = await resolveSecrets(env, owner, request.secrets);
  for (const [field, text] of Object.entries(request.http_auth ?? {})) {
    const names = Array.from(text.matchAll(PLACEHOLDER), ([, name]) => name);
    const lacking = names.find((name) => !secrets.some((secret) => secret.name === name && secret.value !== undefined));
    if (lacking) refuseField(`http_auth.${field}`, `\`secrets\` has no value named ${lacking}`);
  }
  return { model, limits, inputFiles, secrets };
}

/** The limits of a run. A script's own steps, and the one step of `code`, do not use up the default of `max_steps`. */
export function limitsOf(
  { model, request }: Pick<Spec, "model" | "request">,
  settings: Settings,
  changes: Partial<RunLimits> = {},
): RunLimits {
  const max_steps = DEFAULT_RUN_LIMITS.max_steps + (request.script?.length ?? (request.code ? 1 : 0));
  const limits = { ...DEFAULT_RUN_LIMITS, max_steps, ...request.limits, ...changes };
  if (limits.max_cost_usd !== null && model !== "script" && !findPrice(model, settings)) {
    refuseField(
      "limits.max_cost_usd",
      `${model} has no known price. Add it to the setting MODEL_PRICES, or use max_tokens instead.`,
    );
  }
  return limits;
}

function chooseModelName({ model, script, code }: CreateRequest, settings: Settings): string {
  let name: string;
  try {
    name = (script || code) && !model ? "script" : resolveModelName(model, settings);
  } catch (error) {
    refuseField("model", Object(error).message);
  }
  if (name === "script" && !script && !code)
    refuseField("script", 'required when the model is "script", unless code is given');
  return name;
}

function findFiles(ownerFiles: OwnerFiles, ids: string[]): Promise<FileInfo[]> {
  const find = async (id: string) =>
    (await ownerFiles.describe(id)) ?? refuseField("files", `there is no file ${JSON.stringify(id)}`);
  return Promise.all([...new Set(ids)].map(find));
}
