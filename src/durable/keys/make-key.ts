// A new key can do nothing that its maker cannot.
import { isSame, randomId } from "../../crypto/ids.ts";
import { parseOrRefuse, Refusal, refuseField } from "../../protocol/errors.ts";
import { type Holder, type Key, refuseByPolicy, requireListed, requireScope } from "../../protocol/key-rights.ts";
import { type KeyPolicy, type KeyRequest, SCOPES } from "../../protocol/keys.ts";
import { CreateRequest } from "../../protocol/requests.ts";
import type { Env } from "../env.ts";
import { checkRequest } from "../session/control/check-request.ts";
import { refuseLoosening, tighten } from "./policy.ts";

export async function makeKey(env: Env, { owner, key: maker }: Holder, request: KeyRequest): Promise<Key> {
  const expiresAt = request.expires_at ? new Date(request.expires_at).toISOString() : (maker?.expires_at ?? null);
  if (expiresAt && Date.parse(expiresAt) <= Date.now()) refuseField("expires_at", `${expiresAt} has passed`);
  if (maker) refuseBeyondMaker(maker, request, expiresAt);
  // With no list, that scope would reach every profile.
  const profiles = request.scopes.includes("profiles") ? maker?.policy.profiles : undefined;
  const policy = maker ? tighten(maker.policy, { profiles, ...request.policy }) : request.policy;
  await checkPolicy(env, owner, policy);
  return {
    id: randomId("key"),
    name: request.name,
    scopes: SCOPES.filter((scope) => request.scopes.includes(scope)),
    policy,
    expires_at: expiresAt,
    max_cost_usd_per_day: request.max_cost_usd_per_day ?? null,
    created_at: new Date().toISOString(),
  };
}

function refuseBeyondMaker(maker: Key, { scopes, policy }: KeyRequest, expiresAt: string | null): void {
  for (const scope of scopes) requireScope(maker, [scope], `A key with ${scope}`);
  if (policy.webhook && !isSame(policy.webhook, maker.policy.webhook))
    requireScope(maker, ["approve"], "A policy's webhook gets the links that approve, so choosing it");
  if (maker.max_cost_usd_per_day !== null)
    refuseByPolicy("max_cost_usd_per_day", "a key with a budget makes no keys, since each would add a budget");
  if (maker.expires_at && expiresAt && expiresAt > maker.expires_at)
    refuseByPolicy("expires_at", `may be no later than this key's own, ${maker.expires_at}`);
  for (const list of ["stored_secrets", "profiles", "routines"] as const)
    for (const name of policy[list] ?? []) requireListed(maker, list, name, `policy.${list}`);
  refuseLoosening(maker.policy, policy, "policy.");
}

/** A fault is found now, and not by each of the key's runs. */
async function checkPolicy(env: Env, owner: string, { stored_secrets, profiles, routines, ...fields }: KeyPolicy) {
  try {
    await checkRequest(env, owner, parseOrRefuse(CreateRequest, { task: "-", ...fields }), { mayLackModel: true });
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(error.data.code, `policy.${error.message}`) : error;
  }
}
