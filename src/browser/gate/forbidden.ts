// Where no request may go. The gate asks this, and so does the latch inside the browser.
import { isOnDomains } from "../../protocol/domains.ts";
import { isPrivateHost } from "./private-address.ts";

export interface Bounds {
  allowedDomains?: string[];
  allowPrivate: boolean;
}

export type Fence = "scheme" | "allow_list" | "private";

export function findFence(url: string, policy: Bounds): Fence | undefined {
  const { protocol, hostname } = URL.parse(url) ?? { protocol: "", hostname: "" };
  if (protocol === "data:" || protocol === "blob:") return undefined;
  if (!/^(http|ws)s?:$/.test(protocol)) return "scheme";
  if (policy.allowedDomains && !isOnDomains(hostname, policy.allowedDomains)) return "allow_list";
  return !policy.allowPrivate && isPrivateHost(hostname) ? "private" : undefined;
}
