/** `*.x` covers every host below `x` but not `x` itself, as Browser Run's guardrails have it. */
export function isOnDomains(hostname: string, domains: readonly string[]): boolean {
  const host = hostname.replace(/\.$/, "");
  return domains.some((domain) => (domain.startsWith("*.") ? host.endsWith(domain.slice(1)) : host === domain));
}
