import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { closeBrowser, closeStray, launchBrowser } from "../../src/browser/connection/launch.ts";
import { startStandIn } from "../../src/cli/local/browser-run/stand-in.ts";
import { makeBrowserPool } from "../support/browser-pool.ts";
import { eventually, run, useChromium } from "./gate/support.ts";

/** Browser Run without a browser or a network, for what needs a clock that can be put forward, or one exact reply. */
function fakeBinding({ acquire, connect, waitMs = 0 } = {}) {
  let idle;
  const socket = Object.assign(new EventTarget(), {
    isSilent: false,
    accept() {},
    close: () => clearTimeout(idle),
    send(message) {
      clearTimeout(idle);
      idle = setTimeout(() => socket.dispatchEvent(new Event("close")), 60_000);
      const data = JSON.stringify({ id: JSON.parse(message).id, result: {} });
      if (!socket.isSilent) queueMicrotask(() => socket.dispatchEvent(new MessageEvent("message", { data })));
    },
  });
  const calls = [];
  async function fetch(url, { method = "GET", body, headers } = {}) {
    calls.push(`${method} ${new URL(url).pathname} ${body ?? ""}`.trim());
    if (method === "POST") return acquire ?? Response.json({ sessionId: "b1" });
    if (headers?.Upgrade) return connect ?? { status: 101, webSocket: socket };
    return Response.json({ timeUntilNextAllowedBrowserAcquisition: waitMs });
  }
  return { binding: { fetch }, calls, socket };
}

afterEach(() => vi.useRealTimers());

describe("a browser from Browser Run", () => {
  it("gets the allow-list as guardrails, and is closed by its id", async () => {
    const source = fakeBinding();
    await (await launchBrowser(source, ["shop.example"])).close();
    expect(source.calls).toEqual([
      'POST /v1/devtools/browser {"guardrails":{"allowedDomains":["shop.example"]}}',
      "GET /v1/devtools/browser/b1",
      "DELETE /v1/devtools/browser/b1",
    ]);
  });

  it("outlives a long wait on a quiet page and on a live feed, and is given up within 15 s of going silent", async () => {
    vi.useFakeTimers();
    const source = fakeBinding();
    const { connection, lost } = await launchBrowser(source);
    const reason = () => Promise.race([lost, "alive"]);
    await connection.send("Browser.getVersion");
    await vi.advanceTimersByTimeAsync(600_000);
    const data = JSON.stringify({ method: "Network.webSocketFrameReceived", params: {} });
    const feed = setInterval(() => source.socket.dispatchEvent(new MessageEvent("message", { data })), 500);
    await vi.advanceTimersByTimeAsync(300_000);
    clearInterval(feed);
    expect(await reason()).toBe("alive");
    source.socket.isSilent = true;
    const waiting = connection.send("Target.getTargets").catch(String);
    await vi.advanceTimersByTimeAsync(15_000);
    expect([await reason(), await waiting]).toEqual([
      "the browser stopped answering",
      expect.stringContaining("closed"),
    ]);
    expect(vi.getTimerCount()).toBe(0);
  });

  it("is given up when its socket refuses a command, which then fails as a promise", async () => {
    const source = fakeBinding();
    const { connection, lost } = await launchBrowser(source);
    source.socket.send = () => {
      throw new TypeError("Can't call WebSocket send() after close().");
    };
    expect([await connection.send("Browser.getVersion").catch(String), await lost]).toEqual([
      expect.stringContaining("closed"),
      "the connection to the browser closed",
    ]);
  });

  it.each([
    [429, "Rate limit exceeded", { "retry-after": "7" }, 7000],
    [429, "Rate limit exceeded", {}, 20_000],
    [503, "No browser available", {}, 20_000],
    [429, "Browser time limit exceeded for today", {}, undefined],
    [500, "Internal error", {}, 1000],
    [400, "Bad Request", {}, undefined],
  ])("says how long to wait after %i %s", async (status, text, headers, retryAfterMs) => {
    const source = fakeBinding({ acquire: new Response(text, { status, headers }), waitMs: 20_000 });
    await expect(launchBrowser(source)).rejects.toMatchObject({ retryAfterMs, message: expect.stringContaining(text) });
  });

  it("is closed, and tried again, when it is gone before the handshake", async () => {
    const source = fakeBinding({ connect: new Response("Gone", { status: 410 }) });
    await expect(launchBrowser(source)).rejects.toMatchObject({ retryAfterMs: 1000 });
    expect(source.calls).toContain("DELETE /v1/devtools/browser/b1");
  });

  it("can be closed when the binding fails", async () => {
    const binding = { fetch: () => Promise.reject(new Error("down")) };
    await expect(closeBrowser({ binding }, "b1")).resolves.toBeUndefined();
  });
});

const rig = useChromium();

/** The stand-in, with a binding to it such as workerd gives. Unless `launch` is given, all its browsers are one. */
async function useStandIn(options = {}) {
  const launch = async () => ({ ...rig.chromium, stop: async () => {} });
  const standIn = await startStandIn({ launch, launchesPerSecond: 100, ...options });
  onTestFinished(standIn.stop);
  async function call(url, init) {
    const address = `${standIn.address}${new URL(url).pathname}`;
    if (!init.headers?.Upgrade) return fetch(`http://${address}`, init);
    const webSocket = Object.assign(new WebSocket(`ws://${address}`), { accept() {} });
    return new Promise((resolve) => {
      webSocket.onopen = () => resolve({ webSocket });
      webSocket.onerror = () => resolve(new Response("", { status: 410 }));
    });
  }
  return { standIn, source: { binding: { fetch: call } } };
}

