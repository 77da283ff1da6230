// Holds to the allow-list what Fetch never sees, in every world and worker. The gate puts `fence` in scope.
// A page can later replace any method or accessor, so the check uses only those that were taken here.
declare const fence: { domains: string[]; refused: string };

// Both send over UDP to any host.
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) {
  Reflect.deleteProperty(globalThis, name);
}

const { apply, construct } = Reflect;
const { parse } = URL;
const { endsWith, startsWith } = String.prototype;
const domains = fence.domains.flatMap((domain) => [domain, `${domain}.`]);
const suffixes = domains.map((domain) => (domain.startsWith("*.") ? domain.slice(1) : undefined));

function takeGetter(name: keyof URL): (url: URL) => string {
  const { get } = Object(Object.getOwnPropertyDescriptor(URL.prototype, name));
  return (url) => apply(get, url, []);
}
const [hrefOf, hostOf, hostnameOf] = [takeGetter("href"), takeGetter("host"), takeGetter("hostname")];

function isAllowed(hostname: string): boolean {
  for (let index = 0; index < domains.length; index++) {
    const suffix = suffixes[index];
    if (suffix ? apply(endsWith, hostname, [suffix]) : hostname === domains[index]) return true;
  }
  return false;
}

/** The address is read once and made absolute, so the socket gets the very text that was judged. */
function toAddress(given: unknown): string {
  const text = `${given}`;
  const url = parse(text) ?? parse(text, globalThis.document?.baseURI ?? location.href);
  if (!url) throw new DOMException(`The URL '${text}' is invalid.`, "SyntaxError");
  const href = hrefOf(url);
  return isAllowed(hostnameOf(url)) || apply(startsWith, href, [fence.refused]) ? href : fence.refused + hostOf(url);
}

// A handler with a prototype would let a page add a trap to it, and be handed the real constructor.
const handler: ProxyHandler<typeof WebSocket> = Object.create(null);
handler.construct = (Real, args, newTarget) => construct(Real, [toAddress(args[0]), args[1]], newTarget);
globalThis.WebSocket = WebSocket.prototype.constructor = new Proxy(WebSocket, handler);

// A sandboxed `srcdoc` frame can run before this script reaches it, but it inherits its parent's security policy. A
// policy outlives its element, which has to stand in a head, and a new document has none yet.
if (globalThis.document) {
  const make = (name: string) => document.createElementNS("http://www.w3.org/1999/xhtml", name);
  const sockets = fence.domains.flatMap((domain) => [`ws://${domain}:*`, `wss://${domain}:*`]);
  const [meta, root] = [make("meta"), make("html")];
  meta.setAttribute("http-equiv", "content-security-policy");
  meta.setAttribute("content", `connect-src http: https: data: blob: ${fence.refused} ${sockets.join(" ")}`);
  if (!document.documentElement) document.appendChild(root).append(make("head"));
  document.head?.append(meta);
  meta.remove();
  root.remove();
}

export {};
