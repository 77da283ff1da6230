// Apart from stubs.ts, since Routines checks a request with the modules that import that file.
import { Refusal } from "../protocol/errors.ts";
import type { Routine } from "../protocol/routines.ts";
import type { Env } from "./env.ts";
import type { Routines } from "./routines.ts";
import { reach } from "./rpc.ts";

export const routinesOf = (env: Env, owner: string) => reach<Routines>(env, "ROUTINES", owner);

/** Null if there is no such routine or version. */
export async function findRoutine(env: Env, owner: string, reference: string): Promise<Routine | null> {
  try {
    return await routinesOf(env, owner).read(reference);
  } catch (error) {
    if (error instanceof Refusal && error.data.code === "not_found") return null;
    throw error;
  }
}
