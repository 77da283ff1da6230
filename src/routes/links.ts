// Signed links, which stand in for a key for one purpose.
import { type Context, Hono } from "hono";
import { createMiddleware } from "hono/factory";
import { readLink } from "../crypto/links.ts";
import { connectToSession, sessionOf } from "../durable/session-stub.ts";
import type { App } from "./context.ts";
import { serveEvents } from "./events.ts";
import { readings } from "./readings.ts";

export function openAnswerLink(c: Context<App>, token: string) {
  const { sessionId, subject } = readLink(c.var.keyring, "answer", token.trim());
  return { sessionId, session: sessionOf(c.env, sessionId), safePointId: subject };
}

export function openWatchLink(c: Context<App>, token: string) {
  return readLink(c.var.keyring, "watch", token.trim());
}

export function connectLive(c: Context<App>, { sessionId, safePointId }: ReturnType<typeof openAnswerLink>) {
  return connectToSession(c.env, sessionId, { safePointId });
}

function readThrough(purpose: "events" | "watch") {
  return createMiddleware<App>(async (c, next) => {
    const { sessionId, subject } = readLink(c.var.keyring, purpose, c.req.param("token")?.trim() ?? "");
    c.set("sessionId", sessionId);
    c.set("caller", { nonce: subject });
    // The link is the whole credential, so a page on any origin may follow it.
    c.header("access-control-allow-origin", "*");
    await next();
  });
}

export const links = new Hono<App>()
  .get("/e/:token", readThrough("events"), serveEvents)
  .use("/w/:token/session/*", readThrough("watch"))
  .route("/w/:token/session", readings);
