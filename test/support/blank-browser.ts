import { once } from "node:events";
import { WebSocketServer } from "ws";

const RESULTS = {
  "Target.createBrowserContext": { browserContextId: "context" },
  "Target.getBrowserContexts": { browserContextIds: [] },
  "Storage.getCookies": { cookies: [] },
  "Page.createIsolatedWorld": { executionContextId: 1 },
  "Runtime.evaluate": { result: {}, exceptionDetails: { text: "The stand-in runs no scripts." } },
  // About the size of a real JPEG of a plain page.
  "Page.captureScreenshot": { data: Buffer.alloc(20_000).toString("base64") },
};

/**
 * A CDP endpoint whose browsers only ever show a blank page and cost nothing to start, for runs of thousands of
 * sessions. Each connection is a browser of its own.
 */
export async function startBlankBrowser() {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  server.on("connection", (socket) => {
    socket.on("error", () => {});
    socket.on("message", (data) => {
      const { id, method, sessionId } = JSON.parse(String(data));
      const send = (message) => socket.send(JSON.stringify(message));
      if (method !== "Target.createTarget") return send({ id, sessionId, result: RESULTS[method] ?? {} });
      const targetInfo = { targetId: `tab${id}`, type: "page", url: "about:blank", browserContextId: "context" };
      send({ method: "Target.attachedToTarget", params: { sessionId: `session${id}`, targetInfo } });
      send({ id, result: { targetId: targetInfo.targetId } });
    });
  });
  await once(server, "listening");
  return {
    settings: { BROWSER_CDP_URL: `ws://127.0.0.1:${server.address().port}`, LAUNCHES_PER_MINUTE: 60_000 },
    open: () => server.clients.size,
    async stop() {
      for (const socket of server.clients) socket.terminate();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
