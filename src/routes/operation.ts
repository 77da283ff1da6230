// One row of the table of operations. The route, its part of the OpenAPI document and its MCP tool all follow from it.

import type { CallToolResult, ToolAnnotations } from "@modelcontextprotocol/server";
import { z } from "zod";
import { type ErrorCode, parseOrRefuse, Refusal } from "../protocol/errors.ts";
import type { Scope } from "../protocol/keys.ts";
import { ACCESS } from "./access.ts";
import { type Context, parseJson, readIdempotencyKey, readQuery, readText } from "./request.ts";

type Access = keyof typeof ACCESS;
export type Route = `${"GET" | "POST" | "PUT" | "DELETE" | "ALL"} /${string}`;
/** A shape, which travels as JSON, or a media type. A list means any of them. */
export type Content = z.ZodType | string | Content[];

export const NoFields = z.strictObject({});

interface Row<Query = unknown, Body = unknown, Reply = Content | undefined> {
  description?: string;
  /** A key needs one of these scopes. By default it needs admin. */
  needs?: readonly Scope[];
  query?: z.ZodType<Query>;
  /** Changes the parameters before `query` parses them. */
  prepareQuery?(given: Record<string, string>, c: Context): object;
  /** With Idempotency-Key among them, the handler gets its value as `key`. */
  headers?: string[];
  /** Read as JSON, whatever the content type says. */
  body?: z.ZodType<Body> & z.ZodObject<z.ZodRawShape, z.core.$ZodObjectConfig>;
  maxBodyBytes?: number;
  /** A body that the handler reads itself. */
  rawBody?: Content;
  /** With none, the status is 204. */
  reply?: Reply;
  /** A repeat with the same Idempotency-Key gives 200. */
  status?: 201;
  emptyReplies?: Record<number, string>;
  /** Those beyond what follows from the access, the path, the query, the headers and the body. */
  refusals?: ErrorCode[];
  /** Gives a person a page where a program would get JSON. */
  explainRefusal?(c: Context, refusal: Refusal): Promise<Response | undefined>;
  tool?: Tool;
}

/** An operation's MCP tool. Its arguments are the parts of the path, and the fields of the body or else of the query. */
export interface Tool {
  name: string;
  description: string;
  /** MCP takes a tool without them for one that may destroy things anywhere. */
  annotations?: ToolAnnotations;
  /** Takes the place of the operation's body. */
  input?: z.ZodObject;
  /** By default, the tool waits if the reply is a session or a batch. */
  waits?: false;
  choosePath?(body: Record<string, unknown>): string;
  /** These two are for a route that takes or gives something other than JSON. */
  toRequest?(fields: Record<string, unknown>): { query: object; body: BodyInit };
  toResult?(reply: Response, path: string): Promise<CallToolResult>;
}

export interface Operation extends Row {
  method: string;
  path: string;
  id: string | null;
  access: Access;
  needs: readonly Scope[];
  summary: string;
  serve(c: Context): Promise<Response>;
}

export type Call<Who extends Access, Query = unknown, Body = unknown> = Awaited<ReturnType<(typeof ACCESS)[Who]>> & {
  c: Context;
  query: Query;
  body: Body;
  key: string | undefined;
};
type Returned<Reply> = Reply extends z.ZodType
  ? z.output<Reply> | Response
  : Reply extends Content
    ? Response
    : unknown;

/** A route that only Belay's own pages call has no id, and the OpenAPI document omits it. */
export function define<Who extends Access, Query, Body, Reply extends Content | undefined = undefined>(
  route: Route,
  id: string | null,
  access: Who,
  summary: string,
  row: Row<Query, Body, Reply> & {
    handle(call: Call<Who, Query, Body>): NoInfer<Returned<Reply> | Promise<Returned<Reply>>>;
  },
): Operation {
  const { needs = ["admin"] } = row;
  async function serve(c: Context): Promise<Response> {
    const granted = await ACCESS[access](c, needs);
    const body = row.body && parseJson(await readText(c, row.maxBodyBytes), row.body);
    const given = readQuery(c);
    const query = row.query && parseOrRefuse(row.query, row.prepareQuery?.(given, c) ?? given);
    const key = row.headers?.includes("Idempotency-Key") ? readIdempotencyKey(c) : undefined;
    c.status(row.status ?? 200);
    // The row's own access and schemas gave these values, which the compiler cannot follow through the generics.
    const reply: unknown = await row.handle({ ...granted, c, query, body, key } as Call<Who, Query, Body>);
    if (reply instanceof Response) return reply;
    return row.reply ? c.json(reply) : c.body(null, 204);
  }
  async function explain(c: Context, error: unknown): Promise<Response> {
    return (error instanceof Refusal && (await row.explainRefusal?.(c, error))) || Promise.reject(error);
  }
  const [method = "", path = ""] = route.split(" ");
  return {
    ...row,
    needs,
    method,
    path,
    id,
    access,
    summary,
    serve: (c) => serve(c).catch((error) => explain(c, error)),
  };
}
