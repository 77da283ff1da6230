import { existsSync } from "node:fs";
import { DEBIAN, findChromium, tryInstall } from "../../src/cli/local/chromium.ts";

const SHELL = `${DEBIAN.program}-headless-shell`;

/**
 * The environment that selects Debian's build of Chromium without a user interface, in which a session costs less than
 * half the CPU. Where the browser is not Debian's, or CHROME_PATH names one, it selects nothing.
 */
export function offerHeadlessShell(): { CHROME_PATH?: string } {
  if (process.env.CHROME_PATH || findChromium() !== DEBIAN.program) return {};
  if (!existsSync(SHELL)) tryInstall("chromium-headless-shell");
  return existsSync(SHELL) ? { CHROME_PATH: SHELL } : {};
}
