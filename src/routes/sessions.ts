import { z } from "zod";
import { hashJson, randomId } from "../crypto/ids.ts";
import { sessionOf } from "../durable/session-stub.ts";
import { registryOf } from "../durable/stubs.ts";
import { type ErrorCode, Refusal } from "../protocol/errors.ts";
import { type Holder, hasScope } from "../protocol/key-rights.ts";
import {
  ActionList,
  Assignment,
  DeliveryList,
  Replay,
  SafePointList,
  SessionPage,
  Task,
  WriteList,
} from "../protocol/replies.ts";
import * as requests from "../protocol/requests.ts";
import { Session } from "../protocol/session.ts";
import { defineEvents } from "./events.ts";
import { type Call, define, NoFields, type Operation } from "./operation.ts";

export const ANSWER_REFUSALS: ErrorCode[] = ["safe_point_consumed", "stale_safe_point", "session_ended"];
const METADATA = "metadata.";

/** A deadline and not a duration, so that a call which is made again does not wait again. */
export const Wait = requests.WaitQuery.transform(({ wait, after }) => ({ until: Date.now() + wait * 1000, after }));

const WAITS = {
  description:
    "With wait, the reply comes once the session needs a person or has ended, counting only what is later than the event `after`.",
  query: Wait,
  reply: Session,
};

type Creation = Call<"key", z.output<typeof Wait>>;

/** With an Idempotency-Key, the id follows from it, so a repeat reaches the same object and needs no index. */
export function chooseId(prefix: string, { owner, key }: Holder, idempotencyKey: string | undefined): string {
  if (!idempotencyKey) return randomId(prefix);
  return `${prefix}_${hashJson([owner, idempotencyKey, ...(key ? [key.id] : [])]).slice(0, 24)}`;
}

async function createSession({ c, owner, caller, key, query }: Creation, request: requests.CreateRequest) {
  const id = chooseId("ses", caller, key);
  const order = { id, owner, origin: new URL(c.req.url).origin, keyId: caller.key?.id, request };
  try {
    const { session, isNew } = await sessionOf(c.env, id).start(order, query, caller);
    if (key && !isNew) c.status(200);
    return session;
  } catch (error) {
    const earlierId = error instanceof Refusal && error.data.code === "duplicate_input" && error.data.session_id;
    if (!earlierId || !hasScope(caller.key, "read")) throw error;
    // The refusal stands once the earlier session has been erased.
    const reading = sessionOf(c.env, earlierId).read(caller, query);
    const earlier = await reading.catch(() => Promise.reject(error));
    c.status(200);
    return { ...earlier, duplicate: true };
  }
}

/** A task is a session as the basic path shows it, for callers that only submit and look. */
function toTask({ id, status, result, error }: Session): Task {
  return { id, status, output: result?.message ?? null, error };
}

/** What a key and a watch link can both read of a session. */
function defineViews(access: "sessionKey" | "watchLink", base: `/${string}`, suffix = ""): Operation[] {
  return [
    define(`GET ${base}`, `getSession${suffix}`, access, "The session", {
      needs: ["read"],
      ...WAITS,
      refusals: ["limit_reached"],
      handle: ({ session, caller, query }) => session.read(caller, query),
      tool: {
        name: "browser_wait",
        description: "Waits until the task needs a person or has ended. `after` is an earlier last_seq.",
        annotations: { readOnlyHint: true },
        input: z.strictObject({ after: z.int().min(0).optional() }),
      },
    }),
    defineEvents(`GET ${base}/events`, `listEvents${suffix}`, access),
    define(`GET ${base}/safe-points`, `listSafePoints${suffix}`, access, "The safe-point log", {
      needs: ["read"],
      reply: SafePointList,
      handle: async ({ session, caller }) => ({ safe_points: await session.safePoints(caller) }),
    }),
    define(`GET ${base}/writes`, `listWrites${suffix}`, access, "Requests that could change something", {
      needs: ["read"],
      reply: WriteList,
      handle: async ({ session, caller }) => ({ writes: await session.writes(caller) }),
    }),
    define(`GET ${base}/actions`, `listActions${suffix}`, access, "The actions that wrote or tried to", {
      needs: ["read"],
      reply: ActionList,
      handle: async ({ session, caller }) => ({ actions: await session.actions(caller) }),
    }),
    define(`GET ${base}/replay`, `getReplay${suffix}`, access, "The steps, and the script that repeats them", {
      needs: ["read"],
      query: requests.PageQuery,
      reply: Replay,
      handle: ({ session, caller, query }) => session.replay(caller, query),
    }),
    define(`GET ${base}/screenshots/:name`, `getScreenshot${suffix}`, access, "A step's screenshot", {
      needs: ["read"],
      reply: "image/jpeg",
      async handle({ c, session, caller }) {
        const jpeg = await session.screenshot(caller, c.req.param("name") ?? "");
        return c.body(new Uint8Array(jpeg), 200, { "content-type": "image/jpeg" });
      },
    }),
  ];
}

