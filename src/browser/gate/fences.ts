import type { Protocol } from "devtools-protocol";
import { bundle } from "#bundles";
import { type Cdp, ignore } from "../connection/cdp.ts";
import { isRead } from "../requests/request.ts";
import { WORLD } from "../tabs/frame.ts";
import type { Policy } from "./decide.ts";
import type { Bounds } from "./forbidden.ts";
import { isPrivateHost } from "./private-address.ts";

/** Nothing can listen on port 0, so this proxy refuses everything. */
const DEAD_PROXY = "http://127.0.0.1:0";
/** For a page of Belay's own, which can then load nothing. */
export const SEALED_CONTEXT = { proxyServer: DEAD_PROXY, proxyBypassList: "<-loopback>" };

/**
 * A socket to a forbidden host is opened to this address instead, with that host as its path. Chrome refuses port 1
 * before it looks up the name, so the page sees an ordinary failure, and the gate hears of it.
 */
export const REFUSED_SOCKET = "wss://refused.invalid:1/";

/** The types that can be anything but a GET. Fetch counts fetch() and EventSource as XHR. */
const MAY_WRITE = ["Document", "XHR", "Ping", "CSPViolationReport", "Other"] as const;
export const WRITE_PATTERNS = MAY_WRITE.map((resourceType) => ({ resourceType }));

export function guardsReads({ approve }: Policy): boolean {
  return approve.some(({ method }) => method && isRead(method));
}

export const EVERY_REQUEST = [{ urlPattern: "*" }];

export function hasBounds({ allowedDomains, allowPrivate }: Bounds): boolean {
  return allowedDomains !== undefined || !allowPrivate;
}

/**
 * What the gate pauses, at a round trip each. An image or a script can be stopped only by a rule for GET, or by the
 * bounds, which a latch checks inside the browser.
 */
export function listPatterns(policy: Policy, isLatched: boolean) {
  return guardsReads(policy) || (hasBounds(policy) && !isLatched) ? EVERY_REQUEST : WRITE_PATTERNS;
}

function listReachable({ allowedDomains = [], allowPrivate }: Policy): string[] {
  return allowedDomains.filter((domain) => allowPrivate || !isPrivateHost(domain));
}

/**
 * If the connection dies, Chrome destroys the context, so that no page lives on without a gate.
 * Chrome makes some connections that Fetch never sees, such as a prefetch. Browser Run's guardrails stop those, and
 * elsewhere a proxy that only the allowed hosts bypass. On Browser Run that proxy would replace the only way out.
 */
export function toContextOptions(policy: Policy): Protocol.Target.CreateBrowserContextRequest {
  if (!policy.allowedDomains || policy.hasGuardrails) return { disposeOnDetach: true };
  // A domain is the caller's text, and in this list `;` and `,` would start another rule.
  const rules = listReachable(policy).filter((domain) => /^(\*\.)?[\w.:[\]-]+$/.test(domain));
  return { disposeOnDetach: true, proxyServer: DEAD_PROXY, proxyBypassList: ["<-loopback>", ...rules].join(";") };
}

function toUnseenScript(policy: Policy, socketScript: string): string {
  const fence = JSON.stringify({ domains: listReachable(policy), refused: REFUSED_SOCKET });
  const allowList = policy.allowedDomains ? `((fence) => { ${bundle("gate-allow-list.js")} })(${fence});` : "";
  return bundle("gate-unseen.js") + allowList + socketScript;
}

/** Takes from a new target the ways of sending that Fetch does not see. All commands go out at once. */
export function closeSideDoors(cdp: Cdp, type: string, policy: Policy, socketScript: string): Promise<unknown> {
  if (type.endsWith("worker")) return runBeforeScripts(cdp, toUnseenScript(policy, socketScript));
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
