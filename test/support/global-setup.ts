import { buildWorker } from "../../src/cli/local/worker.ts";

/** Builds `#bundles` and the Worker once, so that no test pays for it within its time. */
export async function setup() {
  await buildWorker();
}
