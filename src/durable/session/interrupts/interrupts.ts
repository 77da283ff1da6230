// An interrupt from its raising to its end. Each command runs without a pause, so of any race exactly one wins.

import { isForSameThing } from "../../../browser/actions/approval.ts";
import { hashJson } from "../../../crypto/ids.ts";
import { Refusal } from "../../../protocol/errors.ts";
import type { Holder } from "../../../protocol/key-rights.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { RespondRequest } from "../../../protocol/requests.ts";
import type { Interrupt } from "../../../protocol/session.ts";
import { addSafePoint } from "../browser/safe-points.ts";
import { failRun } from "../control/endings.ts";
import { isTakenOver, type RunPhase } from "../control/phases.ts";
import { requireAnswering } from "../control/rights.ts";
import { placeholderOf } from "../secrets/secrets.ts";
import type { Answer, Ask, Asked } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { listEarlier } from "../writes/account.ts";
import { readAnswer } from "./answers.ts";

export interface CommandResult {
  duplicate?: true;
}

export function raiseInterrupt(store: Store, ask: Ask, page: { url: string | null; screenshot?: string }): void {
  store.commit((state) => {
    state.url = store.secrets.redactAll(page.url);
    const expiresAt = Date.now() + state.limits.wait_seconds * 1000;
    const interrupt: Interrupt = {
      kind: ask.kind,
      safe_point_id: addSafePoint(store).id,
      message: store.secrets.redact(ask.message),
      fields: ask.fields,
      request: ask.request,
      ...(ask.kind === "approval" &&
        store.secrets.redactAll({ action: ask.action, earlier: listEarlier(store.writes.listActions()) })),
      url: state.url,
      expires_at: new Date(expiresAt).toISOString(),
      answered: false,
    };
    const host = (page.url && URL.parse(page.url)?.hostname) || null;
    store.records.put("asked", interrupt.safe_point_id, { ...ask, host, interrupt, linkAttempts: 0 });
    noteAskedAgain(store, ask, interrupt.safe_point_id);
    store.records.put("screenshot", 0, page.screenshot ?? "");
    if (ask.kind === "pause") state.pause = false;
    store.move({ is: "interrupted", reason: ask.kind, safePointId: interrupt.safe_point_id, expiresAt });
    store.emit({ type: "interrupt", data: interrupt });
  });
}

/** An approval that is still unused was for something that has changed since. */
function noteAskedAgain({ grants, records }: Pick<Store, "grants" | "records">, { grant }: Ask, next: string): void {
  const unused = grant && grants.list().find((earlier) => isForSameThing(earlier, grant));
  const earlier = unused && records.get("asked", unused.id);
  if (earlier) records.put("asked", unused.id, { ...earlier, next });
}

export function respond(store: Store, request: RespondRequest, by: Holder | "link"): CommandResult {
  const asked = findAsked(store, request.safe_point_id);
  const approves = isApproval(asked, request.answer);
  if (by !== "link")
    requireAnswering(by.key, store, { approves, hasNote: asked.kind !== "question" && Boolean(request.answer.note) });
  if (by !== "link" && store.spec.request.approvals_by === "link" && approves) {
    throw new Refusal("link_required", "This session takes approvals only through the link that its webhook got.");
  }
  if (by === "link") countLinkAttempt(store, asked);
  if (asked.answer || asked.resumed) {
    if (isSameAnswer(asked, request.answer)) return { duplicate: true };
    throw new Refusal("safe_point_consumed", "This interrupt already has another answer.");
  }
  refuseUnlessWaitingAt(store, asked);
  const answer = readAnswer(asked, request.answer);
  store.commit(() => {
    const answered = recordAnswer(store, asked, answer, by);
    if (request.resume) leaveWaiting(store, answered);
  });
  return {};
}

export function resume(store: Store, safePointId: string, { key }: Holder): CommandResult {
  requireAnswering(key, store);
  const asked = findAsked(store, safePointId);
  if (asked.resumed) return { duplicate: true };
  refuseUnlessWaitingAt(store, asked);
  if (!asked.answer && (asked.kind === "question" || asked.kind === "approval")) {
    throw new Refusal("answer_required", `This ${asked.kind} has no answer yet. Send one to respond.`);
  }
  leaveWaiting(store, asked);
  return {};
}

export function startTakeover(store: Store, safePointId: string): void {
  const asked = findAsked(store, safePointId);
  countLinkAttempt(store, asked);
  refuseUnlessWaitingAt(store, asked);
  if (asked.kind !== "takeover" || asked.answer) throw new Refusal("invalid_state", "No takeover is asked for here.");
  if (!isTakenOver(store.state)) store.move({ is: "takeover_started" });
}

