import type { RE2JS } from "re2js";
import { z } from "zod";
import { compilePattern, estimateSize } from "./pattern.ts";

const MAX_PATTERN_CHARS = 2000;
const MAX_PATTERNS_SIZE = 30_000;
/** How many subschemas may apply to one value, through `$ref`, `anyOf` and the like. */
const MAX_BRANCHES = 1000;

/** The formats that are checked. Others are annotations, as JSON Schema allows; the validator's `url` can backtrack. */
export const FORMATS = "date time date-time duration email hostname ipv4 ipv6 uuid uri".split(" ");

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"] as const;
const Sub = z.union([z.boolean(), z.record(z.string(), z.unknown())], "must be a schema");
const Count = z.int().min(0);
const Type = z.enum(TYPES);

function all<Key extends string, Value>(keys: readonly Key[], value: Value): Record<Key, Value> {
  // Object.fromEntries forgets its keys.
  return Object.fromEntries(keys.map((key) => [key, value])) as Record<Key, Value>;
}

function isPointer(ref: string): boolean {
  try {
    return /^#(\/|$)/.test(decodeURIComponent(ref));
  } catch {
    return false;
  }
}

const IN_PLACE = ["not", "if", "then", "else", "allOf", "anyOf", "oneOf", "dependentSchemas"];
const HOLDS_ONE = [
  ...["not", "if", "then", "else", "items", "contains", "propertyNames"],
  ...["additionalProperties", "unevaluatedProperties", "unevaluatedItems"],
];
const HOLDS_LIST = ["allOf", "anyOf", "oneOf", "prefixItems"];
const HOLDS_MAP = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

const Subschemas = z
  .object({
    ...all(HOLDS_ONE, Sub),
    ...all(HOLDS_LIST, z.array(Sub).min(1)),
    ...all(HOLDS_MAP, z.record(z.string(), Sub)),
  })
  .partial();

/** One level of a schema. Keywords that it does not name are dropped. */
const Keywords = z
  .object({
    type: z.union([Type, z.array(Type).min(1)], `must be one or more of ${TYPES.join(", ")}`),
    $ref: z.string().refine(isPointer, 'must point into this schema, as "#/$defs/name" does'),
    required: z.array(z.string()),
    dependentRequired: z.record(z.string(), z.array(z.string())),
    enum: z.array(z.unknown()).min(1),
    examples: z.array(z.unknown()),
    uniqueItems: z.boolean(),
    multipleOf: z.number().positive(),
    ...all(["const", "default"], z.unknown()),
    ...all(["title", "description", "format", "pattern"], z.string()),
    ...all(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], z.number()),
    ...all(["minLength", "maxLength", "minItems", "maxItems"], Count),
    ...all(["minProperties", "maxProperties", "minContains", "maxContains"], Count),
    ...all(["$dynamicRef", "$recursiveRef"], z.never("is not supported; use $ref")),
    dependencies: z.never("is not supported; use dependentRequired or dependentSchemas"),
  })
  .partial();

type Keywords = z.infer<typeof Keywords>;
export type Node = boolean | (Keywords & Record<string, unknown>);

/** A caller's JSON Schema, checked, in the form of draft 2020-12. */
export interface Schema {
  root: Node;
  patterns: Map<string, RE2JS>;
}

type Visit = (child: Node, path: string, keyword: string) => Node;

/** Copies a node, with each of its direct subschemas replaced. */
export function mapChildren(node: Exclude<Node, boolean>, visit: Visit): Exclude<Node, boolean> {
  const copy = { ...node };
  for (const [keyword, held] of Object.entries<unknown>(node)) {
    // readSchema has checked that these keywords hold schemas.
    const children = () => Object.entries(held as Record<string, Node>);
    const replace = ([key, child]: [string, Node]) =>
      visit(child, `${keyword}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`, keyword);
    if (HOLDS_ONE.includes(keyword)) copy[keyword] = visit(held as Node, keyword, keyword);
    if (HOLDS_LIST.includes(keyword)) copy[keyword] = children().map(replace);
    if (HOLDS_MAP.includes(keyword)) copy[keyword] = Object.fromEntries(children().map((it) => [it[0], replace(it)]));
  }
  return copy;
}

