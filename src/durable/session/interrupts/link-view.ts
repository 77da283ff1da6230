// What the holder of an interrupt's link is shown.
import { signLink } from "../../../crypto/links.ts";
import type { Asked } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { findAsked, isWaitingAt } from "./interrupts.ts";

type Session = Pick<Store, "spec" | "state" | "records" | "secrets" | "grants" | "keyring">;

export function describeAsked(session: Session, safePointId: string) {
  const asked = findAsked(session, safePointId);
  const { interrupt, answer, resumed, expired } = asked;
  const { phase } = session.state;
  const isDue = Date.now() >= Date.parse(interrupt.expires_at);
  const ending = expired ? "expired" : phase.is === "cancelled" ? "cancelled" : "ended";
  const state =
    answer || resumed ? toVerdict(asked) : isWaitingAt(phase, safePointId) ? (isDue ? "expired" : "open") : ending;
  const isUnused = session.grants.list().some(({ id }) => id === safePointId);
  return {
    state: state as typeof state,
    interrupt,
    task: session.secrets.redactAll(session.spec.request.task ?? null),
    owner: session.spec.owner,
    screenshot: state === "open" && Boolean(session.records.get("screenshot")),
    answered: answer && { at: answer.at, by: answer.by },
    /** What was approved has yet to be sent, and may be asked about again. */
    isPending: isUnused && (phase.is === "queued" || phase.is === "running"),
    nextPath: findNextPath(session, asked),
  } as const;
}

function toVerdict({ kind, answer, lapsed, next }: Asked) {
  if (kind !== "approval") return ({ question: "answered", takeover: "handed_back", pause: "resumed" } as const)[kind];
  if (answer?.shown.happened) return "happened";
  if (!answer?.shown.approved) return "denied";
  return next ? "changed" : lapsed ? "lapsed" : "approved";
}

/** Whoever approved through a link is asked again through it, if the same thing has changed. */
function findNextPath({ records, spec, keyring }: Session, { next, answer }: Asked): string | undefined {
  const asked = next && answer?.by === "link" ? records.get("asked", next) : undefined;
  if (!asked) return undefined;
  const { safe_point_id: subject, expires_at } = asked.interrupt;
  return signLink(keyring, "answer", { sessionId: spec.id, subject, expiresAt: Date.parse(expires_at) });
}
