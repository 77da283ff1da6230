import { beforeEach, expect } from "vitest";
import { call } from "./fake-models.ts";
import { SOON, useRig, WAIT } from "./rig.ts";

const HELPERS = `<script>
  const post = (path, body = "", more = {}) => fetch(path, { method: "POST", body, ...more });
  const show = (reply) => reply.text().then((text) => document.body.append(text));
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
</script>`;

export const PARK = { limits: { warm_seconds: 0 } };
const on = (role: string, name: string, more = {}) => JSON.stringify({ role, name, ...more });
export const press = (name: string, args = {}, where = {}) =>
  call("click", { ref: on("button", name, where), ...args });
export const follow = (name: string) => call("click", { ref: on("link", name) });
export const enter = (name: string, value: string, role = "textbox") => call("fill", { ref: on(role, name), value });
export const pause = (seconds: number) => call("wait", { seconds });

/** A service, a model that makes given calls, and a site whose pages each test sets. Any other write is answered "Done". */
export function useActionRig() {
  let routes = {};
  const rig = useRig({
    pages: async (request) => {
      const { pathname } = new URL(request.url);
      const route = routes[`${request.method} ${pathname}`] ?? routes[pathname] ?? "Done";
      const reply = typeof route === "function" ? await route(request) : route;
      return typeof reply === "string" && request.method === "GET" ? `<!doctype html>${HELPERS}${reply}` : reply;
    },
  });
  beforeEach(() => {
    rig.site.requests.length = 0;
  });
  const respond = async (session, answer) => {
    const reply = await rig.answer(session, answer);
    expect(reply.status, JSON.stringify(reply.body)).toBe(200);
    return reply.body;
  };
  return Object.assign(rig, {
    /** `pages` is the start page, or a table of routes. `told[n]` is the result of call n. */
    async run(pages, calls, options = {}, query = WAIT) {
      routes = typeof pages === "object" ? pages : { "/": pages };
      const told = [];
      const task = rig.play((view) => {
        told[view.step - 1] = view.news;
        const next = calls[view.step] ?? call("done", { message: "Over." });
        return typeof next === "function" ? next(view) : next;
      });
      const session = await rig.start(
        { ...(!("script" in options) && { task }), start_url: rig.site.url, ...options },
        query,
      );
      return { session, told };
    },
    respond,
    /** Answers once the browser is gone. `meanwhile` can change the site. */
    async respondLate(session, answer, meanwhile = () => {}) {
      await expect.poll(async () => (await rig.get(session)).browser, SOON).toBe("parked");
      meanwhile();
      return respond(session, answer);
    },
    /** The bodies that the site got at a path. */
    got: (path: string) => rig.site.requests.filter((request) => request.path === path).map(({ body }) => body),
  });
}

export const outcomesOf = ({ result }) => result.actions.map(({ outcome }) => outcome);
export const warningsOf = ({ result }) => result.warnings.map(({ code }) => code);
