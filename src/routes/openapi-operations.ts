import { z } from "zod";
import { Write } from "../protocol/actions.ts";
import { Diagnosis } from "../protocol/doctor.ts";
import { ErrorBody, type ErrorCode } from "../protocol/errors.ts";
import { Progress, SessionEvent } from "../protocol/events.ts";
import * as replies from "../protocol/replies.ts";
import * as requests from "../protocol/requests.ts";
import * as session from "../protocol/session.ts";
import { StorageState } from "../protocol/storage-state.ts";
import { LinkAnswer, LinkReply } from "./person.ts";

const {
  PageQuery,
  WaitQuery,
  ListQuery,
  CreateRequest,
  RespondRequest,
  ResumeRequest,
  MessageRequest,
  TaskRequest,
  ScriptStep,
} = requests;
const { Session, Interrupt, Field, HeldRequest, Result, RunError, SafePoint, FileInfo } = session;

/** The names under which the document lists its shapes. Generated clients take their type names from these. */
export const SHAPES = {
  ...{ CreateRequest, RespondRequest, ResumeRequest, MessageRequest, TaskRequest, ScriptStep, LinkAnswer, LinkReply },
  ...{ Session, Interrupt, Field, HeldRequest, Result, RunError, SafePoint, Write, FileInfo, StorageState, Progress },
  EventPage: replies.EventPage,
  SessionSummary: replies.SessionSummary,
  SessionPage: replies.SessionPage,
  SafePointList: replies.SafePointList,
  WriteList: replies.WriteList,
  Delivery: replies.Delivery,
  DeliveryList: replies.DeliveryList,
  ReplayStep: replies.ReplayStep,
  Replay: replies.Replay,
  SlotCounts: replies.SlotCounts,
  ProfileInfo: replies.ProfileInfo,
  ProfileList: replies.ProfileList,
  Task: replies.Task,
  Diagnosis,
  Event: SessionEvent,
  Ping: z.object({ v: z.literal(1), type: z.literal("ping") }),
  WebhookEvent: z.union(SessionEvent.options.map((event) => event.extend({ metadata: Session.shape.metadata }))),
  Error: ErrorBody,
  Object: z.looseObject({}),
};

/** A shape, which travels as JSON, or a media type. */
type Media = keyof typeof SHAPES | `${string}/${string}`;
export type Content = Media | Media[];

export interface Operation {
  id: string;
  summary: string;
  description?: string;
  query?: z.ZodObject;
  headers?: string[];
  body?: Content;
  replies: Record<number, [description: string, content?: Content]>;
  /** Those beyond what follows from the key, the path, the query and the body. */
  refusals?: ErrorCode[];
  refusesWith?: Content;
}

const WAITS =
  "With wait, the reply comes once the session needs a person or has ended, counting only what is later than the event `after`.";
const ANSWER_REFUSALS: ErrorCode[] = ["safe_point_consumed", "stale_safe_point", "session_ended"];

function command(id: string, summary: string, more: Partial<Operation> = {}): Operation {
  return { id, summary, description: WAITS, query: WaitQuery, replies: { 200: ["The session.", "Session"] }, ...more };
}

function read(id: string, summary: string, content: Content, query?: z.ZodObject): Operation {
  return { id, summary, query, replies: { 200: [`${summary}.`, content] } };
}

function erase(id: string, summary: string): Operation {
  return { id, summary, replies: { 204: ["Erased."] } };
}

const events: Operation = {
  id: "listEvents",
  summary: "The session's events",
  description:
    "As a stream or a WebSocket, the backlog and then live events with no gap or repeat. Each message is an Event or a Ping. The stream closes after the latest run's final state.",
  query: PageQuery,
  headers: ["Last-Event-ID"],
  replies: { 101: ["With Upgrade: websocket."], 200: ["A page, or a stream.", ["EventPage", "text/event-stream"]] },
  refusals: ["limit_reached"],
};

/** What a key and a watch link can both read below a session. */
const VIEWS: Record<string, Operation> = {
  "": command("getSession", "The session", { refusals: ["limit_reached"] }),
  "/events": events,
  "/safe-points": read("listSafePoints", "The safe-point log", "SafePointList"),
  "/writes": read("listWrites", "The requests that could change something", "WriteList"),
  "/replay": read("getReplay", "The session step by step, and the script that repeats it", "Replay", PageQuery),
  "/screenshots/{name}": read("getScreenshot", "A step's screenshot", "image/jpeg"),
};

function below(path: string, suffix = ""): Record<string, Operation> {
  return Object.fromEntries(
    Object.entries(VIEWS).map(([rest, view]) => [`GET ${path}${rest}`, { ...view, id: view.id + suffix }]),
  );
}

