import { afterEach, describe, expect, it, vi } from "vitest";
import { closeBrowser, launchBrowser } from "../../src/browser/connection/launch.ts";
import { useChromium } from "./gate/support.ts";

/** Browser Run as its docs describe it, with what the local one lacks: refusals, guardrails and the idle timeout. */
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

  it("outlives a ten-minute model call, and is given up within 15 s of going silent", async () => {
    vi.useFakeTimers();
    const source = fakeBinding();
    const { connection, lost } = await launchBrowser(source);
    const reason = () => Promise.race([lost, "alive"]);
    await connection.send("Browser.getVersion");
    await vi.advanceTimersByTimeAsync(600_000);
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
    [500, "Internal error", {}, undefined],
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

describe("a browser at BROWSER_CDP_URL", () => {
  const rig = useChromium();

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
