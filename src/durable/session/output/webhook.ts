import { Webhook } from "standardwebhooks";
import { within } from "../../../agent/index.ts";
import { isPrivateHost } from "../../../browser/gate/private-address.ts";
import type { Delivery } from "../../../protocol/replies.ts";
import type { Settings } from "../../../protocol/settings.ts";
import type { OutboxRow, SendResult } from "../storage/outbox.ts";
import type { Store } from "../storage/store.ts";
import { toSlackMessage } from "./slack.ts";
import { showEvent } from "./view.ts";

const RETRY_SECONDS = [2, 10, 60, 300, 1800, 7200, 18_000, 36_000];
/** Standard Webhooks: the receiver wants no further attempt. */
const GONE = 410;
const TIMEOUT_SECONDS = 15;

export function mayReach(url: string, settings: Settings): boolean {
  return settings.ALLOW_PRIVATE_HOSTS || !isPrivateHost(new URL(url).hostname);
}

/** Receivers drop repeats by this id, so it differs even for a session that reuses an erased one's id. */
function webhookId({ spec }: Pick<Store, "spec">, seq: number): string {
  return `msg_${spec.id}_${Date.parse(spec.createdAt).toString(36)}_${seq}`;
}

export async function sendWebhook(
  store: Pick<Store, "settings" | "spec" | "keyring" | "records" | "secrets">,
  { id: seq, attempts }: OutboxRow,
): Promise<SendResult> {
  const { webhook, metadata, task } = store.spec.request;
  const event = store.records.get("event", seq);
  if (!webhook || !event || !mayReach(webhook.url, store.settings)) {
    return { delivered: false, outcome: "refused: a private address" };
  }
  const shown = showEvent(store, event, "webhook");
  const isSlack = webhook.format === "slack";
  const body = JSON.stringify(
    isSlack ? toSlackMessage(shown, store.secrets.redactAll(task ?? null)) : { ...shown, metadata },
  );
  const [id, now] = [webhookId(store, seq), new Date()];
  const headers = {
    "content-type": "application/json",
    "user-agent": "Belay",
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    ...(webhook.secret && { "webhook-signature": new Webhook(webhook.secret).sign(id, now, body) }),
  };
  const { status, outcome, retryAfter = 0 } = await post(webhook.url, { headers, body });
  const delivered = status !== undefined && status >= 200 && status < 300;
  const planned = delivered || status === GONE ? undefined : RETRY_SECONDS[attempts];
  const seconds = planned && Math.min(Math.max(planned, retryAfter), Math.max(...RETRY_SECONDS));
  return { delivered, outcome, againInMs: seconds && seconds * 1000 };
}

function post(url: string, request: RequestInit) {
  return within(TIMEOUT_SECONDS * 1000).run(async (signal) => {
    try {
      const { status, headers, body } = await fetch(url, { ...request, method: "POST", redirect: "manual", signal });
      await body?.cancel();
      return { status, outcome: `HTTP ${status}`, retryAfter: Number(headers.get("retry-after")) || 0 };
    } catch {
      return { outcome: signal.aborted ? `no answer in ${TIMEOUT_SECONDS} s` : "no connection" };
    }
  });
}

export function listDeliveries(store: Pick<Store, "spec" | "records" | "outbox">): Delivery[] {
  return store.outbox.webhooks().map(({ id: seq, due_at, attempts, outcome, delivered }) => ({
    id: webhookId(store, seq),
    seq,
    type: store.records.get("event", seq)?.type ?? "",
    status: delivered ? "delivered" : due_at === null ? "failed" : "pending",
    attempts,
    last_outcome: outcome,
    next_attempt_at: due_at === null ? null : new Date(due_at).toISOString(),
  }));
}
