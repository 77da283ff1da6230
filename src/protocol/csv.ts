// Every CSV that Belay writes. Its cells come from sites and callers, and a spreadsheet must run none of them.

const FORMULA_START = /^(?:[\t\r]|\s*[=+\-@＝＋－＠])/;
/** Such as -5, +1,200.50, -3e-7, -12% and -$4, or the lone dash that stands for "none". */
const HARMLESS = /^ *(?:[+-]\p{Sc}?[.,]?\d[\d.,]*(?:e[+-]?\d+)? ?[%\p{Sc}]?|-+) *$/iu;

/** Whether a spreadsheet could take the cell for a formula. */
export function looksLikeFormula(cell: string): boolean {
  return FORMULA_START.test(cell) && !HARMLESS.test(cell);
}

function writeCell(value: unknown, separator: string): string {
  const plain = typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");
  const text = looksLikeFormula(plain) ? `'${plain}` : plain;
  // Whichever of these a spreadsheet's locale splits at, the cell stays whole.
  const needsQuotes = /[",;\t\r\n]|^\s|\s$/.test(text) || text.includes(separator);
  return needsQuotes ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Each row ends in CRLF, so the outputs of two calls can be joined. Null is an empty cell, and an object is JSON. */
export function writeCsv(rows: readonly (readonly unknown[])[], separator = ","): string {
  // A row of one empty cell would be a blank line, which readers skip.
  return rows.map((row) => `${row.map((cell) => writeCell(cell, separator)).join(separator) || '""'}\r\n`).join("");
}
