import { dirname } from "node:path";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import type { BuiltWorker } from "./worker.ts";

export interface Start {
  worker: BuiltWorker;
  settings: Record<string, string>;
  state: string;
  port: number;
  inspect: boolean;
  /** The address of a stand-in for Browser Run, which takes the place of Wrangler's local binding. */
  standIn?: string;
}

/** Starts the Worker on workerd, as a child of this process. */
export function startWorkerd(start: Start, onLog: (line: string) => void) {
  const { worker, settings, state, port, inspect, standIn } = start;
  return new Miniflare(
    convertV4MiniflareOptions({
      ...worker.options,
      ...(standIn && {
        browserRendering: undefined,
        serviceBindings: { BROWSER: { external: { address: standIn, http: {} } } },
      }),
      modules: [
        { type: "ESModule", path: worker.script },
        { type: "CompiledWasm", path: worker.wasm },
      ],
      modulesRoot: dirname(worker.script),
      bindings: standIn ? settings : { ...settings, BROWSER_IS_LOCAL: true },
      host: "127.0.0.1",
      port,
      inspectorPort: inspect ? 0 : undefined,
      resourcePersistencePath: state,
      cf: false,
      logRequests: false, // A signed link's URL is a credential.
      handleStructuredLogs: ({ message }) => onLog(message),
    }),
  );
}
