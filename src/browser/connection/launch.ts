import { sleep } from "../../agent/index.ts";
import { acquire, askCloseReason, type Binding, connect, listBrowsers, release } from "./browser-run.ts";
import { type Connection, ignore } from "./cdp.ts";
import { LaunchError } from "./launch-error.ts";
import { type Line, openLine } from "./line.ts";
import { dial, refuseIfShared } from "./own-browser.ts";

const QUESTION = { timeout: 5000 };
/** A launch has given its browser within the first time. By the second, a client that lives has connected to it. */
const STRAY_MS = { started: 10_000, unclaimed: 15_000 };

export interface Source {
  binding: Binding;
  cdpUrl?: string;
  /** Whether something outside the browser holds it to the allow-list of its launch. */
  hasGuardrails?: boolean;
  /** Whether other sessions may have a browser at the same time. */
  isOneOfMany?: boolean;
}

export interface Launched extends Omit<Line, "end"> {
  id: string;
  /** Why Browser Run closed the browser, if it did and says so. Only before `close`, which would be the reason. */
  askCloseReason(): Promise<string | undefined>;
  /** Never throws or hangs. */
  close(): Promise<void>;
  /** Leaves the browser running. Chrome lets paused requests go, so every context must have ended. */
  disconnect(): void;
}

export async function launchBrowser(source: Source, allowedDomains?: string[]): Promise<Launched> {
  const { binding, cdpUrl, isOneOfMany } = source;
  try {
    if (!cdpUrl) return await rejoinBrowser(source, await acquire(binding, allowedDomains));
    const launched = await rejoinBrowser(source, "external");
    if (!isOneOfMany) return launched;
    await refuseIfShared(cdpUrl, launched.connection).catch((error) => {
      launched.disconnect();
      throw error;
    });
    return launched;
  } catch (error) {
    if (error instanceof LaunchError) throw error;
    // The address may hold a token, and a runtime's message may quote the address.
    const cause = (error instanceof Error ? error.message : String(error)).replace(/\b(wss?|https?):\/\/\S+/g, "…");
    const advice = cdpUrl
      ? "Check that BROWSER_CDP_URL names a running browser."
      : "Check the BROWSER binding in wrangler.toml or, locally, that Chromium starts.";
    throw new LaunchError(`The browser did not start (${cause.slice(0, 300)}). ${advice}`);
  }
}

/** A new connection to a browser of ours that is already running. One that cannot be joined is closed. */
export async function rejoinBrowser(source: Source, id: string): Promise<Launched> {
  const { binding, cdpUrl } = source;
  const socket = await (cdpUrl ? dial(cdpUrl) : connect(binding, id)).catch(async (error) => {
    await closeBrowser(source, id);
    throw error;
  });
  const { end, ...line } = openLine(socket);
  return {
    id,
    ...line,
    askCloseReason: async () => (cdpUrl ? undefined : askCloseReason(binding, id)),
    async close() {
      // The socket goes last: Chrome lets paused requests go when its client leaves.
      await closeBrowser(source, id);
      end("the browser was closed");
    },
    disconnect: () => end("the browser was handed on"),
  };
}

/** Joins a browser that another session has left. Throws unless it answers, and holds no context of anybody. */
export async function inheritBrowser(source: Source, id: string): Promise<Launched> {
  const launched = await rejoinBrowser(source, id);
  if (await isVacant(launched.connection)) return launched;
  await launched.close();
  throw new Error("It does not answer, or is in use.");
}

export async function isVacant(connection: Connection): Promise<boolean> {
  const contexts = await connection.send("Target.getBrowserContexts", undefined, QUESTION).catch(ignore);
  return contexts?.browserContextIds.length === 0;
}

/** Never throws or hangs. A browser behind BROWSER_CDP_URL stays open; the session's context ends with its socket. */
export async function closeBrowser({ binding, cdpUrl }: Source, id: string): Promise<void> {
  if (!cdpUrl) await release(binding, id);
}

/**
 * Closes the browser of a launch that began at `since`, and whose answer was lost in a crash. Nothing names it, and the
 * account's other Workers launch browsers too. So this closes at most one, which started just then, has no client and
 * shows nothing. Never throws.
 */
export async function closeStray({ binding, cdpUrl }: Source, since: number): Promise<void> {
  if (cdpUrl) return;
  await sleep(Math.max(0, since + STRAY_MS.unclaimed - Date.now()));
  const suspects = (await listBrowsers(binding))
    .map((browser) => ({ ...browser, afterMs: Number(browser.startTime) - since }))
    .filter(({ connectionId, afterMs }) => !connectionId && afterMs >= 0 && afterMs <= STRAY_MS.started)
    .sort((one, other) => one.afterMs - other.afterMs);
  for (const { sessionId } of suspects) {
    const line = await connect(binding, sessionId).then(openLine, ignore);
    const isStray = line && (await isUnused(line.connection));
    if (isStray) await release(binding, sessionId);
    line?.end("it has been looked at");
    if (isStray) return;
  }
}

async function isUnused(connection: Connection): Promise<boolean> {
  const targets = await connection.send("Target.getTargets", undefined, QUESTION).catch(ignore);
  const isBlank = targets?.targetInfos.every(({ type, url }) => type !== "page" || url === "about:blank");
  return isBlank === true && isVacant(connection);
}
