import type { Protocol } from "devtools-protocol";
import { bundle } from "#bundles";
import { isRead, type Policy } from "./decide.ts";
import { isPrivateHost } from "./private-address.ts";

/** Nothing can listen on port 0, so this proxy refuses everything. */
const DEAD_PROXY = "http://127.0.0.1:0";

/** The types that can be anything but a GET. Fetch counts fetch() and EventSource as XHR. */
const MAY_WRITE = ["Document", "XHR", "Ping", "CSPViolationReport", "Other"] as const;

/** Pauses every request that a check could stop. Images and scripts go unseen only where no check applies to a read. */
export function listPatterns(policy: Policy): { urlPattern?: string; resourceType?: (typeof MAY_WRITE)[number] }[] {
  const checksReads =
    policy.allowedDomains || !policy.allowPrivate || policy.rules.some(({ method }) => method && isRead(method));
  return checksReads ? [{ urlPattern: "*" }] : MAY_WRITE.map((resourceType) => ({ resourceType }));
}

/** Fetch never sees a WebSocket. A proxy that only the allowed hosts bypass stops those too. */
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

export function toInitScript(policy: Policy): string {
  return bundle("gate-teardown.js") + (policy.allowedDomains ? bundle("gate-allow-list.js") : "");
}
