// A session as its callers see it.
import type { Usage } from "../../../agent/entries.ts";
import { signLink } from "../../../crypto/links.ts";
import type { SessionEvent } from "../../../protocol/events.ts";
import type { Assignment, EventPage, SessionSummary } from "../../../protocol/replies.ts";
import type { PageQuery } from "../../../protocol/requests.ts";
import type { Interrupt, Session, TokenUsage } from "../../../protocol/session.ts";
import { browserOf, type Spec } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";

const DAY_MS = 86_400_000;
/** Longer than the longest wait for a person. Whole days, so that reading a session twice gives the same links. */
const READ_LINK_DAYS = 32;
const SUMMARY_TASK_CHARS = 1000;

/** `key` may approve, `runner` may only answer questions, and `reader` is a key that may answer nothing. */
export type Audience = "key" | "runner" | "reader" | "link" | "webhook";

/** In a takeover a person's writes need no approval, so its link is worth as much as an approval's. */
function mayAnswer({ request, key }: Spec, { kind }: Interrupt, audience: Audience): boolean {
  const isHarmless = kind === "question" || kind === "pause";
  if (audience === "webhook") return isHarmless || !key?.hidesLinks;
  return request.approvals_by === "any" && (audience === "key" || (audience === "runner" && isHarmless));
}

function toUrl({ settings, spec }: Pick<Store, "settings" | "spec">, path: string): string {
  return (settings.PUBLIC_URL ?? spec.origin).replace(/\/$/, "") + path;
}

function showInterrupt(
  store: Pick<Store, "settings" | "spec" | "keyring">,
  interrupt: Interrupt,
  audience: Audience,
): Interrupt {
  if (!mayAnswer(store.spec, interrupt, audience)) return interrupt;
  const link = {
    sessionId: store.spec.id,
    subject: interrupt.safe_point_id,
    expiresAt: Date.parse(interrupt.expires_at),
  };
  return { ...interrupt, respond_url: toUrl(store, signLink(store.keyring, "answer", link)) };
}

/** Links are never stored: each is signed as it is read, for those who may have it. */
export function showEvent(
  store: Pick<Store, "settings" | "spec" | "keyring">,
  event: SessionEvent,
  audience: Audience,
): SessionEvent {
  return event.type === "interrupt" ? { ...event, data: showInterrupt(store, event.data, audience) } : event;
}

export function listEvents(
  store: Pick<Store, "settings" | "spec" | "keyring" | "records" | "state">,
  { after, limit }: PageQuery,
  audience: Audience,
): EventPage {
  const events = [...store.records.range("event", after + 1, after + limit)];
  return {
    events: events.map((event) => showEvent(store, event, audience)),
    has_more: after + limit < store.state.lastSeq,
  };
}

export function showUsage({ inputTokens, cachedInputTokens, outputTokens, costUsd }: Usage): TokenUsage {
  return {
    input_tokens: inputTokens,
    cached_input_tokens: cachedInputTokens,
    output_tokens: outputTokens,
    cost_usd: costUsd === null ? null : Number(costUsd.toFixed(8)),
  };
}

function basicsOf({ spec, state, secrets }: Pick<Store, "spec" | "state" | "secrets">) {
  const openSeconds = state.browser.is === "none" ? 0 : (Date.now() - state.browser.since) / 1000;
  return {
    id: spec.id,
    status: state.phase.is,
    task: secrets.redactAll(spec.request.task ?? null),
    model: spec.model,
    run: state.run,
    step: state.step,
    created_at: spec.createdAt,
    updated_at: new Date(state.updatedAt).toISOString(),
    metadata: spec.request.metadata,
    url: state.url,
    usage: { ...showUsage(state.usage), browser_seconds: Number((state.browserSeconds + openSeconds).toFixed(1)) },
  };
}

export function summaryOf(store: Pick<Store, "spec" | "state" | "secrets">): SessionSummary {
  const basics = basicsOf(store);
  const { phase } = store.state;
  const success = phase.is === "completed" ? phase.result.success : null;
  return { ...basics, task: basics.task?.slice(0, SUMMARY_TASK_CHARS) ?? null, success };
}

export function assignmentOf({ spec, secrets }: Pick<Store, "spec" | "secrets">): Assignment {
  const { task, start_url, instructions, code, script, input } = spec.request;
  return secrets.redactAll({ task, start_url, instructions, code, script, input });
}

export function viewOf(store: Store, audience: Audience, queuePosition: number | null): Session {
  const { spec, state, keyring } = store;
  const { phase } = state;
  const asked = phase.is === "waiting_human" ? store.records.get("asked", phase.safePointId) : undefined;
  const expiresAt = (Math.floor(Date.now() / DAY_MS) + READ_LINK_DAYS) * DAY_MS;
  const link = { sessionId: spec.id, subject: spec.nonce, expiresAt };
  return {
    ...basicsOf(store),
    routine: spec.routine ? { name: spec.routine.name, version: spec.routine.version } : null,
    batch_id: spec.batch?.id ?? null,
    last_seq: state.lastSeq,
    queue_position: phase.is === "queued" ? queuePosition : null,
    writes_in_doubt: store.writes.doubts().length,
    browser: browserOf(state),
    safe_point: state.safePoint,
    interrupt: asked ? showInterrupt(store, { ...asked.interrupt, answered: Boolean(asked.answer) }, audience) : null,
    files: state.files,
    result: phase.is === "completed" ? phase.result : null,
    error: phase.is === "error" ? phase.error : null,
    // A link cannot renew itself.
    links:
      audience === "link"
        ? { events: "", watch: "" }
        : {
            events: toUrl(store, signLink(keyring, "events", link)),
            watch: toUrl(store, signLink(keyring, "watch", link)),
          },
  };
}
