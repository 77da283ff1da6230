import type { Change } from "../../protocol/actions.ts";
import type { ApprovalRule, Rule } from "../../protocol/rules.ts";
import type { HeldRequest } from "../../protocol/session.ts";
import type { Action, ActionFacts } from "../actions/action.ts";
import { compareToGrant, type Grant, isCoveredAlways, isForSameThing } from "../actions/approval.ts";
import type { Cause } from "../actions/cause.ts";
import { type EarlierWrite, findRepeat, type Repeat } from "../actions/repeats.ts";
import { matchesAllowance, matchesApproval, type Subject } from "../actions/rules.ts";
import { isActingRead, isHeartbeat, isProgressCheck } from "../requests/guesses.ts";
import { isRead, type Outgoing } from "../requests/request.ts";
import { showRequest } from "../requests/shown.ts";
import type { Bounds } from "./forbidden.ts";
import { withoutQuery } from "./url-pattern.ts";

export interface Policy extends Bounds {
  /** Whether Browser Run's guardrails hold the browser to `allowedDomains` too. */
  hasGuardrails?: boolean;
  writes: "allow" | "ask" | "none";
  approve: ApprovalRule[];
  allow: Rule[];
  onDoubt: "block" | "warn";
}

/** On whose behalf the pages run. `person`: a takeover. `nobody`: the session waits. */
export type Actor = "agent" | "person" | "nobody" | "restore";

/** Functions, since most requests are decided without asking. */
export interface Circumstances {
  policy: Policy;
  actor(): Actor;
  /** At least the writes that are open or in doubt, and those with this hash or of an action with this identity. */
  earlier(hash: string, identity: string | null): EarlierWrite[];
  grants(): (Grant & { id: string })[];
  /** The approvals that were given with `always`. */
  standing(): Grant[];
  redact(text: string): string;
  /** Masks one-time codes, and no other secret. */
  maskCodes?(text: string): string;
  /** True if a routine's code on trial made the action, and no earlier run has written to that place. */
  isBeyondTrial?(request: Outgoing, action: Action): boolean;
}

export type BlockReason = Repeat | { is: "read_only" | "trial" | "denied" | "unattended" | "restoring" | "farewell" };

/** What a person is asked about. */
export interface Question {
  request: HeldRequest;
  differences: Change[];
  /** What their approval would cover. */
  grant: Grant;
}

/** A write that is not `watched` is logged and nothing more: it is never in doubt, and no later one repeats it. */
type Verdict =
  | { is: "pass" }
  | { is: "send"; watched: boolean; isApproved?: boolean; grantId?: string; repeats?: Repeat }
  | { is: "hold"; question: Question }
  | { is: "block"; reason: BlockReason };

export type Decision = Verdict & { action?: Action; matched: Rule[] };

/** The gate's judgement of a request within the fences. It changes nothing. */
export function decide(request: Outgoing, cause: Cause, page: string, circumstances: Circumstances): Decision {
  const decisions = (cause.own ? [undefined] : cause.suspects).map((action): Decision => {
    const subject = { request, page, action };
    const isWrite = findsWrite(subject, cause, circumstances.policy);
    const rules = findRules(subject, cause, isWrite, circumstances.policy);
    const allowed = isWrite ? circumstances.policy.allow.filter((rule) => matchesAllowance(rule, subject)) : [];
    const isHarmless = allowed.length > 0 || action?.isSignIn === true;
    const verdict: Verdict =
      isWrite || rules.length > 0 ? judgeWrite(subject, cause, { rules, isHarmless }, circumstances) : { is: "pass" };
    // What a page sends as it is left, such as the release of a lock, is not worth a question. It is dropped instead.
    if (!cause.own && cause.isFarewell && (verdict.is === "hold" || verdict.is === "block")) {
      return { is: "block", reason: { is: "farewell" }, matched: [] };
    }
    return { ...verdict, action, matched: [...rules, ...allowed] };
  });
  return decisions.reduce((strictest, next) => (rank(next) > rank(strictest) ? next : strictest));
}

function rank(decision: Decision): number {
  // An old denial is no reason to keep a person from being asked about a later action.
  if (decision.is === "block") return decision.reason.is === "denied" ? 4 : 6;
  if (decision.is !== "send") return decision.is === "hold" ? 5 : 0;
  // A write that needs a grant has to use it up.
  return decision.grantId ? 3 : 1 + Number(decision.watched);
}

function findsWrite({ request, action, page }: Subject, cause: Cause, policy: Policy): boolean {
  if (request.kind === "message") return action !== undefined;
  if (isRead(request.method)) {
    const isMeant = action && !cause.own && (cause.isTraced || request.kind === "page");
    return (
      request.method === "GET" && Boolean(isMeant) && isActingRead(request, action?.answer ?? action?.control ?? null)
    );
  }
  if (request.graphql?.kind !== "query") return true;
  // Anywhere but at a GraphQL endpoint, a body that looks like a query could be a way around the policy.
  if (/\/(graphql|gql)(\.json)?\/?$/i.test(withoutQuery(request.url))) return false;
  const isNamed = policy.approve.some(
    (rule) => rule.url !== undefined && matchesApproval(rule, { request, action, page }),
  );
  return isNamed || (action?.isRaw === true && (policy.writes !== "allow" || policy.approve.length > 0));
}

