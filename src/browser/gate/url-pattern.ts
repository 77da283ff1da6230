import { getDomain } from "tldts";
import { hashOf } from "../requests/hash.ts";

/**
 * Spells a URL so that those which servers commonly take for the same are equal: no login, fragment or dot after
 * the host, no doubled slash, no needless escape, one letter case.
 */
function normalise(url: string): string {
  const parsed = URL.parse(url);
  if (!parsed) return url.toLowerCase();
  const host = parsed.host.replace(/\.(?=:|$)/, "");
  const rest = (parsed.pathname.replace(/\/{2,}/g, "/") + parsed.search).replace(/%[\da-f]{2}/gi, (escaped) => {
    const character = String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
    return /[\w.~-]/.test(character) ? character : escaped;
  });
  return `${parsed.protocol}//${host}${rest}`.toLowerCase();
}

export function withoutQuery(url: string): string {
  return url.split(/[?#]/, 1)[0] ?? url;
}

/** The name that its owner registered, such as shop.co.uk, or the host where there is none. */
export function siteOf(url: string): string | undefined {
  const hostname = URL.parse(url)?.hostname;
  return hostname && (getDomain(hostname, { allowPrivateDomains: true }) ?? hostname);
}

/** Puts `:id` for each part of a path that is a number, or long and with a digit in it. */
export function withoutIds(path: string): string {
  return path.replace(/(?<=[^/]\/|^\/)(\d+|(?=[a-z_-]*\d)[\w-]{8,})(?=\/|$)/gi, ":id");
}

/** Equal for two requests to one handler of a site, whichever record each is about. */
export function toEndpoint(method: string, url: string): string {
  return hashOf(method, withoutIds(toAddressKey(url)));
}

/** Equal for two URLs that a server would take for the same, queries aside. */
export function toAddressKey(url: string): string {
  return normalise(withoutQuery(url)).replace(/\/$/, "");
}

/** Reads a pattern as people type it. docs/recovery.md has the table. */
export function matchesPattern(typed: string, url: string): boolean {
  const text = normalise(url);
  const bare = withoutQuery(text).replace(/\/$/, "");
  const spellings = [text, bare, `${bare}/`, text + (URL.parse(url)?.hash.toLowerCase() ?? "")];
  // A socket is on the same site as its page.
  const all = spellings.flatMap((one) => [one, one.replace(/^ws/, "http")]).flatMap((one) => [one, toggleWww(one)]);
  return listReadings(typed).some((pattern) => {
    const hasPort = /^([a-z*]+:\/\/)?[^/]*:[\d*]/i.test(pattern);
    const texts = hasPort ? all : all.flatMap((one) => [one, one.replace(/^(\w+:\/\/[^/]*):\d+/, "$1")]);
    return [...new Set(texts)].some((one) => matchesWhole(pattern, one));
  });
}

function toggleWww(url: string): string {
  return url.replace(/:\/\/(www\.)?/, (_, www) => (www ? "://" : "://www."));
}

/** The globs that a typed pattern may mean. */
function listReadings(typed: string): string[] {
  const loose = typed
    .replace(/(?<=\/)(:[a-z_]\w*|\{\w+\}|<[\w:]+>|\[[a-z_]\w*\])(?=[/?*]|$)/gi, "*")
    .replace(/\.[*+]/g, "*")
    .replace(/\$$/, "");
  return [...new Set([typed, loose])].flatMap((pattern) => {
    const [, scheme = "", host = "", path] = /^([a-z*]+:\/\/|\/\/)?([^/?#]*)(.+)?$/is.exec(pattern) ?? [];
    const wholeSite = host && (path ?? "/") === "/" ? [`${scheme}${host}/*`] : [];
    if (scheme || !host || host.startsWith("*")) return [pattern, ...wholeSite];
    // Without a scheme, what looks like a host may be the start of a path, and a bare word may stand anywhere in one.
    const asPath = path || /[.:]/.test(host) ? `/${pattern}` : `/*${pattern}*`;
    return [pattern, ...wholeSite, asPath];
  });
}

/** `*` is any run of characters. A pattern without a scheme covers http and https, and a bare path every host. */
function matchesWhole(pattern: string, text: string): boolean {
  const scheme = text.slice(0, text.indexOf("//") + 2);
  const hasScheme = /^[a-z*]+:\/\//i.test(pattern);
  const full = hasScheme ? pattern : scheme + pattern.replace(/^\/\//, "").replace(/^\//, "*/");
  // Parsing gives a pattern the spelling of real URLs, but it needs a real scheme, and ends `host*` with a slash.
  const parsed = normalise(full.replace(/^\w*\*\w*:\/\//, (any) => (matchesGlob(any, scheme) ? scheme : any)));
  const globs = [full.toLowerCase(), full.endsWith("*") ? parsed.replace(/\*\/$/, "*") : parsed];
  return [text, unescapeAll(text)].some((spelling) => globs.some((glob) => matchesGlob(glob, spelling)));
}

/** The address as a person reads it, and so writes it in a pattern. */
function unescapeAll(url: string): string {
  return (new URLSearchParams(`=${url.replace(/[&+]/g, encodeURIComponent)}`).get("") ?? url).toLowerCase();
}

/** Takes the first place for each part, which is always right for `*` and never goes back. */
export function matchesGlob(glob: string, text: string): boolean {
  const [first = "", ...parts] = glob.split("*");
  const last = parts.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const part of parts) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}
