// The session's own account of what was sent, which stands beside whatever the model claims.
import type { Action, AskedAction, Warning, Write } from "../../../protocol/actions.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { Result } from "../../../protocol/session.ts";
import type { Store } from "../storage/store.ts";
import { numberOf } from "./rows.ts";

const EARLIER_SHOWN = 20;
const WRITES_OF_AN_ACTION = 10;
const NAMED_IN_A_WARNING = 5;

const TROUBLES: Partial<Record<Action["outcome"] | "partly_sent", string>> = {
  partly_sent:
    "had a write that the site took, and one that was refused or not sent. Check the site before you try again",
  in_doubt: "may or may not have gone through. Check the site before you try again",
  held: "was held for approval, and never sent",
  denied: "was denied, and not sent",
  blocked: "was blocked, and not sent",
  refused: "was refused by the site",
};

/** Such as `button "Remove" in "user-03"`. */
export function nameAction({ tool, control }: Pick<Action, "tool" | "control">): string {
  if (!control) return `the call of ${tool}`;
  return `${control.role} ${JSON.stringify(control.name)}${control.in ? ` in ${JSON.stringify(control.in)}` : ""}`;
}

function abridge(action: Action): Action {
  return { ...action, writes: action.writes.slice(-WRITES_OF_AN_ACTION) };
}

/** What an approver has to know of the past: doubt first, and then the latest. */
export function listEarlier(actions: Action[]): Action[] {
  const sent = actions.filter(({ writes }) => writes.length > 0).reverse();
  const isDoubted = ({ outcome }: Action) => Number(outcome === "in_doubt");
  return sent
    .sort((one, other) => isDoubted(other) - isDoubted(one))
    .slice(0, EARLIER_SHOWN)
    .map(abridge);
}

export function showDoubtedAction({ records }: Pick<Store, "records">, id: string): AskedAction | undefined {
  const stored = records.get("action", numberOf(id));
  if (!stored) return undefined;
  const { tool, control, answer, values, changes } = stored;
  return { id, tool, control, answer, values, changes, differences: [], in_doubt: true };
}

function isAccepted({ status }: Write): boolean {
  return typeof status === "number" && status < 400;
}

/** An outcome is one word, and an action's writes can fare differently. Which of them mattered is not known. */
function isMixed({ outcome, writes }: Action): boolean {
  if (outcome === "in_doubt" || outcome === "confirmed" || !writes.some(isAccepted)) return false;
  const toPlace = ({ url, operation }: Write) => `${url.split("?")[0]} ${operation}`;
  const isMended = (write: Write, at: number) =>
    writes.slice(at).some((later) => isAccepted(later) && toPlace(later) === toPlace(write));
  const isRefused = ({ status }: Write) => status !== null && status >= 400 && status < 500;
  return outcome !== "sent" || writes.some((write, at) => isRefused(write) && !isMended(write, at));
}

/** An attempt that failed needs no warning if the same control was later pressed with success. Doubt always does. */
function warnOfActions(actions: Action[]): Warning[] {
  const succeeded = (action: Action) => action.outcome === "sent" || action.outcome === "confirmed";
  const toKey = ({ control, unsent, writes }: Action) => JSON.stringify(control ?? (unsent ?? writes.at(-1))?.url);
  const lastSuccess = new Map(actions.flatMap((action, at) => (succeeded(action) ? [[toKey(action), at]] : [])));
  const troubled = actions.filter(
    (action, at) =>
      action.outcome === "in_doubt" ||
      ((!succeeded(action) || isMixed(action)) && (lastSuccess.get(toKey(action)) ?? -1) <= at),
  );
  const kinds = Map.groupBy(troubled, (action) => (isMixed(action) ? "partly_sent" : action.outcome));
  return [...kinds].map(([outcome, some]) => {
    const names = some.slice(-NAMED_IN_A_WARNING).map((action) => `${action.id} (${nameAction(action)})`);
    const more = some.length > names.length ? ` and ${some.length - names.length} more` : "";
    const subject = some.length === 1 ? "The action" : "Each of the actions";
    return { code: `action_${outcome}`, message: `${subject} ${names.join(", ")}${more} ${TROUBLES[outcome]}.` };
  });
}

function warnOfRules({ spec, records }: Pick<Store, "spec" | "records">): Warning[] {
  const { approve, allow = [] } = spec.request;
  const matched = records.get("matchedRules") ?? [];
  return [...approve, ...allow].flatMap((rule, at) => {
    if (matched.includes(at)) return [];
    const [name, effect] =
      at < approve.length ? [`approve[${at}]`, "held"] : [`allow[${at - approve.length}]`, "allowed"];
    const shown = JSON.stringify({ ...rule, ignore_fields: undefined });
    const message = `The rule ${name}, ${shown}, never matched, so it ${effect} nothing. The result's actions show what was sent.`;
    return { code: "rule_never_matched", message };
  });
}

export function accountForRun(
  store: Pick<Store, "spec" | "records" | "writes">,
): Pick<Result, "actions" | "warnings" | "own_writes"> {
  const actions = store.writes.listActions();
  const warnings = [...warnOfActions(actions), ...warnOfRules(store)];
  const warn = (code: string, message: string) => warnings.push({ code, message });
  const strays = store.writes.doubts().filter(({ action_id }) => !action_id);
  if (strays.length > 0) {
    const names = strays.slice(-NAMED_IN_A_WARNING).map(({ id, method, url }) => `${id} (${method} ${url})`);
    warn("write_in_doubt", `The site may or may not have acted on ${names.join(", ")}. Check it before you try again.`);
  }
  if (actions.length > LIMITS.result_actions) {
    warn(
      "actions_abridged",
      `These are the latest ${LIMITS.result_actions} of ${actions.length} actions. The actions route lists all.`,
    );
  }
  const account = { actions: actions.slice(-LIMITS.result_actions).map(abridge), warnings };
  if (store.spec.request.writes !== "none") return account;

  // A heartbeat is listed once, by its latest beat.
  const own = store.writes.list().filter(({ action_id }) => !action_id);
  const kinds = new Map(own.map((write) => [`${write.method} ${write.url.split("?")[0]} ${write.operation}`, write]));
  if (own.length > 0)
    warn("page_wrote", `The pages sent ${own.length} writes by themselves, which were let go. See own_writes.`);
  return { ...account, own_writes: [...kinds.values()].slice(0, LIMITS.result_actions) };
}
