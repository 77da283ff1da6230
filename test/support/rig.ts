import { afterAll, beforeAll, expect } from "vitest";
import { canMove } from "../../src/protocol/lifecycle.ts";
import { startBlankBrowser } from "./blank-browser.ts";
import { startFakeModel } from "./fake-models.ts";
import { startService } from "./service.ts";
import { startSite } from "./site.ts";

export const WAIT = "?wait=50";
export const SOON = { timeout: 40_000, interval: 50 };
export const IDLE = { slots: { used: 0 }, browsers: { open: 0 }, queued: 0 };

/**
 * One service, model and site for all the tests of a file. Browsers come from the stand-in for Browser Run, `link` ms
 * away. With `blank` there is no Chromium, and with `pooled: false` Wrangler's local binding launches it.
 */
export function useRig({
  settings = {},
  entry = undefined,
  pages = {},
  blank = false,
  pooled = !blank,
  link = undefined,
} = {}) {
  const plays = new Map();
  let blankBrowser;
  const rig = {
    service: undefined,
    model: undefined,
    site: undefined,
    api: (...args) => rig.service.api(...args),

    /** Gives a task for which the model decides so. */
    play(decide) {
      const task = `Task number ${plays.size}.`;
      plays.set(task, decide);
      return task;
    },

    /** A task whose model is asked and does not answer until `release` is called. */
    stall() {
      const [asked, answer] = [Promise.withResolvers(), Promise.withResolvers()];
      const task = rig.play((view) => {
        asked.resolve(view);
        return answer.promise;
      });
      return { task, asked: asked.promise, release: answer.resolve };
    },

    async start(body, query = WAIT, init = {}) {
      const reply = await rig.api("POST", `/v1/sessions${query}`, body, init);
      expect(reply.status, JSON.stringify(reply.body)).toBe(201);
      return reply.body;
    },

    get: async ({ id }, path = "", init = {}) =>
      (await rig.api("GET", `/v1/sessions/${id}${path}`, undefined, init)).body,
    send: ({ id }, command, body = {}, init = {}) => rig.api("POST", `/v1/sessions/${id}/${command}`, body, init),
    answer: (session, answer, more = {}, query = WAIT) =>
      rig.send(session, `respond${query}`, { safe_point_id: session.interrupt.safe_point_id, answer, ...more }),
    events: async (session) => (await rig.get(session, "/events")).events,
    slots: async () => (await rig.api("GET", "/v1/slots")).body,

    /** Restarts the service on the blank browser, for the rest of the file. */
    async useBlank(changed = {}) {
      blankBrowser = await startBlankBrowser();
      await rig.service.restart({ ...blankBrowser.settings, ...changed });
    },

    async expectIdle() {
      await expect.poll(rig.slots, SOON).toMatchObject(IDLE);
      await expect.poll(() => blankBrowser?.open() ?? rig.service.browserPids().length, SOON).toBe(0);
    },
  };
  beforeAll(async () => {
    rig.site = await startSite(pages);
    rig.model = await startFakeModel("anthropic", (view) =>
      [...plays].find(([task]) => view.task.includes(task))[1](view),
    );
    blankBrowser = blank ? await startBlankBrowser() : undefined;
    rig.service = await startService({
      settings: { ...rig.model.settings, ...blankBrowser?.settings, ...settings },
      entry,
      pooled,
      link,
    });
  });
  afterAll(() => Promise.all([rig.service?.stop(), rig.model?.stop(), rig.site?.stop(), blankBrowser?.stop()]));
  return rig;
}

export function statesOf(events) {
  return events.filter(({ type }) => type === "state").map(({ data }) => data.status);
}

export function progressOf(events, kind) {
  return events.filter(({ type, data }) => type === "progress" && data.kind === kind).map(({ data }) => data);
}

/** Folds events as docs/protocol.md says, and fails on a gap or an illegal move. */
export function fold(events) {
  let folded = { status: null, interrupt: null, result: null, error: null };
  for (const [index, { seq, type, data }] of events.entries()) {
    expect(seq).toBe(index + 1);
    if (type === "state") {
      expect(data.previous).toBe(folded.status);
      expect(folded.status ? canMove(folded.status, data.status) : data.status === "queued").toBe(true);
      folded = { ...folded, status: data.status, interrupt: null };
      if (data.status === "queued") folded = { ...folded, result: null, error: null };
    } else if (type !== "progress") folded[type] = data;
    else if (data.kind === "answer") folded.interrupt = { ...folded.interrupt, answered: true };
  }
  return folded;
}
