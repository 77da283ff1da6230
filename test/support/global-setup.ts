import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { TestProject } from "vitest/node";
import { ROOT } from "../../src/cli/local/paths.ts";
import { buildWorker } from "../../src/cli/local/worker.ts";
import { ensureHeadlessShell } from "./headless-shell.ts";

/** Adds a file and all that it imports from this repository's tests and measurements. */
function gatherSources(path: string, sources = new Map<string, string>()): Map<string, string> {
  if (sources.has(path) || path.startsWith(join(ROOT, "src")) || !existsSync(path)) return sources;
  const source = readFileSync(path, "utf8");
  sources.set(path, source);
  for (const [, name] of source.matchAll(/from "(\.[^"]+)"/g)) gatherSources(resolve(dirname(path), name), sources);
  return sources;
}

/** The Worker entries that a test file starts. One that this misses is built when a service first needs it. */
function listEntries(path: string): string[] {
  const text = [...gatherSources(path).values()].join("\n");
  const named = [...text.matchAll(/entry: "([^"]+\.ts)"/g)].map(([, entry]) => entry);
  return named.length === 0 && /startLocalService|\/main\.ts"/.test(text) ? ["src/index.ts"] : named;
}

/** Builds `#bundles` and each Worker that this run needs, once. Files that start together would each build their own. */
export async function setup(project: TestProject) {
  project.provide("headlessShell", ensureHeadlessShell());
  execFileSync(process.execPath, [join(ROOT, "scripts/build.mjs")]);
  const entries = new Set(project.vitest.state.getPaths().flatMap(listEntries));
  await Promise.all([...entries].map((entry) => buildWorker(entry)));
}
