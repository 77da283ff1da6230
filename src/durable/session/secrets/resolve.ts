import { refuseField } from "../../../protocol/errors.ts";
import type { Secret } from "../../../protocol/secrets.ts";
import type { Env } from "../../env.ts";
import { registryOf } from "../../stubs.ts";
import type { Kinds } from "../storage/state.ts";

/** A request's secrets, with a copy of each stored one that it names. */
export async function resolveSecrets(
  env: Env,
  owner: string,
  given: Record<string, Secret>,
): Promise<Kinds["secrets"]> {
  const names = Object.values(given).flatMap(({ stored }) => stored ?? []);
  const found = names.length > 0 ? await registryOf(env, owner).readSecrets(names) : [];
  return Object.entries(given).map(([name, { stored, domains = [], ...own }]) => {
    if (stored === undefined) return { name, domains, ...own };
    const missing = `there is no stored secret ${JSON.stringify(stored)}. GET /v1/secrets lists them.`;
    return { name, ...(found[names.indexOf(stored)] ?? refuseField(`secrets.${name}.stored`, missing)) };
  });
}
