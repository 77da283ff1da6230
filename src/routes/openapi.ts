import { Hono } from "hono";
import { z } from "zod";
import { version } from "../../package.json";
import { ERROR_STATUS, type ErrorCode } from "../protocol/errors.ts";
import type { App } from "./context.ts";
import { type Content, OPERATIONS, type Operation, SHAPES } from "./openapi-operations.ts";

let document: object | undefined;

export const openapi = new Hono<App>().get("/openapi.json", (c) => {
  document ??= describeApi();
  const servers = [{ url: (c.var.settings.PUBLIC_URL ?? new URL(c.req.url).origin).replace(/\/$/, "") }];
  return c.json({ ...document, servers }, 200, { "access-control-allow-origin": "*" });
});

const toRef = (name: string) => `#/components/schemas/${name}`;
const TEXT = { type: "string" };

function describeApi(): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const [route, operation] of Object.entries(OPERATIONS)) {
    const [method = "", path = ""] = route.split(" ");
    paths[path] = { ...paths[path], [method.toLowerCase()]: describeOperation(path, operation) };
  }
  return {
    openapi: "3.1.0",
    info: {
      title: "Belay",
      version,
      description: "A browser sub-agent. Later versions only add: clients must tolerate new fields, codes and kinds.",
      license: { name: "MIT", identifier: "MIT" },
    },
    security: [{ key: [] }],
    paths,
    webhooks: { event: { post: describeWebhook() } },
    components: { securitySchemes: { key: { type: "http", scheme: "bearer" } }, schemas: describeShapes() },
  };
}

/** As input, a reply's shape stays open to new fields, and a request's shows its defaults as optional. */
function describeShapes(): object {
  const names = z.registry<{ id: string }>();
  for (const [id, schema] of Object.entries(SHAPES)) names.add(schema, { id });
  const { schemas } = z.toJSONSchema(names, { io: "input", uri: toRef });
  return Object.fromEntries(Object.entries(schemas).map(([name, { $id, $schema, ...schema }]) => [name, schema]));
}

function describeOperation(path: string, operation: Operation): object {
  const { id, summary, description, query, body, replies, refusals = [] } = operation;
  const keyed = /^\/(v1|tasks|mcp)/.test(path);
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: TEXT,
  }));
  const { properties = {}, required = [] } = query ? z.toJSONSchema(query, { io: "input" }) : {};
  const inQuery = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: "query",
    required: required.includes(name),
    schema,
  }));
  const inHeader = (operation.headers ?? []).map((name) => ({ name, in: "header", schema: TEXT }));
  const codes: ErrorCode[] = [
    ...(query || body ? (["invalid_request"] as const) : []),
    ...(keyed ? (["unauthorized"] as const) : []),
    ...(inPath.length > 0 ? (["not_found"] as const) : []),
    ...(path.includes("{token}") ? (["link_expired"] as const) : []),
    ...(body ? (["too_large"] as const) : []),
    ...refusals,
    ...(["misconfigured", "internal", "unavailable"] as const),
  ];
  const failures = Object.entries(Object.groupBy(codes, (code) => ERROR_STATUS[code])).map(([status, group]) => [
    status,
    { description: group.join(", "), content: describeContent(operation.refusesWith ?? "Error") },
  ]);
  const successes = Object.entries(replies).map(([status, [description, content]]) => [
    status,
    { description, content: content && describeContent(content) },
  ]);
  return {
    operationId: id,
    summary,
    description,
    security: keyed ? undefined : [],
    parameters: [...inPath, ...inQuery, ...inHeader],
    requestBody: body && { required: true, content: describeContent(body) },
    responses: Object.fromEntries([...successes, ...failures]),
  };
}

function describeContent(content: Content): object {
  const media = [content]
    .flat()
    .map((name) => (name in SHAPES ? ["application/json", { schema: { $ref: toRef(name) } }] : [name, {}]));
  return Object.fromEntries(media);
}

function describeWebhook(): object {
  const headers = {
    "webhook-id": "The same for every attempt at one event.",
    "webhook-timestamp": "When this attempt was made, in Unix seconds.",
    "webhook-signature": "v1, and then the base64 HMAC-SHA256 of id.timestamp.body, as Standard Webhooks has it.",
  };
  return {
    operationId: "receiveWebhook",
    summary: "An event, with the session's metadata",
    description: "Delivered at least once and in no promised order: use seq.",
    security: [],
    parameters: Object.entries(headers).map(([name, description]) => ({
      name,
      in: "header",
      required: true,
      description,
      schema: TEXT,
    })),
    requestBody: { required: true, content: describeContent("WebhookEvent") },
    responses: {
      "2XX": { description: "Received." },
      default: { description: "Tried again later. No redirect is followed." },
    },
  };
}
