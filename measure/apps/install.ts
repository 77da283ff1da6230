// Puts the applications' programs into a cache, once. Nothing is installed on the system.
import { copyFileSync, existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync, renameSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { CACHE } from "../../src/cli/local/paths.ts";
import { runProgram } from "./processes.ts";

const APPS_CACHE = resolve(process.env.BELAY_APPS_CACHE?.trim() || join(CACHE, "apps"));

/** The folder gets its name only when it is whole, so an install that was cut short starts again. */
export async function installOnce(name: string, install: (folder: string) => Promise<unknown>): Promise<string> {
  const folder = join(APPS_CACHE, name);
  if (existsSync(folder)) return folder;
  console.error(`Installing ${name} into ${folder} (once)…`);
  const partial = `${folder}.partial`;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial, { recursive: true });
  await install(partial);
  renameSync(partial, folder);
  return folder;
}

/** Unpacks Debian's packages, and those of their dependencies that the system lacks, under `root`. */
export async function unpackDebs(root: string, names: string[]): Promise<void> {
  const archives = join(root, "archives");
  mkdirSync(join(archives, "partial"), { recursive: true });
  const settings = ["-o", "Debug::NoLocking=1", "-o", `Dir::Cache::archives=${archives}`];
  const flags = ["--yes", "-qq", "--download-only", "--reinstall", "--no-install-recommends"];
  await runProgram("apt-get", ["install", ...flags, ...settings, ...names]).catch((error) => {
    throw new Error(`${error.message}\nThis needs Debian 12 with its package lists, which apt-get update fetches.`);
  });
  for (const file of readdirSync(archives).filter((name) => name.endsWith(".deb"))) {
    await runProgram("dpkg", ["--extract", join(archives, file), root]);
  }
  rmSync(archives, { recursive: true });
}

/** Where a package's file is: among those unpacked under `root`, or else on the system. */
export function locate(root: string, path: string): string {
  return lstatSync(join(root, path), { throwIfNoEntry: false }) ? join(root, path) : path;
}

/** Copies a package's folder, with each link replaced by what it would lead to if the packages were installed. */
export function copyUnpacked(root: string, path: string, to: string): void {
  const from = locate(root, path);
  const entry = lstatSync(from, { throwIfNoEntry: false });
  if (entry?.isSymbolicLink()) copyUnpacked(root, resolve(dirname(path), readlinkSync(from)), to);
  else if (entry?.isFile()) copyFileSync(from, to);
  else if (entry?.isDirectory()) {
    mkdirSync(to, { recursive: true });
    for (const name of readdirSync(from)) copyUnpacked(root, join(path, name), join(to, name));
  }
}
