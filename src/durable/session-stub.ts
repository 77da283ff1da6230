// Apart from stubs.ts, which a session's own modules import.
import type { Env, SocketRequest } from "./env.ts";
import { findObject, fromReply, type Reply, reach, retry } from "./rpc.ts";
import type { Session } from "./session.ts";

export const NO_WAIT = { until: 0, after: 0 };

export const sessionOf = (env: Env, id: string) => reach<Session>(env, "SESSION", id);

/** Gives the 101 response of a WebSocket that the session holds, and can hibernate with. */
export async function connectToSession(env: Env, id: string, request: SocketRequest): Promise<Response> {
  const url = `https://session/?${new URLSearchParams({ for: JSON.stringify(request) })}`;
  const response = await retry(() => findObject(env, "SESSION", id).fetch(url, { headers: { upgrade: "websocket" } }));
  return response.webSocket ? response : fromReply(await response.json<Reply<never>>());
}
