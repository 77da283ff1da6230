// The Worker with bindings that can be told to fail as Cloudflare's do, and that the local runtime's never would.
import app, { Session as RealSession, Slots as RealSlots } from "../../src/index.ts";
import { LIMITS } from "../../src/protocol/limits.ts";

export { Registry } from "../../src/index.ts";

const faults = { r2: false, registry: false, slots: false, refuseLaunches: 0, breakLaunches: false };
const lives = new Map();
const launches = [];

function failing(binding, name) {
  const get =
    (_, method) =>
    (...args) => {
      if (faults[name]) throw new Error(`${name} is down`);
      return binding[method](...args);
    };
  return new Proxy({}, { get });
}

export class Session extends RealSession {
  constructor(ctx, env) {
    const launch = async (url, init) => {
      if (init?.method !== "POST") return env.BROWSER.fetch(url, init);
      launches.push(Date.now());
      if (faults.breakLaunches) return new Response("No browser", { status: 500 });
      if (faults.refuseLaunches-- > 0)
        return new Response("Rate limit", { status: 429, headers: { "retry-after": "1" } });
      return env.BROWSER.fetch(url, init);
    };
    const [FILES, REGISTRY, SLOTS] = [
      failing(env.FILES, "r2"),
      failing(env.REGISTRY, "registry"),
      failing(env.SLOTS, "slots"),
    ];
    super(ctx, { ...env, FILES, REGISTRY, SLOTS, BROWSER: { fetch: launch } });
    lives.set(ctx.id.name, (lives.get(ctx.id.name) ?? 0) + 1);
  }

  listBacklogs() {
    return this.ctx.getWebSockets().map((socket) => socket.bufferedAmount);
  }

  async inspect() {
    const tables = this.ctx.storage.sql.exec("SELECT name FROM sqlite_master WHERE name NOT GLOB '_*'").toArray();
    return { tables: tables.length, alarm: await this.ctx.storage.getAlarm() };
  }
}

export class Slots extends RealSlots {
  expireLeases() {
    this.ctx.storage.sql.exec("UPDATE claims SET expires_at = 1 WHERE expires_at IS NOT NULL");
    this.alarm();
  }
}

export default {
  async fetch(request, env, ctx) {
    const [, test, verb, id] = new URL(request.url).pathname.split("/");
    if (test !== "test") return app.fetch(request, env, ctx);
    if (verb === "faults") Object.assign(faults, await request.json());
    if (verb === "limits") Object.assign(LIMITS, await request.json());
    if (verb === "expire-leases") await env.SLOTS.getByName("slots").expireLeases();
    if (verb === "backlogs") return Response.json(await env.SESSION.getByName(id).listBacklogs());
    if (verb === "storage") return Response.json(await env.SESSION.getByName(id).inspect());
    const objects = (await env.FILES.list()).objects.map(({ key }) => key);
    const handlers = app.routes.filter(({ path }) => !path.endsWith("*"));
    const routes = [...new Set(handlers.map(({ method, path }) => `${method === "ALL" ? "POST" : method} ${path}`))];
    return Response.json({ lives: Object.fromEntries(lives), launches, objects, routes });
  },
};
