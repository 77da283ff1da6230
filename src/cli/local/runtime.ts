// The process that holds workerd and its browsers. It lives exactly as long as its channel to the parent does,
// so that even a parent that is killed outright leaves nothing behind.
import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { rmSync } from "node:fs";
import { type Start, startWorkerd } from "./workerd.ts";

export type Report =
  | { kind: "ready"; url: string; inspectorUrl: string | undefined }
  | { kind: "failed"; message: string }
  | { kind: "log"; line: string }
  | { kind: "children"; workerd: number[]; browsers: number[] };

const children = new Set<ChildProcess>();
const isBrowser = (child: ChildProcess) => child.spawnargs.includes("--remote-debugging-port=0");
const pidsOf = (browsers: boolean) =>
  [...children].flatMap((child) => (isBrowser(child) === browsers ? (child.pid ?? []) : []));

function report(message: Report): void {
  if (process.connected) process.send?.(message, () => {});
}

subscribe("child_process", (message) => {
  const child = (message as { process: ChildProcess }).process; // Node types no channel's messages.
  const tell = () => report({ kind: "children", workerd: pidsOf(false), browsers: pidsOf(true) });
  child.once("spawn", () => children.add(child) && tell());
  child.once("exit", () => children.delete(child) && tell());
});

/** Kills rather than closes, and workerd first: a browser that closes in good order lets its held requests go. */
async function end(): Promise<void> {
  const exits = [...children].map((child) => new Promise((resolve) => child.once("exit", resolve)));
  // Each browser leads a process group, which holds its renderers.
  for (const pid of [...pidsOf(false), ...pidsOf(true).map((pid) => -pid)]) process.kill(pid, "SIGKILL");
  await Promise.all(exits);
  process.exit();
}

async function start(options: Start): Promise<void> {
  const miniflare = startWorkerd(options, (line) => report({ kind: "log", line }));
  const { origin } = await miniflare.ready;
  const inspectorUrl = options.inspect ? (await miniflare.getInspectorURL()).href : undefined;
  report({ kind: "ready", url: origin, inspectorUrl });
}

const [scratch = ""] = process.argv.slice(2);
process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 10 }));
process.once("disconnect", () => void end().catch(() => process.exit(1)));
process.once("message", (message: Start) => {
  start(message).catch((error: Error) => report({ kind: "failed", message: error.message }));
});
if (!process.connected) process.exit();