/** A read is held only by a rule that names its method, or the control that was pressed for it. */
function findRules(subject: Subject, cause: Cause, isWrite: boolean, { approve }: Policy): ApprovalRule[] {
  const { request, action } = subject;
  const isPressedFor =
    request.method === "GET" &&
    !request.isHop &&
    (request.kind === "page" || (request.kind === "call" && !cause.own && cause.isTraced)) &&
    action?.approval !== "given" &&
    Boolean(action?.control ?? action?.isRaw);
  const applies = (rule: Rule) =>
    isWrite || (rule.method !== undefined && request.kind !== "message") || (rule.action !== undefined && isPressedFor);
  return approve.filter((rule) => applies(rule) && matchesApproval(rule, subject));
}

function judgeWrite(
  subject: Subject,
  cause: Cause,
  { rules, isHarmless }: { rules: ApprovalRule[]; isHarmless: boolean },
  circumstances: Circumstances,
): Verdict {
  const { request, action } = subject;
  const { policy } = circumstances;
  if (isHarmless && rules.length === 0) return { is: "send", watched: false };
  const watched = cause.own === undefined || cause.own === "load" || rules.length > 0;
  if (circumstances.actor() === "person") return { is: "send", watched };
  if (cause.own === "load" && cause.isRestored) return { is: "block", reason: { is: "restoring" } };
  if (action && policy.writes === "none" && !isHarmless) return { is: "block", reason: { is: "read_only" } };
  if (action && !isHarmless && circumstances.isBeyondTrial?.(request, action))
    return { is: "block", reason: { is: "trial" } };
  if (action?.approval === "denied") return { is: "block", reason: { is: "denied" } };

  const send = { is: "send", watched } as const;
  const needsApproval = rules.length > 0 || (action && (policy.writes === "ask" || action.approval === "required"));
  const isCovered = action?.approval === "given" && rules.every(({ url }) => url === undefined);
  const verdict = !needsApproval || isCovered ? send : seekApproval(subject, rules, send, circumstances);
  const repeats = findRepeatOf(subject, cause, verdict, circumstances);
  if (repeats && policy.onDoubt === "block") return { is: "block", reason: repeats };
  return verdict.is === "send" ? { ...verdict, repeats } : verdict;
}

function findRepeatOf(subject: Subject, cause: Cause, verdict: Verdict, circumstances: Circumstances) {
  if (cause.own === "analytics") return undefined;
  const { request, action } = subject;
  const sender = {
    action,
    isTimed: isBeat(subject, cause),
    isPoll: !cause.own && cause.isTimed && isProgressCheck(request),
    ...(!cause.own && { isRetry: cause.isRetry, isRoutine: cause.isRoutine }),
  };
  // An action that stopped at this very write has not happened yet, whatever else it sent.
  const grantId = verdict.is === "send" && verdict.grantId;
  const stopped = grantId && circumstances.grants().find(({ id }) => id === grantId)?.actionId;
  const isBeside = ({ action, standing, hash }: EarlierWrite) =>
    Boolean(stopped) && action?.id === stopped && standing === "happened" && hash !== request.hash;
  const earlier = circumstances.earlier(request.hash, action?.identity ?? null).filter((write) => !isBeside(write));
  return findRepeat(request, sender, earlier);
}

/** What an action sends by a timer that it set itself, as after a debounce, is its own work and no beat. */
function isBeat({ request, action }: Subject, cause: Cause): boolean {
  if (cause.own) return cause.own === "timer";
  return cause.isTimed && (!cause.isTraced || action !== cause.suspects[0] || isHeartbeat(request));
}

function seekApproval(
  { request, action }: Subject,
  rules: ApprovalRule[],
  send: Verdict & { is: "send" },
  circumstances: Circumstances,
): Verdict {
  const { copy, request: shown } = showRequest(request, circumstances.redact, action);
  const { endpoint, operation } = request;
  const sent: Grant = { ...copy, endpoint, operation, action: action && toFacts(action) };
  const isAttended = circumstances.actor() === "agent";
  // Where rules overlap, a field may differ only if all of them say so.
  const ignored = (rules[0]?.ignore_fields ?? []).filter((name) =>
    rules.every((rule) => rule.ignore_fields.includes(name)),
  );
  const distance = ({ changed, isSameView }: { changed: unknown[]; isSameView: boolean }) =>
    changed.length + Number(!isSameView);
  const [nearest] = circumstances
    .grants()
    .filter((grant) => isForSameThing(grant, sent))
    .map((grant) => ({ grant, ...compareToGrant(grant, sent, ignored) }))
    .sort((one, other) => distance(one) - distance(other));
  if (isAttended && nearest && distance(nearest) === 0) return { ...send, isApproved: true, grantId: nearest.grant.id };
  // What Belay presses after a late approval has to be that very action, or a restore that lost a value would pass.
  const isCovered =
    action?.approval !== "required" && circumstances.standing().some((standing) => isCoveredAlways(standing, sent));
  if (isCovered) return { ...send, isApproved: true };
  if (!isAttended) return { is: "block", reason: { is: "unattended" } };

  const { changed = [], differences = [] } = nearest ?? {};
  const isOnlyHidden = nearest?.isSameView && nearest.grant.action?.control && sent.action?.control;
  const loose = isOnlyHidden ? [...(nearest.grant.loose ?? []), ...changed.map(({ name }) => name)] : [];
  return { is: "hold", question: { request: { ...shown, changed }, differences, grant: { ...sent, loose } } };
}

export function toFacts({
  tool,
  page,
  control,
  answer,
  values,
  changes,
  identity,
  likeness,
  presses,
}: Action): ActionFacts {
  return { tool, page, control, answer, values, changes, identity, likeness, presses };
}
