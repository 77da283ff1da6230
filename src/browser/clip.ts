/** Cuts text whose length a page chooses. Where it can, it cuts between words: half a secret would escape redaction. */
export function clip(text: string, chars: number): string {
  if (text.length <= chars) return text;
  const piece = text.slice(0, chars + 1);
  const gap = Math.max(...[..." \n/?&="].map((mark) => piece.lastIndexOf(mark)));
  return `${piece.slice(0, gap > 0 && gap > chars - 200 ? gap : chars).toWellFormed()}…`;
}
