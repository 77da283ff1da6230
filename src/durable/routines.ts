import { DurableObject } from "cloudflare:workers";
import { type Holder, requireScope } from "../protocol/key-rights.ts";
import type { CreateRequest } from "../protocol/requests.ts";
import type { RoutineRequest } from "../protocol/routines.ts";
import { migrate } from "./database.ts";
import { configOf, type Env } from "./env.ts";
import { requireListedLogins, tighten } from "./keys/policy.ts";
import { hasCode, isUnchanged, readDefinition } from "./routines/definition.ts";
import { MIGRATIONS, RoutineStore } from "./routines/routine-store.ts";
import type { RunReport } from "./routines/run.ts";
import { claimUniqueInput, prepareRun, startRepair, takeReport, type UniqueClaim } from "./routines/runs.ts";
import type { Repair } from "./routines/session-table.ts";
import { addByCaller, chooseVersion } from "./routines/versions.ts";
import { listRoutines, listVersions, showRoutine } from "./routines/view.ts";
import { type Reply, reach, toReply } from "./rpc.ts";
import { checkRequest } from "./session/control/check-request.ts";

/** One owner's routines. */
export class Routines extends DurableObject<Env> {
  readonly #store = new RoutineStore(this.ctx.storage.sql, configOf(this.env).keyring);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, MIGRATIONS);
  }

  /** `source` is the request of the session that `from_session` names. */
  put({ owner, key }: Holder, name: string, body: RoutineRequest, source?: CreateRequest) {
    return toReply(async () => {
      const store = this.#store;
      const findCurrent = () => (store.find(name) ? store.open(name) : undefined);
      const before = findCurrent()?.definition;
      const given = readDefinition(body, source, before);
      requireListedLogins(key, given);
      if (given.webhook && given.webhook.url !== before?.webhook?.url)
        requireScope(key, ["approve"], "A routine's webhook gets the links that approve, so choosing it");
      // Other keys run it too, so the policy has to be part of it.
      const definition = tighten(key?.policy ?? {}, given);
      await checkRequest(this.env, owner, definition, { mayLackModel: true });
      this.#transact(() => {
        const current = findCurrent();
        if (current && isUnchanged(definition, current.definition, current.facts)) return;
        const routine = current?.routine ?? store.create(name);
        const origin = { session_id: body.from_session ?? null, created_at: new Date().toISOString() };
        store.saveVersions(
          routine,
          addByCaller(routine.versions, { ...origin, hasCode: hasCode(definition) }),
          definition,
        );
      });
      return showRoutine(store, name);
    });
  }

  /** Takes "name" or "name@3". */
  read(reference: string) {
    return toReply(() => showRoutine(this.#store, reference));
  }

  list() {
    return toReply(() => listRoutines(this.#store));
  }

  listVersions(name: string) {
    return toReply(() => listVersions(this.#store, name));
  }

  use(name: string, version: number) {
    return toReply(() => {
      const { routine } = this.#store.open(`${name}@${version}`);
      this.#transact(() => this.#store.saveVersions(routine, chooseVersion(routine.versions, version)));
      return showRoutine(this.#store, name);
    });
  }

  remove(name: string) {
    return toReply(() => this.#transact(() => this.#store.remove(name)));
  }

  // The rest is for sessions.

  prepareRun(request: CreateRequest) {
    return toReply(() => prepareRun(this.#store, request, configOf(this.env).settings));
  }

  claimUniqueInput(claim: UniqueClaim) {
    const sessionExists = (id: string) => reach<{ nudge(): Promise<Reply<boolean>> }>(this.env, "SESSION", id).nudge();
    return toReply(() => claimUniqueInput(this.#store, claim, { transact: this.#transact, sessionExists }));
  }

  startRepair(repair: Repair) {
    return toReply(() => startRepair(this.#store, repair));
  }

  report(report: RunReport) {
    return toReply(() => this.#transact(() => takeReport(this.#store, report)));
  }

  readonly #transact = <T>(work: () => T): T => this.ctx.storage.transactionSync(work);
}
