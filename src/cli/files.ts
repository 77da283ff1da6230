import { readFileSync, readSync } from "node:fs";
import { getSystemErrorMessage } from "node:util";
import { Failure } from "./failure.ts";

const CHUNK_BYTES = 65_536;
const PIPE_POLL_MS = 10;

/** Runs a file operation, and turns the system's refusal into a line that names the file. */
export function onFile<Value>(path: string, operate: () => Value): Value {
  try {
    return operate();
  } catch (error) {
    if (!(error instanceof Error && "errno" in error && typeof error.errno === "number")) throw error;
    throw new Failure(`${path}: ${getSystemErrorMessage(error.errno)}.`);
  }
}

/** Loading the prompts makes standard input non-blocking, so `readFileSync` would fail on a pipe that is not yet full. */
function readStandardInput(): Buffer<ArrayBuffer> {
  if (process.stdin.isTTY) throw new Failure("- stands for standard input, and nothing is piped into it.");
  const chunks: Buffer[] = [];
  const buffer = Buffer.alloc(CHUNK_BYTES);
  for (;;) {
    try {
      const length = readSync(0, buffer);
      if (length === 0) return Buffer.concat(chunks);
      chunks.push(Buffer.from(buffer.subarray(0, length)));
    } catch (error) {
      if (Object(error).code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PIPE_POLL_MS);
    }
  }
}

/** `-` is standard input. */
export function readBytes(path: string): Buffer<ArrayBuffer> {
  return onFile(path, () => (path === "-" ? readStandardInput() : readFileSync(path)));
}

export function readText(path: string, bytes = readBytes(path)): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Failure(`${path} is not UTF-8 text. Save it as UTF-8.`);
  }
}

export function readJson(path: string): unknown {
  return parseJson(path, readText(path));
}

export function parseJson(source: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's message can quote the file, which may hold secrets.
    const cause = String(error).replace(/^SyntaxError: |, (\.\.\.)?".*$/gs, "");
    throw new Failure(`${source} is not valid JSON: ${cause}.`);
  }
}
