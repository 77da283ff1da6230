// The operations that concern the whole deployment.

import type { Hono } from "hono";
import { configOf } from "../durable/env.ts";
import { registryOf, slotsOf } from "../durable/stubs.ts";
import { Diagnosis } from "../protocol/doctor.ts";
import { Refusal } from "../protocol/errors.ts";
import { SCOPES } from "../protocol/keys.ts";
import { LIMITS } from "../protocol/limits.ts";
import { SlotCounts } from "../protocol/replies.ts";
import type { CallApi } from "./mcp-tools.ts";
import { AnyObject, describeApi } from "./openapi.ts";
import { define, type Operation } from "./operation.ts";
import type { App, Context } from "./request.ts";

function findPublicUrl(c: Context): string {
  return configOf(c.env).settings.PUBLIC_URL ?? new URL(c.req.url).origin;
}

export const service = [
  define("GET /healthz", "checkHealth", "anyone", "Whether the service is up", {
    reply: AnyObject,
    handle: () => ({ ok: true }),
  }),
  define("GET /v1/slots", "getSlots", "key", "Slots, browsers and the queue", {
    needs: SCOPES,
    reply: SlotCounts,
    handle: ({ c }) => slotsOf(c.env).counts(),
  }),
  define("POST /v1/doctor", "diagnose", "key", "What works here, tried with a browser and each model", {
    reply: Diagnosis,
    async handle({ c, owner }) {
      const { browsers } = await slotsOf(c.env).counts();
      if (browsers.open >= browsers.max)
        throw new Refusal("unavailable", "All browsers are in use. Try again when one is free.");
      return registryOf(c.env, owner).diagnose(new URL(findPublicUrl(c)).origin);
    },
  }),
];

export function defineOpenApi(operations: Operation[]): Operation {
  let document: object | undefined;
  return define("GET /openapi.json", "getOpenApi", "anyone", "This document", {
    reply: AnyObject,
    handle({ c }) {
      document ??= describeApi(operations);
      c.header("access-control-allow-origin", "*");
      return { ...document, servers: [{ url: findPublicUrl(c).replace(/\/$/, "") }] };
    },
  });
}

/** MCP keeps no state of its own: each tool is one request to `api`, made in this process with the caller's key. */
export function defineMcp(operations: Operation[], api: Pick<Hono<App>, "fetch">): Operation {
  return define("ALL /mcp", "mcp", "key", "MCP over Streamable HTTP", {
    needs: SCOPES,
    description: "The Model Context Protocol defines the messages, and the refusals other than 401.",
    rawBody: AnyObject,
    reply: [AnyObject, "text/event-stream"],
    emptyReplies: { 202: "A notification was taken." },
    async handle({ c }) {
      // Loaded on first use, so that no other request pays for its start.
      const { createMcpHandler, originValidationResponse } = await import("@modelcontextprotocol/server");
      const { createMcpServer } = await import("./mcp-tools.ts");
      const callApi: CallApi = async (path, { key, ...init }) => {
        const headers = { authorization: c.req.header("authorization") ?? "", "idempotency-key": key ?? "" };
        return api.fetch(new Request(new URL(path, c.req.url), { ...init, headers }), c.env, c.executionCtx);
      };
      const ownHosts = [c.req.url, findPublicUrl(c)].map((url) => new URL(url).hostname);
      const options = { maxRequestBodySize: LIMITS.body_bytes };
      const handler = createMcpHandler(() => createMcpServer(operations, callApi), options);
      return originValidationResponse(c.req.raw, ownHosts) ?? handler.fetch(c.req.raw);
    },
  });
}
