// How a key's policy binds a request. What the caller loosens is refused, and what a routine loosens is tightened.
import { isSame } from "../../crypto/ids.ts";
import { isOnDomains } from "../../protocol/domains.ts";
import { type Key, mayUse, refuseByPolicy, requireListed } from "../../protocol/key-rights.ts";
import type { KeyPolicy } from "../../protocol/keys.ts";
import type { CreateRequest, RunLimits } from "../../protocol/requests.ts";
import type { ShownSecrets } from "../../protocol/secrets.ts";

/** The fields that a policy shares with a create request. */
export type Bound = Omit<KeyPolicy, "stored_secrets" | "profiles" | "routines">;

const WRITES = ["allow", "ask", "none"];
const SAVING = ["always", true, false];

const isAmong = (rule: object, rules: object[] = []) => rules.some((own) => isSame(own, rule));
const rankWrites = ({ writes = "allow" }: Bound) => WRITES.indexOf(writes);

/** A policy that only lists names leaves every field to the caller. */
export function bindsFields({ stored_secrets, profiles, routines, ...bound }: KeyPolicy): boolean {
  return Object.values(bound).some((value) => value !== undefined);
}

function listRaised(ceilings: Partial<RunLimits> = {}, limits: Partial<RunLimits> = {}): [string, number][] {
  return Object.entries(ceilings).flatMap(([name, ceiling]): [string, number][] =>
    ceiling !== null && name in limits && (Reflect.get(limits, name) ?? Infinity) > ceiling ? [[name, ceiling]] : [],
  );
}

export function refuseRaisedLimits(policy: KeyPolicy, limits: Partial<RunLimits> | undefined, path = ""): void {
  for (const [name, ceiling] of listRaised(policy.limits, limits))
    refuseByPolicy(`${path}limits.${name}`, `this key's policy has ${ceiling}, and a request may only have less`);
}

/** A field whose default is the looser value cannot be told from one that was not given, so `tighten` sees to it. */
export function refuseLoosening(policy: KeyPolicy, given: Bound, path = ""): void {
  if (!bindsFields(policy)) return;
  const refuse = (field: string, cause: string) => refuseByPolicy(path + field, `this key's policy ${cause}`);
  if (given.writes && rankWrites(given) < rankWrites(policy))
    refuse("writes", `has "${policy.writes}", and a request may only be stricter`);
  if (given.allow?.some((rule) => !isAmong(rule, policy.allow))) refuse("allow", "lacks a rule that the request has");
  if (given.approve?.some((rule) => rule.ignore_fields.length > 0 && !isAmong(rule, policy.approve)))
    refuse("approve", "lets no request add ignore_fields");
  if (given.on_doubt === "warn" && policy.on_doubt !== "warn") refuse("on_doubt", 'does not permit "warn"');
  if (given.ignore_https_errors && !policy.ignore_https_errors) refuse("ignore_https_errors", "does not permit it");
  if (given.save_profile === "always" && (policy.save_profile ?? "always") !== "always")
    refuse("save_profile", `has ${policy.save_profile}`);
  const beyond = given.allowed_domains?.find((domain) => !isOnDomains(domain, policy.allowed_domains ?? [domain]));
  if (beyond) refuse("allowed_domains", `does not allow ${beyond}`);
  if (policy.model && ![undefined, "script", policy.model].includes(given.model))
    refuse("model", `has ${policy.model}`);
  if (policy.webhook && given.webhook && !isSame(policy.webhook, given.webhook)) refuse("webhook", "has its own");
  refuseRaisedLimits(policy, given.limits, path);
}

function intersectDomains(ours: string[] | undefined, theirs: string[] | undefined): string[] | undefined {
  if (!ours || !theirs) return ours ?? theirs;
  const within = (some: string[], others: string[]) => some.filter((domain) => isOnDomains(domain, others));
  const shared = [...new Set([...within(theirs, ours), ...within(ours, theirs)])];
  return shared.length > 0 ? shared : refuseByPolicy("allowed_domains", "this key's policy allows none of them");
}

/** The stricter of the two in every field. Tightening its result again changes nothing. */
export function tighten<Fields extends Bound>(policy: KeyPolicy, fields: Fields): Fields {
  if (!bindsFields(policy)) return fields;
  const { approve = [], deny_tools = [], instructions, limits, model, save_profile = true } = fields;
  const rules = approve.map((rule) => (isAmong(rule, policy.approve) ? rule : { ...rule, ignore_fields: [] }));
  const isStricter = rankWrites(fields) > rankWrites(policy);
  const needsModel = model ? model !== "script" : !Reflect.get(fields, "code") && !Reflect.get(fields, "script");
  const isInstructed = !policy.instructions || instructions?.startsWith(policy.instructions);
  return {
    ...fields,
    writes: rankWrites(fields) < rankWrites(policy) ? policy.writes : fields.writes,
    approve: [...rules, ...(policy.approve ?? []).filter((rule) => !isAmong(rule, rules))],
    allow: fields.allow?.filter((rule) => isAmong(rule, policy.allow)) ?? (isStricter ? undefined : policy.allow),
    approvals_by: policy.approvals_by === "link" ? "link" : fields.approvals_by,
    on_doubt: policy.on_doubt === "warn" ? fields.on_doubt : "block",
    allowed_domains: intersectDomains(policy.allowed_domains, fields.allowed_domains),
    deny_tools: [...new Set([...deny_tools, ...(policy.deny_tools ?? [])])],
    limits: { ...policy.limits, ...limits, ...Object.fromEntries(listRaised(policy.limits, limits)) },
    model: (needsModel && policy.model) || model,
    instructions: isInstructed ? instructions : [policy.instructions, instructions].filter(Boolean).join("\n\n"),
    webhook: policy.webhook ?? fields.webhook,
    save_profile:
      SAVING.indexOf(policy.save_profile ?? "always") > SAVING.indexOf(save_profile)
        ? policy.save_profile
        : fields.save_profile,
    ignore_https_errors: fields.ignore_https_errors && Boolean(policy.ignore_https_errors),
  };
}

export function requireListedLogins(key: Key | undefined, request: Pick<CreateRequest, "profile" | "secrets">): void {
  if (request.profile) requireListed(key, "profiles", request.profile, "profile");
  for (const [name, { stored }] of Object.entries(request.secrets))
    if (stored) requireListed(key, "stored_secrets", stored, `secrets.${name}`);
}

/** Whether a run has a login that the key could not give to a task of its own. `own` names the values that it gave. */
export function hasOthersLogin(key: Key, profile: string | undefined, secrets: ShownSecrets, own: string[]): boolean {
  const isOthers = ([name, secret]: [string, ShownSecrets[string]]) =>
    "stored" in secret ? !mayUse(key, "stored_secrets", secret.stored) : !own.includes(name);
  return (profile !== undefined && !mayUse(key, "profiles", profile)) || Object.entries(secrets).some(isOthers);
}
