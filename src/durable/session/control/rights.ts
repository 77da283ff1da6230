// What the holder of a key may do with one session.
import { isSame } from "../../../crypto/ids.ts";
import { hasScope, type Key, mayUse, refuseByPolicy, requireScope } from "../../../protocol/key-rights.ts";
import type { MessageRequest } from "../../../protocol/requests.ts";
import type { Caller } from "../../env.ts";
import { hasOthersLogin, refuseRaisedLimits, tighten } from "../../keys/policy.ts";
import type { Audience } from "../output/view.ts";
import type { Store } from "../storage/store.ts";

type Session = Pick<Store, "spec" | "secrets" | "grants">;

/** Its own, or one that it could have started itself. In any other, its words would act beyond its policy. */
function maySteer(key: Key, { spec, secrets, grants }: Session): boolean {
  if (spec.key?.id === key.id) return true;
  const { request, routine, givenSecrets = {} } = spec;
  const teaches = routine?.learn === "auto" && !hasScope(key, "admin");
  if (teaches || (routine && !mayUse(key, "routines", routine.name)) || grants.listStanding().length > 0) return false;
  const hasValues = secrets.list().some(({ name }) => !Object(givenSecrets[name]).stored);
  if (key.max_cost_usd_per_day !== null || hasValues || hasOthersLogin(key, request.profile, givenSecrets, []))
    return false;
  try {
    // The policy's `allow` could only loosen the session.
    const bound = { ...request, allow: request.allow ?? [], model: spec.model };
    return isSame(tighten(key.policy, bound), bound);
  } catch {
    return false;
  }
}

export function audienceOf(caller: Caller, session: Session): Audience {
  if (!("owner" in caller)) return "link";
  const { key } = caller;
  if (!key || hasScope(key, "approve")) return "key";
  return hasScope(key, "run") && maySteer(key, session) ? "runner" : "reader";
}

function requireSteering(key: Key | undefined, session: Session): void {
  if (key && !maySteer(key, session))
    refuseByPolicy("session", "another key started it, with logins, a budget or a freedom that this key lacks");
}

/** A denial lets nothing through, so it needs no more than any other answer. */
export function requireAnswering(
  key: Key | undefined,
  session: Session,
  { approves = false, hasNote = false } = {},
): void {
  if (!key || hasScope(key, "approve")) return;
  if (approves) requireScope(key, ["approve"], "Approving");
  requireSteering(key, session);
  if (hasNote) refuseWords(key, session, "answer.note");
}

export function requireMessaging(key: Key | undefined, session: Session, { limits }: MessageRequest): void {
  if (!key) return;
  requireSteering(key, session);
  refuseRaisedLimits(key.policy, limits);
  refuseWords(key, session, "text");
}

/** A routine that is made from a session gets the values of its secrets. */
export function requireCopying(key: Key | undefined, session: Session): void {
  requireSteering(key, session);
  if (key && session.spec.key?.hasOthersLogin)
    refuseByPolicy("from_session", "it has a login that this key may not use");
}

function refuseWords(key: Key, { spec }: Session, field: string): void {
  if (spec.key?.hasOthersLogin && spec.key.id === key.id && spec.model !== "script")
    refuseByPolicy(
      field,
      "the routine has a login that this key may not use, so its model takes no words from the key",
    );
}
