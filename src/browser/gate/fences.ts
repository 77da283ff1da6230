import type { Protocol } from "devtools-protocol";
import { bundle } from "#bundles";
import { type Cdp, ignore } from "../connection/cdp.ts";
import { isRead } from "../requests/request.ts";
import { WORLD } from "../tabs/frame.ts";
import type { Policy } from "./decide.ts";
import { isPrivateHost } from "./private-address.ts";

/** Nothing can listen on port 0, so this proxy refuses everything. */
export const DEAD_PROXY = "http://127.0.0.1:0";

/** The types that can be anything but a GET. Fetch counts fetch() and EventSource as XHR. */
const MAY_WRITE = ["Document", "XHR", "Ping", "CSPViolationReport", "Other"] as const;
export const WRITE_PATTERNS = MAY_WRITE.map((resourceType) => ({ resourceType }));

export function guardsReads({ approve }: Policy): boolean {
  return approve.some(({ method }) => method && isRead(method));
}

/** Pauses every request that a check could stop. Images and scripts go unseen only where no check applies to a read. */
export function listPatterns(policy: Policy): { urlPattern?: string; resourceType?: (typeof MAY_WRITE)[number] }[] {
  const checksReads = policy.allowedDomains || !policy.allowPrivate || guardsReads(policy);
  return checksReads ? [{ urlPattern: "*" }] : WRITE_PATTERNS;
}

/**
 * If the connection dies, Chrome destroys the context, so that no page lives on without a gate.
 * Fetch never sees a WebSocket. A proxy that only the allowed hosts bypass stops those too.
 */
export function toContextOptions({
  allowedDomains,
  allowPrivate,
}: Policy): Protocol.Target.CreateBrowserContextRequest {
  if (!allowedDomains) return { disposeOnDetach: true };
  const reachable = allowedDomains.filter((domain) => allowPrivate || !isPrivateHost(domain));
  // A domain is the caller's text, and in this list `;` and `,` would start another rule.
  const rules = reachable.filter((domain) => /^(\*\.)?[\w.:[\]-]+$/.test(domain));
  return { disposeOnDetach: true, proxyServer: DEAD_PROXY, proxyBypassList: ["<-loopback>", ...rules].join(";") };
}

function toUnseenScript(policy: Policy, socketScript: string): string {
  return bundle("gate-unseen.js") + (policy.allowedDomains ? bundle("gate-allow-list.js") : "") + socketScript;
}

/** Takes from a new target the ways of sending that Fetch does not see. All commands go out at once. */
export function closeSideDoors(cdp: Cdp, type: string, policy: Policy, socketScript: string): Promise<unknown> {
  if (type === "service_worker") return runBeforeScripts(cdp, toUnseenScript(policy, socketScript));
  if (type === "worker" || type === "shared_worker") return runBeforeScripts(cdp, socketScript);
  if (type !== "page" && type !== "iframe") return Promise.resolve();
  const source = toUnseenScript(policy, socketScript) + bundle("gate-teardown.js");
  return Promise.all([
    cdp.send("Page.addScriptToEvaluateOnNewDocument", { source, runImmediately: true }),
    guardWorld(cdp, WORLD, policy, socketScript),
    type === "page" && cdp.send("Page.setPrerenderingAllowed", { isAllowed: false }),
  ]);
}

export function guardWorld(cdp: Cdp, worldName: string, policy: Policy, socketScript: string): Promise<unknown> {
  const source = toUnseenScript(policy, socketScript);
  return cdp.send("Page.addScriptToEvaluateOnNewDocument", { source, worldName, runImmediately: true });
}

/** A waiting worker does not have its APIs yet. It gets them just before its first script. */
function runBeforeScripts(cdp: Cdp, expression: string): Promise<unknown> {
  cdp.on("Debugger.paused", () => {
    Promise.all([cdp.send("Runtime.evaluate", { expression }), cdp.send("Debugger.disable")]).catch(ignore);
  });
  return Promise.all([
    cdp.send("Debugger.enable"),
    cdp.send("Debugger.setInstrumentationBreakpoint", { instrumentation: "beforeScriptExecution" }),
  ]);
}
