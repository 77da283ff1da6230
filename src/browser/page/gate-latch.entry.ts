// The latch's page. It lets a request on only while the gate's connection lives, since the gate has then seen it.
// Afterwards it lets none on until the session's context has ended, and then it removes itself.
import type { ProtocolMapping } from "devtools-protocol/types/protocol-mapping.js";

type Commands = ProtocolMapping.Commands;

declare const orders: { ownerId: string; contextId: string; homeId: string; patterns: object[] };
declare const cdp: { send(message: string): void; onmessage(message: string): void };

const WATCH_MS = 1000;
const SWEEP_MS = 20;

const replies = new Map<number, (result: never) => void>();
let lastId = 0;
let sessionId: string | undefined;
let isShut = false;

/** Undefined if the command fails. */
function send<Method extends keyof Commands>(
  method: Method,
  params?: Commands[Method]["paramsType"][0],
): Promise<Commands[Method]["returnType"] | undefined> {
  const id = ++lastId;
  cdp.send(JSON.stringify({ id, sessionId, method, params }));
  return new Promise((resolve) => replies.set(id, resolve));
}

async function checkGate(): Promise<boolean> {
  if ((await send("Target.getTargetInfo", { targetId: orders.ownerId }))?.targetInfo.attached) return true;
  if (!isShut) void sweep();
  isShut = true;
  return false;
}

async function sweep(): Promise<void> {
  while ((await send("Target.getBrowserContexts"))?.browserContextIds.includes(orders.contextId)) {
    // A tab that was changing its document has lost Chrome's own order to close.
    for (const { targetId, type, browserContextId } of (await send("Target.getTargets"))?.targetInfos ?? []) {
      if (type === "page" && browserContextId === orders.contextId) await send("Target.closeTarget", { targetId });
    }
    await new Promise((resolve) => setTimeout(resolve, SWEEP_MS));
  }
  await send("Target.disposeBrowserContext", { browserContextId: orders.homeId });
}

/** Gives the id of the target that the latch listens on. */
async function set(): Promise<string | undefined> {
  // The session that a page is given knows only the Target domain.
  sessionId = (await send("Target.attachToBrowserTarget"))?.sessionId;
  if (!(await send("Fetch.enable", { patterns: orders.patterns })) || !(await checkGate())) return undefined;
  setInterval(checkGate, WATCH_MS);
  return (await send("Target.getTargetInfo"))?.targetInfo.targetId;
}

cdp.onmessage = async (message) => {
  const { id, result, method, params } = JSON.parse(message);
  replies.get(id)?.(result as never);
  replies.delete(id);
  if (method === "Fetch.requestPaused" && (await checkGate())) {
    await send("Fetch.continueRequest", { requestId: params.requestId });
  }
};

Object.assign(globalThis, { latched: set() });
