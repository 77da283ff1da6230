// A Word document's text, with its tracked changes accepted, and then its headers, footers, notes and comments.
import type { Archive } from "./archive.ts";

const ASIDES = {
  header: "Header",
  footer: "Footer",
  footnotes: "Footnotes",
  endnotes: "Endnotes",
  comments: "Comments",
};
/** `Fallback` repeats a text box for older programs, `rt` is a word's reading, and `tabs` only sets stops. */
const UNREAD = new Set(["Fallback", "del", "moveFrom", "rt", "tabs", "pPrChange"]);
const SIGNS = new Map(
  Object.entries({
    ...{ tab: "\t", ptab: "\t", br: "\n", cr: "\n", noBreakHyphen: "-" },
    ...{ blip: "(A picture.)", imagedata: "(A picture.)", chart: "(A chart, which is not read.)" },
    ...{ relIds: "(A diagram, which is not read.)", OLEObject: "(An embedded file, which is not read.)" },
    altChunk: "(Embedded content, which is not read.)\n",
  }),
);

async function readPart(archive: Archive, path: string): Promise<string> {
  /** The document's text, and then that of each table cell that is open. */
  const texts = [""];
  const rows: string[][] = [];
  const within: string[] = [];
  let unread = 0;
  const write = (text: string) => unread === 0 && texts.push(texts.pop() + text);
  await archive.readXml(path, {
    open(name, { val, id, type }) {
      within.push(name);
      if (UNREAD.has(name)) unread++;
      if (name === "tr") rows.push([]);
      if (name === "tc") texts.push("");
      write(SIGNS.get(name) ?? "");
      if (name === "numId" && val !== "0") write("- ");
      if (name === "pStyle")
        write(val?.replace(/^heading([1-6])$|.*/i, (_, level) => (level ? `${"#".repeat(level)} ` : "")) ?? "");
      if (/^(foot|end)note(Reference)?$/.test(name) && !type) write(`[${id}]`);
      // A box of an old form. Its `checked` follows its `default`.
      if (name === "checkBox") write("☐");
      if (within.at(-2) === "checkBox" && /^(default|checked)$/.test(name) && unread === 0) {
        texts.push(`${texts.pop()?.slice(0, -1)}${val === "0" || val === "false" ? "☐" : "☒"}`);
      }
    },
    text: (text) => within.at(-1) === "t" && write(text),
    close(name) {
      within.pop();
      if (name === "p") write("\n");
      if (name === "tc")
        rows.at(-1)?.push(
          texts
            .pop()
            ?.trim()
            .replace(/\s*\n\s*/g, " ") ?? "",
        );
      if (name === "tr") write(`${rows.pop()?.join(" | ")}\n`);
      if (UNREAD.has(name)) unread--;
    },
  });
  return texts
    .join("")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

export async function readDocx(archive: Archive, main: string): Promise<string> {
  const relations = await archive.listRelations(main);
  const asides = Object.entries(ASIDES).flatMap(([kind, title]) =>
    relations.flatMap(({ type, path }) => (type === kind ? { title, path } : [])),
  );
  archive.checkSize([main, ...asides.map(({ path }) => path)]);
  const parts = new Set([await readPart(archive, main)]);
  for (const { title, path } of asides) {
    const text = await readPart(archive, path);
    if (text) parts.add(`--- ${title} ---\n${text}`);
  }
  return [...parts].join("\n");
}
