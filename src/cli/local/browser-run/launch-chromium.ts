import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Failure } from "../../failure.ts";
import { CHROMIUM_FLAGS, ensureChromium } from "../chromium.ts";

export interface RunningChromium {
  /** Its CDP socket. */
  url: string;
  pid: number;
  exited: Promise<unknown>;
  stop(): Promise<void>;
}

/** Those flags of Wrangler's local Browser Run binding that a page can notice. */
export const AS_THE_BINDING = [
  "--allow-pre-commit-input",
  "--disable-background-timer-throttling",
  "--disable-backgrounding-occluded-windows",
  "--disable-hang-monitor",
  "--disable-ipc-flooding-protection",
  "--disable-popup-blocking",
  "--disable-prompt-on-repost",
  "--disable-renderer-backgrounding",
  "--enable-automation",
  "--hide-scrollbars",
];

/** A headless Chromium. It ends with this process, because it quits when its debugging pipe closes. */
export async function launchChromium(flags = AS_THE_BINDING, program = ensureChromium()) {
  if (!program) throw new Failure("No Chromium was found. Install it, or set CHROME_PATH.");
  const profile = mkdtempSync(join(tmpdir(), "belay-chromium-"));
  const args = [
    ...CHROMIUM_FLAGS,
    "--headless",
    "--site-per-process", // The full browser does this by default, and the headless shell does not.
    "--no-first-run",
    "--no-startup-window",
    "--disable-dev-shm-usage",
    "--remote-debugging-port=0",
    "--remote-debugging-pipe",
    `--user-data-dir=${profile}`,
    ...flags,
  ];
  const child = spawn(program, args, { stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"], detached: true });
  const exited = once(child, "exit");
  const url = await new Promise<string>((resolve, reject) => {
    let output = "";
    child.stderr?.on("data", (chunk) => {
      output = (output + chunk).slice(-4000);
      const found = /ws:\/\/\S+(?=\s)/.exec(output);
      if (found) resolve(found[0]);
    });
    exited.then(() => reject(new Error(`Chromium did not start: ${output}`)), reject);
  });
  const pid = Number(child.pid);
  const isAlive = () => child.exitCode === null && child.signalCode === null;
  async function stop(): Promise<void> {
    if (isAlive()) process.kill(-pid, "SIGKILL");
    await exited;
    rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
  }
  return { url, pid, exited, isAlive, stop };
}
