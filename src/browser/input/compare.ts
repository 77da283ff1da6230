// Whether a field kept what it was given.

const POINT_NUMBER = /^(\d+|\d{1,3}([,'\s]\d{2,3})*[,'\s]\d{3})(\.\d+)?$/;
const COMMA_NUMBER = /^(\d+|\d{1,3}([.'\s]\d{3})+)(,\d+)?$/;

/** The number in "-$1,250.50" or "12,50 €", as plain digits. Where both would fit, a point is the decimal mark. */
function readAmount(text: string): string | undefined {
  const [, before = "", digits = "", after = ""] = /^(\D*)(\d(?:[\d.,'\s]{0,40}\d)?)(\D*)$/.exec(text) ?? [];
  const sign = /[-−(]/.test(before) || /^[-−]\s*$/.test(after) ? "-" : "";
  const mark = POINT_NUMBER.test(digits) ? "." : COMMA_NUMBER.test(digits) && ",";
  if (!mark) return undefined;
  const [whole = "", fraction = ""] = digits.split(mark);
  return `${sign}${BigInt(whole.replace(/\D/g, ""))}.${fraction.replace(/0+$/, "")}`;
}

/** A mask adds marks and prefixes, and changes case. One that drops a sign or moves a decimal mark makes another number. */
export function compare(given: string, held: string): "same" | "formatted" | "different" {
  const squash = (text: string) =>
    text
      .replace(/[\u200b\ufeff]/g, "")
      .replace(/\s+/g, " ")
      .trim();
  if (squash(given) === squash(held)) return "same";
  const essence = (text: string) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const [wanted, got] = [essence(given), essence(held)];
  if (wanted === "") return got === "" && given.trim() === "" ? "formatted" : "different";
  const [wantedAmount, gotAmount] = /^[-−\d.,'\s\p{Sc}]+$/u.test(given) ? [given, held].map(readAmount) : [];
  if (wantedAmount !== undefined && gotAmount !== undefined) {
    if (wantedAmount === gotAmount) return "formatted";
    if (/[-−.,]/.test(given)) return "different";
  }
  const hasPrefix = held.trimStart().startsWith("+") && got.endsWith(wanted) && got.length - wanted.length <= 3;
  return wanted === got || hasPrefix ? "formatted" : "different";
}
