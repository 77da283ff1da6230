import { fork } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { extname, join, resolve } from "node:path";
import { EXIT, Failure } from "../failure.ts";
import { offerChromium } from "./chromium.ts";
import { QUIET_WRANGLER } from "./paths.ts";
import type { Report } from "./runtime.ts";
import { buildWorker } from "./worker.ts";
import type { Start } from "./workerd.ts";

export interface LocalOptions {
  settings: Record<string, string>;
  /** Where the objects and files are kept. Without it they go when the service does. */
  state?: string;
  port?: number;
  /** Another Worker entry than src/index.ts. */
  entry?: string;
  /** Opens workerd's inspector on a loopback port. */
  inspect?: boolean;
  standIn?: Start["standIn"];
  onLog?(line: string): void;
}

export interface LocalService {
  url: string;
  inspectorUrl: string | undefined;
  pids(): { runtime: number | undefined; workerd: number[]; browsers: number[] };
  /** Resolves when the service has gone, for whatever reason. */
  ended: Promise<void>;
  /** SIGKILL to workerd and its browsers. The service has no gentler ending, since production gives it none. */
  kill(): Promise<void>;
}

/** Runs the Worker on workerd at 127.0.0.1, with the Browser Run binding backed by a local Chromium. */
export async function startLocalService(options: LocalOptions): Promise<LocalService> {
  const { settings, port = 0, inspect = false, standIn, onLog = () => {} } = options;
  const browserEnv = settings.BROWSER_CDP_URL || standIn ? {} : offerChromium();
  const worker = await buildWorker(options.entry);
  const scratch = mkdtempSync(join(tmpdir(), "belay-"));
  const runtime = fork(new URL(`runtime${extname(import.meta.url)}`, import.meta.url), [scratch], {
    detached: true, // Out of reach of Ctrl-C and of a kill of the parent's group, so that it can clear up after them.
    execArgv: [],
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    env: { ...process.env, ...QUIET_WRANGLER, ...browserEnv, TMPDIR: scratch },
  });
  runtime.stderr?.setEncoding("utf8").on("data", (text: string) => onLog(text.trimEnd()));

  let children: { workerd: number[]; browsers: number[] } = { workerd: [], browsers: [] };
  const ended = new Promise<void>((done) => {
    runtime.once("exit", (code) => {
      // Only a runtime that died by itself has left anything.
      if (code !== 0) for (const pid of [runtime.pid, ...children.browsers]) killGroup(pid);
      children = { workerd: [], browsers: [] };
      rmSync(scratch, { recursive: true, force: true, maxRetries: 10 });
      done();
    });
  });
  const kill = () => {
    if (runtime.connected) runtime.disconnect();
    return ended;
  };

  const state = resolve(options.state ?? join(scratch, "state"));
  runtime.send({ worker, settings, state, port, inspect, standIn } satisfies Start);
  const first = await new Promise<Report & { kind: "ready" | "failed" }>((settle) => {
    runtime.once("exit", () => settle({ kind: "failed", message: "its process ended." }));
    runtime.on("message", (report: Report) => {
      if (report.kind === "log") onLog(report.line);
      else if (report.kind === "children") children = { workerd: report.workerd, browsers: report.browsers };
      else settle(report);
    });
  });
  if (first.kind === "failed") {
    await kill();
    const cause = /address already in use/i.test(first.message)
      ? `port ${port} is in use. Name another with --port.`
      : first.message;
    throw new Failure(`The service did not start: ${cause}`, EXIT.unavailable);
  }
  return {
    url: first.url,
    inspectorUrl: first.inspectorUrl,
    pids: () => ({ runtime: runtime.pid, ...children }),
    ended,
    kill,
  };
}

function killGroup(leader: number | undefined): void {
  try {
    if (leader) process.kill(-leader, "SIGKILL");
  } catch {
    // It has gone already.
  }
}
