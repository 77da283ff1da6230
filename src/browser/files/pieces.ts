import { Buffer } from "node:buffer";

const PIECE_BYTES = 512 * 1024;

/** Regroups a stream into pieces that each are worth a round trip to the browser. An empty stream gives one. */
export async function* inPieces(body: ReadableStream<Uint8Array>): AsyncGenerator<Buffer> {
  let chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size <= PIECE_BYTES) continue;
    let rest = Buffer.concat(chunks);
    for (; rest.length > PIECE_BYTES; rest = rest.subarray(PIECE_BYTES)) yield rest.subarray(0, PIECE_BYTES);
    [chunks, size] = [[rest], rest.length];
  }
  yield Buffer.concat(chunks);
}
