import { DurableObject } from "cloudflare:workers";
import { Buffer } from "node:buffer";
import type { BatchListQuery } from "../protocol/batches.ts";
import type { Diagnosis } from "../protocol/doctor.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Key } from "../protocol/key-rights.ts";
import { LIMITS } from "../protocol/limits.ts";
import type { ProfileInfo, SessionSummary } from "../protocol/replies.ts";
import type { ListQuery } from "../protocol/requests.ts";
import type { SecretBody } from "../protocol/secrets.ts";
import type { StorageState } from "../protocol/storage-state.ts";
import { BATCH_INDEX_TABLE, BatchIndex } from "./batch-index.ts";
import { migrate } from "./database.ts";
import { diagnose } from "./doctor.ts";
import { configOf, type Env } from "./env.ts";
import { type DayCost, KEY_TABLES, KeyTable } from "./keys/key-table.ts";
import { RECORDS_TABLE, Records } from "./records.ts";
import { toReply } from "./rpc.ts";
import { RUN_INDEX_TABLES, RunIndex } from "./run-index.ts";
import { type CodeClaim, STORED_SECRETS_TABLES, StoredSecrets } from "./stored-secrets.ts";

const MIGRATIONS = [
  `${RUN_INDEX_TABLES} ${RECORDS_TABLE}
   CREATE TABLE profiles (name TEXT PRIMARY KEY, size INTEGER NOT NULL, updated_at TEXT NOT NULL);`,
  BATCH_INDEX_TABLE,
  STORED_SECRETS_TABLES,
  KEY_TABLES,
];

/** One owner's list of sessions, their profiles, their stored secrets and their scoped keys. */
export class Registry extends DurableObject<Env> {
  readonly #sql = this.ctx.storage.sql;
  readonly #runs = new RunIndex(this.#sql);
  readonly #batches = new BatchIndex(this.#sql);
  readonly #records = new Records<{ profile: StorageState; secret: SecretBody; key: Key }>(
    this.#sql,
    configOf(this.env).keyring,
  );
  readonly #secrets = new StoredSecrets(this.#sql, this.#records);
  readonly #keys = new KeyTable(this.#sql, this.#records);
  #diagnosis: Promise<Diagnosis> | undefined;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, MIGRATIONS);
  }

  putRun(summary: SessionSummary, version: number) {
    return this.#change(() => this.#runs.put(summary, version));
  }

  removeRun(summary: SessionSummary) {
    return this.#change(() => this.#runs.remove(summary));
  }

  findRun(id: string) {
    return toReply(() => this.#runs.find(id));
  }

  listRuns(query: ListQuery) {
    return toReply(() => this.#runs.list(query));
  }

  putBatch(id: string) {
    return toReply(() => this.#batches.put(id));
  }

  removeBatch(id: string) {
    return toReply(() => this.#batches.remove(id));
  }

  listBatches(query: BatchListQuery) {
    return toReply(() => this.#batches.list(query));
  }

  listProfiles() {
    return toReply(() => this.#sql.exec<ProfileInfo>("SELECT * FROM profiles ORDER BY name").toArray());
  }

  getProfile(name: string) {
    return toReply(() => this.#records.get("profile", name));
  }

  /** With the time of its last save, which is null if there is no such profile. */
  loadProfile(name: string) {
    return toReply(() => ({
      state: this.#records.get("profile", name),
      updatedAt: this.#findProfile(name)?.updated_at ?? null,
    }));
  }

  /**
   * The last save wins by `savedAt`, so one that is delivered late cannot undo a newer one. With `ifStill`, it is saved
   * only if that is still the time of its last save.
   */
  putProfile(name: string, state: StorageState, savedAt: number, ifStill?: string | null) {
    return this.#change((): ProfileInfo => {
      const info = {
        name,
        size: Buffer.byteLength(JSON.stringify(state)),
        updated_at: new Date(savedAt).toISOString(),
      };
      const old = this.#findProfile(name);
      if (ifStill !== undefined && ifStill !== (old?.updated_at ?? null))
        throw new Refusal("invalid_state", "The profile has been saved or deleted since it was loaded.");
      if (old && old.updated_at > info.updated_at) return old;
      if (info.size > LIMITS.profile_bytes) {
        throw new Refusal("too_large", `A profile may be at most ${LIMITS.profile_bytes} bytes.`);
      }
      if (!old && Number(this.#sql.exec("SELECT count(*) AS n FROM profiles").one().n) >= LIMITS.profiles_per_owner) {
        throw new Refusal("limit_reached", `An owner may keep ${LIMITS.profiles_per_owner} profiles. Delete one.`);
      }
      this.#sql.exec("REPLACE INTO profiles VALUES (?, ?, ?)", name, info.size, info.updated_at);
      this.#records.put("profile", name, state);
      return info;
    });
  }

  /** Returns whether there was one. */
  removeProfile(name: string) {
    return this.#change(() => {
      this.#records.remove("profile", name);
      return this.#sql.exec("DELETE FROM profiles WHERE name = ? RETURNING name", name).toArray().length > 0;
    });
  }

  listSecrets() {
    return toReply(() => this.#secrets.list());
  }

  /** For a session that is being created. No route may return these. */
  readSecrets(names: string[]) {
    return toReply(() => this.#secrets.read(names));
  }

  putSecret(name: string, secret: SecretBody) {
    return this.#change(() => this.#secrets.put(name, secret));
  }

  removeSecret(name: string) {
    return this.#change(() => this.#secrets.remove(name));
  }

  claimCode(claim: CodeClaim) {
    return this.#change(() => this.#secrets.claimCode(claim));
  }

  putKey(key: Key, hash: string) {
    return this.#change(() => this.#keys.put(key, hash));
  }

  openKey(by: { id: string } | { hash: string }) {
    return toReply(() => this.#keys.open(by));
  }

  listKeys() {
    return toReply(() => this.#keys.list());
  }

  removeKey(id: string) {
    return this.#change(() => this.#keys.remove(id));
  }

  chargeKey(id: string, cost?: DayCost) {
    return toReply(() => this.#keys.charge(id, cost));
  }

  /** Runs here because a session's work runs in an object too. Callers at the same time share one browser. */
  diagnose(origin: string) {
    this.#diagnosis ??= diagnose(this.env, origin).finally(() => {
      this.#diagnosis = undefined;
    });
    const diagnosis = this.#diagnosis;
    return toReply(() => diagnosis);
  }

  #findProfile(name: string): ProfileInfo | undefined {
    return this.#sql.exec<ProfileInfo>("SELECT * FROM profiles WHERE name = ?", name).toArray()[0];
  }

  #change<T>(work: () => T) {
    return toReply(() => this.ctx.storage.transactionSync(work));
  }
}
