// Calls to a Durable Object, from a route or from another object.
import { Refusal, type RefusalData } from "../protocol/errors.ts";
import { configOf, type Env } from "./env.ts";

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

export function fromReply<T>(reply: Reply<T>): T {
  if ("value" in reply) return reply.value;
  const { code, message, ...extra } = reply.refusal;
  throw new Refusal(code, message, extra);
}

/** Whether the same call may succeed later. */
export function isPassing({ data: { code } }: Refusal): boolean {
  return code === "unavailable" || code === "queue_full";
}

export type Stub<Class> = {
  [Name in keyof Class]: Class[Name] extends (...args: infer Args) => Promise<Reply<infer Value>>
    ? (...args: Args) => Promise<Value>
    : never;
};

const RETRY_DELAYS_MS = [20, 200, 1000];

/** Every method of the objects is idempotent, so a call that a restart cut off is made again, on a new stub. */
export async function retry<T>(call: () => Promise<T>): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      const { retryable, durableObjectReset, overloaded } = Object(error);
      if (isOlderCode(error)) throw new Refusal("unavailable", "The service is being updated. Try again.");
      if (!retryable && !durableObjectReset && !overloaded) throw error;
      const delayMs = RETRY_DELAYS_MS[attempt];
      if (overloaded || delayMs === undefined) throw new Refusal("unavailable", "The service is busy. Try again.");
      await scheduler.wait(delayMs);
    }
  }
}

/** For a short time after a deploy, new code can meet an object that still runs the old. */
function isOlderCode(error: unknown): boolean {
  return error instanceof TypeError && /does not implement (the method )?"/.test(error.message);
}

type Kind = { [Name in keyof Env]-?: Env[Name] extends DurableObjectNamespace ? Name : never }[keyof Env];

/** The hint counts only when the object is first made. */
export function findObject(env: Env, kind: Kind, name: string): DurableObjectStub {
  return env[kind].getByName(name, { locationHint: configOf(env).settings.LOCATION_HINT });
}

export function reach<Class>(env: Env, kind: Kind, name: string): Stub<Class> {
  const methodNamed =
    (method: string | symbol) =>
    async (...args: unknown[]) =>
      fromReply(await retry<Reply<unknown>>(() => Object(findObject(env, kind, name))[method](...args)));
  // The proxy answers for every method of the class, which the compiler cannot see.
  return new Proxy({} as Stub<Class>, { get: (_, method) => (method === "then" ? undefined : methodNamed(method)) });
}
