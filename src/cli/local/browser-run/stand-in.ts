// A stand-in for Browser Run in front of a real Chromium. It has what Cloudflare documents and Wrangler's local binding
// lacks: distance, an idle time-out, a pace for launches, refusals, guardrails and a history.
import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { Hono } from "hono";
import { type WebSocket, WebSocketServer } from "ws";
import { z } from "zod";
import { serveOnLoopback } from "../loopback.ts";
import { startEgress } from "./egress.ts";
import { type CloseReason, HostedBrowser } from "./hosted-browser.ts";
import { launchChromium, type RunningChromium } from "./launch-chromium.ts";
import { Link } from "./link.ts";

const BROWSERS = "/v1/devtools/browser";
const REFUSALS = {
  gone: [410, "The session has ended"],
  rate: [429, "Rate limit exceeded"],
  day: [429, "Browser time limit exceeded for today"],
  fault: [500, "Internal Error"],
  full: [503, "No browser available. Please try again in a few minutes."],
} as const;
type Refusal = keyof typeof REFUSALS;

const Launch = z.object({ guardrails: z.object({ allowedDomains: z.array(z.string()).max(50) }).optional() });

export interface StandInOptions {
  /** Added to each round trip. */
  linkMs?: number;
  /** A browser is closed after this long without a command. */
  idleMs?: number;
  launchesPerSecond?: number;
  launch?(): Promise<RunningChromium>;
}

/** Asked before each launch, and each connection. A browser whose connection is refused is closed. */
interface Faults {
  launch?(): Refusal | undefined;
  connect?(sessionId: string): Refusal | undefined;
}

function refuse(refusal: Refusal): Response {
  const [status, text] = REFUSALS[refusal];
  return new Response(text, { status });
}

/** The defaults are those of the paid plan. */
export async function startStandIn(options: StandInOptions = {}) {
  const { linkMs = 0, idleMs = 60_000, launchesPerSecond = 3, launch = launchChromium } = options;
  const [link, egress] = [new Link(linkMs), await startEgress()];
  const browsers = new Map<string, HostedBrowser>();
  const launching = new Set<Promise<unknown>>();
  const faults: Faults = {};
  const listOpen = () => [...browsers.values()].filter(({ isOpen }) => isOpen);
  const listHistory = () => [...browsers.values()].map(({ record }) => record);

  // A bucket that holds a second's launches, and is full again at this time.
  let fullAt = 0;
  const launchEveryMs = 1000 / launchesPerSecond;
  const timeToLaunch = () => Math.max(0, Math.ceil(fullAt - Date.now() - Math.max(0, 1000 - launchEveryMs)));

  async function acquire(allowedDomains?: string[]): Promise<HostedBrowser | Response> {
    const refusal = faults.launch?.() ?? (timeToLaunch() > 0 ? "rate" : undefined);
    if (refusal) return refuse(refusal);
    fullAt = Math.max(fullAt, Date.now()) + launchEveryMs;
    const confine = (command: string) => egress.confine(command, allowedDomains);
    const hosting = launch().then((chromium) => {
      const browser = new HostedBrowser(chromium, { link, idleMs, confine });
      browsers.set(browser.record.sessionId, browser);
      return browser;
    });
    launching.add(hosting);
    return hosting
      .catch((error) => new Response(String(error), { status: 500 }))
      .finally(() => launching.delete(hosting));
  }

  const app = new Hono();
  app.use(async (c, next) => {
    if (c.req.header("origin")) return c.text("Pages may not use this", 403);
    await link.cross();
    await next();
    await link.cross();
  });
  app.post(BROWSERS, async (c) => {
    const asked = Launch.safeParse(JSON.parse((await c.req.text()) || "{}"));
    if (!asked.success) return c.text("Bad Request", 400);
    const browser = await acquire(asked.data.guardrails?.allowedDomains);
    return browser instanceof Response ? browser : c.json({ sessionId: browser.record.sessionId });
  });
  app.delete(`${BROWSERS}/:id`, async (c) => {
    const browser = browsers.get(c.req.param("id"));
    if (!browser?.isOpen) return refuse("gone");
    await browser.close("NormalClosure");
    return c.json({ status: "closed" });
  });
  app.get("/v1/sessions", (c) => c.json({ sessions: listOpen().map(({ record }) => record) }));
  app.get("/v1/history", (c) => c.json({ history: listHistory() }));
  app.get("/v1/limits", (c) => c.json({ timeUntilNextAllowedBrowserAcquisition: timeToLaunch() }));

  async function findBrowser(id: string): Promise<HostedBrowser | Response> {
    const browser = browsers.get(id);
    const refusal = browser?.isOpen ? faults.connect?.(id) : "gone";
    if (refusal) await browser?.close("SessionEvicted");
    return browser && !refusal ? browser : refuse(refusal ?? "gone");
  }

  const sockets = new WebSocketServer({ noServer: true, maxPayload: 0 });
  /** Without an id, the connection gets a browser of its own, which ends with it. */
  async function upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<Response | undefined> {
    if (request.headers.origin) return new Response("Pages may not use this", { status: 403 });
    await link.cross();
    const id = request.url?.slice(BROWSERS.length + 1);
    const browser = await (id ? findBrowser(id) : acquire());
    if (browser instanceof Response) return browser;
    const client = await browser.connect(() => {
      let accepted: WebSocket | undefined;
      sockets.handleUpgrade(request, socket, head, (opened) => {
        accepted = opened;
      });
      return accepted;
    });
    if (!id) client?.once("close", () => void browser.close("NormalClosure"));
    return client ? undefined : refuse("gone");
  }

  const { server, port, stop } = await serveOnLoopback(app.fetch);
  // Otherwise a call can meet a connection that is just being closed.
  server.keepAliveTimeout = 0;
  server.on("upgrade", async (request, socket, head) => {
    socket.on("error", () => {});
    const refusal = await upgrade(request, socket, head).catch(() => refuse("gone"));
    if (refusal) socket.end(`HTTP/1.1 ${refusal.status} Refused\r\nconnection: close\r\n\r\n${await refusal.text()}`);
  });

  async function closeAll(reason: CloseReason): Promise<void> {
    await Promise.allSettled(launching);
    await Promise.all([...browsers.values()].map((browser) => browser.close(reason)));
  }
  return {
    /** What the Worker's BROWSER binding is pointed at. */
    address: `127.0.0.1:${port}`,
    /** For any other CDP client. */
    cdpUrl: `ws://127.0.0.1:${port}${BROWSERS}`,
    ...{ link, faults, listHistory, closeAll },
    pids: () => listOpen().map(({ pid }) => pid),
    async stop(): Promise<void> {
      await closeAll("SessionEvicted");
      for (const socket of sockets.clients) socket.terminate();
      await Promise.all([stop(), egress.stop()]);
    },
  };
}
