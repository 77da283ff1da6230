import { Hono } from "hono";
import { LIMITS } from "../protocol/limits.ts";
import { type App, requireKey } from "./context.ts";
import type { CallApi } from "./mcp-tools.ts";

/** MCP keeps no state of its own: each tool is one request to `api`, made in this process with the caller's key. */
export function serveMcp(api: Pick<Hono<App>, "fetch">) {
  return new Hono<App>().all("/mcp", requireKey, async (c) => {
    // Loaded on first use, so that no other request pays for its start.
    const { createMcpHandler, originValidationResponse } = await import("@modelcontextprotocol/server");
    const { createMcpServer } = await import("./mcp-tools.ts");
    const callApi: CallApi = async (path, { body, key, signal }) => {
      const headers = {
        authorization: c.req.header("authorization") ?? "",
        "content-type": "application/json",
        ...(key && { "idempotency-key": key }),
      };
      const init = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body), signal };
      return api.fetch(new Request(new URL(path, c.req.url), init), c.env, c.executionCtx);
    };
    const ownHosts = [c.req.url, c.var.settings.PUBLIC_URL ?? c.req.url].map((url) => new URL(url).hostname);
    const handler = createMcpHandler(() => createMcpServer(callApi), { maxRequestBodySize: LIMITS.body_bytes });
    return originValidationResponse(c.req.raw, ownHosts) ?? handler.fetch(c.req.raw);
  });
}
