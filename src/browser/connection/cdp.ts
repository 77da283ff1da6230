import type { CDPSession as Cdp } from "@cloudflare/puppeteer/internal/api/CDPSession.js";
import type { Connection } from "@cloudflare/puppeteer/internal/cdp/Connection.js";

export type { Cdp, Connection };

/** A session, or the connection itself. */
export type Wire = Pick<Cdp, "send">;

/** For commands whose target may close at any moment, which makes their failure ordinary. */
export function ignore(): undefined {
  return undefined;
}

export async function attach(connection: Connection, targetId: string): Promise<Cdp> {
  const { sessionId } = await connection.send("Target.attachToTarget", { targetId, flatten: true });
  const session = connection.session(sessionId);
  if (!session) throw new Error("The target is gone.");
  return session;
}
