// Patterns in the text of pages: words, sums of money, and times that change while nothing else does.
import { tidy } from "./text.ts";

/** Letter case, accents and the kind of quotes make no difference. */
export function fold(text: string): string {
  const lower = text.toLowerCase();
  if (!/[^ -~\s]/.test(lower)) return lower;
  return lower
    .normalize("NFKD")
    .replace(/[\u0300-\u036f\u00ad\u200b]/g, "")
    .replace(/[‘’]/g, "'");
}

const WORD = /[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:[-_.@'+/:][\p{L}\p{N}\p{M}]+)*[+#]*|\p{Extended_Pictographic}/gu;

/** The words of a text, with a space on each side of each. "user-03" and "ann@example.com" are one word each. */
export function toWords(text: string): string {
  return ` ${fold(text).match(WORD)?.join(" ") ?? ""} `;
}

const CODES = Intl.supportedValuesOf("currency").filter((code) => !["ALL", "TOP", "CUP", "TRY"].includes(code));
const SIGN = String.raw`(?:[A-Z]{0,3}\p{Sc}|${CODES.join("|")}|BTC|ETH|[Kk]r\.?|zł|Kč|Ft|lei|Rs\.?|Rp|RM|Fr\.|руб\.?|грн|лв|TL)`;
const NAME = "(?:[円元원]|[Dd]ollars?|[Ee]uros?|usd|eur|gbp|ALL|TOP|CUP|TRY)";
const NUMBER = String.raw`\d{1,15}(?:[.,'’]\d{1,8}|\s\d{3}(?!\d)){0,6}(?:[.,][-–])?`;
const BEFORE = String.raw`[-−]?(?:(?<!\p{L})(?:${SIGN}|TRY)|\p{Sc})\s?[-−]?${NUMBER}`;
const AFTER = String.raw`(?<![\p{N}.,])[-−]?${NUMBER}\s?(?:(?:${SIGN}|${NAME})(?![\p{L}\d]|\s\d+[.,]\d\d(?!\s?${SIGN}))|[円元원])`;
export const MONEY = new RegExp(`${BEFORE}|${AFTER}`, "gu");
/** A quick test of raw text, in which the words of neighbouring elements run together. */
export const MAY_BE_MONEY =
  /[$¢-¥֏؋৳฿៛₠-⃀﷼＄￠-￦円元원]|(?:[A-Z]{3}|[Kk]r|R[spM]|Fr)\.?\s*[-−]?\d|[\d–-]\s*(?:[A-Z]{3}|[Kk]r|zł|Kč|Ft|lei|Rs|Fr|руб|грн|лв|TL|[Dd]ollar|[Ee]uro|usd|eur|gbp)/;

const UNIT = String.raw`(?:(?:sec|se[kg]und|second|min|minut|hour|hr|heure|hora|stunde|day|tag|jour|día|dia|week|woche|semaine|semana|month|monat|mois|mes|year|yr|jahr|año|ano|an|moment)(?:e|o)?[sn]?|mo|[smhdwy])(?!\p{L})\.?`;
const COUNT = String.raw`(?:\d{1,4}\s?|(?:an?|one|a few|few|several|eine[mr]|une?|una|uma?)\s)`;
const SPAN = String.raw`(?:(?:about|over|almost|less than|under)\s)?${COUNT}${UNIT}(?:,?\s?(?:and\s)?${COUNT}${UNIT}){0,3}`;
const CLOCK = String.raw`\d{1,3}(?::\d\d){1,3}`;
const PHRASE =
  "just now|right now|yesterday|today|tomorrow|(?:last|next) (?:week|month|year)|^now$|gerade eben|à l['’]instant";
const PASSING = new RegExp(
  String.raw`(?<![\p{L}\p{N}_-])(?:${[
    String.raw`(?:${SPAN}|${CLOCK}|moments|seconds)\s(?:ago|left|remaining|to go|from now|atrás)`,
    String.raw`(?:in|within|vor|il y a|dans|hace|há|(?:left|remaining|expires|ends):?)\s(?:${SPAN}|${CLOCK})`,
    `(?:held|reserved|valid) for (?:${SPAN}|${CLOCK})`,
    String.raw`(?:\d{1,3}\s?(?:[dhm]|days?|hours?|min(?:ute)?s?),?\s?){0,3}\d{1,3}(?:s|\s?sec(?:ond)?s?)`,
    PHRASE,
  ].join("|")})(?![\p{L}\p{N}])|\d{1,4}\s?(?:秒|分钟|分|小时|時間|天|日)前`,
  "giu",
);
/** Every match of PASSING holds one of these. Compiling PASSING takes V8 a fifth of a second in each new process. */
const MAY_BE_PASSING = new RegExp(String.raw`${COUNT}${UNIT}|${CLOCK}|moments|seconds|\d\s?sec|${PHRASE}|前`, "iu");
/** With no day or half of the day beside it, this may be a countdown as well as a time of day. */
export const BARE_CLOCK = new RegExp(String.raw`(?<![\d:])${CLOCK}(?![\d:]|\s?[ap]\.?m\b)`, "gi");
/** Elements whose text follows the clock. */
export const TIMERS = "relative-time, time-ago, [role=timer], [class*=countdown i], [id*=countdown i], .timer, #timer";

/** The parts of a text between its relative times and countdowns. */
export function splitAtTimes(text: string): string[] {
  return MAY_BE_PASSING.test(text) ? text.split(PASSING) : [text];
}

export function dropTimes(text: string): string {
  return tidy(splitAtTimes(text).join(" ").replace(BARE_CLOCK, " "));
}
