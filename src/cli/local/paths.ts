import { hash } from "node:crypto";
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** The package's folder, from src/ and from dist/ alike. */
export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

/** An installed package has no source and may be read-only. It comes with the Worker already built. */
export const IS_CHECKOUT = existsSync(join(ROOT, "src"));

export const CACHE = IS_CHECKOUT
  ? join(ROOT, ".belay", "cache")
  : join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "belay");

export const WRANGLER = join(
  dirname(createRequire(import.meta.url).resolve("wrangler/package.json")),
  "bin/wrangler.js",
);

/** Keeps Wrangler off the network, and away from .env files that are not Belay's. */
export const QUIET_WRANGLER = {
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_WRITE_LOGS: "false",
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  CLOUDFLARE_LOAD_DEV_VARS_FROM_DOT_ENV: "false",
};

/** A short file name that stands for a path. */
export const nameFor = (path: string) => hash("sha256", path).slice(0, 12);

/** Renames the file into place, so that a service starting meanwhile never reads half of it. */
export function writeWhole(path: string, content: string | Uint8Array, mode = 0o644): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.${process.pid}`, content, { mode });
  renameSync(`${path}.${process.pid}`, path);
}
