import { setTimeout as sleep } from "node:timers/promises";
import { Belay } from "../client/index.ts";
import { Failure } from "./failure.ts";
import { interrupted } from "./interruption.ts";
import { findHolder, serveState } from "./local/state.ts";

export interface ServerOptions {
  url?: string;
  key?: string;
  state: string;
  json?: boolean;
}

export interface Server {
  belay: Belay;
  /** True while this command is what keeps the service up. */
  isOwn(): boolean;
}

/** Runs a command against the named server, or else against the local state folder. */
export async function withServer(
  options: ServerOptions,
  command: (server: Server) => Promise<number>,
): Promise<number> {
  const { url, key } = options;
  if (url?.trim()) {
    if (!key?.trim()) throw new Failure(`${url} needs a key. Set BELAY_API_KEY, or give --key.`);
    return command({ belay: new Belay({ url, key }), isOwn: () => false });
  }

  let own: Awaited<ReturnType<typeof serveState>> | undefined;
  async function reach(): Promise<{ url: string; key: string }> {
    for (;;) {
      const holder = await findHolder(options.state);
      if (holder?.url) return { url: holder.url, key: holder.key };
      if (!holder) break;
      await sleep(200, undefined, { signal: interrupted });
    }
    own = await serveState(options.state, { port: 0 });
    return own;
  }

  let current = reach();
  const first = await current;
  const belay = new Belay({
    url: first.url,
    key: key?.trim() || first.key,
    // Another command's service goes when that command ends. This one then takes the folder over.
    async fetch(address, init) {
      const tried = current;
      try {
        return await fetch(address.replace(first.url, (await tried).url), init);
      } catch (error) {
        if (!own && current === tried && !init.signal?.aborted) {
          current = reach();
          current.catch(() => {});
        }
        throw error;
      }
    },
  });
  try {
    return await command({ belay, isOwn: () => own !== undefined });
  } finally {
    await current.catch(() => {});
    if (own) await waitUntilIdle(belay).finally(own.stop);
  }
}

/** Stopping is a crash to a running session, which another command may have started. */
async function waitUntilIdle(belay: Belay): Promise<void> {
  for (let tries = 1; !interrupted.aborted; tries++) {
    const counts = await belay.slots({ retrySeconds: 0 }).catch(() => undefined);
    if (!counts || counts.slots.used + counts.queued === 0) return;
    if (tries === 10)
      console.error("Keeping the local service up for its other tasks. Ctrl-C leaves them for next time.");
    await sleep(100);
  }
}
