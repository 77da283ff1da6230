// Runs the model's JavaScript, and turns its value into text of a bounded size before it leaves the page.
// The driver wraps this bundle in a function that declares `exported`.
declare const exported: { run(source: string, chars: number, asJson?: boolean): Promise<string> };

const AsyncFunction = (async () => {}).constructor;

function compile(body: string): (() => Promise<unknown>) | undefined {
  try {
    return AsyncFunction(body);
  } catch {
    return undefined;
  }
}

/** As in a console, the last statement gives the value. `await` and `return` work too. */
function toFunction(source: string): () => Promise<unknown> {
  const code = source.trim().replace(/;+$/, "");
  const cuts = [...code.matchAll(/[;}]|\n(?=\s*[\w$])/g)].map(({ index }) => index + 1).slice(-50);
  for (const cut of [0, ...cuts.reverse()]) {
    const [head, tail] = [code.slice(0, cut), code.slice(cut)];
    const startsAnew = cut === 0 || code[cut - 1] !== "}" || /^\s*[\w$]/.test(tail);
    const run = startsAnew && compile(head) && compile(`${head};return (${tail}\n)`);
    if (run) return run;
  }
  return AsyncFunction(source);
}

/** Redaction knows the start of a secret by the mark that follows it. */
function shorten(text: string, chars: number): string {
  return text.length > chars ? `${text.slice(0, chars)}…` : text;
}

/** With `asJson` nothing within is shortened, so a text of at most `chars` is the whole value. */
function show(value: unknown, chars: number, asJson: boolean): string {
  if (typeof value === "string" && !asJson) return value.slice(0, chars + 1) || '""';
  let left = chars;
  const ancestors: unknown[] = [];
  function simplify(this: unknown, key: string, item: unknown): unknown {
    if (left < 0) return undefined;
    left -= (Array.isArray(this) ? 0 : key.length) + ((typeof item === "string" && item.length) || 1);
    if (typeof item === "string") return item.slice(0, chars);
    if (typeof item !== "object") return ["bigint", "function", "symbol"].includes(typeof item) ? String(item) : item;
    if (item instanceof Element) return simplify.call(this, "", asJson ? item.outerHTML : shorten(item.outerHTML, 500));
    if (item instanceof Node) return item.nodeValue ?? item.nodeName;
    if (item instanceof Error || item instanceof RegExp || item === window) return String(item);
    ancestors.length = ancestors.indexOf(this) + 1;
    if (ancestors.includes(item)) return "[circular]";
    const isList = item !== null && Symbol.iterator in item && (!Array.isArray(item) || item.length > chars);
    // The check above shows that it is iterable.
    const plain = isList
      ? Iterator.from(item as Iterable<unknown>)
          .take(chars)
          .toArray()
      : item;
    ancestors.push(plain);
    return plain;
  }
  const text = JSON.stringify(value, simplify) ?? "undefined";
  return left < 0 ? text.slice(0, chars + 1).padEnd(chars + 1) : text.slice(0, chars + 1);
}

exported.run = async (source, chars, asJson = false) => {
  try {
    const value = await toFunction(source)();
    return `=${show(typeof value === "function" && /^\s*(async\b|function\b|\(|\w+\s*=>)/.test(source) ? await value() : value, chars, asJson)}`;
  } catch (error) {
    return `!${shorten(String(error), 2000)}`;
  }
};

export {};
