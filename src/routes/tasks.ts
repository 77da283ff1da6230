// The basic path, for callers that only submit and look. A task is a session, and has its id.
import { Hono } from "hono";
import type { Task } from "../protocol/replies.ts";
import { CreateRequest, TaskRequest } from "../protocol/requests.ts";
import type { Session } from "../protocol/session.ts";
import { type App, readJson, readWait } from "./context.ts";
import { sessionIn } from "./readings.ts";
import { chooseSession, createSession } from "./sessions.ts";

function toTask({ id, status, result, error }: Session): Task {
  return { id, status, output: result?.message ?? null, error };
}

export const tasks = new Hono<App>()
  .post("/", async (c) => {
    const { session, status } = await createSession(c, CreateRequest.parse(await readJson(c, TaskRequest)));
    return c.json(toTask(session), status);
  })
  .get("/:id", async (c) => {
    chooseSession(c, c.req.param("id"));
    return c.json(toTask(await sessionIn(c).read(c.var.caller, readWait(c))));
  });
