// Makes the whole request of a new session from what the caller gave, its routine, and its key's policy.
import { findPrice } from "../../../agent/index.ts";
import { Refusal } from "../../../protocol/errors.ts";
import {
  describeSpentBudget,
  hasScope,
  type Key,
  nameOfRoutine,
  refuseByPolicy,
  requireListed,
  requireScope,
} from "../../../protocol/key-rights.ts";
import type { CreateRequest } from "../../../protocol/requests.ts";
import { showSecrets } from "../../../protocol/secrets.ts";
import { configOf, type Env } from "../../env.ts";
import { hasOthersLogin, refuseLoosening, requireListedLogins, tighten } from "../../keys/policy.ts";
import { routinesOf } from "../../routines-stub.ts";
import { registryOf } from "../../stubs.ts";
import type { Spec } from "../storage/state.ts";

type Whole = { request: CreateRequest } & Pick<Spec, "routine" | "key">;

export async function makeWhole(env: Env, owner: string, given: CreateRequest, keyId?: string): Promise<Whole> {
  const expand = (request: CreateRequest): Promise<Whole> | Whole =>
    request.routine ? routinesOf(env, owner).prepareRun(request) : { request };
  if (!keyId) return expand(given);
  const key = await registryOf(env, owner).openKey({ id: keyId });
  const { policy } = key;
  if (given.routine) requireListed(key, "routines", nameOfRoutine(given.routine), "routine");
  requireListedLogins(key, given);
  refuseLoosening(policy, given);
  // The routine has to know of a dry run, which uses up no unique input and teaches nothing.
  const { request, routine } = await expand(policy.writes === "none" ? { ...given, writes: "none" } : given);
  const needsReview = routine?.learn === "auto" && !hasScope(key, "admin");
  return {
    // The policy's `allow` must not let through what a routine itself asks about.
    request: tighten(
      policy,
      routine && request.writes === "ask" && !given.writes ? { ...request, allow: request.allow ?? [] } : request,
    ),
    routine: needsReview ? { ...routine, learn: "review" } : routine,
    key: describeUse(key, given, request),
  };
}

function describeUse(key: Key, given: CreateRequest, whole: CreateRequest): Spec["key"] {
  const choseWebhook = Boolean(given.webhook && !key.policy.webhook);
  if (choseWebhook && whole.approvals_by === "link")
    requireScope(key, ["approve"], 'With approvals_by "link", choosing the webhook');
  const isOthers = hasOthersLogin(key, whole.profile, showSecrets(whole.secrets), Object.keys(given.secrets));
  const steering = (["instructions", "start_url", "profile"] as const).find((field) => given[field]);
  if (isOthers && steering) refuseByPolicy(steering, "the routine has a login that this key may not use for itself");
  return {
    id: key.id,
    dailyBudget: key.max_cost_usd_per_day,
    hidesLinks: choseWebhook && !hasScope(key, "approve"),
    hasOthersLogin: isOthers,
  };
}

/** Code starts whatever is left of the budget, since it needs no model unless it fails. */
export async function refuseBeyondBudget(env: Env, { owner, key, model, request }: Spec): Promise<void> {
  if (!key?.dailyBudget || model === "script") return;
  if (!findPrice(model, configOf(env).settings))
    refuseByPolicy(
      "model",
      `this key has a budget, and ${model} has no known price. Add it to the setting MODEL_PRICES`,
    );
  if (request.code || request.script || (await registryOf(env, owner).chargeKey(key.id)) < key.dailyBudget) return;
  throw new Refusal("limit_reached", describeSpentBudget(key.dailyBudget));
}
