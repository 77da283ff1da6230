import { OwnerFiles } from "../../../files/owner-files.ts";
import { Refusal } from "../../../protocol/errors.ts";
import { routinesOf } from "../../routines-stub.ts";
import { LEASE_MS, type Lease, type Need } from "../../slots/lease.ts";
import { registryOf, slotsOf } from "../../stubs.ts";
import { filePrefixOf } from "../browser/files.ts";
import { isErasing } from "../control/phases.ts";
import { chargeKey } from "../run/key-budget.ts";
import type { OutboxRow, SendResult } from "../storage/outbox.ts";
import { needOf } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { reportToBatch } from "./row-report.ts";
import { summaryOf } from "./view.ts";
import { sendWebhook } from "./webhook.ts";

const WEBHOOKS_AT_ONCE = 4;
const OTHER_KINDS = 6;
/** A queued session is nudged when its turn comes. Asking now and then covers a nudge that was lost. */
const ASK_AGAIN_MS = 10 * 60_000;

/** Delivers the outbox, at least once. Rows go out side by side, so one slow receiver holds up no other. */
export class OutboxSender {
  readonly #store: Store;
  readonly #onLease: (need: Need, lease: Lease) => void;
  readonly #underway = new Map<string, OutboxRow>();

  constructor(store: Store, onLease: (need: Need, lease: Lease) => void) {
    this.#store = store;
    this.#onLease = onLease;
  }

  get busy(): boolean {
    return this.#underway.size > 0;
  }

  flush(now: number): void {
    for (const row of this.#store.outbox.due(now, OTHER_KINDS + WEBHOOKS_AT_ONCE)) {
      const key = `${row.kind}:${row.id}`;
      const webhooks = [...this.#underway.values()].filter(({ kind }) => kind === "webhook").length;
      if (this.#underway.has(key) || (row.kind === "webhook" && webhooks >= WEBHOOKS_AT_ONCE)) continue;
      // The batch starts its next row on this news, and that row is to load the profile that this one saves.
      if (row.kind === "batch" && this.#store.outbox.undelivered().some(({ kind }) => kind === "profile")) continue;
      this.#underway.set(key, row);
      void this.#deliver(key, row);
    }
  }

  async #deliver(key: string, row: OutboxRow): Promise<void> {
    const result = await this.#send(row).catch((error): SendResult => {
      this.#store.log("A delivery failed and will be tried again", { to: row.kind, error: String(error) });
      const longestMs = row.kind === "slots" ? 5000 : 60_000;
      return { delivered: false, againInMs: Math.min(250 * 2 ** row.attempts, longestMs) };
    });
    this.#underway.delete(key);
    if (this.#store.erased) return;
    // Only failures in a row count toward the delay.
    this.#store.outbox.settle(result.delivered && row.kind !== "webhook" ? { ...row, attempts: -1 } : row, result);
    this.#store.notify();
  }

  async #send(row: OutboxRow): Promise<SendResult> {
    const { env, spec, state } = this.#store;
    const registry = registryOf(env, spec.owner);
    switch (row.kind) {
      case "webhook":
        return sendWebhook(this.#store, row);
      case "slots":
        return this.#tellSlots();
      case "registry":
        if (state.costToday) await chargeKey(this.#store);
        if (isErasing(state)) await registry.removeRun(summaryOf(this.#store));
        else await registry.putRun(summaryOf(this.#store), state.revision);
        break;
      case "profile":
        await this.#saveProfile();
        break;
      case "routine":
        await this.#tellRoutine();
        break;
      case "batch":
        await reportToBatch(this.#store);
        break;
      case "files":
        await new OwnerFiles(env.FILES, spec.owner).removeAll(filePrefixOf(spec));
        break;
    }
    return { delivered: true };
  }

  async #tellSlots(): Promise<SendResult> {
    const { env, spec, state } = this.#store;
    const need = { ...needOf(spec, state), version: state.revision };
    const lease = await slotsOf(env).need(need);
    if (!this.#store.erased) this.#onLease(need, lease);
    if (lease.slot || lease.browser) return { delivered: true, againInMs: LEASE_MS / 4 };
    return { delivered: true, againInMs: need.browser ? ASK_AGAIN_MS : undefined };
  }

  async #tellRoutine(): Promise<void> {
    const { env, spec, state, records } = this.#store;
    if (!spec.routine) return;
    const { id, version, learn, uniqueHash } = spec.routine;
    const news = { session: spec.id, ending: records.get("routineEnding"), isErased: isErasing(state) };
    const report = { routine: { id, version, learn, uniqueHash }, ...news };
    await this.#unlessRefused("The routine took no report", routinesOf(env, spec.owner).report(report));
  }

  /** A refusal would only come again, and would keep the session from being erased. */
  async #unlessRefused(message: string, sending: Promise<unknown>): Promise<void> {
    try {
      await sending;
    } catch (error) {
      if (!(error instanceof Refusal) || error.data.code === "unavailable") throw error;
      this.#store.log(message, { reason: error.message });
    }
  }

  async #saveProfile(): Promise<void> {
    const { env, spec, records } = this.#store;
    const saved = records.get("profile");
    if (!saved || !spec.request.profile) return;
    // Rows run side by side, and one that began with an older login must not put it back.
    const ifStill = records.get("loadedProfile");
    const saving = registryOf(env, spec.owner).putProfile(spec.request.profile, saved.state, saved.savedAt, ifStill);
    await this.#unlessRefused("The profile was not saved", saving);
  }
}
