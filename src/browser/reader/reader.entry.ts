// Runs in the reader's tab. It holds one file, and gives its text a part at a time.
import { startDecoding } from "../files/decode.ts";
import {
  findEnd,
  findFormat,
  IMAGE_BYTES,
  OLD_OFFICE,
  type Part,
  parseCursor,
  type ReaderApi,
  type Wish,
} from "../files/reader-api.ts";
import { Archive } from "./archive.ts";
import { giveBundle, loadPdfReader } from "./bundles.ts";
import { describeError, type Section, type Sections } from "./document.ts";
import { readDocx } from "./docx.ts";
import { readXlsx } from "./xlsx.ts";

const MAX_NESTING = 3;

let pieces: Uint8Array<ArrayBuffer>[] = [];
let opened: { wish: string; sections: Sections; latest?: { index: number; section: Section } } | undefined;

function toSections(section: Section): Sections {
  return [async () => section];
}

async function openFile(file: Blob, wish: Wish, depth = 0): Promise<Sections> {
  const format = findFormat(await file.slice(0, 1024).bytes());
  if (format === "old_office") throw new Error(OLD_OFFICE);
  if (format === "zip") return openZip(await Archive.open(file, wish.password), wish, depth);
  const bytes = await file.bytes();
  if (format === "pdf") return (await loadPdfReader())(bytes, wish.password);
  if (format !== "text") {
    if (file.size > IMAGE_BYTES) throw new Error(`An image can be shown up to ${IMAGE_BYTES} bytes.`);
    return toSections({ text: "(An image.)", draw: async () => ({ mediaType: format, base64: bytes.toBase64() }) });
  }
  const decode = startDecoding(bytes, wish.encoding);
  return toSections({ text: (decode(bytes) + decode()).replaceAll("\r\n", "\n") });
}

async function openZip(archive: Archive, { entry, ...wish }: Wish, depth: number): Promise<Sections> {
  if (depth >= MAX_NESTING) throw new Error(`Archives are opened ${MAX_NESTING} deep, and this one lies deeper.`);
  const open = async (path: string, inner?: string) =>
    openFile(await archive.unpack(path), { ...wish, entry: inner }, depth + 1);
  if (entry) {
    const path = archive.paths.find((own) => `${entry}/`.toLowerCase().startsWith(`${own}/`.toLowerCase()));
    if (!path) throw new Error(`The archive has no file ${JSON.stringify(entry)}. Read the archive for a list.`);
    return open(archive.paths.includes(entry) ? entry : path, entry.slice(path.length + 1) || undefined);
  }
  const main = await archive.findMainPart();
  if (main?.includes("workbook")) return readXlsx(archive, main, wish.sheet);
  if (main?.startsWith("word/")) return toSections({ text: await readDocx(archive, main) });

  archive.checkSize(archive.paths);
  const readWhole = async (path: string) => {
    let text = "";
    for (const read of await open(path)) {
      const { heading, text: own, draw } = await read();
      text += `${showHeading(heading)}${own}${draw ? " (Read this file alone to see it.)" : ""}\n`;
    }
    return text;
  };
  const list = archive.paths.map((path) => `${path} (${archive.sizeOf(path)} bytes)`);
  const intro = `An archive of ${list.length} files, which follow. To read one alone, add / and its path to \`file\`.`;
  return [
    ...toSections({ text: [intro, ...list].join("\n") }),
    ...archive.paths.map((path) => async () => ({
      heading: `File ${path}`,
      text: await readWhole(path).catch((error) => `(Not read: ${describeError(error)})`),
    })),
  ];
}

function showHeading(heading: string | undefined): string {
  return heading ? `--- ${heading} ---\n` : "";
}

/** A cursor is a section's number, from 1, and a place within its text. */
const read: ReaderApi["read"] = async (wish, { cursor, chars, showsImages }): Promise<Part> => {
  const [first = 0, skip = 0] = parseCursor(cursor);
  if (opened?.wish !== JSON.stringify(wish)) {
    opened = { wish: JSON.stringify(wish), sections: await openFile(new Blob(pieces), wish) };
  }
  const { sections } = opened;
  const start = Math.max(first, 1) - 1;
  if (start > 0 && start >= sections.length) throw new Error(`The file ends at the cursor ${sections.length}.0.`);
  let text = "";
  for (const [index, readSection] of sections.entries().drop(start)) {
    const section = opened.latest?.index === index ? opened.latest.section : await readSection();
    opened.latest = { index, section };
    const from = index === start ? skip : 0;
    const rest = section.text.slice(from, from + chars + 1);
    const room = chars - text.length;
    if (text && rest.length > room && room < chars / 2) return { text, next: `${index + 1}.0` };
    const end = findEnd(rest, room);
    text += `${showHeading(section.heading)}${rest.slice(0, end).replace(/\n$/, "").toWellFormed()}\n`;
    if (end < rest.length) return { text, next: `${index + 1}.${from + end}` };
    if (!section.draw || !showsImages) continue;
    return { text, image: await section.draw(), next: index + 1 < sections.length ? `${index + 2}.0` : undefined };
  }
  return { text };
};

const reader: ReaderApi = {
  addBytes(base64, isFirst) {
    if (isFirst) [pieces, opened] = [[], undefined];
    pieces.push(Uint8Array.fromBase64(base64));
  },
  read,
  giveBundle,
};
Object.assign(globalThis, { reader });
