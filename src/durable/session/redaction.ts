import { escapeToBuffer } from "hono/utils/html";

/** A value shorter than this, such as a card's check digits, counts only where it stands as a word of its own. */
const SHORT_CHARS = 6;
/** Text that was cut inside a secret still gives its start away. This much of a start is worth hiding. */
const START_CHARS = 4;

/** The forms in which a page, a URL or a JSON reply gives a value back. */
function formsOf(value: string): string[] {
  const text = value.toWellFormed();
  const url = new URL("http://host/");
  url.search = text;
  url.pathname = text;
  const html: [string] = [""];
  escapeToBuffer(text, html);
  const encoded = [encodeURIComponent(text), new URLSearchParams({ v: text }).toString().slice("v=".length)];
  const inUrl = [encodeURI(text), url.search.slice(1), ...(/[/\\]|^\.+$/.test(text) ? [] : [url.pathname.slice(1)])];
  const json = JSON.stringify(text).slice(1, -1);
  const nested = [...encoded.map(encodeURIComponent), JSON.stringify(json).slice(1, -1)];
  return [value, text.trim().replace(/\s+/g, " "), json, html[0], ...encoded, ...inUrl, ...nested].filter(Boolean);
}

function toPattern(form: string): string {
  const literal = form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return form.length < SHORT_CHARS ? `(?<![a-z\\d])${literal}(?![a-z\\d])` : literal;
}

/** Makes a function that puts each value's mask in its place, in any letter case and in one pass. */
export function createRedactor(hidden: { value: string; mask: string }[]): (text: string) => string {
  if (hidden.length === 0) return (text) => text;
  // A mask stands for itself, so that redacting twice is the same as once.
  const pairs = hidden.flatMap(({ value, mask }) => [...formsOf(value), mask].map((form) => [form, mask] as const));
  const masks = new Map(pairs.map(([form, mask]) => [form.toLowerCase(), mask]));
  const forms = [...new Set(pairs.map(([form]) => form))].sort((a, b) => b.length - a.length);
  const whole = new RegExp(forms.map(toPattern).join("|"), "gi");

  function maskCutEnd(piece: string): string {
    for (const [form, mask] of pairs) {
      if (form.length <= START_CHARS || form === mask) continue;
      const start = form.slice(0, START_CHARS);
      for (let at = piece.indexOf(start, piece.length - form.length); at >= 0; at = piece.indexOf(start, at + 1)) {
        if (form.startsWith(piece.slice(at))) return piece.slice(0, at) + mask;
      }
    }
    return piece;
  }

  return (text) =>
    text
      .replace(whole, (found) => masks.get(found.toLowerCase()) ?? "[redacted]")
      .split("…")
      .map((piece, index, all) => (index < all.length - 1 ? maskCutEnd(piece) : piece))
      .join("…");
}
