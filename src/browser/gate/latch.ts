import { bundle } from "#bundles";
import { attach, type Cdp, type Connection, ignore } from "../connection/cdp.ts";
import { EVERY_REQUEST, hasBounds, SEALED_CONTEXT, WRITE_PATTERNS } from "./fences.ts";
import type { Bounds, Fence } from "./forbidden.ts";

export interface Latch {
  /** Where the gate listens. */
  wire: Cdp;
  /** Only once the context that it guards has ended. Without this, the latch removes itself a second later. */
  remove(): Promise<unknown>;
  /** Hears of each request that the latch has stopped as out of bounds. */
  onForbidden(listener: (fence: Fence, url: string) => void): void;
}

/**
 * Sets a second gate inside the browser, which shuts when the connection dies.
 *
 * Chrome drops a client's interception a moment before it closes that client's pages, and what they send in between
 * leaves unseen. The latch is a blank page with a CDP session of its own, which outlives ours. Of two sessions on one
 * target, the later sees a request first. So the gate has to listen on the session that this returns.
 *
 * It also holds images, scripts and styles to the bounds, which spares each of them a round trip to the gate.
 *
 * Undefined if the browser gives no page a session.
 */
export async function setLatch(
  connection: Connection,
  guarded: Promise<string>,
  { allowedDomains, allowPrivate }: Bounds,
): Promise<Latch | undefined> {
  // Whatever this page showed would control the browser, so it can load nothing.
  const home = await connection.send("Target.createBrowserContext", SEALED_CONTEXT).catch(ignore);
  if (!home) return undefined;
  const { browserContextId } = home;
  const remove = () => connection.send("Target.disposeBrowserContext", { browserContextId }).catch(ignore);
  try {
    const [{ targetInfo: owner }, { targetId }, contextId] = await Promise.all([
      connection.send("Target.getTargetInfo"),
      connection.send("Target.createTarget", { url: "about:blank", browserContextId, width: 100, height: 100 }),
      guarded,
    ]);
    const bounds = { allowedDomains, allowPrivate };
    const patterns = hasBounds(bounds) ? EVERY_REQUEST : WRITE_PATTERNS;
    const orders = { ownerId: owner.targetId, contextId, homeId: browserContextId, patterns, bounds };
    const [page] = await Promise.all([
      attach(connection, targetId),
      connection.send("Target.exposeDevToolsProtocol", { targetId, bindingName: "cdp" }),
    ]);
    // A latch that has crashed would keep every request waiting, and its removal lets them go unchecked. So where
    // there are bounds, the pages go first, and the session recovers in another browser.
    page.on("Inspector.targetCrashed", async () => {
      if (!hasBounds(bounds)) return remove();
      await connection.send("Target.disposeBrowserContext", { browserContextId: contextId }).catch(ignore);
      await remove();
      return connection.dispose();
    });
    const expression = `const orders = ${JSON.stringify(orders)}; ${bundle("gate-latch.js")}; latched`;
    const [, { result }] = await Promise.all([
      page.send("Runtime.addBinding", { name: "tellForbidden" }),
      page.send("Runtime.evaluate", { expression, awaitPromise: true }),
    ]);
    const onForbidden: Latch["onForbidden"] = (listener) =>
      page.on("Runtime.bindingCalled", ({ payload }) => {
        const { fence, url } = JSON.parse(payload);
        listener(fence, url);
      });
    return { wire: await attach(connection, result.value), remove, onForbidden };
  } catch {
    await remove();
    return undefined;
  }
}
