// The commands that change a run's course without an interrupt to answer.

import { NO_USAGE } from "../../../agent/index.ts";
import { hashJson } from "../../../crypto/ids.ts";
import { Refusal } from "../../../protocol/errors.ts";
import type { Holder } from "../../../protocol/key-rights.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { MessageRequest } from "../../../protocol/requests.ts";
import type { CommandResult } from "../interrupts/interrupts.ts";
import { refuseUnlessCodeGoesOn } from "../run/code.ts";
import { refuseUnlessScriptGoesOn } from "../run/script.ts";
import type { Store } from "../storage/store.ts";
import { limitsOf } from "./check-request.ts";
import { requireAnswering, requireMessaging } from "./rights.ts";

export function pause(store: Store, { key }: Holder): CommandResult {
  requireAnswering(key, store);
  const { phase, pause } = store.state;
  const asked = phase.is === "waiting_human" ? store.records.get("asked", phase.safePointId) : undefined;
  if (hasEnded(phase.is)) throw new Refusal("session_ended", `The session has ended (${phase.is}).`);
  if (pause || asked?.kind === "pause") return { duplicate: true };
  store.update({ pause: true });
  return {};
}

export function sendMessage(store: Store, request: MessageRequest, key: string, sender: Holder): CommandResult {
  requireMessaging(sender.key, store, request);
  const { phase, inbox, lastSeq, limits: current } = store.state;
  const status = phase.is;
  const known = store.records.get("message", key);
  if (known === hashJson(request)) return { duplicate: true };
  if (known) {
    throw new Refusal("idempotency_conflict", "This Idempotency-Key came with another message.", {
      session_id: store.spec.id,
    });
  }
  if (status === "cancelled")
    throw new Refusal("session_ended", "A cancelled session takes no messages. Start a new one.");
  if (status === "completed" && store.spec.model === "script") {
    throw new Refusal(
      "invalid_state",
      `The ${store.spec.request.code ? "program" : "script"} has run to its end, and the session has no model to read a message.`,
    );
  }
  if (status === "error" && store.spec.model === "script") {
    if (store.spec.request.code) refuseUnlessCodeGoesOn(store);
    else refuseUnlessScriptGoesOn(store);
  }
  if (inbox.length >= LIMITS.unread_messages) {
    throw new Refusal("limit_reached", `${inbox.length} messages are still unread, which is the limit.`);
  }
  if (lastSeq >= LIMITS.events_per_session) {
    throw new Refusal("limit_reached", `A session holds ${LIMITS.events_per_session} events. Start a new one.`);
  }
  const limits = limitsOf(store.spec, store.settings, { ...(hasEnded(status) ? {} : current), ...request.limits });

  store.commit((state) => {
    store.records.put("message", key, hashJson(request));
    state.inbox.push(hasEnded(status) ? { followUp: request.text } : request.text);
    state.limits = limits;
    if (hasEnded(status)) {
      const spent = { steps: 0, seconds: 0, usage: NO_USAGE };
      store.update({ run: state.run + 1, recoveries: 0, spent });
      store.move({ is: "follow_up" });
    }
    store.progress({ kind: "message", from: "caller", text: store.secrets.redact(request.text) });
  });
  return {};
}
