// Puts files into a page, for the upload tool and for a person in a takeover.
import type { Buffer } from "node:buffer";
import mime from "mime";
import type { FileInfo } from "../../protocol/session.ts";
import { ask, registerNode } from "../tabs/ask.ts";
import type { Frame, FrameTab } from "../tabs/frame.ts";
import { inPieces } from "./pieces.ts";
import type { UploadMemory } from "./upload-memory.ts";

/** A message above 32 MiB would close the socket to the browser. */
const MESSAGE_BYTES = 28 * 1024 * 1024;

export interface Receiver {
  frame: Frame;
  /** A picker has none. */
  id: number | null;
}

export type Giving = Pick<FileInfo, "name" | "size"> & { open(): Promise<ReadableStream<Uint8Array>> };

export async function findChooser({ chooser, frames }: FrameTab): Promise<Receiver | undefined> {
  const frame = chooser && frames.get(chooser.frameId);
  return frame && { frame, id: chooser.backendNodeId ? await registerNode(frame, chooser.backendNodeId) : null };
}

export function sizeOf(files: { size: number }[]): number {
  return files.reduce((sum, { size }) => sum + size, 0);
}

/** Sends the bytes, and gives what the page's `giveFiles` then takes. */
export async function sendFiles(frame: Frame, files: Giving[], memory: UploadMemory) {
  const given = [];
  for (const [at, { name, open }] of files.entries()) {
    const share = await sendBytes(frame, at, await open());
    given.push({ name, type: (name.includes(".") && mime.getType(name)) || "", share });
  }
  const share = given.reduce((sum, one) => sum + one.share, 0);
  if (share > 1) {
    throw new Error("Together the files are too large to check. Nothing was sent. Give them one at a time.");
  }
  await memory.expect(frame, sizeOf(files), share * MESSAGE_BYTES);
  return given;
}

/** Chrome shows the gate a body twice in one message: in base64, and as escaped text without the invalid bytes. */
function measureMessage(bytes: Buffer): number {
  const text = JSON.stringify(bytes.toString().replaceAll("\ufffd", ""));
  return (bytes.length * 4) / 3 + text.length + 5 * text.replace(/[ -~]+/g, "").length;
}

/** Gives the share of the gate's largest message that the bytes would take. `at` is the file's place in the call. */
async function sendBytes(frame: Frame, at: number, body: ReadableStream<Uint8Array>): Promise<number> {
  let share = 0;
  for await (const piece of inPieces(body)) {
    const isFirst = share === 0;
    share += measureMessage(piece) / MESSAGE_BYTES;
    if (share > 1) throw new Error("A file with such content is too large to check at this size. Nothing was sent.");
    await ask(frame, "addFilePart", piece.toString("base64"), at, isFirst);
  }
  return share;
}
