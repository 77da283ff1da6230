import { z } from "zod";
import { registryOf } from "../durable/stubs.ts";
import { parseOrRefuse, Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";
import { ProfileInfo, ProfileList } from "../protocol/replies.ts";
import { ProfileName } from "../protocol/requests.ts";
import { StorageState } from "../protocol/storage-state.ts";
import { define } from "./operation.ts";
import type { Context } from "./request.ts";

function nameIn(c: Context): string {
  return parseOrRefuse(z.object({ name: ProfileName }), c.req.param()).name;
}

function missing(): never {
  throw new Refusal("not_found", "There is no such profile.");
}

export const profiles = [
  define("GET /v1/profiles", "listProfiles", "key", "Saved logins", {
    reply: ProfileList,
    handle: async ({ c, owner }) => ({ profiles: await registryOf(c.env, owner).listProfiles() }),
  }),
  define("GET /v1/profiles/:name", "getProfile", "key", "A saved login, as Playwright's storageState", {
    reply: StorageState,
    handle: async ({ c, owner }) => (await registryOf(c.env, owner).getProfile(nameIn(c))) ?? missing(),
  }),
  define("PUT /v1/profiles/:name", "putProfile", "key", "Save a login", {
    body: StorageState,
    maxBodyBytes: LIMITS.profile_bytes,
    reply: ProfileInfo,
    refusals: ["limit_reached"],
    handle: ({ c, owner, body }) => registryOf(c.env, owner).putProfile(nameIn(c), body, Date.now()),
  }),
  define("DELETE /v1/profiles/:name", "deleteProfile", "key", "Erase a saved login", {
    async handle({ c, owner }) {
      if (!(await registryOf(c.env, owner).removeProfile(nameIn(c)))) missing();
    },
  }),
];
