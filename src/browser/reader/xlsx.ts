// A workbook's sheets as CSV, with each cell as Excel shows it.
import { dateToSerial, format } from "numfmt";
import { LIMITS } from "../../protocol/limits.ts";
import type { Archive, Attributes } from "./archive.ts";
import type { Sections } from "./document.ts";

/** The formats that a file names by number alone. Excel shows 14 and 22 in its user's way, and here they are ISO. */
const BUILT_IN: Record<string, string> = {
  ...{ 1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?" },
  ...{ 13: "# ??/??", 14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM" },
  ...{ 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm", 32: "h:mm", 33: "h:mm:ss" },
  ...{ 37: "#,##0;(#,##0)", 38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)", 40: "#,##0.00;(#,##0.00)" },
  ...{ 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0" },
  // Dates in Chinese, Japanese and Korean editions.
  ...Object.fromEntries([27, 28, 29, 30, 31, 36, 50, 51, 54, 57, 58].map((id) => [id, "yyyy-mm-dd"])),
};
const DAYS_TO_1904 = 1462;
const MAX_COLUMNS = 16_384;

interface Book {
  strings: string[];
  /** By the number of a cell's style. */
  formats: (string | undefined)[];
  isFrom1904: boolean;
}

interface Cell {
  attributes: Attributes;
  value?: string;
  formula?: string;
}

function isOn(flag: string | undefined): boolean {
  return flag === "1" || flag === "true";
}

/** Excel writes a control character as `_x000D_`. */
function unescapeText(text: string): string {
  return text.replace(/_x([\dA-F]{4})_/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
}

async function readStrings(archive: Archive, path: string): Promise<string[]> {
  const strings: string[] = [];
  const within: string[] = [];
  await archive.readXml(path, {
    open: (name) => within.push(name) && name === "si" && strings.push(""),
    // `rPh` holds the reading of Japanese words.
    text: (text) => within.at(-1) === "t" && within.at(-2) !== "rPh" && strings.push(strings.pop() + text),
    close: () => within.pop(),
  });
  return strings;
}

async function readFormats(archive: Archive, path: string): Promise<Book["formats"]> {
  const codes = { ...BUILT_IN };
  const formats: Book["formats"] = [];
  let list = "";
  await archive.readXml(path, {
    open(name, { numFmtId = "", formatCode }) {
      if (/^(numFmts|cellXfs|cellStyleXfs|dxfs)$/.test(name)) list = name;
      if (name === "numFmt" && list === "numFmts" && formatCode) codes[numFmtId] = formatCode;
      if (name === "xf" && list === "cellXfs") formats.push(codes[numFmtId]);
    },
  });
  return formats;
}

function showNumber(number: number, code: string | undefined, { isFrom1904 }: Book): string {
  // Excel would shorten a long number to fit its column, and an account's number would lose digits.
  const plain = `${Number(number.toPrecision(15))}`;
  if (!code || /^(general|@)$/i.test(code)) return plain;
  const isDate = /[yd]/i.test(code.replace(/"[^"]*"|\[[^\]]*\]|\\./g, ""));
  const options = { throws: false, invalid: "\0", overflow: "\0" };
  const shown = format(code, isDate && isFrom1904 ? number + DAYS_TO_1904 : number, options);
  return shown === "\0" ? plain : shown.trim();
}

function showCell({ attributes: { t: type = "n", s: style = "0" }, value, formula }: Cell, book: Book): string {
  if (!value) return formula && type !== "str" ? `=${formula}` : "";
  if (type === "s") return unescapeText(book.strings[Number(value)] ?? "");
  if (type === "b") return isOn(value) ? "TRUE" : "FALSE";
  const number = type === "d" ? dateToSerial(value.split(/\D/).slice(0, 6).map(Number)) : Number(value);
  if (!/^[nd]$/.test(type) || typeof number !== "number" || Number.isNaN(number)) return unescapeText(value);
  if (type === "d")
    return showNumber(number, book.formats[Number(style)] ?? BUILT_IN[22], { ...book, isFrom1904: false });
  return showNumber(number, book.formats[Number(style)], book);
}

function toColumn(address: string | undefined): number | undefined {
  const letters = address?.match(/^[A-Z]{1,3}/i)?.[0].toUpperCase();
  return letters ? [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1 : undefined;
}

async function readSheet(archive: Archive, path: string, book: Book): Promise<string> {
  const lines: string[] = [];
  const remarks = new Set<string>();
  const within: string[] = [];
  let [row, column, chars]: [string[], number, number] = [[], -1, 0];
  let cell: Cell = { attributes: {} };
  await archive.readXml(path, {
    open(name, attributes) {
      within.push(name);
      if (name === "row") [row, column] = [[], -1];
      if (name === "c") [cell, column] = [{ attributes }, toColumn(attributes.r) ?? column + 1];
      if (/^(row|col)$/.test(name) && isOn(attributes.hidden)) remarks.add("(Hidden rows or columns are included.)");
      if (name === "drawing") remarks.add("(Its charts and pictures are not read.)");
      if (name === "legacyDrawing") remarks.add("(Its notes and controls are not read.)");
    },
    text(text) {
      const name = within.at(-1);
      if (name === "f") cell.formula = (cell.formula ?? "") + text;
      else if (name === "v" || (name === "t" && within.at(-2) !== "rPh")) cell.value = (cell.value ?? "") + text;
    },
    close(name) {
      within.pop();
      const shown = name === "c" && column < MAX_COLUMNS ? showCell(cell, book) : "";
      if (shown) row[column] = /[",\r\n]/.test(shown) ? `"${shown.replaceAll('"', '""')}"` : shown;
      if (shown && !cell.value) remarks.add("(A formula that the file has no result for is shown as =FORMULA.)");
      if (name !== "row" || row.length === 0) return;
      lines.push(row.join());
      chars += lines.at(-1)?.length ?? 0;
      if (chars > LIMITS.unpacked_bytes) throw new Error(`a sheet has more than ${LIMITS.unpacked_bytes} characters`);
    },
  });
  return [...remarks, lines.join("\n") || "(No cells.)"].join("\n");
}

export async function readXlsx(archive: Archive, main: string, wanted: string | undefined): Promise<Sections> {
  if (main.endsWith(".bin")) throw new Error("This is an xlsb, which cannot be read here. The caller still gets it.");
  const relations = await archive.listRelations(main);
  const sheets: { name: string; label: string; path?: string }[] = [];
  const book: Book = { strings: [], formats: [], isFrom1904: false };
  await archive.readXml(main, {
    open(tag, { name = "", id, state = "visible", date1904 }) {
      if (tag === "workbookPr") book.isFrom1904 ||= isOn(date1904);
      if (tag !== "sheet") return;
      const label = JSON.stringify(name) + (state === "visible" ? "" : " (hidden)");
      sheets.push({ name, label, path: relations.find((relation) => relation.id === id)?.path });
    },
  });
  const fold = (name: string) => name.trim().toLowerCase();
  const one = wanted
    ? (sheets.find(({ name }) => fold(name) === fold(wanted)) ?? sheets[Number(wanted) - 1])
    : undefined;
  const all = sheets.map(({ label }) => label).join(", ");
  if (wanted && !one) throw new Error(`It has no sheet ${JSON.stringify(wanted)}. It has: ${all}.`);
  const chosen = one ? [one] : sheets;
  const [strings, styles] = ["sharedStrings", "styles"].map(
    (kind) => relations.find(({ type }) => type === kind)?.path,
  );
  archive.checkSize([strings ?? "", ...chosen.map(({ path = "" }) => path)]);
  if (strings && archive.sizeOf(strings) > 0) book.strings = await readStrings(archive, strings);
  if (styles && archive.sizeOf(styles) > 0) book.formats = await readFormats(archive, styles);
  return chosen.map(({ label, path }, at) => async () => ({
    heading: `Sheet ${label}${at === 0 && chosen.length > 1 ? `, the first of ${all}` : ""}`,
    text: path ? await readSheet(archive, path, book) : "(No cells.)",
  }));
}
