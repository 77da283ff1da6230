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

/** Starts the Worker on workerd, as a child of this process. */
export function startWorkerd({ worker, settings, state, port, inspect }: Start, onLog: (line: string) => void) {
  return new Miniflare(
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
      handleStructuredLogs: ({ message }) => onLog(message),
    }),
  );
}
