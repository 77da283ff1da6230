import { Buffer } from "node:buffer";
import type { FileStore } from "../../../browser/browser.ts";
import { ignore } from "../../../browser/connection/cdp.ts";
import type { SavedFile } from "../../../browser/files/saved-text.ts";
import { type FileSource, OwnerFiles } from "../../../files/owner-files.ts";
import { Refusal } from "../../../protocol/errors.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { FileInfo } from "../../../protocol/session.ts";
import { isErasing } from "../control/phases.ts";
import type { Spec } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";

/** All that a session puts in R2 has an id that starts so, and erasing it misses nothing that a crash left behind. */
export function filePrefixOf({ id }: Pick<Spec, "id">): string {
  return `file_${id.slice("ses_".length)}_`;
}

/** A session's share of R2: the files that it was given, its downloads, its saved files and its screenshots. */
export class Files implements FileStore {
  readonly #store: Store;
  readonly #ownerFiles: OwnerFiles;
  #uploads = 0;
  #wanted: { step: number; take(): Promise<string | undefined> } | undefined;
  #shooting: Promise<void> | undefined;

  constructor(store: Store) {
    this.#store = store;
    this.#ownerFiles = new OwnerFiles(store.env.FILES, store.spec.owner);
  }

  /** Erasing waits for this, or a late upload would outlive the session. */
  get busy(): boolean {
    return this.#uploads > 0;
  }

  list(): FileInfo[] {
    return [...this.#store.spec.inputFiles, ...this.#store.state.files];
  }

  async open(idOrName: string) {
    const file = this.list().findLast(({ id, name }) => id === idOrName || name === idOrName);
    const stored = file && (await this.#ownerFiles.open(file.id));
    return stored && { ...stored, isGiven: this.#store.spec.inputFiles.includes(file) };
  }

  async save(name: string, body: ReadableStream<Uint8Array>, source?: FileSource): Promise<FileInfo> {
    this.#checkRoom();
    const file = await this.#uploadFile(this.#store.secrets.redact(name).slice(0, LIMITS.name_chars), body, source);
    this.#store.commit((state) => state.files.push(file));
    return file;
  }

  findSaved(name: string): SavedFile | undefined {
    return this.#store.records.get("savedFile", name);
  }

  /** Each version has an id of its own, so a crash before `keep` leaves the file as it was. */
  stage(name: string, body: ReadableStream<Uint8Array>): Promise<FileInfo> {
    if (!this.findSaved(name)) this.#checkRoom();
    return this.#uploadFile(name, body);
  }

  /** Called in the commit that holds the result of the `save_file`. */
  keep(saved: SavedFile): void {
    const store = this.#store;
    const oldId = this.findSaved(saved.file.name)?.file.id;
    store.commit((state) => {
      const at = state.files.findIndex(({ id }) => id === oldId);
      state.files[at < 0 ? state.files.length : at] = saved.file;
      store.records.put("savedFile", saved.file.name, saved);
    });
    // After the commit, which may yet roll back. What a crash leaves here is erased with the session.
    queueMicrotask(() => {
      if (oldId && !store.state.files.some(({ id }) => id === oldId)) this.#ownerFiles.remove(oldId).catch(ignore);
    });
  }

  /** Runs beside the next step. Of the steps that pass while one is being taken, only the last gets its own. */
  keepScreenshot(take: () => Promise<string | undefined>): void {
    this.#wanted = { step: this.#store.state.step, take };
    this.#shooting ??= this.#shoot();
  }

  /** The last page of a run is the one that people look for, so the browser stays until this resolves. */
  async finishScreenshots(): Promise<void> {
    await this.#shooting;
  }

  async readScreenshot(name: string): Promise<Uint8Array> {
    const file = await this.#ownerFiles.open(this.#screenshotId(name));
    if (!file) throw new Refusal("not_found", "The session has no such screenshot.");
    return this.#store.keyring.open(await new Response(file.body).bytes());
  }

  async #shoot(): Promise<void> {
    for (let wanted = this.#wanted; wanted; wanted = this.#wanted) {
      this.#wanted = undefined;
      const jpeg = await wanted.take().catch(ignore);
      if (jpeg && !isErasing(this.#store.state)) void this.#storeScreenshot(wanted.step, jpeg);
    }
    this.#shooting = undefined;
  }

  async #storeScreenshot(step: number, jpeg: string): Promise<void> {
    const { keyring, records } = this.#store;
    const name = `${step}.jpg`;
    try {
      await this.#upload(
        this.#screenshotId(name),
        name,
        new Blob([keyring.seal(Buffer.from(jpeg, "base64"))]).stream(),
      );
      const record = this.#store.erased ? undefined : records.get("step", step);
      if (record) records.put("step", step, { ...record, screenshot: name });
    } catch (error) {
      this.#store.log("A screenshot was not kept", { step, error: String(error) });
    }
  }

  #checkRoom(): void {
    if (this.#store.state.files.length >= LIMITS.files_per_session) {
      throw new Error(`A session keeps at most ${LIMITS.files_per_session} downloads and saved files.`);
    }
  }

  #uploadFile(name: string, body: ReadableStream<Uint8Array>, source?: FileSource): Promise<FileInfo> {
    // Short, since the model pays for it each time that it is shown.
    return this.#upload(filePrefixOf(this.#store.spec) + crypto.randomUUID().slice(0, 8), name, body, source);
  }

  #screenshotId(name: string): string {
    return `${filePrefixOf(this.#store.spec)}step_${name.replace(/\.jpg$/, "")}`;
  }

  async #upload(id: string, name: string, body: ReadableStream<Uint8Array>, source?: FileSource): Promise<FileInfo> {
    if (isErasing(this.#store.state)) throw new Error("The session is being erased.");
    this.#uploads++;
    try {
      return await this.#ownerFiles.save(id, name, body, source);
    } finally {
      this.#uploads--;
      if (isErasing(this.#store.state)) this.#store.commit(() => this.#store.outbox.post("files"));
    }
  }
}
