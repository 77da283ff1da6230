import { type Context, Hono } from "hono";
import { z } from "zod";
import { hashJson, randomId } from "../crypto/ids.ts";
import { sessionOf } from "../durable/session-stub.ts";
import { registryOf } from "../durable/stubs.ts";
import { parseOrRefuse, Refusal } from "../protocol/errors.ts";
import { CreateRequest, ListQuery, MessageRequest, RespondRequest, ResumeRequest } from "../protocol/requests.ts";
import { type App, readIdempotencyKey, readJson, readQuery, readWait } from "./context.ts";
import { readings, sessionIn } from "./readings.ts";

const NoFields = z.strictObject({});
const METADATA = "metadata.";

/** With a key, the id follows from it, so a repeat reaches the same object and no index of keys is needed. */
export async function createSession(c: Context<App>, request: CreateRequest) {
  const { owner } = c.var;
  const key = readIdempotencyKey(c);
  const id = key ? `ses_${hashJson([owner, key]).slice(0, 24)}` : randomId("ses");
  const order = { id, owner, origin: new URL(c.req.url).origin, request };
  const { session, isNew } = await sessionOf(c.env, id).create(order, readWait(c));
  return { session, status: isNew || !key ? 201 : 200 } as const;
}

/** Names the session that the routes below it are about. */
export function chooseSession(c: Context<App>, id: string): void {
  if (!/^ses_[\da-f]{24}$/.test(id.trim())) throw new Refusal("not_found", "There is no such session.");
  c.set("sessionId", id.trim());
  c.set("caller", { owner: c.var.owner });
}

export const sessions = new Hono<App>()
  .post("/", async (c) => {
    const { session, status } = await createSession(c, await readJson(c, CreateRequest));
    return c.json(session, status);
  })
  .get("/", async (c) => {
    const given = Object.entries(readQuery(c));
    const filters = Object.fromEntries(given.filter(([name]) => !name.startsWith(METADATA)));
    const tags = given.flatMap(([name, value]) =>
      name.startsWith(METADATA) ? [[name.slice(METADATA.length), value]] : [],
    );
    const query = parseOrRefuse(ListQuery, { metadata: Object.fromEntries(tags), ...filters });
    return c.json(await registryOf(c.env, c.var.owner).listRuns(query));
  })
  .use("/:id/*", (c, next) => {
    chooseSession(c, c.req.param("id"));
    return next();
  })
  .route("/:id", readings)
  .get("/:id/deliveries", async (c) => c.json({ deliveries: await sessionIn(c).deliveries(c.var.caller) }))
  .delete("/:id", async (c) => {
    await sessionIn(c).erase(c.var.caller);
    return c.body(null, 204);
  })
  .post("/:id/respond", async (c) => {
    const request = await readJson(c, RespondRequest);
    return c.json(await sessionIn(c).respond(c.var.caller, readWait(c), request));
  })
  .post("/:id/resume", async (c) => {
    const { safe_point_id } = await readJson(c, ResumeRequest);
    return c.json(await sessionIn(c).resume(c.var.caller, readWait(c), safe_point_id));
  })
  .post("/:id/pause", async (c) => {
    await readJson(c, NoFields);
    return c.json(await sessionIn(c).pause(c.var.caller, readWait(c)));
  })
  .post("/:id/cancel", async (c) => {
    await readJson(c, NoFields);
    return c.json(await sessionIn(c).cancel(c.var.caller, readWait(c)));
  })
  .post("/:id/messages", async (c) => {
    const request = await readJson(c, MessageRequest);
    // A key of the Worker's own keeps its retries from sending the message twice.
    const key = readIdempotencyKey(c) ?? randomId("own");
    return c.json(await sessionIn(c).message(c.var.caller, readWait(c), request, key));
  });
