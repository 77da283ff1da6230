import { existsSync } from "node:fs";
import { findChromium, tryInstall } from "../../src/cli/local/chromium.ts";

const DEBIAN = { full: "/usr/lib/chromium/chromium", shell: "/usr/lib/chromium/chromium-headless-shell" };

/**
 * The environment that selects Debian's build of Chromium without a user interface, in which a session costs less than
 * half the CPU. Where the browser is not Debian's, or CHROME_PATH names one, it selects nothing.
 */
export function offerHeadlessShell(): { CHROME_PATH?: string } {
  if (process.env.CHROME_PATH || findChromium() !== DEBIAN.full) return {};
  if (!existsSync(DEBIAN.shell)) tryInstall("chromium-headless-shell");
  return existsSync(DEBIAN.shell) ? { CHROME_PATH: DEBIAN.shell } : {};
}
