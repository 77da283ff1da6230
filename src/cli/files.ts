import { readFileSync } from "node:fs";
import { getSystemErrorMessage } from "node:util";
import { Failure } from "./failure.ts";

/** Runs a file operation, and turns the system's refusal into a line that names the file. */
export function onFile<Value>(path: string, operate: () => Value): Value {
  try {
    return operate();
  } catch (error) {
    if (!(error instanceof Error && "errno" in error && typeof error.errno === "number")) throw error;
    throw new Failure(`${path}: ${getSystemErrorMessage(error.errno)}.`);
  }
}

/** `-` is standard input. */
export function readBytes(path: string): Buffer<ArrayBuffer> {
  return onFile(path, () => readFileSync(path === "-" ? 0 : path));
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
