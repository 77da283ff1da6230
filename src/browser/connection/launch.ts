import { Connection } from "@cloudflare/puppeteer/internal/cdp/Connection.js";
import type { ConnectionTransport } from "@cloudflare/puppeteer/internal/common/ConnectionTransport.js";
import { z } from "zod";
import { within } from "../../agent/index.ts";
import { ignore } from "./cdp.ts";

// Puppeteer's own launcher drops the status and headers of a refusal, so this file speaks to the binding itself.
const BROWSER_RUN = "https://fake.host/v1";
const LAUNCH_MS = 60_000;
const COMMAND_MS = 30_000;
const CLOSE_MS = 5000;
const BEAT_MS = 2500;
const SILENT_BEATS = 4;
const DEFAULT_RETRY_MS = 1000;

export interface Source {
  binding: Pick<Fetcher, "fetch">;
  cdpUrl?: string;
}

export interface Launched {
  id: string;
  connection: Connection;
  /** Resolves, with the reason, when the socket closes or goes silent. */
  lost: Promise<string>;
  /** Never throws or hangs. */
  close(): Promise<void>;
  /** Leaves the browser running. Chrome lets paused requests go, so every context must have ended. */
  disconnect(): void;
}

export class LaunchError extends Error {
  /** Set when waiting will help. Otherwise the message says what to do. */
  readonly retryAfterMs?: number;

  constructor(message: string, retryAfterMs?: number) {
    super(message);
    this.retryAfterMs = retryAfterMs;
  }
}

export async function launchBrowser(source: Source, allowedDomains?: string[]): Promise<Launched> {
  try {
    if (source.cdpUrl) return watch(source, "external", await dial(source.cdpUrl));
    const id = await acquire(source, allowedDomains);
    return watch(source, id, await connect(source, id));
  } catch (error) {
    if (error instanceof LaunchError) throw error;
    // The address may hold a token, and a runtime's message may quote the address.
    const cause = (error instanceof Error ? error.message : String(error)).replace(/\b(wss?|https?):\/\/\S+/g, "…");
    const advice = source.cdpUrl
      ? "Check that BROWSER_CDP_URL names a running browser."
      : "Check the BROWSER binding in wrangler.toml or, locally, that Chromium starts.";
    throw new LaunchError(`The browser did not start (${cause.slice(0, 300)}). ${advice}`);
  }
}

/** A new connection to a browser that is already running. */
export async function rejoinBrowser(source: Source, id: string): Promise<Launched> {
  return watch(source, id, await (source.cdpUrl ? dial(source.cdpUrl) : connect(source, id)));
}

/** Joins a browser that another session has left. Throws unless it answers, and holds no context of anybody. */
export async function inheritBrowser(source: Source, id: string): Promise<Launched> {
  const launched = await rejoinBrowser(source, id);
  if (await isVacant(launched.connection)) return launched;
  await launched.close();
  throw new Error("It does not answer, or is in use.");
}

export async function isVacant(connection: Connection): Promise<boolean> {
  const contexts = await connection.send("Target.getBrowserContexts", undefined, { timeout: CLOSE_MS }).catch(ignore);
  return contexts?.browserContextIds.length === 0;
}

/** Never throws or hangs. A browser behind BROWSER_CDP_URL stays open; the session's context ends with its socket. */
export async function closeBrowser(source: Source, id: string): Promise<void> {
  if (source.cdpUrl) return;
  try {
    await (await callBinding(source, `/devtools/browser/${id}`, CLOSE_MS, { method: "DELETE" })).body?.cancel();
  } catch {
    // Browser Run closes a browser by itself after a minute without a command.
  }
}

function callBinding({ binding }: Source, path: string, timeoutMs: number, init: RequestInit = {}): Promise<Response> {
  return within(timeoutMs).run((signal) => binding.fetch(BROWSER_RUN + path, { ...init, signal }));
}

async function acquire(source: Source, allowedDomains?: string[]): Promise<string> {
  const response = await callBinding(source, "/devtools/browser", LAUNCH_MS, {
    method: "POST",
    ...(allowedDomains && {
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ guardrails: { allowedDomains } }),
    }),
  });
  if (!response.ok) throw await explainRefusal(source, response);
  return z.object({ sessionId: z.string() }).parse(await response.json()).sessionId;
}

async function connect(source: Source, id: string): Promise<WebSocket> {
  try {
    const response = await callBinding(source, `/devtools/browser/${id}`, LAUNCH_MS, {
      headers: { Upgrade: "websocket" },
    });
    if (!response.webSocket) throw await explainRefusal(source, response);
    response.webSocket.accept();
    return response.webSocket;
  } catch (error) {
    await closeBrowser(source, id);
    throw error;
  }
}

async function explainRefusal(source: Source, response: Response): Promise<Error> {
  const text = (await response.text()).trim().slice(0, 200);
  const said = `Browser Run answered ${response.status}: ${text}`;
  if (response.status === 429 && /time limit|today/i.test(text)) {
    return new LaunchError(`${said}. The day's browser time is used up: wait until 00:00 UTC, or use the paid plan.`);
  }
  // 410 is a browser that a platform release closed between its launch and the handshake.
  if (![410, 429, 503].includes(response.status)) return new Error(said);
  const waitMs = Number(response.headers.get("retry-after")) * 1000 || (await askTimeToLaunch(source));
  return new LaunchError(said, Math.max(waitMs, DEFAULT_RETRY_MS));
}

async function askTimeToLaunch(source: Source): Promise<number> {
  try {
    const response = await callBinding(source, "/limits", CLOSE_MS);
    const limits = z.object({ timeUntilNextAllowedBrowserAcquisition: z.number() }).parse(await response.json());
    return limits.timeUntilNextAllowedBrowserAcquisition;
  } catch {
    return 0;
  }
}

async function dial(cdpUrl: string): Promise<WebSocket> {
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

/** Keeps the browser alive with a cheap command when the socket is idle, and gives it up when nothing comes back. */
function watch(source: Source, id: string, socket: WebSocket): Launched {
  const lost = Promise.withResolvers<string>();
  const transport: ConnectionTransport = { send, close: () => socket.close() };
  const connection = new Connection("", transport, 0, COMMAND_MS);
  // Beats are counted, not timed, so that a stall on this side is not taken for silence on the other.
  let quietBeats = 0;
  const heart = setInterval(() => {
    quietBeats += 1;
    if (quietBeats > SILENT_BEATS) end("the browser stopped answering");
    else if (quietBeats === 2) ping().catch(() => {});
  }, BEAT_MS);

  /** A throw from here would come out of `connection.send` itself, past the `catch` on its promise. */
  function send(message: string): void {
    try {
      socket.send(message);
    } catch {
      end("the connection to the browser closed");
    }
  }

  async function ping(): Promise<void> {
    await connection.send("Browser.getVersion");
  }

  function end(reason: string): void {
    clearInterval(heart);
    lost.resolve(reason);
    try {
      connection.dispose();
    } catch {
      // workerd throws on closing a socket that is closed.
    }
  }

  socket.addEventListener("message", ({ data }) => {
    quietBeats = 0;
    transport.onmessage?.(String(data));
  });
  socket.addEventListener("close", () => end("the connection to the browser closed"));
  socket.addEventListener("error", () => end("the connection to the browser failed"));

  async function close(): Promise<void> {
    // The socket goes last: Chrome lets paused requests go when its client leaves.
    await closeBrowser(source, id);
    end("the browser was closed");
  }
  return { id, connection, lost: lost.promise, close, disconnect: () => end("the browser was handed on") };
}
