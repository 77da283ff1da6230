import * as fc from "fast-check";
import Papa from "papaparse";
import { expect, it } from "vitest";
import { readSheet } from "../../../src/durable/batch/sheet.ts";

const FIELDS = ["first_name", "zip"];
const read = (file: string | Buffer, fields = FIELDS) =>
  readSheet(Buffer.from(file), fields).rows.map(({ cells }) => cells);
const CLEAN = 'first_name,zip\n"Zoë, Jr.",01234\n"A\nB",9\n';
const ROWS = [
  { first_name: "Zoë, Jr.", zip: "01234" },
  { first_name: "A\nB", zip: "9" },
];

it.each([
  ["clean", CLEAN],
  ["with a BOM and CRLF", `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`],
  ["with semicolons", 'first_name;zip\nZoë, Jr.;01234\n"A\nB";9'],
  ["as UTF-16 with tabs", Buffer.from('\uFEFFfirst_name\tzip\r\nZoë, Jr.\t01234\r\n"A\nB"\t9\r\n', "utf16le")],
  ["as big-endian UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le").swap16()],
  ["with a sep= line", 'sep=~\r\nfirst_name~zip\nZoë, Jr.~01234\n"A\nB"~9'],
  ["under a title", `People; by zip, May 2027\nZip,\n\n${CLEAN}`],
  ["with blank rows and empty columns", ',first_name,zip,,\n,,,,\n,"Zoë, Jr.",01234,,\n\n,"A\nB",9\n ,,,,\n'],
  ["with headings as people write them", CLEAN.replace("first_name,zip", " First Name ,ZIP")],
])("reads a file %s", (_, file) => expect(read(file)).toEqual(ROWS));

it("reads a file of one column, and one whose fields it was not told", () => {
  expect(read("zip\n1,5\n2\n")).toEqual([{ zip: "1,5" }, { zip: "2" }]);
  expect(read('People\nfirst_name;zip\nZoë, Jr.;01234\n"A\nB";9', [])).toEqual(ROWS);
});

it.each([
  [Buffer.from("first_name\nZoë", "latin1"), /not UTF-8.*CSV UTF-8/],
  [Buffer.from("first_name\nAl", "utf16le"), /not UTF-8/],
  ["PK\x03\x04…", /\.xlsx/],
  ["", /needs a header/],
  ["first_name,zip\n\n", /at least one row/],
  ['first_name,zip\nAl,1\n"Bo,2\nCy,3', /row 3 has a quotation mark/],
  ["first_name,zip\nAl,1\n\nSmith, Bo,2", /row 4 has a value in column 3, which has no heading/],
  ["first_name,zip,ZIP\nAl,1,2", /two columns are headed "zip"/],
  ["first_name,zip\nAl,1\nfirst_name,zip\nBo,2", /row 3 repeats the header/],
  [`zip\n${"1\n".repeat(10_001)}`, /at most 10000 rows/],
])("refuses what it cannot read for sure (%#)", (file, cause) => expect(() => read(file)).toThrow(cause));

it("gives back any cells, whatever the separator and the line ending", async () => {
  const cell = fc.string({ unit: fc.constantFrom(...'a1 ,;\t|"\né'), maxLength: 6 });
  const rows = fc.array(
    fc.record({ first_name: cell.map((text) => `x${text}`), zip: cell }, { noNullPrototype: true }),
    { minLength: 1 },
  );
  const property = fc.property(
    rows,
    fc.constantFrom(",", ";", "\t"),
    fc.constantFrom("\n", "\r\n"),
    (rows, delimiter, newline) => {
      expect(read(Papa.unparse(rows, { delimiter, newline }))).toEqual(rows);
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 200 });
});
