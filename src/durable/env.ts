// What the Worker is given, and how to reach the objects from a route or from each other.
import { Keyring } from "../crypto/keyring.ts";
import { Refusal, type RefusalData } from "../protocol/errors.ts";
import { readSettings, type Settings } from "../protocol/settings.ts";
import type { Registry } from "./registry.ts";
import type { Session } from "./session.ts";
import type { Slots } from "./slots.ts";

export interface Env {
  BROWSER: Fetcher;
  FILES: R2Bucket;
  SESSION: DurableObjectNamespace;
  SLOTS: DurableObjectNamespace;
  REGISTRY: DurableObjectNamespace;
}

/** Who asks: the holder of an owner's key, or of a read-only link with the session's nonce. */
export type Caller = { owner: string } | { nonce: string };

/** What a WebSocket to a session is for. `paged` is for the Worker's own bridge to server-sent events. */
export type SocketRequest = { caller: Caller; after: number; paged: boolean } | { safePointId: string };

/** Closes a paged socket that has had one page of the backlog, and should connect again for the next. */
export const MORE_TO_COME = 4000;

const configs = new WeakMap<Env, { settings: Settings; keyring: Keyring }>();

export function configOf(env: Env): { settings: Settings; keyring: Keyring } {
  let config = configs.get(env);
  if (!config) {
    const settings = readSettings(env);
    config = { settings, keyring: new Keyring(settings.BELAY_SECRET, settings.BELAY_OLD_SECRETS) };
    configs.set(env, config);
  }
  return config;
}

/** A refusal crosses between objects as a value, since a throw would lose its class and be logged as a crash. */
export type Reply<T> = { value: T } | { refusal: RefusalData };

export async function toReply<T>(work: () => T | Promise<T>): Promise<Reply<T>> {
  try {
    return { value: await work() };
  } catch (error) {
    if (error instanceof Refusal) return { refusal: error.data };
    throw error;
  }
}

function fromReply<T>(reply: Reply<T>): T {
  if ("value" in reply) return reply.value;
  const { code, message, ...extra } = reply.refusal;
  throw new Refusal(code, message, extra);
}

export type Stub<Class> = {
  [Name in keyof Class]: Class[Name] extends (...args: infer Args) => Promise<Reply<infer Value>>
    ? (...args: Args) => Promise<Value>
    : never;
};

const RETRY_DELAYS_MS = [20, 200, 1000];

/** Every method of the objects is idempotent, so a call that a restart cut off is made again, on a new stub. */
async function retry<T>(call: () => Promise<T>): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      const { retryable, durableObjectReset, overloaded } = Object(error);
      if (!retryable && !durableObjectReset && !overloaded) throw error;
      const delayMs = RETRY_DELAYS_MS[attempt];
      if (overloaded || delayMs === undefined) throw new Refusal("unavailable", "The service is busy. Try again.");
      await scheduler.wait(delayMs);
    }
  }
}

function reach<Class>(namespace: DurableObjectNamespace, name: string): Stub<Class> {
  const methodNamed =
    (method: string | symbol) =>
    async (...args: unknown[]) =>
      fromReply(await retry<Reply<unknown>>(() => Object(namespace.getByName(name))[method](...args)));
  // The proxy answers for every method of the class, which the compiler cannot see.
  return new Proxy({} as Stub<Class>, { get: (_, method) => (method === "then" ? undefined : methodNamed(method)) });
}

export const sessionOf = (env: Env, id: string) => reach<Session>(env.SESSION, id);
export const slotsOf = (env: Env) => reach<Slots>(env.SLOTS, "slots");
export const registryOf = (env: Env, owner: string) => reach<Registry>(env.REGISTRY, owner);

/** Gives the 101 response of a WebSocket that the session holds, and can hibernate with. */
export async function connectToSession(env: Env, id: string, request: SocketRequest): Promise<Response> {
  const url = `https://session/?${new URLSearchParams({ for: JSON.stringify(request) })}`;
  const response = await retry(() => env.SESSION.getByName(id).fetch(url, { headers: { upgrade: "websocket" } }));
  return response.webSocket ? response : fromReply(await response.json<Reply<never>>());
}
