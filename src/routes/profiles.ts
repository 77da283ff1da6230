import { type Context, Hono } from "hono";
import { z } from "zod";
import { registryOf } from "../durable/stubs.ts";
import { parseOrRefuse, Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";
import { ProfileName } from "../protocol/requests.ts";
import { StorageState } from "../protocol/storage-state.ts";
import { type App, readJson } from "./context.ts";

function registryIn(c: Context<App>) {
  return registryOf(c.env, c.var.owner);
}

function nameIn(c: Context<App>): string {
  return parseOrRefuse(z.object({ name: ProfileName }), c.req.param()).name;
}

function missing(): never {
  throw new Refusal("not_found", "There is no such profile.");
}

export const profiles = new Hono<App>()
  .get("/", async (c) => c.json({ profiles: await registryIn(c).listProfiles() }))
  .get("/:name", async (c) => c.json((await registryIn(c).getProfile(nameIn(c))) ?? missing()))
  .put("/:name", async (c) => {
    const state = await readJson(c, StorageState, LIMITS.profile_bytes);
    return c.json(await registryIn(c).putProfile(nameIn(c), state, Date.now()));
  })
  .delete("/:name", async (c) => ((await registryIn(c).removeProfile(nameIn(c))) ? c.body(null, 204) : missing()));
