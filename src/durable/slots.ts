import { DurableObject } from "cloudflare:workers";
import { CLAIMS_MIGRATIONS, Claims, type Need } from "./claims.ts";
import { migrate } from "./database.ts";
import { configOf, type Env, sessionOf, toReply } from "./env.ts";
import { log } from "./log.ts";

const NUDGE_AGAIN_MS = 1000;

/** The one object that counts running sessions and open browsers. */
export class Slots extends DurableObject<Env> {
  readonly #claims: Claims;
  readonly #nudging = new Set<string>();
  #alarmAt = Infinity;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, CLAIMS_MIGRATIONS);
    this.#claims = new Claims(ctx.storage.sql, configOf(env).settings);
  }

  /** A new session's first message, which a full queue refuses. */
  admit(need: Need) {
    return toReply(() => {
      this.#claims.admit(need.session);
      return this.#meet(need);
    });
  }

  need(need: Need) {
    return toReply(() => this.#meet(need));
  }

  position(session: string) {
    return toReply(() => this.#claims.position(session));
  }

  counts() {
    return toReply(() => this.#claims.counts());
  }

  /** Sessions hear of grants only from here: objects that call each other back run into a limit on depth. */
  override alarm(): void {
    const now = Date.now();
    this.#alarmAt = Infinity;
    const expired = this.#claims.expire(now);
    this.#wakeAt(this.#claims.grant(now));
    const unaware = this.#claims.unaware();
    if (unaware.length > 0) this.#wakeAt(now + NUDGE_AGAIN_MS);
    for (const session of [...expired, ...unaware]) void this.#nudge(session);
  }

  #meet(need: Need) {
    return this.ctx.storage.transactionSync(() => {
      const now = Date.now();
      this.#claims.update(need, now);
      const nextAt = this.#claims.grant(now);
      const lease = this.#claims.takeLease(need.session);
      this.#wakeAt(this.#claims.unaware().length > 0 ? now : nextAt);
      return lease;
    });
  }

  async #nudge(session: string): Promise<void> {
    if (this.#nudging.has(session)) return;
    this.#nudging.add(session);
    try {
      if (await sessionOf(this.env, session).nudge()) return;
      this.#claims.drop(session);
      this.#wakeAt(Date.now());
    } catch (error) {
      log(session, "Slots could not reach the session", { error: String(error) });
    } finally {
      this.#nudging.delete(session);
    }
  }

  #wakeAt(time: number): void {
    if (time >= this.#alarmAt) return;
    this.#alarmAt = time;
    // An alarm for this very moment can be lost when it is set inside `alarm()`.
    void this.ctx.storage.setAlarm(Math.max(time, Date.now() + 1));
  }
}
