/** Cuts text whose length a page chooses. Where it can, it cuts between words: half a secret would escape redaction. */
export function clip(text: string, chars: number): string {
  if (text.length <= chars) return text;
  const piece = text.slice(0, chars + 1);
  const gap = Math.max(...[..." \n/?&="].map((mark) => piece.lastIndexOf(mark)));
  return `${piece.slice(0, gap > 0 && gap > chars - 200 ? gap : chars).toWellFormed()}…`;
}

const LABEL_CHARS = 60;

/** The last words of the text before an amount. Redact first: what is left of a secret that was cut here would escape it. */
export function clipLabel(text: string): string {
  return text.length > LABEL_CHARS ? text.slice(-LABEL_CHARS - 1).replace(/^\S*\s/, "") : text;
}
