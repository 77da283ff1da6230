import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type Chromium, startChromium } from "./chromium.ts";

/** Those flags of the local Browser Run binding that a page can notice. */
const AS_THE_BINDING = [
  "--allow-pre-commit-input",
  "--disable-background-timer-throttling",
  "--disable-backgrounding-occluded-windows",
  "--disable-hang-monitor",
  "--disable-ipc-flooding-protection",
  "--disable-popup-blocking",
  "--disable-prompt-on-repost",
  "--disable-renderer-backgrounding",
  "--enable-automation",
  "--hide-scrollbars",
];

/** Whether the browser lives, and has become as empty as a new one. */
async function vacate(chromium: Chromium): Promise<boolean> {
  const connection = await chromium.connect();
  try {
    for (let tries = 0; tries < 200; tries++) {
      const { browserContextIds: left } = await connection.send("Target.getBrowserContexts");
      if (left.length === 0) return true;
      // The last one is the latch's, which would take up to a second to notice that it is alone.
      if (left.length > 1) await sleep(25);
      else await connection.send("Target.disposeBrowserContext", { browserContextId: left[0] }).catch(() => {});
    }
    return false;
  } finally {
    connection.dispose();
  }
}

/**
 * A CDP endpoint that gives each connection a real Chromium to itself, and uses that Chromium again afterwards.
 * A session then pays for its contexts, and not for a launch. A browser that was killed is replaced.
 */
export async function startBrowserPool() {
  const [started, lent] = [[] as Promise<Chromium>[], new Set<Chromium>()];
  const returned: Promise<Chromium | undefined>[] = [];

  async function take(): Promise<Chromium> {
    while (returned.length > 0) {
      const chromium = await returned.shift();
      if (chromium?.isAlive()) return chromium;
    }
    started.push(startChromium(AS_THE_BINDING));
    return started.at(-1);
  }

  async function takeBack(chromium: Chromium): Promise<Chromium | undefined> {
    if (await vacate(chromium).catch(() => false)) return chromium;
    await chromium.stop();
    return undefined;
  }

  async function lend(client: Socket, handshake: Buffer): Promise<void> {
    client.pause();
    const chromium = await take();
    if (client.destroyed) return void returned.push(Promise.resolve(chromium));
    const { hostname, port, pathname } = new URL(chromium.url);
    const browser = connect({ host: hostname, port: Number(port), noDelay: true });
    // Without the offer of extensions, neither side spends time on compressing.
    browser.write(
      String(handshake)
        .replace("GET / ", `GET ${pathname} `)
        .replace(/^sec-websocket-extensions:.*\r\n/im, ""),
    );
    client.pipe(browser).pipe(client);
    lent.add(chromium);
    browser.on("error", () => client.destroy());
    client.once("close", () => {
      browser.destroy();
      if (lent.delete(chromium)) returned.push(takeBack(chromium));
    });
  }

  const server = createServer({ noDelay: true }, (client) => {
    client.on("error", () => {});
    client.once("data", (handshake: Buffer) => lend(client, handshake).catch(() => client.destroy()));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  return {
    settings: { BROWSER_CDP_URL: `ws://127.0.0.1:${server.address().port}` },
    /** Of the browsers that a session is using. */
    pids: () => [...lent].map(({ pid }) => pid),
    /** SIGKILL to those browsers. */
    async kill() {
      const inUse = [...lent];
      lent.clear();
      await Promise.all(inUse.map((chromium) => chromium.stop()));
    },
    async stop() {
      server.close();
      lent.clear();
      await Promise.allSettled(started.map(async (chromium) => (await chromium).stop()));
    },
  };
}
