// A fixture is gzipped JSON: the files of a service's state folder, and whatever its test needs to know of them.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";

const FOLDER = join(import.meta.dirname, "../../fixtures");

/** Never replaces a fixture. */
export function packFixture(name: string, state: string, facts: object): void {
  const files = readdirSync(state, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile() && !file.name.endsWith("-shm"))
    .map((file) => join(file.parentPath, file.name))
    .map((path) => [relative(state, path), readFileSync(path, "base64")]);
  const json = JSON.stringify({ ...facts, files: Object.fromEntries(files) });
  writeFileSync(join(FOLDER, name), gzipSync(json, { level: 9 }), { flag: "wx" });
}

/** `state` is a new folder, which the caller removes. */
export function unpackFixture(name: string) {
  const { files, ...facts } = JSON.parse(gunzipSync(readFileSync(join(FOLDER, name))).toString());
  const state = mkdtempSync(join(tmpdir(), "belay-stored-"));
  for (const [path, base64] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(state, path)), { recursive: true });
    writeFileSync(join(state, path), base64, "base64");
  }
  return { ...facts, state };
}
