import { Refusal } from "./errors.ts";
import { EVERY, type KeyInfo, type KeyPolicy, type Scope } from "./keys.ts";

/** A scoped key. It never changes, so whatever was decided by it stays right. */
export interface Key extends Omit<KeyInfo, "policy" | "cost_usd_today"> {
  policy: KeyPolicy;
}

/** Who sent a key. One from BELAY_API_KEYS has no `key`, and may do everything. Belay's own calls have neither. */
export interface Holder {
  owner: string;
  key?: Key;
  /** The key's place in BELAY_API_KEYS, from 1. */
  position?: number;
}

export function hasScope(key: Pick<Key, "scopes"> | undefined, scope: Scope): boolean {
  return key?.scopes.includes(scope) ?? true;
}

export function requireScope(key: Key | undefined, anyOf: readonly Scope[], deed = "This"): void {
  if (anyOf.some((scope) => hasScope(key, scope))) return;
  const has = `the key ${JSON.stringify(key?.name)} has only ${key?.scopes.join(", ")}`;
  throw new Refusal("scope_required", `${deed} needs the scope ${anyOf.join(" or ")}, and ${has}.`);
}

export function refuseByPolicy(field: string, cause: string): never {
  throw new Refusal("key_policy", `${field}: ${cause}`);
}

export type Listed = "stored_secrets" | "profiles" | "routines";

export function mayUse(key: Key | undefined, list: Listed, name: string): boolean {
  return !key || (key.policy[list] ?? []).some((listed) => listed === EVERY || listed === name);
}

export function requireListed(key: Key | undefined, list: Listed, name: string, field: string): void {
  if (!mayUse(key, list, name)) refuseByPolicy(field, `${JSON.stringify(name)} is not among this key's policy.${list}`);
}

/** "orders@3" is listed as "orders". */
export function nameOfRoutine(reference: string): string {
  return reference.replace(/@.*/, "");
}

export function dayOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

export function describeSpentBudget(budget: number): string {
  return `The key has spent its budget of $${budget} for today. A new day begins at 00:00 UTC.`;
}
