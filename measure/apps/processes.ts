// The applications' processes and working folders, none of which outlives this process.
import { execFile, type SpawnOptions, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { constants, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const START_MS = 120_000;
const LOG_CHARS = 1500;
const PORTS = { from: 12_000, to: 20_000 };

const groups = new Set<number>();
const folders: string[] = [];

process.on("exit", () => {
  for (const leader of groups) killGroup(leader);
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
});
// A signal's default ending would skip the handler above.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

function killGroup(leader: number): void {
  groups.delete(leader);
  try {
    process.kill(-leader, "SIGKILL");
  } catch {
    // It has gone already.
  }
}

export function makeFolder(name: string): string {
  const folder = mkdtempSync(join(tmpdir(), `belay-${name}-`));
  folders.push(folder);
  return folder;
}

/**
 * An application has to know its port seconds before it listens. The port therefore lies below those that the system
 * hands out by itself, one of which another process could be given in the meantime.
 */
export async function findFreePort(): Promise<number> {
  for (let tries = 0; tries < 100; tries++) {
    const port = randomInt(PORTS.from, PORTS.to);
    const server = createServer().listen(port, "127.0.0.1");
    const isFree = await once(server, "listening").catch(() => false);
    if (!isFree) continue;
    await once(server.close(), "close");
    return port;
  }
  throw new Error(`No port from ${PORTS.from} to ${PORTS.to} is free on 127.0.0.1.`);
}

/** Runs a program to its end, and returns what it printed. */
export async function runProgram(program: string, args: string[], options: SpawnOptions = {}): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { ...options, encoding: "utf8", maxBuffer: 2 ** 26 })).stdout;
  } catch (error) {
    if (error.code === "ENOENT") throw new Error(`The applications need ${program}, which is not installed.`);
    const output = `${error.stdout ?? ""}${error.stderr ?? ""}`.trim().slice(-LOG_CHARS);
    throw new Error(`${basename(program)} failed (${error.code ?? error.signal}): ${output}`);
  }
}

/** Starts a server in a process group of its own, and waits until `probe` no longer throws. */
export async function startServer(
  program: string,
  args: string[],
  { probe, ...options }: SpawnOptions & { cwd: string; probe(): Promise<unknown> },
): Promise<void> {
  const logFile = join(options.cwd, `${basename(program)}.log`);
  const log = openSync(logFile, "a");
  const server = spawn(program, args, { ...options, detached: true, stdio: ["ignore", log, log] });
  await once(server, "spawn");
  groups.add(server.pid);
  server.once("exit", () => killGroup(server.pid)).unref();
  for (const deadline = Date.now() + START_MS; ; await sleep(250)) {
    try {
      return void (await probe());
    } catch (error) {
      if (groups.has(server.pid) && Date.now() < deadline) continue;
      const output = readFileSync(logFile, "utf8").slice(-LOG_CHARS);
      throw new Error(`${basename(program)} did not start (${error.message}). Its log ends:\n${output}`);
    }
  }
}