export const sessions = [
  define("POST /v1/sessions", "createSession", "key", "Start a task", {
    needs: ["run"],
    ...WAITS,
    headers: ["Idempotency-Key"],
    body: requests.CreateRequest,
    status: 201,
    refusals: ["key_policy", "queue_full", "not_found", "duplicate_input", "invalid_state", "limit_reached"],
    handle: (call) => createSession(call, call.body),
    tool: {
      name: "browser_start",
      description:
        'Hands a task to a browser agent. In `task`, say the goal, the site and what to report. If it may spend or change anything, set writes: "ask", and a person approves each action. If it only reads, set "none". Or give `routine` and `input`, or `code` such as: await navigate({url}); await click({on: {role: "button", name: "Go"}}); return await table({}). Shapes: secrets {NAME: {stored: NAME}}, approve and allow [{action or url}], limits {max_steps, max_cost_usd}.',
    },
  }),
  define("GET /v1/sessions", "listSessions", "key", "Sessions, newest first", {
    needs: ["read"],
    description: "Also takes metadata.KEY=VALUE, for any number of keys.",
    query: requests.ListQuery,
    prepareQuery(given) {
      const { tags = [], filters = [] } = Object.groupBy(Object.entries(given), ([name]) =>
        name.startsWith(METADATA) ? "tags" : "filters",
      );
      const metadata = Object.fromEntries(tags.map(([name, value]) => [name.slice(METADATA.length), value]));
      return { metadata, ...Object.fromEntries(filters) };
    },
    reply: SessionPage,
    handle: ({ c, owner, query }) => registryOf(c.env, owner).listRuns(query),
  }),
  ...defineViews("sessionKey", "/v1/sessions/:id"),
  ...defineViews("watchLink", "/w/:token/session", "ByWatchLink"),
  defineEvents("GET /e/:token", "listEventsByLink", "eventsLink"),
  define(
    "GET /v1/sessions/:id/assignment",
    "getAssignment",
    "sessionKey",
    "The task, code and input that it was given",
    {
      needs: ["read"],
      reply: Assignment,
      handle: ({ session, caller }) => session.assignment(caller),
    },
  ),
  define("GET /v1/sessions/:id/deliveries", "listDeliveries", "sessionKey", "Webhooks and their outcomes", {
    needs: ["read"],
    reply: DeliveryList,
    handle: async ({ session, caller }) => ({ deliveries: await session.deliveries(caller) }),
  }),
  define("DELETE /v1/sessions/:id", "deleteSession", "sessionKey", "Cancel if need be, and erase everything", {
    needs: ["run"],
    handle: ({ session, caller }) => session.erase(caller),
  }),
  define("POST /v1/sessions/:id/respond", "respond", "sessionKey", "Answer an interrupt", {
    needs: ["run", "approve"],
    ...WAITS,
    body: requests.RespondRequest,
    refusals: ["invalid_answer", "link_required", "key_policy", ...ANSWER_REFUSALS],
    handle: ({ session, caller, query, body }) => session.respond(caller, query, body),
    tool: {
      name: "browser_respond",
      description:
        "Answers an interrupt. `answer` has a value per field, or {approved, note?}. Approve only what your person has agreed to.",
      input: z.strictObject({
        session_id: z.string(),
        ...requests.ResumeRequest.shape,
        answer: requests.LinkAnswer.shape.answer.optional(),
      }),
      choosePath: ({ answer }) => `/v1/sessions/:id/${answer ? "respond" : "resume"}`,
    },
  }),
  define("POST /v1/sessions/:id/resume", "resume", "sessionKey", "Go on after a pause or a resume: false", {
    needs: ["run", "approve"],
    ...WAITS,
    body: requests.ResumeRequest,
    refusals: ["answer_required", "key_policy", ...ANSWER_REFUSALS],
    handle: ({ session, caller, query, body }) => session.resume(caller, query, body.safe_point_id),
  }),
  define("POST /v1/sessions/:id/pause", "pause", "sessionKey", "Stop at the next safe point", {
    needs: ["run"],
    ...WAITS,
    body: NoFields,
    refusals: ["session_ended"],
    handle: ({ session, caller, query }) => session.pause(caller, query),
  }),
  define("POST /v1/sessions/:id/messages", "sendMessage", "sessionKey", "Steer a run, or start a new one", {
    needs: ["run"],
    ...WAITS,
    headers: ["Idempotency-Key"],
    body: requests.MessageRequest,
    refusals: ["key_policy", "session_ended", "invalid_state", "queue_full", "limit_reached"],
    // A key of the Worker's own keeps its retries from sending the message twice.
    handle: ({ session, caller, query, body, key }) => session.message(caller, query, body, key ?? randomId("own")),
    tool: {
      name: "browser_message",
      description:
        "Steers a task, or continues an ended one. Retry with this, never with a new task: it knows what was sent.",
    },
  }),
  define("POST /v1/sessions/:id/cancel", "cancel", "sessionKey", "Cancel, from any state", {
    needs: ["run"],
    ...WAITS,
    body: NoFields,
    handle: ({ session, caller, query }) => session.cancel(caller, query),
    tool: {
      name: "browser_cancel",
      description: "Stops a task for good. What was sent stays sent.",
      annotations: { idempotentHint: true },
      waits: false,
    },
  }),
  define("POST /tasks", "createTask", "key", "Start a task on the basic path", {
    needs: ["run"],
    query: Wait,
    headers: ["Idempotency-Key"],
    body: requests.TaskRequest,
    reply: Task,
    status: 201,
    refusals: ["key_policy", "queue_full", "limit_reached"],
    handle: async (call) => toTask(await createSession(call, requests.CreateRequest.parse(call.body))),
  }),
  define("GET /tasks/:id", "getTask", "sessionKey", "A task on the basic path", {
    needs: ["read"],
    query: Wait,
    reply: Task,
    handle: async ({ session, caller, query }) => toTask(await session.read(caller, query)),
  }),
];
