import { Hono } from "hono";
import { routePath } from "hono/route";
import { configOf } from "../durable/env.ts";
import { slotsOf } from "../durable/stubs.ts";
import { ERROR_STATUS, Refusal } from "../protocol/errors.ts";
import { consolePages } from "./console.ts";
import { type App, requireKey } from "./context.ts";
import { doctor } from "./doctor.ts";
import { files } from "./files.ts";
import { links } from "./links.ts";
import { serveMcp } from "./mcp.ts";
import { openapi } from "./openapi.ts";
import { person } from "./person.ts";
import { profiles } from "./profiles.ts";
import { sessions } from "./sessions.ts";
import { tasks } from "./tasks.ts";

/** A passing failure is worth another try within the client's default patience. A full queue takes longer. */
const RETRY_AFTER_SECONDS: Partial<Record<keyof typeof ERROR_STATUS, string>> = { unavailable: "1", queue_full: "10" };
const DEFAULT_HEADERS = {
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

export const app = new Hono<App>({ strict: false });

app.use(async (c, next) => {
  const { settings, keyring } = configOf(c.env);
  c.set("settings", settings);
  c.set("keyring", keyring);
  await next();
  if (c.res.status === 101) return;
  for (const [name, value] of Object.entries(DEFAULT_HEADERS)) if (!c.res.headers.has(name)) c.header(name, value);
});

app.get("/healthz", (c) => c.json({ ok: true }));
app.route("/", links);
app.route("/", person);
app.route("/", consolePages);
app.route("/", openapi);

app.use("/v1/*", requireKey);
app.use("/tasks/*", requireKey);
app.get("/v1/slots", async (c) => c.json(await slotsOf(c.env).counts()));
app.route("/v1/sessions", sessions);
app.route("/v1/files", files);
app.route("/v1/profiles", profiles);
app.route("/v1/doctor", doctor);
app.route("/tasks", tasks);
app.route("/", serveMcp(app));

app.notFound((c) => {
  const message = `No route takes ${c.req.method} at this path. /openapi.json lists them all.`;
  return c.json({ error: { code: "not_found", message } }, 404);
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
