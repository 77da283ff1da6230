import { z } from "zod";
import { schedulesOf } from "../durable/batch-stub.ts";
import { parseOrRefuse } from "../protocol/errors.ts";
import { nameOfRoutine, requireListed } from "../protocol/key-rights.ts";
import { RoutineName } from "../protocol/requests.ts";
import { Schedule, ScheduleList, ScheduleRequest } from "../protocol/schedules.ts";
import { TOOLS } from "./mcp/tools.ts";
import { define } from "./operation.ts";
import type { Context } from "./request.ts";

/** Schedules are named by the same rule as routines. */
const nameIn = (c: Context) => parseOrRefuse(z.object({ name: RoutineName }), c.req.param()).name;

export const schedules = [
  define("PUT /v1/schedules/:name", "putSchedule", "key", "Run a routine at set times", {
    body: ScheduleRequest,
    reply: Schedule,
    refusals: ["key_policy", "limit_reached"],
    handle({ c, owner, caller: { key }, body }) {
      requireListed(key, "routines", nameOfRoutine(body.routine), "routine");
      const facts = { name: nameIn(c), owner, origin: new URL(c.req.url).origin, keyId: key?.id };
      return schedulesOf(c.env, owner).put(facts, body);
    },
    tool: TOOLS.putSchedule,
  }),
  define("GET /v1/schedules", "listSchedules", "key", "Schedules, by name", {
    reply: ScheduleList,
    handle: async ({ c, owner }) => ({ schedules: await schedulesOf(c.env, owner).list() }),
    tool: TOOLS.listSchedules,
  }),
  define("GET /v1/schedules/:name", "getSchedule", "key", "A schedule, with its next time and its latest sessions", {
    reply: Schedule,
    handle: ({ c, owner }) => schedulesOf(c.env, owner).read(nameIn(c)),
  }),
  define("DELETE /v1/schedules/:name", "deleteSchedule", "key", "Erase a schedule, and leave its sessions", {
    handle: ({ c, owner }) => schedulesOf(c.env, owner).remove(nameIn(c)),
    tool: TOOLS.deleteSchedule,
  }),
];
