import { z } from "zod";
import { registryOf } from "../durable/stubs.ts";
import { parseOrRefuse, Refusal } from "../protocol/errors.ts";
import { SecretBody, SecretInfo, SecretList, StoredName } from "../protocol/secrets.ts";
import { TOOLS } from "./mcp/tools.ts";
import { define } from "./operation.ts";
import type { Context } from "./request.ts";

function nameIn(c: Context): string {
  return parseOrRefuse(z.object({ name: StoredName }), c.req.param()).name;
}

export const secrets = [
  define("GET /v1/secrets", "listSecrets", "key", "Stored secrets, without their values", {
    reply: SecretList,
    handle: async ({ c, owner }) => ({ secrets: await registryOf(c.env, owner).listSecrets() }),
    tool: TOOLS.listSecrets,
  }),
  define("PUT /v1/secrets/:name", "putSecret", "key", "Store a secret, or the key of one-time codes", {
    body: SecretBody,
    reply: SecretInfo,
    refusals: ["limit_reached"],
    handle: ({ c, owner, body }) => registryOf(c.env, owner).putSecret(nameIn(c), body),
  }),
  define("DELETE /v1/secrets/:name", "deleteSecret", "key", "Erase a stored secret", {
    async handle({ c, owner }) {
      const wasThere = await registryOf(c.env, owner).removeSecret(nameIn(c));
      if (!wasThere) throw new Refusal("not_found", "There is no such secret.");
    },
  }),
];
