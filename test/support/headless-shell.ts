import { existsSync } from "node:fs";
import { DEBIAN, findChromium, tryInstall } from "../../src/cli/local/chromium.ts";

const SHELL = `${DEBIAN.program}-headless-shell`;

/**
 * Finds or installs Debian's build of Chromium without a user interface, in which a session costs less than half the
 * CPU. Gives nothing where the browser is not Debian's, or where CHROME_PATH names one.
 */
export function ensureHeadlessShell(): string | undefined {
  if (process.env.CHROME_PATH || findChromium() !== DEBIAN.program) return undefined;
  if (!existsSync(SHELL)) tryInstall("chromium-headless-shell");
  return existsSync(SHELL) ? SHELL : undefined;
}
