import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { LIMITS } from "../../../src/protocol/limits.ts";
import { startDriver } from "../../support/driver.ts";
import { makeDocx, makePdf, makeXlsx, makeZip, pdfStream } from "../../support/office-files.ts";

const secrets = {
  pin: { value: "sésame 7", domains: ["127.0.0.1"] },
  other: { value: "sésame 7", domains: ["b.example"] },
};
const { open, act, run, fail, program, click, js, current } = await startDriver({ secrets });
const LOCKED = readFileSync(new URL("../../fixtures/locked.pdf", import.meta.url));
const give = (bytes, name = "file") => current().files.add(name, Buffer.from(bytes)).id;
const read = async (bytes, args = {}) => act("read_file", { file: give(await bytes), ...args });
const refusal = async (bytes, args = {}) => fail("read_file", { file: give(await bytes), ...args });
const words = (text) => `BT /F 12 Tf 72 720 Td (${text}) Tj ET`;

async function readAll(file) {
  const lines = [];
  for (let cursor = "0"; cursor; ) {
    const text = await act("read_file", { file, cursor });
    expect(text.length).toBeLessThan(12_000);
    lines.push(.../<untrusted>\n(.*?)\n+<\/untrusted>/s.exec(text)[1].split("\n"));
    cursor = /cursor="(.+)"/.exec(text)?.[1];
  }
  return lines.filter((line) => !line.startsWith("--- "));
}

describe("text", () => {
  const western = Buffer.from("M\xfcller;12,50 \x80", "latin1");

  it("is read in whole rows, with a byte-order mark and CRLF", async () => {
    const rows = Array.from({ length: 3000 }, (_, n) => `${n},Zoë 李`);
    expect(await readAll(give(`\ufeff${rows.join("\r\n")}`))).toEqual(rows);
  });

  it("goes by its mark, then the argument, then the site's charset", async () => {
    const serve = (body, charset) => () =>
      new Response(body, { headers: { "content-type": `text/csv; charset=${charset}` } });
    await open("<a href=/jp.csv>Japan</a> <a href=/wrong.csv>Wrong</a>", {
      "/jp.csv": serve(Buffer.from("97ce92832c31", "hex"), '"Shift_JIS"'),
      "/wrong.csv": serve(western, "utf-8"),
    });
    await click("Japan");
    await click("Wrong");
    expect(await act("read_file", { file: "jp.csv" })).toContain("緑茶,1");
    expect(await fail("read_file", { file: "wrong.csv" })).toMatch(/not valid utf-8.*`encoding`/);
    expect(await act("read_file", { file: "wrong.csv", encoding: " Latin1" })).toContain("Müller;12,50 €");
    expect(await read(Buffer.from("\ufeffMüller", "utf16le").swap16(), { encoding: "gbk" })).toContain("Müller");
  });

  it("is never guessed at", async () => {
    expect(await refusal(western)).toContain("`encoding`");
    expect(await refusal(Buffer.from("caf\xc3", "latin1"))).toContain("`encoding`");
    expect(await refusal(western, { encoding: "ansi" })).toContain('No encoding is named "ansi"');
    expect(await refusal(Buffer.from([1, 0, 2]))).toContain("cannot be read here");
    expect(await refusal(Buffer.from("d0cf11e0a1b11ae1", "hex"))).toContain("xls, doc");
    expect(await refusal("a", { cursor: "next" })).toContain("A cursor is");
  });
});

