import { hashKeyValue, makeKeyValue } from "../crypto/key-values.ts";
import { makeKey } from "../durable/keys/make-key.ts";
import { registryOf } from "../durable/stubs.ts";
import { Refusal } from "../protocol/errors.ts";
import { KeyList, KeyRequest, NewKey } from "../protocol/keys.ts";
import { define } from "./operation.ts";

export const keys = [
  define("POST /v1/keys", "createKey", "key", "Make a scoped key", {
    body: KeyRequest,
    reply: NewKey,
    status: 201,
    refusals: ["key_policy", "limit_reached"],
    async handle({ c, owner, caller, body }) {
      const key = makeKeyValue(owner);
      return { ...(await registryOf(c.env, owner).putKey(await makeKey(c.env, caller, body), hashKeyValue(key))), key };
    },
  }),
  define("GET /v1/keys", "listKeys", "key", "Scoped keys, without their values", {
    reply: KeyList,
    handle: async ({ c, owner }) => ({ keys: await registryOf(c.env, owner).listKeys() }),
  }),
  define("DELETE /v1/keys/:id", "deleteKey", "key", "Revoke a key", {
    async handle({ c, owner }) {
      const wasThere = await registryOf(c.env, owner).removeKey(c.req.param("id")?.trim() ?? "");
      if (!wasThere) throw new Refusal("not_found", "There is no such key. Give its id, which starts with key_.");
    },
  }),
];
