import { closeBrowser } from "../../../browser/connection/launch.ts";
import { OwnerFiles } from "../../../files/owner-files.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import { browserSourceOf, configOf, type Env } from "../../env.ts";
import { log } from "../../log.ts";
import { registryOf, slotsOf } from "../../stubs.ts";
import { filePrefixOf } from "../browser/files.ts";
import { type Label, readLabel, writeLabel } from "../storage/label.ts";
import { Outbox } from "../storage/outbox.ts";
import { eraseAt } from "./phases.ts";

const LOOK_AGAIN_MS = { least: 60_000, most: 3_600_000 };

/**
 * A session that was sealed under a secret which the service no longer has. It gives up its slot and its browser, but
 * keeps its data until its owner or retention erases it, since the secret may be put back.
 */
export class UnreadableSession {
  readonly #storage: DurableObjectStorage;
  readonly #env: Env;
  #label: Label;
  #erased = false;

  constructor(id: string, storage: DurableObjectStorage, env: Env) {
    this.#storage = storage;
    this.#env = env;
    const blank = { id, owner: null, browser_id: null, keys: null, unreadable_at: null, ended_at: null };
    this.#label = readLabel(storage.sql) ?? blank;
  }

  get erased(): boolean {
    return this.#erased;
  }

  get owner(): string | null {
    return this.#label.owner;
  }

  /** The alarm goes on, so that the session resumes by itself once it can be read. */
  async wake(): Promise<void> {
    const [since, now] = [await this.#release(), Date.now()];
    const dueAt = eraseAt(this.#label.ended_at ?? since, configOf(this.#env).settings);
    if (now >= dueAt) return this.#erase();
    const delayMs = Math.min(Math.max(now - since, LOOK_AGAIN_MS.least), LOOK_AGAIN_MS.most);
    if (!this.#erased) await this.#storage.setAlarm(Math.min(dueAt, now + delayMs));
  }

  /** Returns false, and erases nothing, if the session is not this owner's. */
  async eraseFor(owner: string): Promise<boolean> {
    if (this.owner === null) await this.#findOwner([owner]);
    if (this.owner !== owner) return false;
    await this.#release();
    await this.#erase();
    return true;
  }

  /** Release 0.1.0 kept no label, so its sessions belong to the owner whose Registry lists them. */
  async #findOwner(owners: Iterable<string>): Promise<void> {
    for (const owner of owners) {
      const run = await registryOf(this.#env, owner).findRun(this.#label.id);
      if (run) return this.#note({ owner, ended_at: hasEnded(run.status) ? Date.parse(run.updated_at) : null });
    }
  }

  /** Returns since when the session has been unreadable. */
  async #release(): Promise<number> {
    const { id, browser_id, unreadable_at } = this.#label;
    if (unreadable_at !== null) return unreadable_at;
    const { BELAY_API_KEYS } = configOf(this.#env).settings;
    log(id, "The session was sealed under a secret that is not in BELAY_SECRET or BELAY_OLD_SECRETS");
    // If the secret comes back, the session must ask for its place again.
    new Outbox(this.#storage.sql).post("slots");
    if (browser_id) await closeBrowser(browserSourceOf(this.#env), browser_id);
    await slotsOf(this.#env).release(id);
    if (this.owner === null) await this.#findOwner(new Set(BELAY_API_KEYS.map(({ owner }) => owner)));
    const now = Date.now();
    this.#note({ unreadable_at: now });
    return now;
  }

  /** The storage goes last, so that an erasure which fails midway can be made again. */
  async #erase(): Promise<void> {
    const { id, owner } = this.#label;
    if (owner !== null) {
      await new OwnerFiles(this.#env.FILES, owner).removeAll(filePrefixOf({ id }));
      const registry = registryOf(this.#env, owner);
      const run = await registry.findRun(id);
      if (run) await registry.removeRun(run);
    }
    if (this.#erased) return;
    this.#erased = true;
    await Promise.all([this.#storage.deleteAlarm(), this.#storage.deleteAll()]);
  }

  #note(changes: Partial<Label>): void {
    this.#label = { ...this.#label, ...changes };
    if (!this.#erased) writeLabel(this.#storage.sql, this.#label);
  }
}
