import { z } from "zod";
import { schedulesOf } from "../durable/batch-stub.ts";
import { routinesOf } from "../durable/routines-stub.ts";
import { sessionOf } from "../durable/session-stub.ts";
import { parseOrRefuse } from "../protocol/errors.ts";
import { hasScope, mayUse, nameOfRoutine, requireScope } from "../protocol/key-rights.ts";
import { RoutineName, RoutineRef } from "../protocol/requests.ts";
import { Routine, RoutineList, RoutineRequest, RoutineVersionList } from "../protocol/routines.ts";
import { TOOLS } from "./mcp/tools.ts";
import { define, NoFields } from "./operation.ts";
import type { Context } from "./request.ts";

const Version = z.coerce.number("must be a version's number").int().min(1);

function nameIn(c: Context, name: z.ZodType<string> = RoutineName): string {
  return parseOrRefuse(z.object({ name }), c.req.param()).name;
}

export const routines = [
  define("GET /v1/routines", "listRoutines", "key", "Stored routines", {
    needs: ["admin", "read"],
    reply: RoutineList,
    async handle({ c, owner, caller: { key } }) {
      const all = await routinesOf(c.env, owner).list();
      return { routines: all.filter(({ name }) => hasScope(key, "admin") || mayUse(key, "routines", name)) };
    },
    tool: TOOLS.listRoutines,
  }),
  define("PUT /v1/routines/:name", "putRoutine", "key", "Store a routine. A change makes a version", {
    body: RoutineRequest,
    reply: Routine,
    refusals: ["key_policy", "limit_reached"],
    async handle({ c, owner, caller, body }) {
      const source = body.from_session ? await sessionOf(c.env, body.from_session).request(caller) : undefined;
      return routinesOf(c.env, owner).put(caller, nameIn(c), body, source);
    },
    tool: TOOLS.putRoutine,
  }),
  define("GET /v1/routines/:name", "getRoutine", "key", "A routine at its current version, or name@3 at its third", {
    needs: ["admin", "read"],
    reply: Routine,
    refusals: ["invalid_request"],
    async handle({ c, owner, caller: { key } }) {
      const reference = nameIn(c, RoutineRef);
      if (!mayUse(key, "routines", nameOfRoutine(reference)))
        requireScope(key, ["admin"], "Reading a routine that is not among policy.routines");
      const routine = await routinesOf(c.env, owner).read(reference);
      // Whoever has the address of Slack's webhook can post as Belay.
      return hasScope(key, "admin") ? routine : { ...routine, webhook: undefined };
    },
    tool: TOOLS.getRoutine,
  }),
  define("DELETE /v1/routines/:name", "deleteRoutine", "key", "Erase a routine, its versions and its unique inputs", {
    refusals: ["invalid_request"],
    async handle({ c, owner }) {
      await routinesOf(c.env, owner).remove(nameIn(c));
      await schedulesOf(c.env, owner).dropRoutine(nameIn(c));
    },
  }),
  define("GET /v1/routines/:name/versions", "listRoutineVersions", "key", "A routine's versions", {
    reply: RoutineVersionList,
    refusals: ["invalid_request"],
    handle: async ({ c, owner }) => ({ versions: await routinesOf(c.env, owner).listVersions(nameIn(c)) }),
  }),
  define("POST /v1/routines/:name/versions/:n/use", "useRoutineVersion", "key", "Make a version the current one", {
    body: NoFields,
    reply: Routine,
    handle({ c, owner }) {
      const { n } = parseOrRefuse(z.object({ n: Version }), c.req.param());
      return routinesOf(c.env, owner).use(nameIn(c), n);
    },
    tool: TOOLS.useRoutineVersion,
  }),
];
