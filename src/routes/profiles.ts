import { z } from "zod";
import { registryOf } from "../durable/stubs.ts";
import { parseOrRefuse, Refusal } from "../protocol/errors.ts";
import { type Holder, mayUse, requireListed } from "../protocol/key-rights.ts";
import { LIMITS } from "../protocol/limits.ts";
import { ProfileInfo, ProfileList } from "../protocol/replies.ts";
import { ProfileName } from "../protocol/requests.ts";
import { StorageState } from "../protocol/storage-state.ts";
import { define } from "./operation.ts";
import type { Context } from "./request.ts";

/** The scope reaches every profile, unless the key's policy lists some. */
function mayReach({ key }: Holder, name: string): boolean {
  return !key?.policy.profiles || mayUse(key, "profiles", name);
}

function nameIn(c: Context, caller: Holder): string {
  const { name } = parseOrRefuse(z.object({ name: ProfileName }), c.req.param());
  if (!mayReach(caller, name)) requireListed(caller.key, "profiles", name, "name");
  return name;
}

function missing(): never {
  throw new Refusal("not_found", "There is no such profile.");
}

export const profiles = [
  define("GET /v1/profiles", "listProfiles", "key", "Saved logins", {
    needs: ["profiles"],
    reply: ProfileList,
    handle: async ({ c, owner, caller }) => ({
      profiles: (await registryOf(c.env, owner).listProfiles()).filter(({ name }) => mayReach(caller, name)),
    }),
  }),
  define("GET /v1/profiles/:name", "getProfile", "key", "A saved login, as Playwright's storageState", {
    needs: ["profiles"],
    reply: StorageState,
    handle: async ({ c, owner, caller }) => (await registryOf(c.env, owner).getProfile(nameIn(c, caller))) ?? missing(),
  }),
  define("PUT /v1/profiles/:name", "putProfile", "key", "Save a login", {
    needs: ["profiles"],
    body: StorageState,
    maxBodyBytes: LIMITS.profile_bytes,
    reply: ProfileInfo,
    refusals: ["limit_reached"],
    handle: ({ c, owner, caller, body }) => registryOf(c.env, owner).putProfile(nameIn(c, caller), body, Date.now()),
  }),
  define("DELETE /v1/profiles/:name", "deleteProfile", "key", "Erase a saved login", {
    needs: ["profiles"],
    async handle({ c, owner, caller }) {
      if (!(await registryOf(c.env, owner).removeProfile(nameIn(c, caller)))) missing();
    },
  }),
];
