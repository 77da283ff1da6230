import type { Env } from "./env.ts";
import type { Registry } from "./registry.ts";
import { reach } from "./rpc.ts";
import type { Slots } from "./slots.ts";

export const slotsOf = (env: Env) => reach<Slots>(env, "SLOTS", "slots");
export const registryOf = (env: Env, owner: string) => reach<Registry>(env, "REGISTRY", owner);
