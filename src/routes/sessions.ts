import { z } from "zod";
import { hashJson, randomId } from "../crypto/ids.ts";
import { sessionOf } from "../durable/session-stub.ts";
import { registryOf } from "../durable/stubs.ts";
import { type ErrorCode, Refusal } from "../protocol/errors.ts";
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

const After = z.int().min(0).describe("An earlier result's last_seq, to wait past the interrupt that it showed.");
const Answer = requests.LinkAnswer.shape.answer.describe(
  "For a question, one value per field name. For an approval, {approved, note?, always?}; where interrupt.action.in_doubt is true, {approved} says whether to send it again, and {happened: true} that it went through. For a takeover, {note?}. For a pause, leave it out.",
);

const WAITS = {
  description:
    "With wait, the reply comes once the session needs a person or has ended, counting only what is later than the event `after`.",
  query: Wait,
  reply: Session,
};

type Creation = Call<"key", z.output<typeof Wait>>;

/** With a key, the id follows from it, so a repeat reaches the same object and no index of keys is needed. */
async function createSession({ c, owner, key, query }: Creation, request: requests.CreateRequest) {
  const id = key ? `ses_${hashJson([owner, key]).slice(0, 24)}` : randomId("ses");
  const order = { id, owner, origin: new URL(c.req.url).origin, request };
  try {
    const { session, isNew } = await sessionOf(c.env, id).start(order, query);
    if (key && !isNew) c.status(200);
    return session;
  } catch (error) {
    const earlierId = error instanceof Refusal && error.data.code === "duplicate_input" && error.data.session_id;
    if (!earlierId) throw error;
    // The refusal stands once the earlier session has been erased.
    const reading = sessionOf(c.env, earlierId).read({ owner }, query);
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
      ...WAITS,
      refusals: ["limit_reached"],
      handle: ({ session, caller, query }) => session.read(caller, query),
      tool: {
        name: "browser_wait",
        title: "Wait for a browser task",
        description: "Waits until the task needs a person or has ended, and says where it stands. Changes nothing.",
        annotations: { readOnlyHint: true },
        input: z.strictObject({ after: After.optional() }),
      },
    }),
    defineEvents(`GET ${base}/events`, `listEvents${suffix}`, access),
    define(`GET ${base}/safe-points`, `listSafePoints${suffix}`, access, "The safe-point log", {
      reply: SafePointList,
      handle: async ({ session, caller }) => ({ safe_points: await session.safePoints(caller) }),
    }),
    define(`GET ${base}/writes`, `listWrites${suffix}`, access, "Requests that could change something", {
      reply: WriteList,
      handle: async ({ session, caller }) => ({ writes: await session.writes(caller) }),
    }),
    define(`GET ${base}/actions`, `listActions${suffix}`, access, "The actions that wrote or tried to", {
      reply: ActionList,
      handle: async ({ session, caller }) => ({ actions: await session.actions(caller) }),
    }),
    define(`GET ${base}/replay`, `getReplay${suffix}`, access, "The steps, and the script that repeats them", {
      query: requests.PageQuery,
      reply: Replay,
      handle: ({ session, caller, query }) => session.replay(caller, query),
    }),
    define(`GET ${base}/screenshots/:name`, `getScreenshot${suffix}`, access, "A step's screenshot", {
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
    ...WAITS,
    headers: ["Idempotency-Key"],
    body: requests.CreateRequest,
    status: 201,
    refusals: ["queue_full", "not_found", "duplicate_input", "invalid_state", "limit_reached"],
    handle: (call) => createSession(call, call.body),
    tool: {
      name: "browser_start",
      title: "Start a browser task",
      description:
        'Hands a task to a browser agent. Say the goal, the site, and what to report. Only `task` is needed. If the task may spend money or change anything, set writes: "ask", which holds each action that writes until a person agrees. If it only reads, set writes: "none". In place of a task, `routine` runs a saved routine with `input`, and `code` runs JavaScript with no model, such as: await navigate({url}); await fill({on: {role: "textbox", name: "Search"}, value: input.user}); await click({on: {role: "button", name: "Go"}}); return await table({});',
      // The route checks the name. Its pattern uses \p{L}, which the regular expressions of Python clients cannot read.
      input: requests.CreateRequest.safeExtend({
        profile: z.string().optional().describe("A name under which logins are kept from one task to the next."),
      }),
    },
  }),
  define("GET /v1/sessions", "listSessions", "key", "Sessions, newest first", {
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
      reply: Assignment,
      handle: ({ session, caller }) => session.assignment(caller),
    },
  ),
  define("GET /v1/sessions/:id/deliveries", "listDeliveries", "sessionKey", "Webhooks and their outcomes", {
    reply: DeliveryList,
    handle: async ({ session, caller }) => ({ deliveries: await session.deliveries(caller) }),
  }),
  define("DELETE /v1/sessions/:id", "deleteSession", "sessionKey", "Cancel if need be, and erase everything", {
    handle: ({ session, caller }) => session.erase(caller),
  }),
  define("POST /v1/sessions/:id/respond", "respond", "sessionKey", "Answer an interrupt", {
    ...WAITS,
    body: requests.RespondRequest,
    refusals: ["invalid_answer", "link_required", ...ANSWER_REFUSALS],
    handle: ({ session, caller, query, body }) => session.respond(caller, query, body),
    tool: {
      name: "browser_respond",
      title: "Answer a browser task",
      description: "Answers an interrupt, and waits. Approve only what your person has agreed to.",
      input: z.strictObject({ session_id: z.string(), ...requests.ResumeRequest.shape, answer: Answer.optional() }),
      choosePath: ({ answer }) => `/v1/sessions/:id/${answer ? "respond" : "resume"}`,
    },
  }),
  define("POST /v1/sessions/:id/resume", "resume", "sessionKey", "Go on after a pause or a resume: false", {
    ...WAITS,
    body: requests.ResumeRequest,
    refusals: ["answer_required", ...ANSWER_REFUSALS],
    handle: ({ session, caller, query, body }) => session.resume(caller, query, body.safe_point_id),
  }),
  define("POST /v1/sessions/:id/pause", "pause", "sessionKey", "Stop at the next safe point", {
    ...WAITS,
    body: NoFields,
    refusals: ["session_ended"],
    handle: ({ session, caller, query }) => session.pause(caller, query),
  }),
  define("POST /v1/sessions/:id/messages", "sendMessage", "sessionKey", "Steer a run, or start a new one", {
    ...WAITS,
    headers: ["Idempotency-Key"],
    body: requests.MessageRequest,
    refusals: ["session_ended", "invalid_state", "queue_full", "limit_reached"],
    // A key of the Worker's own keeps its retries from sending the message twice.
    handle: ({ session, caller, query, body, key }) => session.message(caller, query, body, key ?? randomId("own")),
    tool: {
      name: "browser_message",
      title: "Steer or continue a browser task",
      description:
        "Steers a running task, or continues an ended one with its logins and history. Retry with this, never with a new task: it knows what was already sent.",
    },
  }),
  define("POST /v1/sessions/:id/cancel", "cancel", "sessionKey", "Cancel, from any state", {
    ...WAITS,
    body: NoFields,
    handle: ({ session, caller, query }) => session.cancel(caller, query),
    tool: {
      name: "browser_cancel",
      title: "Cancel a browser task",
      description: "Stops the task for good and closes its browser. What it has already sent to a site stays sent.",
      annotations: { destructiveHint: true, idempotentHint: true, openWorldHint: false },
      waits: false,
    },
  }),
  define("POST /tasks", "createTask", "key", "Start a task on the basic path", {
    query: Wait,
    headers: ["Idempotency-Key"],
    body: requests.TaskRequest,
    reply: Task,
    status: 201,
    refusals: ["queue_full"],
    handle: async (call) => toTask(await createSession(call, requests.CreateRequest.parse(call.body))),
  }),
  define("GET /tasks/:id", "getTask", "sessionKey", "A task on the basic path", {
    query: Wait,
    reply: Task,
    handle: async ({ session, caller, query }) => toTask(await session.read(caller, query)),
  }),
];
