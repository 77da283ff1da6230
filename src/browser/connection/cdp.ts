import type { CDPSession as Cdp } from "@cloudflare/puppeteer/internal/api/CDPSession.js";

export type { Connection } from "@cloudflare/puppeteer/internal/cdp/Connection.js";
export type { Cdp };

/** A session, or the connection itself. */
export type Wire = Pick<Cdp, "send">;

/** For commands whose target may close at any moment, which makes their failure ordinary. */
export function ignore(): undefined {
  return undefined;
}
