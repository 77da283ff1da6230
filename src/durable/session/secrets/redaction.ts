/** A value shorter than this, such as a card's check digits, counts only where it stands as a word of its own. */
const SHORT_CHARS = 6;
/** Text that was cut inside a secret still gives its start away. This much of a start is worth hiding. */
const START_CHARS = 4;
/** Escapes within escapes multiply a value's size, so they are looked for only up to this length. */
const NESTED_CHARS = 256;
/** A text area keeps LF, its form sends CRLF, and a field of one line has a space or nothing. */
const LINE_ENDS = ["\n", "\r\n", " ", ""];

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

const asIs = (text: string) => text;
const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
const inHtml = (chars: RegExp) => (text: string) => text.replace(chars, (char) => ENTITIES[char] ?? char);
const inUrl = (chars: RegExp) => (text: string) =>
  text.replace(chars, (char) => (char === "'" ? "%27" : encodeURIComponent(char)));

/** The forms in which a page, a URL or a JSON reply gives a value back. */
const ESCAPES = [
  asIs,
  (text: string) => text.trim().replace(/\s+/g, " "),
  inJson,
  ...[/[&<>]/g, /[&<>"]/g, /[&"]/g, /[&<>"']/g].map(inHtml),
  // What a browser itself escapes in a query, and in a path.
  ...[/[^!-~]|["'<>]/gu, /[^!-~]|["<>`{}^|]/gu].map(inUrl),
  encodeURI,
  encodeURIComponent,
  (text: string) => encodeURIComponent(text).replaceAll("'", "%27"),
  (text: string) => new URLSearchParams({ "": text }).toString().slice(1),
];

interface Span {
  start: number;
  end: number;
  mask: string;
}

/** Lower case of the same length, so that a place in it is the same place in the text. */
function fold(text: string): string {
  return text.replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");
}

function formsOf(value: string): string[] {
  const outer = value.length > NESTED_CHARS ? [asIs] : [asIs, inJson, encodeURIComponent];
  const whole = value.toWellFormed();
  const spellings = new Set([whole, ...LINE_ENDS.map((end) => whole.trim().replace(/\r\n?|\n/g, end))]);
  return [...spellings].flatMap((text) => outer.flatMap((wrap) => ESCAPES.map((escaped) => wrap(escaped(text)))));
}

function* findWhole(text: string, form: string): Generator<[number, number]> {
  for (let start = text.indexOf(form); start >= 0; start = text.indexOf(form, start + form.length)) {
    const end = start + form.length;
    const neighbours = `${text[start - 1] ?? ""}${text[end] ?? ""}`;
    if (form.length >= SHORT_CHARS || !/[a-z\d]/.test(neighbours)) yield [start, end];
  }
}

function* findCut(text: string, form: string): Generator<[number, number]> {
  const head = form.slice(0, START_CHARS);
  for (let start = text.indexOf(head); start >= 0 && form !== head; start = text.indexOf(head, start + 1)) {
    const length = text.slice(start, start + form.length).indexOf("…");
    if (length > 0 && text.startsWith(form.slice(0, length), start)) yield [start, start + length];
  }
}

/** Makes a function that puts each value's mask in its place, in any letter case. */
export function createRedactor(hidden: { value: string; mask: string }[]): (text: string) => string {
  // A mask stands for itself, so that redacting twice is the same as once.
  const masks = new Map(
    hidden.flatMap(({ value, mask }) => [...formsOf(value), mask].map((form) => [fold(form), mask])),
  );
  masks.delete("");
  if (masks.size === 0) return asIs;

  return (text) => {
    const folded = fold(text);
    const spans: Span[] = [];
    for (const [form, mask] of masks) {
      const cut = text.includes("…") && form !== fold(mask) ? findCut(folded, form) : [];
      for (const [start, end] of [...findWhole(folded, form), ...cut]) spans.push({ start, end, mask });
    }
    let [redacted, done] = ["", 0];
    for (const { start, end, mask } of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
      if (end > done) [redacted, done] = [redacted + text.slice(done, start) + mask, end];
    }
    return redacted + text.slice(done);
  };
}
