// A browser at BROWSER_CDP_URL.
import { z } from "zod";
import { within } from "../../agent/index.ts";
import { type Connection, ignore } from "./cdp.ts";
import { LAUNCH_MS, LaunchError } from "./launch-error.ts";
import { openLine } from "./line.ts";

/** The addresses that gave two connections two browsers. Finding that out costs a browser, so it is done once. */
const unshared = new Set<string>();

/** A gate meets all the requests of its browser, so two sessions in one would judge and record each other's. */
export async function refuseIfShared(cdpUrl: string, connection: Connection): Promise<void> {
  if (unshared.has(cdpUrl)) return;
  // An endpoint that takes no second connection now shares nothing now.
  const other = await dial(cdpUrl).then(openLine, ignore);
  if (!other) return;
  try {
    const mark = await other.connection.send("Target.createBrowserContext", { disposeOnDetach: true }).catch(ignore);
    if (!mark) return;
    const seen = await connection.send("Target.getBrowserContexts");
    if (!seen.browserContextIds.includes(mark.browserContextId)) return void unshared.add(cdpUrl);
  } finally {
    other.end("it has served its purpose");
  }
  const cause = "BROWSER_CDP_URL leads every connection to the same browser, which sessions cannot share.";
  throw new LaunchError(`${cause} Set MAX_BROWSERS=1, or use an address that starts a browser for each.`, undefined, 0);
}

export async function dial(cdpUrl: string): Promise<WebSocket> {
  const url = new URL(cdpUrl);
  const socket = new WebSocket(url.protocol.startsWith("http") ? await findSocket(url) : url.href);
  const opened = Promise.withResolvers<WebSocket>();
  socket.addEventListener("open", () => opened.resolve(socket));
  socket.addEventListener("error", () => opened.reject(new Error("its socket refused the connection")));
  if (await within(LAUNCH_MS).race(opened.promise)) return socket;
  socket.close();
  throw new Error("its socket did not open in time");
}

async function findSocket(base: URL): Promise<string> {
  const version = new URL(base);
  version.pathname = base.pathname.replace(/(\/json\/version)?\/?$/, "/json/version");
  const response = await within(LAUNCH_MS).run((signal) => fetch(version, { signal }));
  if (!response.ok) throw new Error(`/json/version answered ${response.status}`);
  const named = new URL(z.object({ webSocketDebuggerUrl: z.url() }).parse(await response.json()).webSocketDebuggerUrl);
  // A browser in a container or behind a proxy names an address that only it can reach.
  return `${base.origin.replace("http", "ws")}${named.pathname}${named.search || base.search}`;
}
