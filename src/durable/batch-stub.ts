// Apart from stubs.ts, since these two objects call sessions, whose own modules import that file.
import type { Batch } from "./batch.ts";
import type { Env } from "./env.ts";
import { reach } from "./rpc.ts";
import type { Schedules } from "./schedules.ts";

export const batchOf = (env: Env, id: string) => reach<Batch>(env, "BATCH", id);
export const schedulesOf = (env: Env, owner: string) => reach<Schedules>(env, "SCHEDULES", owner);
