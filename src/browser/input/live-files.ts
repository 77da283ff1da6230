// The files that a person chooses in a takeover. They come in pieces, go to the page, and are never stored.
import { Buffer } from "node:buffer";
import { LIMITS } from "../../protocol/limits.ts";
import type { Browser } from "../browser.ts";
import { findChooser, sendFiles, sizeOf } from "../files/give.ts";
import { ask, unlessBlocked } from "../tabs/ask.ts";
import { isObstacle } from "./mouse.ts";

export class LiveFiles {
  #files: { name: string; size: number; pieces: Uint8Array[] }[] = [];

  add({ index, name, base64 }: { index: number; name: string; base64: string }): void {
    const piece = Buffer.from(base64, "base64");
    const file = this.#files[index] ?? { name, size: 0, pieces: [] };
    this.#files[Math.min(index, this.#files.length)] = file;
    file.size += piece.length;
    if (sizeOf(this.#files) <= LIMITS.upload_bytes) file.pieces.push(piece);
  }

  /** `sizes` are those that the person's browser has read. Throws what the person should be told. */
  async give(browser: Browser, sizes: number[]): Promise<void> {
    const files = this.#files.splice(0);
    const tab = browser.tabs.active;
    const finding = tab && findChooser(tab);
    if (tab) tab.chooser = undefined;
    const receiver = await finding;
    if (sizes.length === 0) return;
    if (!receiver) throw new Error("The page no longer asks for a file.");
    if (sizeOf(files) > LIMITS.upload_bytes) throw new Error(`An upload may have ${LIMITS.upload_bytes} bytes.`);
    if (String(sizes) !== String(files.map(({ size }) => size))) throw new Error("Part of it was lost. Try again.");
    const { frame, id } = receiver;
    const opened = files.map((file) => ({ ...file, open: async () => new Blob(file.pieces).stream() }));
    const given = await sendFiles(frame, opened, browser.uploadMemory);
    const outcome = await ask(frame, "giveFiles", id, given, false).catch(unlessBlocked);
    if (outcome && isObstacle(outcome)) throw new Error(`The page did not take it: ${outcome.obstacle}`);
  }
}
