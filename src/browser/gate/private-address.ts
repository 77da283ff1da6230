import ipaddr from "ipaddr.js";

const PRIVATE_NAME = /^[^.]*$|\.(localhost|local|localdomain|internal|lan|home\.arpa)$/;

/** Judges a host as `URL` spells it. It looks up no name, so a public name that points inward passes. */
export function isPrivateHost(hostname: string): boolean {
  const host = hostname.toLowerCase().replace(/^\[|\]$|\.$/g, "");
  if (!ipaddr.isValid(host)) return PRIVATE_NAME.test(host);
  // `::a.b.c.d` is an old spelling of an IPv4 address, which the library counts as public.
  return ipaddr.process(host).range() !== "unicast" || /^::[\da-f]+(:[\da-f]+)?$/.test(host);
}
