// What a version holds: how a PUT becomes one, and how a reply shows it.
import { Buffer } from "node:buffer";
import { checkOutputSchema } from "../../agent/index.ts";
import { isSame } from "../../crypto/ids.ts";
import { parseOrRefuse, Refusal, refuseField } from "../../protocol/errors.ts";
import { fieldsOf, listPlaceholders } from "../../protocol/inputs.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { CreateRequest, showWebhook } from "../../protocol/requests.ts";
import { READ_ONLY_FIELDS, type RoutineRequest, type RoutineVersion } from "../../protocol/routines.ts";
import { outlineSecret, showSecrets } from "../../protocol/secrets.ts";
import type { VersionFacts } from "./versions.ts";

export type Definition = Omit<CreateRequest, "routine"> & Pick<RoutineRequest, "input_schema" | "unique_by" | "learn">;

const DEFAULTS: Record<string, unknown> = { ...CreateRequest.parse({ task: "-" }), task: undefined };

/** Parsing has filled the defaults in, so a field that holds its default counts as not given. */
export function pickGiven<Fields extends object>(fields: Fields): Partial<Fields> {
  const given = Object.entries(fields).filter(([name, value]) => !isSame(value, DEFAULTS[name]));
  // Object.fromEntries forgets its keys.
  return Object.fromEntries(given) as Partial<Fields>;
}

export function hasCode({ code, script }: Pick<Definition, "code" | "script">): boolean {
  return (code ?? script) !== undefined;
}

export function learnOf({ learn, secrets, profile }: Pick<Definition, "learn" | "secrets" | "profile">) {
  return learn ?? (Object.keys(secrets).length > 0 || profile ? "review" : "auto");
}

/** `source` is the request of the session that `from_session` names. `current` has the values that a reply left out. */
export function readDefinition(body: RoutineRequest, source?: CreateRequest, current?: Definition): Definition {
  const { from_session, input_schema, unique_by, learn, ...fields } = body;
  const given = pickGiven({ ...fields, ...restoreHidden(body, source ?? current) });
  const wanted = Object.entries(given).filter(([name]) => !READ_ONLY_FIELDS.includes(name));
  // The input and the tags of one run say nothing about the next.
  const inherited = source && { ...source, input: undefined, metadata: undefined };
  // Steps that read no input would do the session's own task again, whatever the new task says.
  const ignoresInput = listPlaceholders(body.task).length > 0 && !/\binput\b/.test(source?.code ?? "");
  const program = (hasCode(body) || ignoresInput) && { code: undefined, script: undefined };
  const request = parseOrRefuse(CreateRequest, { ...inherited, ...program, ...Object.fromEntries(wanted) });
  // As the routine's own schema read it, with its placeholders whole.
  const start_url = body.start_url ?? request.start_url;
  const definition = { ...request, start_url, input_schema, unique_by, learn };
  checkInputFields(definition);
  if (Buffer.byteLength(JSON.stringify(definition)) > LIMITS.routine_bytes) {
    throw new Refusal("too_large", `A routine may be at most ${LIMITS.routine_bytes} bytes.`);
  }
  return definition;
}

/** A kept value goes only where it went before, so that it cannot be read by pointing it elsewhere. */
function restoreHidden({ secrets, webhook }: RoutineRequest, before?: Pick<Definition, "secrets" | "webhook">) {
  const restored = Object.entries(secrets).map(([name, { type, ...secret }]) => {
    const old = before && Object.hasOwn(before.secrets, name) ? before.secrets[name] : undefined;
    const isOutline = (secret.value ?? secret.totp ?? secret.stored) === undefined;
    if (!isOutline || !old || old.stored) return [name, secret];
    if (isSame(outlineSecret(old).domains, secret.domains)) return [name, old];
    return refuseField(`secrets.${name}.value`, "must be given again, since its domains have changed");
  });
  const kept = webhook?.url === before?.webhook?.url ? before?.webhook?.secret : undefined;
  return { secrets: Object.fromEntries(restored), webhook: webhook && { secret: kept, ...webhook } };
}

function checkInputFields({ input_schema, unique_by = [], task, instructions, start_url, ...rest }: Definition): void {
  const [inCode] = listPlaceholders(rest.code ?? JSON.stringify(rest.script));
  if (inCode && rest.code) refuseField("code", `{{input:${inCode}}} is not filled in code. Write input.${inCode}`);
  if (inCode) refuseField("script", `{{input:${inCode}}} is not filled in a script. Give code, which has input`);
  if (!input_schema) return;
  const fault = checkOutputSchema(input_schema);
  if (fault) refuseField("input_schema", fault);
  const names = [...fieldsOf(input_schema).keys()];
  const isShorthand = !input_schema.type && names.length === 0 && !Object.keys(input_schema).every(isKeyword);
  if (isShorthand || ![input_schema.type ?? "object"].flat().includes("object")) {
    refuseField("input_schema", 'must describe an object, as in {"type": "object", "properties": {"user": {}}}');
  }
  if (!input_schema.properties) return;
  const known = [...names, ...[input_schema.required ?? []].flat()];
  const templates = Object.entries({ task, instructions, start_url });
  const uses = { ...Object.fromEntries(templates.map(([field, text]) => [field, listPlaceholders(text)])), unique_by };
  for (const [field, used] of Object.entries(uses)) {
    const unknown = used.find((name) => !known.includes(name));
    if (unknown === undefined) continue;
    refuseField(field, `input_schema has no field ${JSON.stringify(unknown)} (it has: ${names.join(", ") || "none"})`);
  }
}

/** Any other key at the top is likely a field that was meant to stand in `properties`, and would check nothing. */
function isKeyword(key: string): boolean {
  return /^(\$.*|(all|any|one)Of|.*[pP]roperties|required|title|description|definitions)$/.test(key);
}

/** Whether a PUT would leave all as it is. One that has no code also leaves the code that a model has written since. */
export function isUnchanged(put: Definition, current: Definition, { made_by }: VersionFacts): boolean {
  const code = made_by === "model" && !hasCode(put) ? current.code : put.code;
  return isSame({ ...put, code, learn: learnOf(put) }, { ...current, learn: learnOf(current) });
}

export function showVersion(definition: Definition, facts: VersionFacts): RoutineVersion {
  const { secrets, webhook } = definition;
  return {
    ...facts,
    ...definition,
    secrets: showSecrets(secrets),
    webhook: showWebhook(webhook),
    learn: learnOf(definition),
  };
}