/** Throws an Error that names the place and the cause if the schema is invalid, or could stall a check. */
export function readSchema(given: object): Schema {
  const patterns = new Map<string, RE2JS>();
  /** For each subschema, the ones that apply to the same value. */
  const branches = new Map<string, string[]>();
  let patternsSize = 0;

  function addPattern(pattern: string, at: string, { optional }: { optional: boolean }): void {
    if (patterns.has(pattern)) return;
    if (pattern.length > MAX_PATTERN_CHARS) throw new Error(`${at}: is longer than ${MAX_PATTERN_CHARS} characters`);
    patternsSize += estimateSize(pattern);
    if (patternsSize > MAX_PATTERNS_SIZE)
      throw new Error(`${at}: the schema's patterns are too large, repeats counted`);
    const compiled = compilePattern(pattern);
    if (compiled) patterns.set(pattern, compiled);
    else if (!optional) throw new Error(`${at}: must be a regular expression without lookaround or backreferences`);
  }

  function read(node: Node, at: string): Node {
    const here: string[] = [];
    branches.set(at, here);
    if (typeof node === "boolean") return node;
    // Drafts before 2020-12 write a tuple in another way, which providers refuse.
    const tuple = Array.isArray(node.items) && { prefixItems: node.items, items: node.additionalItems ?? true };
    const level = { ...parseLevel(Keywords, node, at), ...parseLevel(Subschemas, { ...node, ...tuple }, at) };
    if (level.$ref) here.push(decodeURIComponent(level.$ref));
    // zod writes an email address as a format and a pattern with lookahead. There the format is check enough.
    const optional = FORMATS.includes(level.format ?? "");
    if (level.pattern !== undefined) addPattern(level.pattern, `${at}/pattern`, { optional });
    for (const pattern of Object.keys(node.patternProperties ?? {})) {
      addPattern(pattern, `${at}/patternProperties`, { optional: false });
    }
    return mapChildren(level, (child, path, keyword) => {
      if (IN_PLACE.includes(keyword)) here.push(`${at}/${path}`);
      return read(child, `${at}/${path}`);
    });
  }

  const root = read({ ...given }, "#");
  checkBranches(branches);
  return { root, patterns };
}

function parseLevel<Level>(shape: z.ZodType<Level>, node: object, at: string): Level {
  const parsed = shape.safeParse(node);
  if (parsed.success) return parsed.data;
  throw new Error(parsed.error.issues.map(({ path, message }) => `${[at, ...path].join("/")}: ${message}`)[0]);
}

function checkBranches(branches: Map<string, string[]>): void {
  const counts = new Map<string, number | "counting">();
  function count(at: string, from: string, depth: number): number {
    const known = counts.get(at);
    if (known === "counting") throw new Error(`${from}: $ref leads back here without entering the value`);
    if (known !== undefined) return known;
    const next = branches.get(at);
    if (!next) throw new Error(`${from}/$ref: there is no schema at ${at}`);
    counts.set(at, "counting");
    const total = depth > MAX_BRANCHES ? depth : next.reduce((sum, to) => sum + count(to, at, depth + 1), 1);
    if (total > MAX_BRANCHES) throw new Error(`${at}: more than ${MAX_BRANCHES} subschemas apply to one value`);
    counts.set(at, total);
    return total;
  }
  for (const at of branches.keys()) count(at, at, 0);
}

/** Makes the schema the `data` property of a tool's parameters, with its references still right. */
export function embedSchema({ root }: Schema, parameters: Record<string, unknown>): Record<string, unknown> {
  function move(node: Node): Node {
    if (typeof node === "boolean") return node;
    const moved = mapChildren(node, move);
    if (moved.$ref && !/^#\/(\$defs|definitions)\//.test(moved.$ref)) {
      moved.$ref = `#/properties/data${moved.$ref.slice(1)}`;
    }
    return moved;
  }
  const { $defs, definitions, ...data } = Object(move(root));
  const properties = { ...Object(parameters.properties), data };
  return { ...parameters, properties, ...($defs && { $defs }), ...(definitions && { definitions }) };
}
