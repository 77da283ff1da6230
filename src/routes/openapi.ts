import { z } from "zod";
import { version } from "../../package.json";
import { Action, AskedAction, Warning, Write } from "../protocol/actions.ts";
import { Batch, BatchPage, BatchRequest, BatchRow, RowPage } from "../protocol/batches.ts";
import { Diagnosis } from "../protocol/doctor.ts";
import { ERROR_STATUS, ErrorBody } from "../protocol/errors.ts";
import { Progress, SessionEvent } from "../protocol/events.ts";
import { KeyInfo, KeyList, KeyRequest, NewKey } from "../protocol/keys.ts";
import * as replies from "../protocol/replies.ts";
import * as requests from "../protocol/requests.ts";
import { Routine, RoutineList, RoutineRequest, RoutineSummary, RoutineVersionList } from "../protocol/routines.ts";
import { Schedule, ScheduleList, ScheduleRequest } from "../protocol/schedules.ts";
import { SecretBody, SecretInfo, SecretList } from "../protocol/secrets.ts";
import * as session from "../protocol/session.ts";
import { StorageState } from "../protocol/storage-state.ts";
import { type Content, NoFields, type Operation } from "./operation.ts";

const { Session, Interrupt, Field, HeldRequest, Result, RunError, SafePoint, FileInfo } = session;
export const AnyObject = z.looseObject({});
const WebhookEvent = z.union(SessionEvent.options.map((event) => event.extend({ metadata: Session.shape.metadata })));

/** The names under which the document lists its shapes. Generated clients take their type names from these. */
const SHAPES: Record<string, z.ZodType> = {
  ...Object.fromEntries(Object.entries(requests).filter(([name]) => /Request$|^(ScriptStep|LinkAnswer)$/.test(name))),
  ...replies,
  ...{ Session, Interrupt, Field, HeldRequest, Result, RunError, SafePoint, Write, FileInfo, StorageState, Progress },
  ...{ Action, AskedAction, Warning },
  ...{ RoutineRequest, Routine, RoutineSummary, RoutineList, RoutineVersionList },
  ...{ BatchRequest, Batch, BatchPage, BatchRow, RowPage, ScheduleRequest, Schedule, ScheduleList },
  ...{ SecretRequest: SecretBody, SecretInfo, SecretList },
  ...{ KeyRequest, KeyInfo, NewKey, KeyList },
  Diagnosis,
  Event: SessionEvent,
  Ping: z.object({ v: z.literal(1), type: z.literal("ping") }),
  WebhookEvent,
  Error: ErrorBody,
  Object: AnyObject,
};

const toRef = (name: string) => `#/components/schemas/${name}`;
const TEXT = { type: "string" };
const NEEDED = { required: true, schema: TEXT };

export function describeApi(operations: Operation[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const operation of operations.filter(({ id }) => id)) {
    const path = operation.path.replace(/:(\w+)/g, "{$1}");
    const method = operation.method === "ALL" ? "post" : operation.method.toLowerCase();
    paths[path] = { ...paths[path], [method]: describeOperation(operation) };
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

function describeOperation(operation: Operation): object {
  const { path, id, summary, description, access, query, headers = [], reply, refusals = [] } = operation;
  const body = operation.body === NoFields ? undefined : (operation.body ?? operation.rawBody);
  const keyed = access === "key" || access === "sessionKey";
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({ name, in: "path", ...NEEDED }));
  const { properties = {}, required = [] } = query ? z.toJSONSchema(query, { io: "input" }) : {};
  // An object is gathered from many parameters, which the operation's description names.
  const inQuery = Object.entries(properties)
    .filter(([, schema]) => Object(schema).type !== "object")
    .map(([name, schema]) => ({ name, in: "query", required: required.includes(name), schema }));
  const inHeader = headers.map((name) => ({ name, in: "header", schema: TEXT }));
  const repeats = headers.includes("Idempotency-Key");
  const implied: Record<string, unknown> = {
    invalid_request: query ?? body,
    unauthorized: keyed,
    scope_required: keyed,
    not_found: inPath.length > 0,
    link_expired: access.endsWith("Link"),
    too_large: body,
    idempotency_conflict: repeats,
  };
  const responses: Record<number, { description: string; content?: object }> = {};
  function add(status: number, text: string, content?: Content): void {
    const description = responses[status] ? `${responses[status].description}, ${text}` : text;
    responses[status] = { description, content: content ? describeContent(content) : undefined };
  }
  add(operation.status ?? (reply ? 200 : 204), `${summary}.`, reply);
  if (operation.status && repeats) add(200, "What this key made before.", reply);
  for (const [status, text] of Object.entries(operation.emptyReplies ?? {})) add(Number(status), text);
  const refusal = reply === "text/html" ? reply : [ErrorBody, operation.explainRefusal ? "text/html" : []];
  for (const [code, status] of Object.entries(ERROR_STATUS))
    if (status >= 500 || implied[code] || refusals.some((own) => own === code)) add(status, code, refusal);
  return {
    operationId: id,
    summary,
    description,
    security: keyed ? operation.needs.map((scope) => ({ key: [scope] })) : [],
    parameters: [...inPath, ...inQuery, ...inHeader],
    requestBody: body && { required: true, content: describeContent(body) },
    responses,
  };
}

function describeContent(content: Content): object {
  if (Array.isArray(content)) return Object.assign({}, ...content.map(describeContent));
  if (typeof content === "string") return { [content]: {} };
  const name = Object.keys(SHAPES).find((name) => SHAPES[name] === content);
  if (!name) throw new Error("An operation uses a shape that has no name in SHAPES.");
  return { "application/json": { schema: { $ref: toRef(name) } } };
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
    parameters: Object.entries(headers).map(([name, description]) => ({ name, in: "header", description, ...NEEDED })),
    requestBody: { required: true, content: describeContent(WebhookEvent) },
    responses: {
      "2XX": { description: "Received." },
      default: { description: "Tried again later. No redirect is followed." },
    },
  };
}
