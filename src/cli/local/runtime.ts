// The process that holds workerd and its browsers. It lives exactly as long as its channel to the parent does,
// so that even a parent that is killed outright leaves nothing behind.
import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import type { BuiltWorker } from "./worker.ts";

export interface Start {
  worker: BuiltWorker;
  settings: Record<string, string>;
  state: string;
  port: number;
  inspect: boolean;
}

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

async function start({ worker, settings, state, port, inspect }: Start): Promise<void> {
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      ...worker.options,
      modules: [
        { type: "ESModule", path: worker.script },
        { type: "CompiledWasm", path: worker.wasm },
      ],
      modulesRoot: dirname(worker.script),
      bindings: settings,
      host: "127.0.0.1",
      port,
      inspectorPort: inspect ? 0 : undefined,
      resourcePersistencePath: state,
      cf: false,
      logRequests: false, // A signed link's URL is a credential.
      handleStructuredLogs: ({ message }) => report({ kind: "log", line: message }),
    }),
  );
  const { origin } = await miniflare.ready;
  report({ kind: "ready", url: origin, inspectorUrl: inspect ? (await miniflare.getInspectorURL()).href : undefined });
}

const [scratch = ""] = process.argv.slice(2);
process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 10 }));
process.once("disconnect", () => void end().catch(() => process.exit(1)));
process.once("message", (message: Start) => {
  start(message).catch((error: Error) => report({ kind: "failed", message: error.message }));
});
if (!process.connected) process.exit();
