import { readFileSync } from "node:fs";
import type { TestProject } from "vitest/node";
import { buildWorker } from "../../src/cli/local/worker.ts";
import { ensureHeadlessShell } from "./headless-shell.ts";

/** The other Worker entries, by the words with which a test file shows that it needs one. */
const ENTRIES = {
  "faulty-worker": "test/support/faulty-worker.ts",
  "chaos/campaign": "measure/chaos/worker.ts",
};

/** Builds `#bundles` and each Worker that this run needs, once. Files that start together would each build their own. */
export async function setup(project: TestProject) {
  project.provide("headlessShell", ensureHeadlessShell());
  const sources = project.vitest.state.getPaths().map((path) => readFileSync(path, "utf8"));
  const needed = Object.entries(ENTRIES).filter(([words]) => sources.some((source) => source.includes(words)));
  await Promise.all([buildWorker(), ...needed.map(([, entry]) => buildWorker(entry))]);
}
