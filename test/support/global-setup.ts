import { execFileSync } from "node:child_process";

/** Builds what the Worker imports as `#bundles`. */
export function setup() {
  execFileSync(process.execPath, ["scripts/build.mjs"], { stdio: "inherit" });
}