describe("an xlsx", () => {
  it("has its cells as they are shown, in their columns", async () => {
    const strings = `<si><t>Name</t></si><si><r><t>東</t></r><r><t>京, &quot;A&quot;</t></r><rPh><t>トウ</t></rPh></si>`;
    const book = await makeXlsx(
      {
        Sales: `<row><c t="s"><v>0</v></c><c r="D1" t="inlineStr"><is><t>Far</t></is></c></row>
          <row hidden="1"><c t="s"><v>1</v></c><c s="1"><f>A1*2</f><v>1234.5</v></c><c s="2"><v>46090</v></c><c s="3"><v>0.125</v></c>
          <c s="4"><v>42</v></c><c><v>123456789012</v></c><c><v>0.30000000000000004</v></c><c t="b"><v>1</v></c>
          <c t="e"><v>#N/A</v></c><c><f>SUM(B:B)</f></c></row>`,
        Old: `<row><c><v>7</v></c></row>`,
      },
      { strings },
    );
    const text = await read(book);
    expect(text).toContain(
      'Name,,,Far\n"東京, ""A""","1,234.50 €",2026-03-09,12.50%,00042,123456789012,0.3,TRUE,#N/A,=SUM(B:B)\n--- Sheet "Old" (hidden) ---\n7',
    );
    expect(text).toMatch(/Hidden rows.*no result/s);
    expect(await read(book, { sheet: " old" })).not.toContain("Name");
    expect(await read(book, { sheet: 2 })).toContain('Sheet "Old"');
    expect(await refusal(book, { sheet: "Q3" })).toContain('It has: "Sales", "Old"');
    expect(await read(makeXlsx({ A: `<row><c s="2"><v>44628</v></c></row>` }, { from1904: true }))).toContain(
      "2026-03-09",
    );
  });

  it("loses and repeats no row from part to part", async () => {
    const counts = fc.array(fc.integer({ min: 1, max: 1500 }), { minLength: 1, maxLength: 4 });
    const check = async (sizes) => {
      const rows = sizes.map((size, sheet) => Array.from({ length: size }, (_, row) => `sheet ${sheet} row ${row}`));
      const toXml = (some) => some.map((text) => `<row><c t="str"><v>${text}</v></c></row>`).join("");
      const book = await makeXlsx(Object.fromEntries(rows.map((some, at) => [`S${at}`, toXml(some)])));
      expect(await readAll(give(book))).toEqual(rows.flat());
    };
    await fc.assert(fc.asyncProperty(counts, check), { seed: 15, numRuns: 8 });
  });
});

it("a docx has its tables, boxes and footer, and no deleted text", async () => {
  const line = (text) => `<w:p><w:r><w:t>${text}</w:t></w:r></w:p>`;
  const body = `<w:p><w:pPr><w:pStyle w:val="Heading2"/><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Offer</w:t></w:r></w:p>
    <w:p><w:r><w:t>Pay </w:t></w:r><w:del><w:r><w:delText>9</w:delText></w:r></w:del><w:ins><w:r><w:t>12 &amp; up</w:t></w:r></w:ins></w:p>
    <w:tbl><w:tr><w:tc>${line("Tea")}${line("green")}</w:tc><w:tc>${line("4.50")}</w:tc></w:tr></w:tbl>
    <mc:Choice>${line("Box")}</mc:Choice><mc:Fallback>${line("Box")}</mc:Fallback><w:p><a:blip/></w:p>`;
  expect(await read(makeDocx(body, line("IBAN DE02")))).toContain(
    "## Offer\nPay 12 & up\nTea green | 4.50\nBox\n(A picture.)\n--- Footer ---\nIBAN DE02",
  );
});

