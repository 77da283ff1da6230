// Small files of each format, written part by part.
import { TextReader, Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from "@zip.js/zip.js/lib/zip-core-native.js";

export async function makeZip(files: Record<string, string | Uint8Array>, options = {}) {
  const zip = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false, ...options });
  for (const [name, body] of Object.entries(files)) {
    await zip.add(name, typeof body === "string" ? new TextReader(body) : new Uint8ArrayReader(new Uint8Array(body)));
  }
  return Buffer.from(await zip.close());
}

function relate(...targets: [type: string, path: string][]) {
  const all = targets.map(([type, path], at) => `<Relationship Id="r${at}" Type="http://o/${type}" Target="${path}"/>`);
  return `<Relationships>${all.join("")}</Relationships>`;
}

/** A sheet is the XML of its rows. A cell's style 1 is an amount, 2 a date, 3 a percentage and 4 a padded number. */
export function makeXlsx(sheets: Record<string, string>, { strings = "", from1904 = false } = {}) {
  const names = Object.keys(sheets);
  const list = names.map(
    (name, at) => `<sheet name="${name}" r:id="r${at}" ${name === "Old" ? 'state="hidden"' : ""}/>`,
  );
  return makeZip({
    "_rels/.rels": relate(["officeDocument", "xl/workbook.xml"]),
    "xl/workbook.xml": `<workbook><workbookPr date1904="${from1904}"/><sheets>${list.join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": relate(
      ...names.map((_, at) => ["worksheet", `/xl/sheets/${at}.xml`]),
      ["sharedStrings", "strings.xml"],
      ["styles", "styles.xml"],
    ),
    "xl/strings.xml": `<sst>${strings}</sst>`,
    "xl/styles.xml": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="#,##0.00 &quot;€&quot;"/>
      <numFmt numFmtId="165" formatCode="00000"/></numFmts><cellStyleXfs><xf numFmtId="9"/></cellStyleXfs>
      <cellXfs>${[0, 164, 14, 10, 165].map((id) => `<xf numFmtId="${id}"/>`).join("")}</cellXfs></styleSheet>`,
    ...Object.fromEntries(
      names.map((name, at) => [
        `xl/sheets/${at}.xml`,
        `<x:worksheet><x:sheetData>${sheets[name]}</x:sheetData></x:worksheet>`,
      ]),
    ),
  });
}

export function makeDocx(body: string, footer = "") {
  return makeZip({
    "_rels/.rels": relate(["officeDocument", "word/document.xml"]),
    "word/document.xml": `<w:document><w:body>${body}</w:body></w:document>`,
    "word/_rels/document.xml.rels": relate(["footer", "footer1.xml"]),
    "word/footer1.xml": `<w:ftr>${footer}</w:ftr>`,
  });
}

export const pdfStream = (body: string, entries = "") =>
  `<<${entries}/Length ${body.length}>>\nstream\n${body}\nendstream`;

/** Each page is its content's operators. `objects` are numbered from 4, and the font F is Helvetica. */
export function makePdf(pages: string[], { objects = [], catalog = "", resources = "", fonts = "", page = "" } = {}) {
  const first = 4 + objects.length;
  const all = [
    `<</Type/Catalog/Pages 2 0 R${catalog}>>`,
    `<</Type/Pages/Kids[${pages.map((_, at) => `${first + 2 * at} 0 R`).join(" ")}]/Count ${pages.length}>>`,
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ...objects,
    ...pages.flatMap((content, at) => [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents ${first + 2 * at + 1} 0 R/Resources<</Font<</F 3 0 R${fonts}>>${resources}>>${page}>>`,
      pdfStream(content),
    ]),
  ];
  let text = "%PDF-1.4\n";
  let table = `xref\n0 ${all.length + 1}\n0000000000 65535 f \n`;
  for (const [at, object] of all.entries()) {
    table += `${String(text.length).padStart(10, "0")} 00000 n \n`;
    text += `${at + 1} 0 obj\n${object}\nendobj\n`;
  }
  return Buffer.from(
    `${text}${table}trailer<</Size ${all.length + 1}/Root 1 0 R>>\nstartxref\n${text.length}\n%%EOF`,
    "latin1",
  );
}
