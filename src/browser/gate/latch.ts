import { bundle } from "#bundles";
import { type Cdp, type Connection, ignore } from "../connection/cdp.ts";
import { DEAD_PROXY, WRITE_PATTERNS } from "./fences.ts";

export interface Latch {
  /** Where the gate listens. */
  wire: Cdp;
  /** Only once the context that it guards has ended. Without this, the latch removes itself a second later. */
  remove(): Promise<unknown>;
}

/**
 * Sets a second gate inside the browser, which shuts when the connection dies.
 *
 * Chrome drops a client's interception a moment before it closes that client's pages, and what they send in between
 * leaves unseen. The latch is a blank page with a CDP session of its own, which outlives ours. Of two sessions on one
 * target, the later sees a request first. So the gate has to listen on the session that this returns.
 *
 * Undefined if the browser gives no page a session.
 */
export async function setLatch(connection: Connection, guarded: Promise<string>): Promise<Latch | undefined> {
  // Whatever this page showed would control the browser, so it can load nothing.
  const sealed = { proxyServer: DEAD_PROXY, proxyBypassList: "<-loopback>" };
  const home = await connection.send("Target.createBrowserContext", sealed).catch(ignore);
  if (!home) return undefined;
  const { browserContextId } = home;
  const remove = () => connection.send("Target.disposeBrowserContext", { browserContextId }).catch(ignore);
  try {
    const [{ targetInfo: owner }, { targetId }, contextId] = await Promise.all([
      connection.send("Target.getTargetInfo"),
      connection.send("Target.createTarget", { url: "about:blank", browserContextId, width: 100, height: 100 }),
      guarded,
    ]);
    const orders = { ownerId: owner.targetId, contextId, homeId: browserContextId, patterns: WRITE_PATTERNS };
    const [page] = await Promise.all([
      attach(connection, targetId),
      connection.send("Target.exposeDevToolsProtocol", { targetId, bindingName: "cdp" }),
    ]);
    // A latch that has crashed would keep every request waiting.
    page.on("Inspector.targetCrashed", remove);
    const expression = `const orders = ${JSON.stringify(orders)}; ${bundle("gate-latch.js")}; latched`;
    const { result } = await page.send("Runtime.evaluate", { expression, awaitPromise: true });
    return { wire: await attach(connection, result.value), remove };
  } catch {
    await remove();
    return undefined;
  }
}

async function attach(connection: Connection, targetId: string): Promise<Cdp> {
  const { sessionId } = await connection.send("Target.attachToTarget", { targetId, flatten: true });
  const session = connection.session(sessionId);
  if (!session) throw new Error("The target is gone.");
  return session;
}