export function expireIfDue(store: Store): void {
  const { phase, limits } = store.state;
  if (phase.is !== "waiting_human" || Date.now() < phase.expiresAt) return;
  store.commit(() => {
    const asked = findAsked(store, phase.safePointId);
    store.records.put("asked", phase.safePointId, { ...asked, expired: true });
    const message = `No one ${asked.answer ? "resumed" : "answered"} within ${limits.wait_seconds} s (wait_seconds).`;
    failRun(store, { code: "human_timeout", message: `${message} Send a message to go on.`, retryable: true });
  });
}

export function findAsked(store: Pick<Store, "records">, safePointId: string): Asked {
  const asked = store.records.get("asked", safePointId);
  if (asked) return asked;
  throw new Refusal("stale_safe_point", "safe_point_id: the session has not waited there. Read its interrupt again.");
}

export function isWaitingAt(phase: RunPhase, safePointId: string): boolean {
  return phase.is === "waiting_human" && phase.safePointId === safePointId;
}

function refuseUnlessWaitingAt(store: Store, asked: Asked): void {
  expireIfDue(store);
  const { phase } = store.state;
  if (hasEnded(phase.is)) throw new Refusal("session_ended", `The session has ended (${phase.is}).`);
  if (!isWaitingAt(phase, asked.interrupt.safe_point_id)) {
    throw new Refusal("stale_safe_point", "safe_point_id: the session no longer waits there.");
  }
}

function countLinkAttempt(store: Pick<Store, "records">, asked: Asked): void {
  if (++asked.linkAttempts > LIMITS.link_attempts) {
    throw new Refusal("limit_reached", `A link takes ${LIMITS.link_attempts} attempts, and this one has had them.`);
  }
  store.records.put("asked", asked.interrupt.safe_point_id, asked);
}

/** A denial lets nothing through, so the key may always give one. */
function isApproval({ kind }: Asked, given: Record<string, unknown>): boolean {
  const isFalse = (value: unknown) => String(value).trim().toLowerCase() === "false";
  return kind === "approval" && !(isFalse(given.approved) && isFalse(given.happened ?? false));
}

function isSameAnswer(asked: Asked, given: Record<string, unknown>): boolean {
  try {
    return hashJson(readAnswer(asked, given)) === (asked.answer?.digest ?? hashJson({}));
  } catch {
    return false;
  }
}

function recordAnswer(
  store: Pick<Store, "commit" | "grants" | "move" | "progress" | "records" | "secrets" | "writes">,
  asked: Asked,
  answer: Answer,
  giver: Holder | "link",
): Asked {
  const by = giver === "link" ? giver : ("api" as const);
  const key =
    giver === "link"
      ? undefined
      : { key_id: giver.key?.id ?? `BELAY_API_KEYS#${giver.position}`, key_name: giver.key?.name };
  return store.commit(() => {
    const id = asked.interrupt.safe_point_id;
    const masked = { ...answer };
    for (const { name, type } of asked.fields) {
      if (type !== "secret" || answer[name] === undefined) continue;
      store.secrets.add({ name, value: String(answer[name]), domains: asked.host ? [asked.host] : [] });
      masked[name] = placeholderOf(name);
    }
    for (const { name, type } of asked.fields)
      if (type === "text" && answer[name]) masked[name] = store.secrets.shield(name, String(answer[name]), asked.host);
    const shown = store.secrets.redactAll(masked);
    const answered: Asked = {
      ...asked,
      answer: { shown, digest: hashJson(answer), by, at: new Date().toISOString(), key },
    };
    store.records.put("asked", id, answered);
    if (asked.kind === "approval") applyVerdict(store, asked, answer);
    store.move({ is: "takeover_ended" });
    store.progress({ kind: "answer", safe_point_id: id, answer: shown, answered_by: by, ...key });
    return answered;
  });
}

function applyVerdict({ writes, grants }: Pick<Store, "writes" | "grants">, asked: Asked, answer: Answer): void {
  const { grant, writeId, action, interrupt } = asked;
  if (writeId && (answer.approved || answer.happened))
    writes.resolve(writeId, answer.approved ? "allowed" : "happened");
  if (!grant) return;
  if (answer.approved) grants.add({ ...grant, id: interrupt.safe_point_id, actionId: action?.id });
  else if (action) writes.closeHeld(action.id, "denied");
  if (answer.always) grants.addStanding([grant]);
}

function leaveWaiting(store: Pick<Store, "commit" | "update" | "move" | "records">, asked: Asked): void {
  store.commit(() => {
    const id = asked.interrupt.safe_point_id;
    store.records.put("asked", id, { ...asked, resumed: true });
    store.records.remove("screenshot");
    store.update({ resumedId: id });
    store.move({ is: "resumed" });
  });
}
