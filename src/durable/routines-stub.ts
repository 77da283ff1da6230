// Apart from stubs.ts, since Routines checks a request with the modules that import that file.
import type { Env } from "./env.ts";
import type { Routines } from "./routines.ts";
import { reach } from "./rpc.ts";

export const routinesOf = (env: Env, owner: string) => reach<Routines>(env.ROUTINES, owner);
