// The real Worker, with fault hooks laid over it from outside. Only `npm run chaos` and tests start this entry.

import { Store } from "../../src/durable/session/storage/store.ts";
import { slotsOf } from "../../src/durable/stubs.ts";
import service, { Session as RealSession, Slots as RealSlots } from "../../src/index.ts";
import type { Blow } from "./plan.ts";

export { Batch, Registry, Routines, Schedules } from "../../src/index.ts";

// These outlive an aborted object, since the isolate does. A killed service takes them along.
const plans = new Map<string, { blows: Blow[]; seen: Map<string, number>; harness: string; write: string }>();
const struck = new Map<string, string[]>();
/** The processes of the browsers that a session has spoken to, and whose ids it has therefore stored. */
const usedBrowsers = new Set<number>();
const victims = new WeakMap<DurableObjectStorage, Victim>();

interface Victim {
  ctx: DurableObjectState;
  line?: { socket: WebSocket; isSilent: boolean; pid?: number };
}

/** `write` is a regular expression for the address of the job's write. */
function nameBoundary({ type, data }, write: string): string {
  if (type === "state") return data.status;
  if (type !== "progress") return type;
  if (data.kind !== "write") return data.kind;
  if (!new RegExp(write).test(data.write.url) || data.write.in_doubt) return "other";
  return data.write.status === null ? "sent" : "answered";
}

const { emit } = Store.prototype;
Store.prototype.emit = function (happening) {
  emit.call(this, happening);
  const { id, request } = this.spec;
  const [plan, victim] = [plans.get(String(request.metadata.seed)), victims.get(this.storage)];
  if (!plan || !victim) return;
  const name = nameBoundary(happening, plan.write);
  const names = plan.seen.has("sent") ? [name, `${name} after the write`] : [name];
  for (const at of names) plan.seen.set(at, (plan.seen.get(at) ?? 0) + 1);
  for (const blow of plan.blows.filter(({ at, nth }) => names.includes(at) && plan.seen.get(at) === nth)) {
    const note = () => struck.set(id, [...(struck.get(id) ?? []), `${blow.kind}@${blow.at}`]);
    if (blow.kind === "abort before commit") {
      note();
      victim.ctx.abort("chaos");
    }
    void this.storage.sync().then(async () => {
      if (blow.delayMs > 0) await scheduler.wait(blow.delayMs);
      await strike(blow.kind, victim, { env: this.env, harness: plan.harness, note });
    });
  }
};

async function strike(kind: string, { ctx, line }: Victim, { env, harness, note }): Promise<void> {
  const isOpen = line?.socket.readyState === WebSocket.OPEN && line.pid !== undefined;
  if (/browser|socket/.test(kind) && !isOpen) return;
  note();
  if (kind === "abort after commit") ctx.abort("chaos");
  else if (kind === "abort Slots") await slotsOf(env).crash().catch(String);
  else if (kind === "cut socket") line.socket.close(1011, "chaos");
  else if (kind === "silence socket") line.isSilent = true;
  else await fetch(`${harness}/kill?${kind === "kill browser" ? `pid=${line.pid}` : ""}`);
}

/** The binding, with a hand on each CDP socket that it gives out. */
function tap(binding: Fetcher, victim: Victim) {
  return {
    async fetch(url: string, init?: RequestInit) {
      const response = await binding.fetch(url, init);
      const socket = response.webSocket;
      if (!socket) return response;
      const line: Victim["line"] = { socket, isSilent: false };
      victim.line = line;
      const hear = (listener) => (event) => {
        if (!event.data?.startsWith('{"id":1000000,')) return line.isSilent || listener(event);
        line.pid = JSON.parse(event.data).result.processInfo.find(({ type }) => type === "browser").id;
        usedBrowsers.add(line.pid);
      };
      let hasAsked = false;
      const webSocket = {
        accept: () => socket.accept(),
        close: () => socket.close(),
        addEventListener: (type, listener) => socket.addEventListener(type, hear(listener)),
        send(message: string) {
          if (!hasAsked) socket.send('{"id":1000000,"method":"SystemInfo.getProcessInfo"}');
          hasAsked = true;
          if (!line.isSilent) socket.send(message);
        },
      };
      return { webSocket };
    },
  };
}

export class Session extends RealSession {
  constructor(ctx: DurableObjectState, env) {
    const victim = { ctx };
    victims.set(ctx.storage, victim);
    super(ctx, { ...env, BROWSER: tap(env.BROWSER, victim) });
  }
}

export class Slots extends RealSlots {
  crash(): void {
    this.ctx.abort("chaos");
  }
}

export default {
  async fetch(request: Request, env, context): Promise<Response> {
    const [, prefix, action, id] = new URL(request.url).pathname.split("/");
    if (prefix !== "chaos") return service.fetch(request, env, context);
    if (action === "struck") return Response.json(struck.get(id) ?? []);
    if (action === "used-browsers") return Response.json([...usedBrowsers]);
    plans.set(id, { ...(await request.json()), seen: new Map() });
    return Response.json({});
  },
};
