import * as fc from "fast-check";
import Papa from "papaparse";
import { expect, it } from "vitest";
import { addRows, addSheetText, EMPTY } from "../../src/browser/files/saved-text.ts";
import { looksLikeFormula, writeCsv } from "../../src/protocol/csv.ts";

type Part = string | unknown[];

/** The file after each part was appended, as `save_file` puts it together. */
function save(parts: Part[], name = "a.csv", columns = undefined) {
  let [file, ending] = ["", EMPTY];
  for (const part of parts) {
    const added = typeof part === "string" ? addSheetText(name, ending, part) : addRows(name, ending, part, columns);
    file = file.slice(0, file.length - ending.openText.length) + added.text;
    ending = added.ending;
  }
  return file;
}

const parse = (text: string) => Papa.parse(text, { delimiter: ",", newline: "\r\n" }).data.slice(0, -1);
const Cell = fc.string({ unit: fc.constantFrom(..."=+-@\t\r\n\",;' 5aé"), maxLength: 5 });
const Rows = fc.array(fc.array(Cell, { minLength: 2, maxLength: 3 }), { minLength: 1, maxLength: 4 });
const guard = (rows: string[][]) => rows.map((row) => row.map((cell) => (looksLikeFormula(cell) ? `'${cell}` : cell)));

it("keeps formulas text, and numbers numbers", () => {
  const formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "＝1", "-5+cmd|' /C calc'!A0"];
  expect(parse(writeCsv([formulas]))).toEqual([formulas.map((cell) => `'${cell}`)]);
  expect(writeCsv([["-5", -5.5, "+1e-7", "-12%", "-$4", "-", "a=b", null, true, { a: 1 }]])).toBe(
    '-5,-5.5,+1e-7,-12%,-$4,-,a=b,,true,"{""a"":1}"\r\n',
  );
});

it("writes any rows so that a reader gets them back", async () => {
  await fc.assert(
    fc.property(Rows, (rows) => void expect(parse(writeCsv(rows))).toEqual(guard(rows))),
    { seed: 1 },
  );
});

it("guards a CSV text in the same way wherever appends cut it, and changes nothing else", async () => {
  const check = (rows: string[][], cut: number) => {
    const text = `${Papa.unparse(rows)}\r\n`;
    const at = cut % text.length;
    const file = save(["x,y\r\n", text.slice(0, at), text.slice(at)]);
    expect(parse(file).slice(1)).toEqual(guard(rows));
    expect(file.replaceAll("'", "")).toBe(`x,y\r\n${text}`.replaceAll("'", ""));
  };
  await fc.assert(fc.property(Rows, fc.nat(), check), { seed: 1, numRuns: 500 });
});

it("finds the separator of a text, and leaves its byte-order mark first", () => {
  expect(save(["Report\nname;sum\n=x;-1,5\na, -b;@c"])).toBe("Report\nname;sum\n'=x;-1,5\na, -b;'@c");
  expect(save(["a;=b,=c"])).toBe("a;'=b,'=c");
  expect(save(["\ufeff=a\t=b,=c\n"], "a.TSV")).toBe("\ufeff'=a\t'=b,=c\n");
});

it("writes the header once, whichever way the rows come", () => {
  const parts = [
    [],
    [{ a: 1, b: 2 }],
    [{ b: 4, a: 3 }, { b: 6 }],
    [
      ["a", "b"],
      [7, 8],
    ],
    "9,10",
    [{ a: 11 }],
  ];
  expect(save(parts)).toBe("a,b\r\n1,2\r\n3,4\r\n,6\r\n7,8\r\n9,10\r\n11,\r\n");
  expect(save(["b;a", [{ a: 1, b: 2 }]])).toBe("b;a\r\n2;1\r\n");
  expect(save([[{ a: 1, b: 2, c: 3 }], [{ c: 4 }]], "a.tsv", ["c", "a"])).toBe("c\ta\r\n3\t1\r\n4\t\r\n");
  expect(save([JSON.parse('[{"__proto__": 1}, {"constructor": 2}]')])).toBe("__proto__,constructor\r\n1,\r\n,2\r\n");
});

it("refuses rows that would lose a cell", () => {
  expect(() => save([[{ a: 1 }], [{ a: 2, b: 3 }]])).toThrow('rows[0] has "b", and the file\'s columns are ["a"]');
  expect(() => save([[{ a: 1 }, [2]]])).toThrow("all objects or all lists");
  expect(() => save([[{ Name: 1, Age: 2 }]], "a.csv", ["Name", "age"])).toThrow('No row has "age"');
  expect(() => save(['a\n"open', [[1]]])).toThrow("within a quoted cell");
});
