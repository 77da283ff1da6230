// The table of doubt: whether a write repeats an earlier one, and who may let it go.
import type { Signature } from "../requests/request.ts";
import type { Action } from "./action.ts";
import type { OwnKind } from "./cause.ts";

export interface EarlierWrite extends Signature {
  id: string;
  /** Null for the page's own write, and for one that 0.1.0 stored. */
  action: (Pick<Action, "identity" | "likeness" | "execution"> & { id: string }) | null;
  own: OwnKind | null;
  /** A timer sent it. */
  isTimed: boolean;
  /**
   * `open`: no answer yet. `doubted`: the site may have acted. `claimed`: the model has shown that it happened.
   * `happened`: the site's answer or a person says so.
   */
  standing: "open" | "doubted" | "claimed" | "happened";
}

/** Only a person lets a `doubt` go. A `repeat` goes when the call says `again`. */
export interface Repeat {
  is: "doubt" | "repeat";
  writeId: string;
  actionId: string | null;
}

export interface Sender {
  action?: Pick<Action, "id" | "identity" | "likeness" | "execution" | "again">;
  /** It is the beat of a timer that was going before. */
  isTimed: boolean;
  /** It follows a failure. Chrome reports an abort only after the request that the page sends in its place. */
  isRetry?: boolean;
  /** A timer asks how some work is getting on. */
  isPoll?: boolean;
  /** The page also sends it by itself, so two actions that send it need not be the same. */
  isRoutine?: boolean;
}

/** A GraphQL mutation may come again without its document, and then under another name or none. */
function mayRepeatMutation({ operation, names }: Signature, earlier: Signature): boolean {
  if (earlier.operation === null || !earlier.names?.includes("query")) return false;
  return operation === null || String(names) === String(earlier.names.filter((name) => name !== "query"));
}

/** At one endpoint, two requests are plainly different if their operations are, or most of their fields' names. */
function isAlike(one: Signature, other: Signature, isStrict: boolean): boolean {
  if (one.endpoint !== other.endpoint) return false;
  if (!isStrict && mayRepeatMutation(one, other)) return true;
  if (one.operation !== null && other.operation !== null) {
    const others = other.operation.split(",");
    return one.operation.split(",").some((name) => others.includes(name));
  }
  if (isStrict) return one.operation === other.operation && String(one.names) === String(other.names);
  if (one.names === null || other.names === null) return true;
  const shared = one.names.filter((name) => other.names?.includes(name));
  return shared.length * 2 >= Math.min(one.names.length, other.names.length);
}

function judge(
  request: Signature,
  { action, isTimed, isRetry, isPoll, isRoutine }: Sender,
  earlier: EarlierWrite,
): Repeat["is"] | undefined {
  const { standing, own } = earlier;
  const isSameRequest = request.hash === earlier.hash;
  if (own) return (standing === "doubted" || standing === "claimed") && isSameRequest ? "doubt" : undefined;

  const isOwnAction = action?.id !== undefined && action.id === earlier.action?.id;
  const shares = (key: "identity" | "likeness" | "execution") =>
    Boolean(action?.[key]) && action?.[key] === earlier.action?.[key];
  const isSame = isSameRequest || (!isOwnAction && shares("identity"));
  if (standing === "happened" && (isOwnAction ? isPoll || isRoutine : isRoutine && !shares("identity")))
    return undefined;
  if (standing === "claimed") return isSame ? "doubt" : undefined;
  if (standing === "happened") return isSame && action && !action.again && !shares("execution") ? "repeat" : undefined;
  if (isSame) return "doubt";
  // One action may send several writes side by side, and each beat of a timer is like the last.
  if (isOwnAction && standing === "open" && !isRetry) return undefined;
  if (!isOwnAction && shares("likeness")) return "doubt";
  if (isTimed && earlier.isTimed && !isOwnAction) return undefined;
  return isAlike(request, earlier, !action && isTimed && earlier.action !== null) ? "doubt" : undefined;
}

/** A doubt goes before a repeat. */
export function findRepeat(request: Signature, sender: Sender, writes: readonly EarlierWrite[]): Repeat | undefined {
  const found = writes.flatMap((earlier) => {
    const is = judge(request, sender, earlier);
    return is ? [{ is, writeId: earlier.id, actionId: earlier.action?.id ?? null }] : [];
  });
  return found.find(({ is }) => is === "doubt") ?? found.at(-1);
}
