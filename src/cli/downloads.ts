import { accessSync, constants, createWriteStream, existsSync, mkdirSync } from "node:fs";
import { join, parse } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Belay, Session } from "../client/index.ts";
import { onFile } from "./files.ts";
import { toLine } from "./print.ts";

/** Comes before the task does anything: a caller who is refused afterwards would mend the flag and order again. */
export function prepareFolder(folder: string): void {
  onFile(folder, () => {
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
  });
}

/** A file system limits a name to 255 bytes, however few characters they hold. */
function cutToBytes(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}

/** A site chooses the names, so none may leave the folder, hide itself or replace a file. */
export async function saveFiles(belay: Belay, { files }: Session, folder: string): Promise<void> {
  for (const file of files) {
    const parts = parse(toLine(file.name, 255).replace(/^\.|[/\\:*?"<>|]/g, "_") || "download");
    const [name, ext] = [cutToBytes(parts.name, 220), cutToBytes(parts.ext, 25)];
    let path = join(folder, name + ext);
    for (let copy = 2; existsSync(path); copy++) path = join(folder, `${name} (${copy})${ext}`);
    const { body } = await belay.downloadFile(file.id);
    await pipeline(body ?? [], createWriteStream(path, { flags: "wx" }));
    console.error(`Saved ${path}`);
  }
}
