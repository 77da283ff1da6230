import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { ROOT } from "../../src/cli/local/paths.ts";

export const MAIN = join(ROOT, "src/cli/main.ts");

/**
 * An empty folder, in which the command runs as for a new user: it is also the home and the temporary folder,
 * and none of this machine's keys are in the environment.
 */
export function makeUser(userEnv: Record<string, string> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "belay-user-"));
  const { PATH, CHROME_PATH, NODE_COMPILE_CACHE } = process.env;
  const baseEnv = { PATH, CHROME_PATH, NODE_COMPILE_CACHE, HOME: folder, TMPDIR: folder, ...userEnv };
  const running = [];
  onTestFinished(async () => {
    for (const { child } of running) child.kill("SIGKILL");
    await Promise.all(running.map(({ ended }) => ended));
    await vi.waitUntil(() => processes().length === 0, 20_000);
    rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  });

  function launch(program: string, args: string[], env = {}) {
    const child = spawn(program, args, { cwd: folder, env: { ...baseEnv, ...env } });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    const ended = once(child, "close").then(([code]) => ({ code, ...output }));
    const see = (pattern: RegExp) =>
      vi.waitFor(() => {
        const seen = output.stdout + output.stderr;
        const found = pattern.exec(seen);
        if (!found) throw new Error(`No ${pattern} in:\n${seen}`);
        return found;
      }, 50_000);
    running.push({ child, ended });
    return { child, output, ended, see };
  }

  /** Every process that has this user's home, however deep below the command it was started. Linux only. */
  function processes(): string[] {
    return (process.platform === "linux" ? readdirSync("/proc") : []).filter((pid) => {
      try {
        return ["environ", "cmdline"].some(
          (part) => /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/${part}`, "utf8").includes(folder),
        );
      } catch {
        return false;
      }
    });
  }

  const start = (args: string[], env = {}) => launch(process.execPath, [MAIN, ...args], env);
  return {
    folder,
    launch,
    start,
    processes,
    belay: (args: string[], env = {}) => start(args, env).ended,
    save(name: string, content: string | Uint8Array | object) {
      const isRaw = typeof content === "string" || content instanceof Uint8Array;
      writeFileSync(join(folder, name), isRaw ? content : JSON.stringify(content));
      return name;
    },
  };
}
