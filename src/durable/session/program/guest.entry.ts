// Runs inside QuickJS, before the program. It makes each tool a function that queues a call, and the host takes the
// calls one at a time. Only JSON text passes between the two. sandbox.ts wraps this bundle and declares `exported`.
declare const exported: {
  start(setup: string, body: () => Promise<unknown>): void;
  answer(json: string): void;
  next(): string;
};

interface Request {
  tool: string;
  args: string;
  /** Made where the call was, so that its stack has that line. */
  error: Error;
  promise: Pending;
  resolve(value: unknown): void;
  reject(error: Error): void;
}

const { parse, stringify } = JSON;
const LOG_CHARS = 500;
const LOG_LINES = 20;
const LEFT_BEHIND =
  "was not called: the code returned without awaiting the function that calls it. Put await before that function's call, and use for…of in place of forEach.";
const NOT_AWAITED = "A promise was used in place of its value. Put await before the call.";

/** `await` calls `then` on a promise that is not a plain one, which shows whether anybody waits for the call. */
class Pending extends Promise<unknown> {
  isAwaited = false;

  // biome-ignore lint/suspicious/noThenProperty: it is a promise.
  override then<A, B>(...handlers: Parameters<typeof Promise.prototype.then<A, B>>): Promise<A | B> {
    this.isAwaited = true;
    return super.then(...handlers);
  }

  [Symbol.toPrimitive](): never {
    throw new TypeError(NOT_AWAITED);
  }
}

const queue: Request[] = [];
const logs: string[] = [];
/** The errors of failed calls, each with the call's place among all. */
const failures = new Map<unknown, number>();
let answered = 0;
let now = 0;
/** The calls of `exists` that have returned since a call of any other tool. */
let questions: Request[] = [];
let lastFailed: Request | undefined;
let canCatch = false;
let end: { value: string | undefined } | { error: unknown } | undefined;

function toPlain(_: string, value: unknown): unknown {
  if (value instanceof Promise) throw new TypeError(NOT_AWAITED);
  if (value instanceof Map) return Object.fromEntries(value);
  return value instanceof Set ? [...value] : value;
}

function request(tool: string, args: unknown = {}): Promise<unknown> {
  if (typeof args !== "object" || args === null) throw new TypeError(`${tool} takes one object of named arguments.`);
  // JSON would drop it, and the call would then reach an element that was not meant.
  const unset = Object.entries(Object(Object(args).on)).find(([, value]) => value === undefined || value === null);
  if (unset) throw new TypeError(`on.${unset[0]} is ${unset[1]} in this call of ${tool}.`);
  const json = stringify(args, toPlain);
  const { promise, resolve, reject } = Promise.withResolvers.call(Pending);
  // `withResolvers` makes a promise of the class that it is called on.
  queue.push({ tool, args: json, error: new Error(), promise: promise as Pending, resolve, reject });
  return promise;
}

function show(value: unknown): string {
  try {
    return typeof value === "object" && !(value instanceof Error) ? stringify(value, toPlain) : String(value);
  } catch {
    return "(a value that is not JSON)";
  }
}

function log(...values: unknown[]): void {
  logs.push(values.map(show).join(" ").slice(0, LOG_CHARS));
  if (logs.length > LOG_LINES) logs.shift();
}

/** A replay has to read the same times, so the clock moves only when a call returns. */
function replaceClock(): void {
  const clock = new Proxy(Date, {
    construct: (real, args, target) => Reflect.construct(real, args.length > 0 ? args : [now], target),
    apply: (real) => new real(now).toString(),
  });
  Date.now = () => now;
  Date.prototype.constructor = clock;
  globalThis.Date = clock;
}

/** Marsaglia's xorshift128. */
function seedRandom([x = 1, y = 1, z = 1, w = 1]: number[]): void {
  Math.random = () => {
    const t = x ^ (x << 11);
    [x, y, z, w] = [y, z, w, w ^ (w >>> 19) ^ t ^ (t >>> 8)];
    return (w >>> 0) / 2 ** 32;
  };
}

exported.start = (json, body) => {
  const setup = parse(json);
  ({ now, canCatch } = setup);
  replaceClock();
  seedRandom(setup.seed);
  const tools = setup.tools.map((tool: string) => [tool, (args: unknown) => request(tool, args)]);
  const console = { log, info: log, warn: log, error: log, debug: log, table: log, dir: log };
  Object.assign(globalThis, Object.fromEntries(tools), { input: setup.input, console });
  body()
    .then((value) => {
      const json = stringify(value, toPlain);
      end ??= { value: json };
    })
    .catch((error: unknown) => {
      end = { error };
    });
};

exported.answer = (json) => {
  const { at, value, failure } = parse(json);
  const [made, place] = [queue.shift(), answered++];
  if (!made) return;
  now = at;
  if (failure === undefined) {
    if (made.tool === "exists") questions.push(made);
    return made.resolve(value);
  }
  made.error.message = failure;
  failures.set(made.error, place);
  lastFailed = made;
  // Whoever waits for it, the program's value is already fixed and would hide the failure.
  if (end || !made.promise.isAwaited) end = { error: made.error };
  made.reject(made.error);
};

/** What went wrong where no `throw` reaches the end of the program. */
function findSilentError(): Error | undefined {
  const [next] = queue;
  // An async function that nobody awaits swallows its error.
  if (end && next?.promise.isAwaited) return Object.assign(next.error, { message: `${next.tool} ${LEFT_BEHIND}` });
  if (!next && lastFailed && !canCatch) return lastFailed.error;
  if (next?.tool === "exists") return undefined;
  const ignored = questions.find(({ promise }) => !promise.isAwaited);
  questions = [];
  return ignored && Object.assign(ignored.error, { message: "exists was not awaited, so it always counted as true." });
}

exported.next = () => {
  const silent = end && "error" in end ? undefined : findSilentError();
  if (silent) end = { error: silent };
  if (end && "error" in end) {
    const { error } = end;
    const stack = error instanceof Error ? String(error.stack) : "";
    return stringify({ is: "threw", message: show(error).slice(0, 2000), stack, call: failures.get(error), logs });
  }
  const [next] = queue;
  if (next) return stringify({ is: "call", tool: next.tool, json: next.args, stack: next.error.stack });
  if (end) return stringify({ is: "returned", json: end.value, logs });
  return stringify({ is: "threw", message: "It waits for a promise that nothing can settle.", stack: "", logs });
};

export {};
