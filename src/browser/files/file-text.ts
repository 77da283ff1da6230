// Reads a stored file for the model, a part at a time.
import { Buffer } from "node:buffer";
import { getMimeType } from "hono/utils/mime";
import type { ToolResult } from "../../agent/index.ts";
import { reserveMemory } from "../../files/memory.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { FileInfo } from "../../protocol/session.ts";

const PART_CHARS = 11_000;
/** The most that every provider takes. */
const IMAGE_BYTES = 3_500_000;
/** A whole file is in memory as it arrives, as one piece, and in the reader's own form. */
const COPIES = 3;

interface Part {
  text?: string;
  next?: string;
  image?: ToolResult["image"];
}

/** Ends at a line or a word where it can, so that no row and no secret is cut in two. */
function findEnd(text: string, chars: number): number {
  if (text.length <= chars) return text.length;
  const gaps = ["\n", " "].map((gap) => text.lastIndexOf(gap, chars) + 1);
  return gaps.find((gap) => gap > chars / 2) ?? chars;
}

async function readPdf(bytes: Uint8Array, firstPage: number, skip: number, chars: number): Promise<Part> {
  const { getDocumentProxy } = await import("unpdf");
  const pdf = await getDocumentProxy(bytes, { verbosity: 0 }).catch((error) => {
    throw new Error(`This PDF cannot be read: ${error instanceof Error ? error.message : error}`);
  });
  try {
    let text = "";
    for (let page = firstPage; page <= pdf.numPages; page++) {
      const { items } = await (await pdf.getPage(page)).getTextContent();
      const words = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("");
      const from = page === firstPage ? skip : 0;
      const rest = (words.trim() || "(No text. It may be a scanned image.)").slice(from);
      if (text && text.length + rest.length > chars) return { text, next: `${page}.0` };
      const end = findEnd(rest, chars);
      text += `--- Page ${page} of ${pdf.numPages} ---\n${rest.slice(0, end)}\n`;
      if (end < rest.length) return { text, next: `${page}.${from + end}` };
    }
    return { text };
  } finally {
    await pdf.loadingTask.destroy();
  }
}

/** Streams, so that a part of a large file costs little memory. */
async function readText(
  body: ReadableStream<Uint8Array>,
  start: Uint8Array,
  skip: number,
  chars: number,
): Promise<Part> {
  const encoding = start[0] === 0xff && start[1] === 0xfe ? "utf-16le" : undefined;
  if (!encoding && start.subarray(0, 1000).includes(0)) {
    await body.cancel();
    throw new Error("This is not a text, CSV or PDF file, so it cannot be read here. The caller still gets it.");
  }
  const decoder = new TextDecoder(encoding ?? "utf-8");
  let text = "";
  let toSkip = skip;
  for await (const chunk of body) {
    const piece = decoder.decode(chunk, { stream: true });
    text += piece.slice(toSkip);
    toSkip = Math.max(0, toSkip - piece.length);
    if (text.length > chars) break;
  }
  const end = findEnd(text, chars);
  return {
    text: text.slice(0, end).replaceAll("\r\n", "\n").toWellFormed(),
    next: end < text.length ? `${skip + end}` : undefined,
  };
}

export async function readFilePart(
  info: FileInfo,
  stream: ReadableStream<Uint8Array>,
  { cursor = "", chars = PART_CHARS, signal }: { cursor?: string; chars?: number; signal: AbortSignal },
): Promise<Part> {
  const [peek, body] = stream.tee();
  const reader = peek.getReader();
  const { value: start = new Uint8Array() } = await reader.read();
  // A branch's cancel resolves only when the other branch has ended too.
  void reader.cancel();
  const [first = 0, second = 0] = cursor.split(".").map((number) => Math.max(0, Math.trunc(Number(number)) || 0));
  const isPdf = Buffer.from(start.subarray(0, 1024)).toString("latin1").trimStart().startsWith("%PDF-");
  const mediaType = /^image\/(png|jpeg|gif|webp)$/.exec(getMimeType(info.name.toLowerCase()) ?? "")?.[0];
  const isImage = mediaType && /^(.PNG|\xff\xd8|GIF8|RIFF)/s.test(Buffer.from(start.subarray(0, 4)).toString("latin1"));
  if (!isPdf && !isImage) return readText(body, start, first, chars);
  const limit = isPdf ? LIMITS.read_pdf_bytes : IMAGE_BYTES;
  if (info.size > limit) {
    await body.cancel();
    throw new Error(`It has ${info.size} bytes, and such a file can be read up to ${limit}. The caller still gets it.`);
  }
  const release = await reserveMemory(COPIES * info.size, signal);
  try {
    const bytes = new Uint8Array(await new Response(body).arrayBuffer());
    if (isImage) return { image: { mediaType, base64: Buffer.from(bytes).toString("base64") } };
    return await readPdf(bytes, first || 1, second, chars);
  } finally {
    release();
  }
}