describe("a zip", () => {
  it("gives each file in turn, says which it cannot read, and gives one alone", async () => {
    const inner = await makeZip({ "deep.txt": "Deepest" });
    const files = {
      "报告/a.csv": "a,1",
      "b.csv": Buffer.from("\xfc", "latin1"),
      "c.pdf": makePdf([words("Paper")]),
      "in.zip": inner,
    };
    give(await makeZip(files), "all.zip");
    expect(await act("read_file", { file: "all.zip" })).toMatch(
      /4 files.*a,1.*b\.csv ---\n\(Not read.*encoding.*Paper.*Deepest/s,
    );
    expect(await program("read_file", { file: "all.zip/报告/a.csv" })).toBe("a,1\n");
    expect(await act("read_file", { file: "all.zip/b.csv", encoding: "windows-1252" })).toContain("ü");
    expect(await act("read_file", { file: "all.zip/in.zip/deep.txt" })).toContain("Deepest");
    expect(await fail("read_file", { file: "all.zip/none" })).toContain('no file "none"');
  });

  it("is refused past its limit, also where it lies about its size", async () => {
    const zip = await makeZip({ "a.txt": "x".repeat(100_000) });
    const stating = (size) => {
      const copy = Buffer.from(zip);
      copy.writeUInt32LE(size, copy.lastIndexOf("PK\x01\x02", undefined, "latin1") + 24);
      return copy;
    };
    expect(await refusal(stating(LIMITS.unpacked_bytes + 1))).toContain(`the limit is ${LIMITS.unpacked_bytes}`);
    expect(await read(stating(10))).toMatch(/Not read: This archive cannot be read/);
    expect(await refusal(zip.subarray(0, 60))).toContain("cannot be read");
  });

  it("opens with its password", async () => {
    give(await makeZip({ "a.txt": "Inside" }, { password: "sésame 7" }), "locked.zip");
    expect(await fail("read_file", { file: "locked.zip/a.txt" })).toContain("needs a `password`");
    expect(await act("read_file", { file: "locked.zip", password: "{{secret:pin}}" })).toContain("Inside");
  });
});

describe("a PDF", () => {
  it("is read by page", async () => {
    await open("<h1>Invoice 1042</h1><p style='break-before:page'>Total: 318.50 EUR");
    const { data } = await current().browser.tabs.active.cdp.send("Page.printToPDF");
    expect(await read(Buffer.from(data, "base64"))).toMatch(/Page 1 of 2.*Invoice 1042.*Page 2 of 2.*318\.50 EUR/s);
    expect(await refusal("%PDF-1.7 nothing")).toContain("cannot be read");
  });

  it("has its filled fields and notes, and Chinese in a font that it does not embed", async () => {
    const widget = (entries) => `<</Type/Annot/Subtype/Widget/Rect[0 0 99 20]/F 4${entries}>>`;
    const objects = [
      widget("/FT/Tx/T(f1)/TU(Policy)/V(PN-7)"),
      widget("/FT/Ch/T(Plan)/V(g)/Opt[[(g)(Gold)]]"),
      widget("/FT/Btn/T(Smoker)/V/Off/AS/Off/AP<</N<</Yes 9 0 R/Off 9 0 R>>>>"),
      "<</Type/Annot/Subtype/Text/Rect[0 0 9 9]/Contents(Check this)>>",
      `<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/GBK-EUC-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light
       /CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>/FontDescriptor<</Type/FontDescriptor/FontName/STSong-Light/Flags 6>>>>]>>`,
      pdfStream("", "/BBox[0 0 9 9]"),
    ];
    const parts = { objects, fonts: "/G 8 0 R", page: "/Annots[4 0 R 5 0 R 6 0 R 7 0 R]" };
    const text = await read(makePdf(["BT /G 12 Tf 72 720 Td <b7a2c6b1> Tj ET"], parts));
    for (const part of ["发票", "[Policy: PN-7]", "[Plan: Gold]", "[Smoker: unchecked]", "(Note: Check this)"]) {
      expect(text).toContain(part);
    }
  });

  it("shows a scanned page as a picture, even with a stamp of text on it", async () => {
    const image = pdfStream(
      "\0".repeat(80_000),
      "/Subtype/Image/Width 800/Height 800/BitsPerComponent 1/ColorSpace/DeviceGray",
    );
    const pages = [words("Cover"), `${words("Scanned")} 612 0 0 396 0 0 cm /I Do`, words("End")];
    const file = give(makePdf(pages, { objects: [image], resources: "/XObject<</I 4 0 R>>" }));
    const result = await run("read_file", { file });
    expect(result.text).toMatch(/Cover.*Page 2 of 3 ---\n\(This page is a picture.*Scanned\n.*cursor="3.0"/s);
    const shades =
      await js(`fetch("data:image/jpeg;base64,${result.image.base64}").then((it) => it.blob()).then(createImageBitmap).then((it) => {
      const pen = new OffscreenCanvas(10, 10).getContext("2d"); pen.drawImage(it, 0, 0, 10, 10);
      return [2, 8].map((y) => Math.round(pen.getImageData(5, y, 1, 1).data[0] / 255)) })`);
    expect(shades).toEqual([1, 0]);
    expect(await program("read_file", { file })).toMatch(/is a picture.*End/s);
  });

  it("takes a secret as its password, unless another site has made it", async () => {
    await open("<a href=/pay.pdf>Slip</a>", {
      "/pay.pdf": () => new Response(LOCKED, { headers: { "content-type": "application/pdf" } }),
    });
    await click("Slip");
    const file = "pay.pdf";
    expect(await fail("read_file", { file })).toContain("needs a `password`");
    expect(await fail("read_file", { file, password: "guess" })).toContain("does not open");
    expect(await fail("read_file", { file, password: "{{secret:other}}" })).toContain("No secret other");
    expect(await act("read_file", { file, password: "{{secret:pin}}" })).toContain("Net pay 4711");
    expect(await fail("read_file", { file })).toContain("needs a `password`");
    expect(await read(LOCKED, { password: "{{secret:other}}" })).toContain("Net pay 4711");
  });
});

it("shows an image, lists the files, and leaves no tab behind", async () => {
  give(Buffer.from(await current().browser.screenshot(), "base64"), "shot");
  expect((await run("read_file", { file: "shot" })).image.mediaType).toBe("image/jpeg");
  expect(await act("read_file")).toContain('"shot"');
  await read(makePdf([words("One")]));
  expect(await current().browser.close()).toBe(true);
  expect(await current().browser.tidyUp()).toBe(true);
});
