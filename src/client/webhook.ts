import { Webhook } from "standardwebhooks";
import type { SessionEvent } from "../protocol/events.ts";
import type { Session } from "../protocol/session.ts";
import { BelayError } from "./error.ts";

export type WebhookEvent = SessionEvent & Pick<Session, "metadata">;

/** Gives the event in a webhook. `body` must be the request's body as it came, not parsed and written again. */
export function verifyWebhook(
  body: string | Uint8Array,
  headers: Headers | Record<string, string | string[] | undefined>,
  secret: string,
): WebhookEvent {
  const entries = headers instanceof Headers ? [...headers] : Object.entries(headers);
  const given = Object.fromEntries(entries.map(([name, value]) => [name.toLowerCase(), String(value ?? "")]));
  try {
    // Only the holder of the secret can have written it.
    return new Webhook(secret).verify(body, given) as WebhookEvent;
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : cause;
    throw new BelayError("bad_signature", `The webhook cannot be verified: ${reason}`, { cause });
  }
}
