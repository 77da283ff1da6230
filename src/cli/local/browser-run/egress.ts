// Where the stand-in's browsers can connect. It is set on each browser context, by changing the command that makes one.
import { serveOnLoopback } from "../loopback.ts";

const CREATE_CONTEXT = "Target.createBrowserContext";
/** Without this rule, Chromium never uses a proxy for a loopback address. */
const LOOPBACK_TOO = "<-loopback>";
/** Cloudflare promises guardrails for HTTP and HTTPS only, so the stand-in lets every WebSocket pass. */
const SOCKETS = ["ws://*", "wss://*"];

export async function startEgress() {
  const headers = { "cf-mitigated": "guardrails", "cf-brapi-guardrails-reason": "not-in-allowlist" };
  const refuser = await serveOnLoopback(() => new Response("Not in the allow-list", { status: 403, headers }));

  function chooseProxy(hasOwnProxy: boolean, allowedDomains?: string[]) {
    // A context's own proxy replaces Browser Run's, which is the only way out.
    if (hasOwnProxy) return { proxyServer: "http://127.0.0.1:0", proxyBypassList: LOOPBACK_TOO };
    if (!allowedDomains) return {};
    return { proxyServer: refuser.url, proxyBypassList: [LOOPBACK_TOO, ...SOCKETS, ...allowedDomains].join(";") };
  }

  /** Gives the CDP command as the browser is to get it. */
  function confine(text: string, allowedDomains?: string[]): string {
    const command = text.includes(CREATE_CONTEXT) ? JSON.parse(text) : undefined;
    if (command?.method !== CREATE_CONTEXT) return text;
    const proxy = chooseProxy(Boolean(command.params?.proxyServer), allowedDomains);
    return JSON.stringify({ ...command, params: { ...command.params, ...proxy } });
  }
  return { confine, stop: refuser.stop };
}
