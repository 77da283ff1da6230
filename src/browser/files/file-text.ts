// Reads a stored file for the model, a part at a time.
import { Buffer } from "node:buffer";
import { reserveMemory } from "../../files/memory.ts";
import type { StoredFile } from "../../files/owner-files.ts";
import { startDecoding } from "./decode.ts";
import { findEnd, findFormat, IMAGE_BYTES, OLD_OFFICE, type Part, parseCursor, type Wish } from "./reader-api.ts";
import type { ReaderTab } from "./reader-tab.ts";

/** An image is in memory as it arrives, as one piece, and in base64. */
const COPIES = 3;

interface Options {
  cursor: string;
  chars: number;
  showsImages: boolean;
  signal: AbortSignal;
}

/** Streams, so that a part of a large file costs little memory. */
async function readText(
  body: ReadableStream<Uint8Array>,
  decode: ReturnType<typeof startDecoding>,
  { cursor, chars }: Options,
): Promise<Part> {
  const [skip = 0] = parseCursor(cursor);
  let text = "";
  let toSkip = skip;
  for await (const chunk of body) {
    const piece = decode(chunk);
    text += piece.slice(toSkip);
    toSkip = Math.max(0, toSkip - piece.length);
    if (text.length > chars) break;
  }
  if (text.length <= chars) text += decode();
  const end = findEnd(text, chars);
  return {
    text: text.slice(0, end).replaceAll("\r\n", "\n").toWellFormed(),
    next: end < text.length ? `${skip + end}` : undefined,
  };
}

async function readImage({ info, body }: StoredFile, mediaType: string, signal: AbortSignal): Promise<Part> {
  if (info.size > IMAGE_BYTES) {
    throw new Error(
      `It has ${info.size} bytes, and an image can be shown up to ${IMAGE_BYTES}. The caller still gets it.`,
    );
  }
  const release = await reserveMemory(COPIES * info.size, signal);
  const bytes = await new Response(body).arrayBuffer().finally(release);
  return { image: { mediaType, base64: Buffer.from(bytes).toString("base64") } };
}

export async function readFilePart(reader: ReaderTab, file: StoredFile, wish: Wish, options: Options): Promise<Part> {
  const [peek, body] = file.body.tee();
  const peeker = peek.getReader();
  const { value: start = new Uint8Array() } = await peeker.read();
  // A branch's cancel resolves only when the other branch has ended too.
  void peeker.cancel();
  const format = findFormat(start);
  try {
    if (format === "old_office") throw new Error(OLD_OFFICE);
    if (format === "pdf" || format === "zip") return await reader.read({ ...file, body }, wish, options);
    if (wish.entry) throw new Error(`${JSON.stringify(file.info.name)} is not a zip, so it has no files within.`);
    if (format !== "text") return await readImage({ ...file, body }, format, options.signal);
    return await readText(body, startDecoding(start, wish.encoding ?? file.charset), options);
  } finally {
    if (!body.locked) void body.cancel();
  }
}
