import { dereference, format, validate } from "@cfworker/json-schema";
import { FORMATS, mapChildren, type Node, type Schema } from "./read.ts";

// The validator runs patterns on the runtime's backtracking engine and has no bound on its work. So it gets a copy of
// the schema in which RE2 does the matching, and every read of the schema or the data uses up fuel. A clock would not
// do: in workerd it stands still while code runs.

const FUEL = 4_000_000;
const CHARS_PER_FUEL = 16;
const MAX_FAULTS = 10;

type Burn = (fuel: number) => void;

/** How the data differs from the schema, in words for a model. Undefined if it fits. */
export function findMismatch(schema: Schema, data: unknown): string | undefined {
  const lines = listFaults(schema, data).map(({ path, fault }) => `${["data", ...path].join("/")}: ${fault}`);
  return [...new Set(lines)].slice(0, MAX_FAULTS).join("\n") || undefined;
}

/** Each place at which the data differs from the schema. */
export function listFaults(schema: Schema, data: unknown): { path: string[]; keyword?: string; fault: string }[] {
  let fuel = FUEL;
  const burn: Burn = (amount) => {
    fuel -= amount;
    if (fuel < 0) throw new RangeError("Out of fuel");
  };
  const hooks = new Map<string, (text: string) => boolean>();
  try {
    const root = prepare(schema, { data, burn, hooks });
    const meter = createMeter(burn);
    const lookup = meter(dereference(root));
    for (const [name, hook] of hooks) format[name] = hook;
    const { errors } = validate(meter(data), meter(root), "2020-12", lookup, false);
    const faults = errors
      // Each of these only says that a fault follows, and a property that fails its own schema counts as additional.
      .filter(({ keyword }) => !["properties", "items", "prefixItems", "$ref", "allOf"].includes(keyword))
      .filter(({ keyword }) => keyword !== "additionalProperties")
      .map(({ keyword, instanceLocation, error }) => ({
        keyword,
        at: `data${instanceLocation.slice(1)}`,
        fault: keyword === "false" ? undefined : error.slice(0, 300),
      }));
    const explained = new Set(faults.flatMap(({ at, fault }) => (fault ? listAncestors(at) : [])));
    return faults.flatMap(({ at, keyword, fault }) =>
      fault || !explained.has(at) ? { path: toPath(at), keyword, fault: fault ?? "Not allowed." } : [],
    );
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return [{ path: [], fault: "Too large or too deeply nested to check against this schema. Send less." }];
  } finally {
    for (const name of hooks.keys()) delete format[name];
  }
}

function toPath(pointer: string): string[] {
  const [, ...keys] = pointer.split("/");
  return keys.map((key) => decodeURI(key).replaceAll("~1", "/").replaceAll("~0", "~"));
}

function listAncestors(at: string): string[] {
  return at.split("/").map((_, index, parts) => parts.slice(0, index + 1).join("/"));
}

function prepare(
  { root, patterns }: Schema,
  { data, burn, hooks }: { data: unknown; burn: Burn; hooks: Map<string, (text: string) => boolean> },
) {
  const keys = new Set<string>();
  JSON.stringify(data, (key, value: unknown) => keys.add(key) && value);

  function matches(pattern: string | undefined, text: string): boolean {
    const compiled = pattern === undefined ? undefined : patterns.get(pattern);
    burn(1 + (text.length * (compiled?.programSize() ?? 1)) / CHARS_PER_FUEL);
    return compiled?.test(text) ?? true;
  }

  function convert(node: Node): Node {
    if (typeof node === "boolean") return node;
    const { pattern, format: named = "", ...copy } = mapChildren(node, convert);
    const isFormat = FORMATS.includes(named) ? format[named] : undefined;
    if (isFormat || (pattern ?? copy.minLength ?? copy.maxLength) !== undefined) {
      // A format is the one place where the validator hands over a string. Its name shows in the fault.
      const name = `${isFormat ? named : "text"} matching /${pattern ?? ".*"}/`;
      hooks.set(name, (text) => matches(pattern, text) && (isFormat?.(text) ?? true));
      copy.format = name;
    }
    if (copy.patternProperties) {
      const byKeys = Object.entries(copy.patternProperties).map(([keyPattern, child], index) => {
        const matching = [...keys].filter((key) => matches(keyPattern, key));
        // The index keeps apart two patterns that match the same keys, in a branch that cannot match.
        return [`^(?:${[`[]${index}`, ...matching.map(escapeKey)].join("|")})$`, child];
      });
      copy.patternProperties = Object.fromEntries(byKeys);
    }
    return copy;
  }
  // The validator's own type for a schema is narrower than JSON Schema.
  return convert(root) as Parameters<typeof dereference>[0];
}

function escapeKey(key: string): string {
  return key.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/** Wraps values so that each read, however deep, burns fuel. */
function createMeter(burn: Burn) {
  const proxies = new WeakMap<object, object>();
  function meter<Value>(value: Value): Value {
    if (typeof value === "string") burn(value.length / CHARS_PER_FUEL);
    if (typeof value !== "object" || value === null) return value;
    const proxy = proxies.get(value) ?? new Proxy(value, handler);
    proxies.set(value, proxy);
    // A proxy has the shape of its target.
    return proxy as Value;
  }
  const handler: ProxyHandler<object> = {
    get(target, key) {
      burn(1);
      return meter(Reflect.get(target, key));
    },
    ownKeys(target) {
      const keys = Reflect.ownKeys(target);
      burn(keys.reduce((sum, key) => sum + 4 + String(key).length / CHARS_PER_FUEL, 1));
      return keys;
    },
  };
  return meter;
}
