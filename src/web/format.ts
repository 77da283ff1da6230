const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

/** Rounds down, so that a deadline never looks further away than it is. */
export function formatSpan(ms: number): string {
  const seconds = ms / 1000;
  const unit = UNITS.find(([name, size]) => seconds >= (name === "minute" ? size : 2 * size));
  return unit ? formatCount(Math.floor(seconds / unit[1]), unit[0]) : "less than a minute";
}

export function formatAge(at: string): string {
  const age = Date.now() - Date.parse(at);
  return age < 60_000 ? "just now" : `${formatSpan(age)} ago`;
}

/** In the reader's time zone, unless another is given. */
export function formatTime(at: string, timeZone?: string): string {
  return new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short", timeZone });
}

/** Text stands as it is, since JSON would bury its quotes in backslashes. */
export function formatValues(values: unknown): string {
  const show = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
  if (typeof values !== "object" || !values || Array.isArray(values)) return show(values);
  return Object.entries(values)
    .map(([name, value]) => `${name}: ${show(value)}`)
    .join(", ");
}

export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatCost(usd: number | null): string {
  if (usd === null) return "unknown";
  return `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
}

/** In Punycode, so that a look-alike host shows as what it is. */
export function toHost(url: string | null): string {
  return url && URL.canParse(url) ? new URL(url).host : "";
}

export function shorten(text: string, limit: number): string {
  const characters = [...text];
  return characters.length > limit ? `${characters.slice(0, limit).join("")}…` : text;
}
