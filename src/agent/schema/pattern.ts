import { RE2JS } from "re2js";

const TOKEN = /\\[pPu]\{[^}]{0,40}\}|\\.|\[(?:\\.|[^\]\\])*\]|\{(\d+)(?:,(\d*))?\}|./gs;
/** A Unicode class is one instruction, but a table of hundreds of ranges to build. */
const UNICODE_CLASS_SIZE = 20;

/** About how many instructions a pattern compiles to. Compiling to find out could itself take seconds. */
export function estimateSize(pattern: string): number {
  const outer: number[] = [];
  let size = 0;
  let last = 0;
  for (const [token, least, most] of pattern.matchAll(TOKEN)) {
    if (token === "(") {
      outer.push(size);
      size = 0;
    } else if (token === ")") {
      last = size + 1;
      size = last + (outer.pop() ?? 0);
    } else if (least === undefined) {
      last = 1;
      size += 1 + (token.split(/\\p/i).length - 1) * UNICODE_CLASS_SIZE;
    } else {
      size += last * Number(most || least);
    }
  }
  return outer.reduce((sum, part) => sum + part, size);
}

/** RE2 matches in linear time, where the runtime's own engine can backtrack for hours. It has no lookaround. */
export function compilePattern(pattern: string): RE2JS | undefined {
  try {
    return RE2JS.compile(RE2JS.translateRegExp(pattern));
  } catch {
    return undefined;
  }
}
