import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join, resolve } from "node:path";
import { EXIT, Failure } from "../failure.ts";
import { CACHE, nameFor, writeWhole } from "./paths.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome-stable", "google-chrome"];
/** The script only sets up a desktop session, and takes a sixth of each launch to do so. */
export const DEBIAN = { script: "/usr/bin/chromium", program: "/usr/lib/chromium/chromium" };
const isRoot = process.getuid?.() === 0;

/**
 * Even a headless Chromium renders the first two for each window's address bar, which is most of the work of a launch.
 * A spare renderer belongs to one browser context, and is thrown away as soon as another opens a page.
 */
const UNUSED_FEATURES = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess";

export const CHROMIUM_FLAGS = [
  `--disable-features=${UNUSED_FEATURES}`,
  "--disable-gpu",
  "--disable-quic",
  "--disable-component-update",
  "--disable-background-networking",
  ...(isRoot ? ["--no-sandbox"] : []), // Chromium refuses to start as root with its sandbox on.
];

function findProgram(names: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return names.flatMap((name) => folders.map((folder) => resolve(folder, name))).find(existsSync);
}

/** The browser that CHROME_PATH names, or else the one on the PATH. */
export function findChromium(): string | undefined {
  const named = process.env.CHROME_PATH?.trim();
  if (named && !existsSync(named)) throw new Failure(`CHROME_PATH is ${named}, and no such file exists.`);
  const found = named ? resolve(named) : findProgram(NAMES);
  return found === DEBIAN.script && existsSync(DEBIAN.program) ? DEBIAN.program : found;
}

/** Installs a Debian package where that needs no password. */
export function tryInstall(name: string): void {
  if (!isRoot || !findProgram(["apt-get"])) return;
  console.error(`Installing ${name} with apt-get (once)…`);
  for (const args of [["update"], ["install", "--yes", "--no-install-recommends", name]]) {
    const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
    const { status, stderr } = spawnSync("apt-get", ["-qq", ...args], { env, encoding: "utf8" });
    if (status === 0) continue;
    const cause = stderr.trim().split("\n").at(-1);
    throw new Failure(`apt-get ${args[0]} failed (${cause}). Install Chromium or set CHROME_PATH.`, EXIT.unavailable);
  }
}

/** Finds Chromium, or installs it. Without one, Wrangler downloads its own. */
export function ensureChromium(): string | undefined {
  if (!findChromium()) tryInstall("chromium");
  return findChromium();
}

/**
 * Returns the environment under which the local Browser Run binding uses this machine's Chromium.
 * The binding has no setting for that, but it skips its download when a program stands where the download would go.
 */
export function offerChromium(): { XDG_CACHE_HOME?: string } {
  const chromium = process.platform === "linux" ? ensureChromium() : undefined;
  if (!chromium) return {};
  const miniflare = readFileSync(createRequire(import.meta.url).resolve("miniflare"), "utf8");
  const version = /BROWSER_VERSION = "([\d.]+)"/.exec(miniflare)?.[1];
  const build =
    process.arch === "arm64" ? `linux_arm-${version}/chrome-linux-arm64` : `linux-${version}/chrome-linux64`;
  const quoted = `'${chromium.replaceAll("'", "'\\''")}'`;
  // Only the last --disable-features counts, so the binding's own list is given again with the additions.
  const script = `#!/bin/sh
for flag; do case $flag in --disable-features=*) features=$flag,${UNUSED_FEATURES};; esac; done
exec ${quoted} ${CHROMIUM_FLAGS.join(" ")} "$@" $features
`;
  // A folder for each program, so that a service with another CHROME_PATH does not change this one's browser.
  const cache = join(CACHE, "browsers", nameFor(chromium));
  writeWhole(join(cache, ".wrangler/chrome", build, "chrome"), script, 0o755);
  return { XDG_CACHE_HOME: cache };
}
