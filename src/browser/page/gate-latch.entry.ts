// The latch's page. It lets a request on only while the gate's connection lives, since the gate has then seen it.
// Afterwards it lets none on until the session's context has ended, and then it removes itself.
// It also stops whatever is out of bounds.
import type { Protocol } from "devtools-protocol";
import type { ProtocolMapping } from "devtools-protocol/types/protocol-mapping.js";
import { type Bounds, findFence } from "../gate/forbidden.ts";

type Commands = ProtocolMapping.Commands;

declare const orders: { ownerId: string; contextId: string; homeId: string; patterns: object[]; bounds: Bounds };
declare function tellForbidden(json: string): void;
declare const cdp: { send(message: string): void; onmessage(message: string): void };

const WATCH_MS = 1000;
const SWEEP_MS = 20;
/** These are always a GET, and need no gate. */
const SUBRESOURCES = ["Image", "Script", "Stylesheet", "Font", "Media"];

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

async function judge({ requestId, request, resourceType }: Protocol.Fetch.RequestPausedEvent): Promise<void> {
  const fence = findFence(request.url, orders.bounds);
  const mayGo = !fence && SUBRESOURCES.includes(resourceType);
  // Once the gate is gone, a request may be another session's, with other bounds. It waits for the latch to go.
  if (!mayGo && !(await checkGate())) return;
  if (!fence) return void send("Fetch.continueRequest", { requestId });
  tellForbidden(JSON.stringify({ fence, url: request.url.slice(0, 500) }));
  void send("Fetch.failRequest", { requestId, errorReason: "BlockedByClient" });
}

cdp.onmessage = (message) => {
  const { id, result, method, params } = JSON.parse(message);
  replies.get(id)?.(result as never);
  replies.delete(id);
  if (method === "Fetch.requestPaused") void judge(params);
};

Object.assign(globalThis, { latched: set() });
