import { DurableObject } from "cloudflare:workers";
import { within } from "../agent/index.ts";
import type { RowsQuery } from "../protocol/batches.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Holder } from "../protocol/key-rights.ts";
import { admitBatch, type BatchCreation, chooseKeyId, isSameRequest, requireRetrying } from "./batch/admit.ts";
import { cancelBatch, hearOfSession, retryBatch, shareGrants, startErasing } from "./batch/changes.ts";
import { Driver } from "./batch/driver.ts";
import type { RowReport } from "./batch/outcome.ts";
import { BatchStore } from "./batch/store.ts";
import { listRows, viewBatch } from "./batch/view.ts";
import { schemaVersion } from "./database.ts";
import type { Env } from "./env.ts";
import { logAbout } from "./log.ts";
import { findRoutine } from "./routines-stub.ts";
import { toReply } from "./rpc.ts";
import type { Wait } from "./session/control/supervisor.ts";

const ERASE_WAIT_MS = 10_000;
const ALARM_RETRY_MS = 10_000;

/** One batch. This class only checks who asks, and hands each call to a module under ./batch. */
export class Batch extends DurableObject<Env> {
  #driver: Driver | undefined;

  create(creation: BatchCreation, wait: Wait) {
    return toReply(async () => {
      const first = this.#find() ? undefined : await admitBatch(this.env, creation);
      // Another request with the same key may have come while this one was being admitted.
      const isNew = first !== undefined && !this.#find();
      if (isNew) {
        this.#driver = new Driver(new BatchStore(this.ctx.storage, this.env, first));
        this.#driver.wakeAt(Date.now());
      }
      if (this.#find()?.store.state.status === "erasing")
        throw new Refusal("unavailable", "This key's batch is being deleted. Try again.");
      const store = this.#open(creation.owner);
      if (!isNew && !(await isSameRequest(this.env, creation, store.records.get("digests") ?? [])))
        throw new Refusal("idempotency_conflict", `This Idempotency-Key came with another body, for ${creation.id}.`);
      return { isNew, batch: await viewBatch(store, wait) };
    });
  }

  read(owner: string, wait: Wait) {
    return toReply(() => viewBatch(this.#open(owner), wait));
  }

  rows(reader: Holder, query: RowsQuery) {
    return toReply(() => listRows(this.#open(reader.owner), query, reader));
  }

  fields(owner: string) {
    return toReply(() => {
      const { records } = this.#open(owner);
      return { input: records.get("inputFields") ?? [], data: records.get("dataFields") ?? [] };
    });
  }

  retry({ owner, key }: Holder, wait: Wait) {
    return toReply(async () => {
      requireRetrying(key, this.#open(owner).state);
      const routine = await findRoutine(this.env, owner, this.#open(owner).state.routine);
      const keyId = await chooseKeyId(this.env, this.#open(owner).state, key);
      const store = this.#open(owner);
      if (keyId !== store.state.keyId) store.commit((state) => Object.assign(state, { keyId }));
      retryBatch(store, routine);
      return viewBatch(store, wait);
    });
  }

  cancel(owner: string, wait: Wait) {
    return toReply(() => {
      const store = this.#open(owner);
      cancelBatch(store);
      return viewBatch(store, wait);
    });
  }

  erase(owner: string) {
    return toReply(async () => {
      const store = this.#open(owner);
      startErasing(store);
      await within(ERASE_WAIT_MS).until(store, () => store.erased);
    });
  }

  /** From a row's session, which gets back the approvals that hold for the whole batch. */
  report(report: RowReport) {
    return toReply(() => {
      const store = this.#find()?.store;
      if (store?.sessionIdOf(report.index) !== report.session.id || store.state.status === "erasing") return [];
      const grants = shareGrants(store, report.grants);
      hearOfSession(store, report);
      return grants;
    });
  }

  /** The runtime gives a failing alarm up after six tries, so this one never fails. */
  override async alarm(): Promise<void> {
    try {
      this.#find()?.advance();
    } catch (error) {
      logAbout({ batch_id: this.ctx.id.name }, "The batch could not advance", { error: Object(error).stack });
      await this.ctx.storage.setAlarm(Date.now() + ALARM_RETRY_MS);
    }
  }

  #find(): Driver | undefined {
    if (this.#driver?.store.erased) this.#driver = undefined;
    if (!this.#driver && schemaVersion(this.ctx.storage) > 0)
      this.#driver = new Driver(new BatchStore(this.ctx.storage, this.env));
    return this.#driver;
  }

  /** Another owner's batch is no different from none. */
  #open(owner: string): BatchStore {
    const store = this.#find()?.store;
    if (store?.state.owner === owner && store.state.status !== "erasing") return store;
    throw new Refusal("not_found", "There is no such batch.");
  }
}