export const OPERATIONS: Record<string, Operation> = {
  "POST /v1/sessions": command("createSession", "Start a task", {
    headers: ["Idempotency-Key"],
    body: "CreateRequest",
    replies: { 200: ["The session that this key made before.", "Session"], 201: ["The new session.", "Session"] },
    refusals: ["idempotency_conflict", "queue_full"],
  }),
  "GET /v1/sessions": {
    ...read("listSessions", "Sessions, newest first", "SessionPage", ListQuery.omit({ metadata: true })),
    description: "Also takes metadata.KEY=VALUE, for any number of keys.",
  },
  ...below("/v1/sessions/{id}"),
  "DELETE /v1/sessions/{id}": erase("deleteSession", "Cancel a session if need be, and erase everything of it"),
  "POST /v1/sessions/{id}/respond": command("respond", "Answer an interrupt", {
    body: "RespondRequest",
    refusals: ["invalid_answer", "link_required", ...ANSWER_REFUSALS],
  }),
  "POST /v1/sessions/{id}/resume": command("resume", "Go on after a pause, or after an answer with resume: false", {
    body: "ResumeRequest",
    refusals: ["answer_required", ...ANSWER_REFUSALS],
  }),
  "POST /v1/sessions/{id}/pause": command("pause", "Stop at the next safe point", { refusals: ["session_ended"] }),
  "POST /v1/sessions/{id}/cancel": command("cancel", "Cancel, from any state"),
  "POST /v1/sessions/{id}/messages": command("sendMessage", "Steer a session, or start a new run of an ended one", {
    headers: ["Idempotency-Key"],
    body: "MessageRequest",
    refusals: ["idempotency_conflict", "session_ended", "invalid_state", "queue_full", "limit_reached"],
  }),
  "GET /v1/sessions/{id}/deliveries": read("listDeliveries", "Each webhook and its last outcome", "DeliveryList"),
  "GET /v1/slots": read("getSlots", "Slots, browsers and the queue", "SlotCounts"),
  "POST /v1/doctor": read(
    "diagnose",
    "What works on this deployment, tried with a browser and each model",
    "Diagnosis",
  ),
  "POST /v1/files": {
    id: "uploadFile",
    summary: "Store a file for sessions to upload",
    query: z.object({ name: z.string() }),
    body: "application/octet-stream",
    replies: { 201: ["The file.", "FileInfo"] },
  },
  "GET /v1/files/{id}": read("downloadFile", "A file's bytes, as an attachment", "application/octet-stream"),
  "DELETE /v1/files/{id}": erase("deleteFile", "Erase a file"),
  "GET /v1/profiles": read("listProfiles", "Saved logins", "ProfileList"),
  "GET /v1/profiles/{name}": read("getProfile", "A saved login, as Playwright's storageState", "StorageState"),
  "PUT /v1/profiles/{name}": {
    ...read("putProfile", "Save a login", "ProfileInfo"),
    body: "StorageState",
    refusals: ["limit_reached"],
  },
  "DELETE /v1/profiles/{name}": erase("deleteProfile", "Erase a saved login"),
  "POST /tasks": {
    id: "createTask",
    summary: "Start a task on the basic path",
    query: WaitQuery,
    headers: ["Idempotency-Key"],
    body: "TaskRequest",
    replies: { 200: ["The task that this key made before.", "Task"], 201: ["The new task.", "Task"] },
    refusals: ["idempotency_conflict", "queue_full"],
  },
  "GET /tasks/{id}": read("getTask", "A task on the basic path", "Task", WaitQuery),
  "POST /mcp": {
    id: "mcp",
    summary: "MCP over Streamable HTTP",
    description: "The Model Context Protocol defines the messages, and the refusals other than 401.",
    body: "Object",
    replies: { 200: ["A JSON-RPC reply.", ["Object", "text/event-stream"]], 202: ["A notification was taken."] },
  },
  "GET /e/{token}": { ...events, id: "listEventsByLink", summary: "links.events: the events, with no key" },
  "GET /w/{token}": { ...read("watch", "links.watch: the console, read-only", "text/html"), refusesWith: "text/html" },
  ...below("/w/{token}/session", "ByWatchLink"),
  "GET /h/{token}": {
    ...read("showInterrupt", "respond_url: the person's page", "text/html"),
    refusesWith: "text/html",
  },
  "POST /h/{token}": {
    id: "respondByLink",
    summary: "Answer an interrupt through its link",
    body: ["LinkAnswer", "application/x-www-form-urlencoded"],
    replies: { 200: ["The answer was taken.", "LinkReply"], 303: ["The form's answer was taken."] },
    refusals: ["invalid_answer", "limit_reached", ...ANSWER_REFUSALS],
    refusesWith: ["Error", "text/html"],
  },
  "GET /h/{token}/screenshot": read("getInterruptScreenshot", "The page at an open interrupt", "image/jpeg"),
  "GET /healthz": read("checkHealth", "Whether the service is up", "Object"),
  "GET /openapi.json": read("getOpenApi", "This document", "Object"),
};
