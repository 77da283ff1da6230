import { Hono } from "hono";
import { etag } from "hono/etag";
import { routePath } from "hono/route";
import { bundle } from "#bundles";
import { configOf } from "../durable/env.ts";
import { ERROR_STATUS, Refusal } from "../protocol/errors.ts";
import { SCOPES } from "../protocol/keys.ts";
import { ACCESS } from "./access.ts";
import { batches } from "./batches.ts";
import { files } from "./files.ts";
import { keys } from "./keys.ts";
import { pages } from "./pages.ts";
import { profiles } from "./profiles.ts";
import { type App, discardUnreadBody } from "./request.ts";
import { routines } from "./routines.ts";
import { schedules } from "./schedules.ts";
import { secrets } from "./secrets.ts";
import { defineMcp, defineOpenApi, service } from "./service.ts";
import { sessions } from "./sessions.ts";

/** A passing failure is worth another try within the client's default patience. A full queue takes longer. */
const RETRY_AFTER_SECONDS: Partial<Record<keyof typeof ERROR_STATUS, string>> = { unavailable: "1", queue_full: "10" };
const DEFAULT_HEADERS = {
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

export const app = new Hono<App>({ strict: false });

const operations = [
  ...sessions,
  ...files,
  ...profiles,
  ...secrets,
  ...keys,
  ...routines,
  ...batches,
  ...schedules,
  ...pages,
  ...service,
];
operations.push(defineMcp(operations, app), defineOpenApi(operations));

app.use(discardUnreadBody, async (c, next) => {
  // With a wrong setting, every route refuses.
  configOf(c.env);
  await next();
  if (c.res.status === 101) return;
  for (const [name, value] of Object.entries(DEFAULT_HEADERS)) if (!c.res.headers.has(name)) c.header(name, value);
});

for (const { method, path, serve } of operations) app.on(method, path, serve);

for (const name of ["style.css", "console.js", "takeover.js"] as const) {
  const type = `text/${name.endsWith(".css") ? "css" : "javascript"}; charset=utf-8`;
  app.get(`/assets/${name}`, etag(), (c) =>
    c.body(bundle(name), 200, { "content-type": type, "cache-control": "no-cache" }),
  );
}

app.notFound(async (c) => {
  if (/^\/(v1|tasks)(\/|$)/.test(c.req.path)) await ACCESS.key(c, SCOPES);
  throw new Refusal("not_found", `No route takes ${c.req.method} at this path. /openapi.json lists them all.`);
});

app.onError((error, c) => {
  if (!(error instanceof Refusal)) {
    // The route's pattern stands for the path, which may hold a link's token.
    const line = { message: "A request failed", session_id: c.var.sessionId, route: routePath(c), error: error.stack };
    console.error(JSON.stringify(line));
  }
  const { data } = error instanceof Refusal ? error : new Refusal("internal", "Belay failed. Its log says why.");
  if (data.code === "unauthorized") c.header("www-authenticate", "Bearer");
  c.header("retry-after", RETRY_AFTER_SECONDS[data.code]);
  return c.json({ error: data }, ERROR_STATUS[data.code]);
});
