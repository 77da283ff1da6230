// The Worker, with a few routes that put load on one object at a time.
import { registryOf, slotsOf } from "../../src/durable/stubs.ts";
import app, { Registry as RealRegistry } from "../../src/index.ts";

export { Session, Slots } from "../../src/index.ts";

const EPOCH = Date.parse("2026-01-01T00:00:00Z");

export { Batch, Routines, Schedules } from "../../src/index.ts";

export class Registry extends RealRegistry {
  /** Through the method that sessions call. One run in 20 has failed, and one in 7 belongs to each team. */
  async seed(from, to) {
    for (let n = from; n < to; n++) {
      const at = new Date(EPOCH + n * 1000).toISOString();
      const usage = {
        input_tokens: 9000,
        cached_input_tokens: 0,
        output_tokens: 400,
        cost_usd: 0.02,
        browser_seconds: 30,
      };
      const outcome = n % 20 === 0 ? { status: "error", success: null } : { status: "completed", success: true };
      const run = {
        id: `ses_${n}`,
        task: "Fetch the invoice for May",
        model: "script",
        run: 1,
        step: 9,
        url: null,
        usage,
      };
      await this.putRun(
        { ...run, ...outcome, created_at: at, updated_at: at, metadata: { ticket: n, team: n % 7 } },
        1,
      );
    }
    return { value: null };
  }
}

const VERBS = {
  seed: (env, { owner, from, to }) => registryOf(env, owner).seed(from, to),
  objects: async (env) => (await env.FILES.list()).objects.length,
  /** Messages as running sessions send them, to win a lease or renew it. */
  async needs(env, { from, to, holders }) {
    const need = {
      owner: "alice",
      version: 1,
      slot: true,
      browser: true,
      open: true,
      turn: 0,
      launch: 0,
      resuming: false,
      spareAt: null,
      retryAt: 0,
    };
    const send = (_, index) => slotsOf(env).need({ ...need, session: `s${(from + index) % holders}` });
    return (await Promise.all(Array.from({ length: to - from }, send))).every(({ slot }) => slot);
  },
};

export default {
  async fetch(request, env, ctx) {
    const verb = /^\/load\/(\w+)/.exec(new URL(request.url).pathname)?.[1];
    return verb ? Response.json(await VERBS[verb](env, await request.json())) : app.fetch(request, env, ctx);
  },
};
