// The Worker with bindings that can be told to fail as Cloudflare's do, and that the local runtime's never would.
import { migrate } from "../../src/durable/database.ts";
import { MIGRATIONS } from "../../src/durable/session/storage/state.ts";
import app, { Batch as RealBatch, Session as RealSession, Slots as RealSlots } from "../../src/index.ts";
import { LIMITS } from "../../src/protocol/limits.ts";

export { Registry, Routines, Schedules } from "../../src/index.ts";

const faults = { r2: false, registry: false, slots: false };
/** By session: settings that replace the service's, and how many commits are still to fail. */
const sessionFaults = new Map();
const failedCommits = [];
const lives = new Map();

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
    const [FILES, REGISTRY, SLOTS] = [
      failing(env.FILES, "r2"),
      failing(env.REGISTRY, "registry"),
      failing(env.SLOTS, "slots"),
    ];
    super(ctx, {
      ...env,
      ...sessionFaults.get(ctx.id.name)?.settings,
      FILES,
      REGISTRY,
      SLOTS,
    });
    lives.set(ctx.id.name, (lives.get(ctx.id.name) ?? 0) + 1);
    const transact = ctx.storage.transactionSync.bind(ctx.storage);
    ctx.storage.transactionSync = (work) =>
      transact(() => {
        const [value, own] = [work(), sessionFaults.get(ctx.id.name)];
        if (!own?.failCommits) return value;
        own.failCommits--;
        failedCommits.push(Date.now());
        throw new Error("The disk is full");
      });
  }

  /** What a deployment does to an object. */
  restart() {
    this.ctx.abort("deployed");
  }

  /** The first thing that the first release does with a stored session. */
  openAsFirstRelease() {
    try {
      migrate(this.ctx.storage, MIGRATIONS.slice(0, 1));
      return "opened";
    } catch (error) {
      return error.message;
    }
  }

  listBacklogs() {
    return this.ctx.getWebSockets().map((socket) => socket.bufferedAmount);
  }

  inspect() {
    return inspect(this.ctx.storage);
  }
}

export class Batch extends RealBatch {
  inspect() {
    return inspect(this.ctx.storage);
  }
}

async function inspect(storage) {
  const tables = storage.sql.exec("SELECT name FROM sqlite_master WHERE name NOT GLOB '_*'").toArray();
  return { tables: tables.length, alarm: await storage.getAlarm() };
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
    if (verb === "session-faults") {
      sessionFaults.set(id, await request.json());
      failedCommits.length = 0;
      if (sessionFaults.get(id).settings) await env.SESSION.getByName(id).restart().catch(String);
    }
    if (verb === "roll-back") return Response.json(await env.SESSION.getByName(id).openAsFirstRelease());
    if (verb === "limits") Object.assign(LIMITS, await request.json());
    if (verb === "expire-leases") await env.SLOTS.getByName("slots").expireLeases();
    if (verb === "backlogs") return Response.json(await env.SESSION.getByName(id).listBacklogs());
    if (verb === "batch-storage") return Response.json(await env.BATCH.getByName(id).inspect());
    if (verb === "storage") return Response.json(await env.SESSION.getByName(id).inspect());
    const objects = (await env.FILES.list()).objects.map(({ key }) => key);
    const handlers = app.routes.filter(({ path }) => !path.endsWith("*"));
    const routes = [...new Set(handlers.map(({ method, path }) => `${method === "ALL" ? "POST" : method} ${path}`))];
    return Response.json({ lives: Object.fromEntries(lives), failedCommits, objects, routes });
  },
};
