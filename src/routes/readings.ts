// What can be read of one session, alike by its owner and through a watch link.
import { type Context, Hono } from "hono";
import { sessionOf } from "../durable/session-stub.ts";
import { parseOrRefuse } from "../protocol/errors.ts";
import { PageQuery } from "../protocol/requests.ts";
import { type App, readQuery, readWait } from "./context.ts";
import { serveEvents } from "./events.ts";

export function sessionIn(c: Context<App>) {
  return sessionOf(c.env, c.var.sessionId);
}

export const readings = new Hono<App>()
  .get("/", async (c) => c.json(await sessionIn(c).read(c.var.caller, readWait(c))))
  .get("/events", serveEvents)
  .get("/replay", async (c) => c.json(await sessionIn(c).replay(c.var.caller, parseOrRefuse(PageQuery, readQuery(c)))))
  .get("/writes", async (c) => c.json({ writes: await sessionIn(c).writes(c.var.caller) }))
  .get("/safe-points", async (c) => c.json({ safe_points: await sessionIn(c).safePoints(c.var.caller) }))
  .get("/screenshots/:name", async (c) => {
    const jpeg = await sessionIn(c).screenshot(c.var.caller, c.req.param("name"));
    return new Response(jpeg, { headers: { "content-type": "image/jpeg" } });
  });
