// Writes IndexedDB's values as JSON, in the encoding of Playwright's `storageState`.

const VIEWS = {
  i8: Int8Array,
  ui8: Uint8Array,
  ui8c: Uint8ClampedArray,
  i16: Int16Array,
  ui16: Uint16Array,
  i32: Int32Array,
  ui32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
  bi64: BigInt64Array,
  bui64: BigUint64Array,
};

type Encoded =
  | string
  | number
  | boolean
  | ["a" | "o" | "m" | "s", ...Encoded[]]
  // As Playwright wrote arrays and objects up to 1.63.
  | { a: Encoded[] }
  | { o: { k: string; v: Encoded }[] }
  | { v: string }
  | { d: string }
  | { bi: string }
  | { r: { p: string; f: string } }
  | { ab: { b: string } }
  | { ta: { b: string; k: keyof typeof VIEWS } }
  | { ref: number };

/** Throws on what has no text form, such as a Blob or a CryptoKey. */
export function encode(value: unknown, seen = new Map<unknown, number>()): Encoded {
  if (typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "bigint") return { bi: String(value) };
  if (Object.is(value, -0)) return { v: "-0" };
  if (typeof value === "number" && Number.isFinite(value)) return value;
  if (typeof value !== "object" || value === null) return { v: String(value) };
  if (value instanceof Date) return { d: value.toJSON() };
  if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
  if (value instanceof ArrayBuffer) return { ab: { b: new Uint8Array(value).toBase64() } };
  for (const [k, View] of Object.entries(VIEWS)) {
    if (!(value instanceof View)) continue;
    const b = new Uint8Array(value.buffer, value.byteOffset, value.byteLength).toBase64();
    // Object.entries widens the table's keys to strings.
    return { ta: { b, k: k as keyof typeof VIEWS } };
  }
  const ref = seen.get(value);
  if (ref) return { ref };
  seen.set(value, seen.size + 1);
  const encodeAll = (items: Iterable<unknown>) => Array.from(items, (item) => encode(item, seen));
  if (Array.isArray(value)) return ["a", ...encodeAll(value)];
  if (value instanceof Set) return ["s", ...encodeAll(value)];
  if (value instanceof Map) return ["m", ...encodeAll([...value].flat())];
  if (Object.getPrototypeOf(value) === Object.prototype) return ["o", ...encodeAll(Object.entries(value).flat())];
  throw new Error("This value has no text form.");
}

export function decode(stored: unknown, seen: unknown[] = []): unknown {
  // It comes from `encode` or from Playwright. Anything else throws below, and its database is left out.
  const value = stored as Encoded;
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) return decodeCollection(value, seen);
  if ("a" in value) return decodeCollection(["a", ...value.a], seen);
  if ("o" in value) return decodeCollection(["o", ...value.o.flatMap(({ k, v }) => [k, v])], seen);
  if ("ref" in value) return seen[value.ref - 1];
  if ("v" in value) return value.v === "null" ? null : value.v === "undefined" ? undefined : Number(value.v);
  if ("d" in value) return new Date(value.d);
  if ("bi" in value) return BigInt(value.bi);
  if ("r" in value) return new RegExp(value.r.p, value.r.f);
  if ("ab" in value) return Uint8Array.fromBase64(value.ab.b).buffer;
  return new VIEWS[value.ta.k](Uint8Array.fromBase64(value.ta.b).buffer);
}

function decodeCollection([tag, ...items]: Extract<Encoded, unknown[]>, seen: unknown[]): unknown {
  const made = { a: [], o: {}, m: new Map(), s: new Set() }[tag];
  seen.push(made);
  const values = items.map((item) => decode(item, seen));
  for (const [index, value] of values.entries()) {
    if (Array.isArray(made)) made.push(value);
    else if (made instanceof Set) made.add(value);
    else if (index % 2 === 0) continue;
    else if (made instanceof Map) made.set(values[index - 1], value);
    else Reflect.set(made, String(values[index - 1]), value);
  }
  return made;
}
