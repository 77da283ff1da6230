// Runs in the page's own world, and follows code from the action or the load that set it going, through timers and
// answers, to the requests that it sends. Each request is sent from a function whose name says so, and Chrome shows
// that name to the gate as the request's initiator.
import { on } from "./channel.ts";

interface Origin {
  /** 0 for the load, and -1 for the latest input, whichever action it belongs to. */
  action: number;
  via: "direct" | "timeout" | "loop" | "interval";
  /** Of the timer that it came through last. */
  delay?: unknown;
  /** The code runs because a request has just failed. */
  failed?: boolean;
}

type Call = (...args: unknown[]) => unknown;

/** An origin lasts for this many microtasks, and so never into the next task. */
const MICROTASKS = 40;
const FAILURES = ["abort", "error", "timeout"];

const { apply } = Reflect;
const later = queueMicrotask.bind(globalThis);
const { then } = Promise.prototype;
const requests = new WeakMap<object, Origin>();
const senders = new Map<string, (work: Call, self: unknown, args: unknown[]) => unknown>();
let action = 0;
let current: Origin | undefined;
let turn = 0;

function enter(origin: Origin | undefined): void {
  const own = ++turn;
  let left = MICROTASKS;
  const leave = () => {
    if (turn !== own) return;
    if (left-- > 0) later(leave);
    else current = undefined;
  };
  current = origin;
  if (origin) later(leave);
}

function isInInput(): boolean {
  const { event } = window;
  return event?.isTrusted === true && (event instanceof UIEvent || event.type === "submit" || event.type === "change");
}

function findOrigin(): Origin | undefined {
  if (isInInput()) return { action: action || -1, via: "direct" };
  // What a site pushes over a socket has no origin that the page could know.
  if (window.event instanceof MessageEvent) return current;
  return current ?? requests.get(Object(window.event?.target));
}

function findOriginOrLoad(): Origin | undefined {
  return findOrigin() ?? (action === 0 ? { action, via: "direct" } : undefined);
}

/** The mark of the code that is running, as gate/marks.ts reads it. */
function readMark(origin = findOrigin()): string {
  if (window.event?.type === "beforeunload" && window.event.isTrusted) return "belay 0 leaving";
  // A person's input can overtake the news of its number.
  if (isInInput()) return "belay -1 direct";
  const failed = origin?.failed || FAILURES.includes(window.event?.type ?? "");
  return origin ? `belay ${origin.action} ${origin.via}${failed ? " failed" : ""}` : "belay";
}

function sendFrom(origin: Origin | undefined, work: Call, self: unknown, args: unknown[]): unknown {
  const name = readMark(origin);
  const sender =
    senders.get(name) ?? { [name]: (work: Call, self: unknown, args: unknown[]) => apply(work, self, args) }[name];
  if (sender) senders.set(name, sender);
  return sender?.(work, self, args);
}

function replace(
  owner: object | undefined,
  key: string,
  call: (work: Call, self: unknown, args: unknown[]) => unknown,
): void {
  const work = owner && Reflect.get(owner, key);
  if (owner && typeof work === "function") Reflect.set(owner, key, new Proxy(work, { apply: call }));
}

/** What awaits the promise goes on under the origin. */
function carry(origin: Origin | undefined, promise: unknown): unknown {
  if (!origin) return promise;
  const fulfil = (value: unknown) => {
    enter({ ...origin, failed: false });
    return value;
  };
  const reject = (error: unknown) => {
    enter({ ...origin, failed: true });
    throw error;
  };
  return apply(then, promise, [fulfil, reject]);
}

export function followCauses(): void {
  // For the messages of a WebSocket, which have no initiator.
  if (!Object.hasOwn(window, "belayMark")) Object.defineProperty(window, "belayMark", { value: () => readMark() });
  on("action", ({ number }) => {
    action = number;
  });
  for (const [key, via] of [
    ["setTimeout", "timeout"],
    ["setInterval", "interval"],
  ] as const) {
    replace(window, key, (work, self, [callback, ...rest]) => {
      if (typeof callback !== "function") return apply(work, self, [callback, ...rest]);
      const parent = findOrigin();
      const [delay] = rest;
      const isLoop = parent?.action === 0 && (parent.via === "loop" || (Boolean(delay) && parent.delay === delay));
      const isInterval = via === "interval" || parent?.via === "interval";
      const origin: Origin = {
        action: parent?.action ?? action,
        via: isInterval ? "interval" : isLoop ? "loop" : via,
        delay,
      };
      const fire = (...args: unknown[]) => {
        enter(origin);
        return apply(callback, window, args);
      };
      return apply(work, self, [fire, ...rest]);
    });
  }
  replace(window, "fetch", (work, self, args) => {
    const origin = findOriginOrLoad();
    return carry(origin, sendFrom(origin, work, self, args));
  });
  for (const key of ["json", "text"])
    replace(Response.prototype, key, (work, self, args) => carry(findOrigin(), apply(work, self, args)));
  window.WebSocket = new Proxy(WebSocket, {
    construct(target, args, newTarget) {
      const socket = Reflect.construct(target, args, newTarget);
      const origin = findOriginOrLoad();
      if (origin) requests.set(socket, origin);
      return socket;
    },
  });
  replace(Navigator.prototype, "sendBeacon", (work, self, args) => sendFrom(findOrigin(), work, self, args));
  replace(XMLHttpRequest.prototype, "send", (work, self, args) => {
    const origin = findOriginOrLoad();
    if (origin) requests.set(Object(self), origin);
    return sendFrom(origin, work, self, args);
  });
}
