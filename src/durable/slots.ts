import { DurableObject } from "cloudflare:workers";
import { closeBrowser } from "../browser/connection/launch.ts";
import { migrate } from "./database.ts";
import { configOf, type Env } from "./env.ts";
import { log } from "./log.ts";
import { type Reply, reach, toReply } from "./rpc.ts";
import type { Need } from "./slots/lease.ts";
import { LeaseTable } from "./slots/lease-table.ts";
import { LEASE_MIGRATIONS } from "./slots/tables.ts";

const NUDGE_AGAIN_MS = 1000;

/** The one object that counts running sessions and open browsers. */
export class Slots extends DurableObject<Env> {
  readonly #leases: LeaseTable;
  readonly #nudging = new Set<string>();
  #alarmAt = Infinity;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, LEASE_MIGRATIONS);
    this.#leases = new LeaseTable(ctx.storage.sql, configOf(env).settings);
  }

  /** A new session's first message, which a full queue refuses. */
  admit(need: Need) {
    return toReply(() => {
      this.#leases.admit(need);
      return this.#meet(need);
    });
  }

  need(need: Need) {
    return toReply(() => this.#meet(need));
  }

  /** For a session that can no longer say what it needs. */
  release(session: string) {
    return toReply(() => this.#drop(session));
  }

  position(session: string) {
    return toReply(() => this.#leases.position(session));
  }

  counts() {
    return toReply(() => this.#leases.counts());
  }

  /** Sessions hear of grants only from here: objects that call each other back run into a limit on depth. */
  override alarm(): void {
    const now = Date.now();
    this.#alarmAt = Infinity;
    const expired = this.#leases.expire(now);
    for (const id of this.#leases.spares.startClosing(now)) void this.#closeSpare(id);
    this.#wakeAt(this.#leases.grant(now));
    const unaware = this.#leases.unaware();
    if (unaware.length > 0) this.#wakeAt(now + NUDGE_AGAIN_MS);
    for (const session of [...expired, ...unaware]) void this.#nudge(session);
  }

  #meet(need: Need) {
    return this.ctx.storage.transactionSync(() => {
      const now = Date.now();
      this.#leases.update(need, now);
      const nextAt = this.#leases.grant(now);
      const lease = this.#leases.takeLease(need.session);
      this.#wakeAt(this.#leases.unaware().length > 0 ? now : nextAt);
      return lease;
    });
  }

  async #nudge(session: string): Promise<void> {
    if (this.#nudging.has(session)) return;
    this.#nudging.add(session);
    try {
      if (!(await reach<{ nudge(): Promise<Reply<boolean>> }>(this.env, "SESSION", session).nudge()))
        this.#drop(session);
    } catch (error) {
      log(session, "Slots could not reach the session", { error: String(error) });
    } finally {
      this.#nudging.delete(session);
    }
  }

  async #closeSpare(id: string): Promise<void> {
    await closeBrowser({ binding: this.env.BROWSER }, id);
    this.#leases.spares.remove(id);
    this.#wakeAt(Date.now());
  }

  #drop(session: string): void {
    this.#leases.drop(session);
    this.#wakeAt(Date.now());
  }

  #wakeAt(time: number): void {
    if (time >= this.#alarmAt) return;
    this.#alarmAt = time;
    // An alarm for this very moment can be lost when it is set inside `alarm()`.
    void this.ctx.storage.setAlarm(Math.max(time, Date.now() + 1));
  }
}
