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

/** The last two labels of the host. It can take two sites for one, as under co.uk, so no fence rests on it. */
export function siteOf(url: string): string | undefined {
  return URL.parse(url)?.hostname.split(".").slice(-2).join(".");
}

/** Equal for two URLs that a server would take for the same, queries aside. */
export function toAddressKey(url: string): string {
  return normalise(withoutQuery(url)).replace(/\/$/, "");
}

/** `*` is any run of characters. A pattern without a scheme covers http and https, and a bare path every host. */
export function matchesPattern(pattern: string, url: string): boolean {
  const text = normalise(url);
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