describe("a browser from the stand-in for Browser Run", () => {
  it("answers in order across its link, and is closed without commands, which its history says", async () => {
    const { source } = await useStandIn({ linkMs: 40, idleMs: 1000 });
    const launched = await launchBrowser(source);
    const order = [];
    const ask = (n) => launched.connection.send("Browser.getVersion").then(() => order.push(n));
    await Promise.all([sleep(20).then(() => order.push("half way")), ask(1), ask(2), ask(3)]);
    expect([order, await launched.askCloseReason()]).toEqual([["half way", 1, 2, 3], undefined]);
    await launched.lost;
    expect(await launched.askCloseReason()).toBe("BrowserIdle");
  });

  it("is not launched faster than the plan allows", async () => {
    const { source } = await useStandIn({ launchesPerSecond: 1 / 20 });
    await (await launchBrowser(source)).close();
    const { message, retryAfterMs } = await launchBrowser(source).catch((error) => error);
    expect([message, retryAfterMs > 10_000]).toEqual([expect.stringContaining("429"), true]);
  });

  it("has guardrails for HTTP but not for sockets, and no way out through a context's own proxy", async () => {
    const [{ source }, site] = await Promise.all([useStandIn(), rig.site({ "/": "Home" })]);
    const { connection, close } = await launchBrowser(source, ["127.0.0.1"]);
    async function visit(url, proxy = {}) {
      const context = await connection.send("Target.createBrowserContext", { disposeOnDetach: true, ...proxy });
      const target = await connection.send("Target.createTarget", { url: "about:blank", ...context });
      const cdp = await connection.createSession(target);
      return { cdp, ...(await cdp.send("Page.navigate", { url })) };
    }
    const proxied = await visit(site.url, { proxyServer: site.url, proxyBypassList: "127.0.0.1" });
    const { cdp } = await visit(site.otherUrl);
    await eventually(() => run(cdp, "document.body?.innerText")).toBe("Not in the allow-list");
    expect([proxied.errorText, site.requests]).toEqual(["net::ERR_PROXY_CONNECTION_FAILED", []]);
    const home = await visit(site.url);
    const opened = new Promise((resolve) => site.server.once("upgrade", (_, socket) => resolve(socket.destroy())));
    await run(home.cdp, `new WebSocket("ws://localhost:${site.port}"); 0`);
    await opened;
    await close();
  });

  it("is found and closed when a crash has lost its id, unlike the browsers of others", async () => {
    const pool = makeBrowserPool();
    onTestFinished(pool.stop);
    const { source, standIn } = await useStandIn({ launch: pool.launch });
    const leftWithPage = await launchBrowser(source);
    await leftWithPage.connection.send("Target.createTarget", { url: "data:text/html,Mine" });
    leftWithPage.disconnect();
    const stray = await launchBrowser(source);
    const since = Date.now() - 30_000;
    for (const record of standIn.listHistory()) record.startTime = since + 1000;
    const listReasons = () => standIn.listHistory().map(({ closeReasonText }) => closeReasonText);
    const whenLeft = (count) =>
      eventually(() => standIn.listHistory().filter(({ connectionId }) => !connectionId)).toHaveLength(count);

    await whenLeft(1);
    await closeStray(source, since);
    stray.disconnect();
    await whenLeft(2);
    for (const otherLaunch of [since - 20_000, since + 2000]) await closeStray(source, otherLaunch);
    expect(listReasons()).toEqual([undefined, undefined]);
    await closeStray(source, since);
    expect(listReasons()).toEqual([undefined, "NormalClosure"]);

    for (const _ of [1, 2]) await (await launchBrowser({ cdpUrl: standIn.cdpUrl, isOneOfMany: true })).close();
    expect(standIn.listHistory(), "an address with a browser for each connection is tried once").toHaveLength(5);
  });
});

describe("a browser at BROWSER_CDP_URL", () => {
  it("is refused if several sessions could meet in it", async () => {
    await expect(launchBrowser({ cdpUrl: rig.chromium.url, isOneOfMany: true })).rejects.toMatchObject({
      message: expect.stringContaining("Set MAX_BROWSERS=1"),
      retries: 0,
    });
  });

  it("is reached by ws and by http, and stays open for the next session", async () => {
    for (const cdpUrl of [rig.chromium.url, `http://${new URL(rig.chromium.url).host}/`]) {
      const launched = await launchBrowser({ cdpUrl });
      expect((await launched.connection.send("Browser.getVersion")).product).toContain("Chrom");
      await launched.close();
    }
  });

  it("is named in the error, without its token, when something else answers", async () => {
    const site = await rig.site({});
    for (const base of [site.url, site.url.replace("http", "ws")]) {
      const error = await launchBrowser({ cdpUrl: `${base}/?token=t0ken` }).catch((thrown) => thrown);
      expect(error.message).toContain("BROWSER_CDP_URL");
      expect(error.message).not.toContain("t0ken");
    }
  });
});
