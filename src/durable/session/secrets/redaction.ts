/** A value shorter than this, such as a card's check digits, counts only where it stands as a word of its own. */
const SHORT_CHARS = 6;
/** Text that was cut inside a secret still gives its start away. This much of a start is worth hiding. */
const START_CHARS = 4;
/** Escapes within escapes multiply a value's size, so they are looked for only up to this length. */
const NESTED_CHARS = 256;
/** A text area keeps LF, its form sends CRLF, and a field of one line has a space or nothing. */
const LINE_ENDS = ["\n", "\r\n", " ", ""];
/** JSON within JSON is read to this depth. */
const JSON_DEPTH = 5;
/** Fewer letters than this, with no digit among them, could be ordinary words that happen to stand side by side. */
const GROUPED_LETTERS = 10;
/** What a field or a page puts between the groups of a card number or an IBAN, also as a URL or HTML spells it. */
const GAP = String.raw`(?:[\s.+\u00b7\u00ad\u200b\u2010-\u2015\u2212-]|%(?:25)?(?:2[0bde]|0[9ad]|a0)|%c2%(?:a0|b7)|%e2%80%(?:[89][\da-f]|af)|&(?:nbsp|thinsp|ndash|#160|#xa0);){0,3}`;
const NEXT_GAP = new RegExp(GAP, "y");
const JSON_ESCAPE = /\\(?:u[\da-f]{4}|["'\\/bfnrt])/gi;
const URL_ESCAPE = /%[0-7][\da-f]/gi;
const CONTROLS: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };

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

/** The letters and digits of a value that may be shown in other groups than it was given in. */
function ungroup(value: string): string | undefined {
  const bare = fold(value).replace(/[\s.\u2010-\u2015-]/g, "");
  const least = /\d/.test(bare) || bare.length < value.length ? SHORT_CHARS : GROUPED_LETTERS;
  return /^[a-z\d]+$/.test(bare) && bare.length >= least && bare.length <= NESTED_CHARS ? bare : undefined;
}

/** Finds `bare` with gaps anywhere in it, whole or up to where the text was cut. */
function createGroupFinder(bare: string): (text: string) => Generator<[number, number]> {
  const head = new RegExp([...bare.slice(0, START_CHARS)].join(GAP), "g");
  return function* (text) {
    head.lastIndex = 0;
    for (let match = head.exec(text); match; match = head.exec(text)) {
      let [end, count] = [head.lastIndex, START_CHARS];
      head.lastIndex = match.index + 1;
      for (; count < bare.length; count++) {
        NEXT_GAP.lastIndex = end;
        NEXT_GAP.test(text);
        if (text[NEXT_GAP.lastIndex] !== bare[count]) break;
        end = NEXT_GAP.lastIndex + 1;
      }
      if (count === bare.length || text[NEXT_GAP.lastIndex] === "…") yield [match.index, end];
    }
  };
}

/** A text with some of its escapes read, and the way back from a place in it to the place in the original. */
interface Reading {
  text: string;
  locate(place: number): number;
}

function readEscapes({ text, locate }: Reading, escapes: RegExp, read: (escaped: string) => string): Reading[] {
  const shifts: { after: number; by: number }[] = [];
  let by = 0;
  const plain = text.replace(escapes, (escaped, index: number) => {
    shifts.push({ after: index - by, by: by + escaped.length - 1 });
    by += escaped.length - 1;
    return read(escaped);
  });
  const shiftAt = (place: number) => {
    let [low, high] = [0, shifts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((shifts[middle]?.after ?? place) < place) low = middle + 1;
      else high = middle;
    }
    return shifts[low - 1]?.by ?? 0;
  };
  return by === 0 ? [] : [{ text: plain, locate: (place) => locate(place + shiftAt(place)) }];
}

const fromHex = (digits: string) => String.fromCharCode(Number.parseInt(digits, 16));
const fromJson = (escaped: string) =>
  escaped.length > 2 ? fromHex(escaped.slice(2)) : (CONTROLS[escaped.charAt(1)] ?? escaped.charAt(1));

/** An encoder of JSON may escape any character, so its output is decoded, where other escapes can be listed. */
function listReadings(text: string): Reading[] {
  const deeper = (reading: Reading, depth: number): Reading[] =>
    (depth > 0 ? readEscapes(reading, JSON_ESCAPE, fromJson) : []).flatMap((next) => [
      next,
      ...deeper(next, depth - 1),
    ]);
  const original = { text, locate: (place: number) => place };
  const fromUrl = /%5c/i.test(text) ? readEscapes(original, URL_ESCAPE, (escaped) => fromHex(escaped.slice(1))) : [];
  return [original, ...[original, ...fromUrl].flatMap((reading) => deeper(reading, JSON_DEPTH))];
}

/** Makes a function that puts each value's mask in its place, in any letter case. */
export function createRedactor(hidden: { value: string; mask: string }[]): (text: string) => string {
  // A mask stands for itself, so that redacting twice is the same as once.
  const masks = new Map(
    hidden.flatMap(({ value, mask }) => [...formsOf(value), mask].map((form) => [fold(form), mask])),
  );
  masks.delete("");
  if (masks.size === 0) return asIs;
  const grouped = hidden.flatMap(({ value, mask }) => {
    const bare = ungroup(value);
    return bare ? [{ find: createGroupFinder(bare), mask }] : [];
  });

  return (text) => {
    const spans: Span[] = [];
    for (const reading of listReadings(text)) {
      const folded = fold(reading.text);
      const isCut = folded.includes("…");
      const add = (found: Iterable<[number, number]>, mask: string) => {
        for (const [start, end] of found) spans.push({ start: reading.locate(start), end: reading.locate(end), mask });
      };
      for (const [form, mask] of masks) {
        add(findWhole(folded, form), mask);
        if (isCut && form !== fold(mask)) add(findCut(folded, form), mask);
      }
      for (const { find, mask } of grouped) add(find(folded), mask);
    }
    let [redacted, done] = ["", 0];
    for (const { start, end, mask } of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
      if (end > done) [redacted, done] = [redacted + text.slice(done, start) + mask, end];
    }
    return redacted + text.slice(done);
  };
}

/** A code is only six digits, which would often turn up within an order's number, so it must be a number of its own. */
export function createCodeRedactor(codes: { code: string; mask: string }[]): (text: string) => string {
  const start = String.raw`(?:(?<!\d)|(?<=%(?:25)?[\da-f]{2}|\\u[\da-f]{4}))`;
  const patterns = codes.map(({ code, mask }) => ({
    pattern: new RegExp(`${start}${[...code].join(GAP)}(?!\\d)`, "gi"),
    mask,
  }));
  return (text) => patterns.reduce((rest, { pattern, mask }) => rest.replace(pattern, mask), text);
}
