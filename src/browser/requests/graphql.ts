/** A request that certainly only reads, or the root fields of its mutations. */
export type Graphql = { kind: "query" } | { kind: "mutation"; fields: string[] };

const ENVELOPE_KEYS = new Set(["query", "variables", "operationName", "extensions"]);
// A string without its end runs to the end of the text, so that no input makes the scan start over.
const TOKEN = /"""(?:\\"""|[\s\S])*?(?:"""|$)|"(?:\\[\s\S]|[^"\\])*"?|#[^\n\r]*|\w+|[^\s,]/g;
const DOCUMENT_CHARS = 200_000;

/** Reads a JSON body as one GraphQL request or a batch. Undefined means that it is something else, or unreadable. */
export function readGraphql(body: unknown): Graphql | undefined {
  const envelopes: unknown[] = Array.isArray(body) ? body : [body];
  const fields = new Set<string>();
  for (const envelope of envelopes) {
    const { query, ...others }: Record<string, unknown> = Object(envelope);
    if (typeof query !== "string" || Object.keys(others).some((key) => !ENVELOPE_KEYS.has(key))) return undefined;
    const mutated = query.length <= DOCUMENT_CHARS ? findMutatedFields(query) : undefined;
    if (!mutated) return undefined;
    for (const field of mutated) fields.add(field);
  }
  if (fields.size > 0) return { kind: "mutation", fields: [...fields].sort() };
  return envelopes.length > 0 ? { kind: "query" } : undefined;
}

/** Root fields say what a mutation does. Its name and its aliases are the sender's choice, and say nothing. */
function findMutatedFields(document: string): string[] | undefined {
  const tokens = (document.match(TOKEN) ?? []).filter((token) => !token.startsWith("#"));
  const fields: string[] = [];
  let definition: string | undefined;
  let hasOperation = false;
  let braces = 0;
  let parentheses = 0;
  for (const [index, token] of tokens.entries()) {
    if (definition === undefined) {
      definition = token === "{" ? "query" : token;
      if (!["query", "mutation", "fragment"].includes(definition)) return undefined;
      hasOperation ||= definition !== "fragment";
    }
    if (token === "(") parentheses += 1;
    else if (token === ")") parentheses -= 1;
    else if (parentheses > 0) continue;
    else if (token === "{") braces += 1;
    else if (token === "}") {
      braces -= 1;
      if (braces === 0) definition = undefined;
    } else if (definition === "mutation" && braces === 1) {
      // A fragment at the root hides the fields.
      if (token === ".") return undefined;
      if (/^\w/.test(token) && tokens[index + 1] !== ":" && tokens[index - 1] !== "@") fields.push(token);
    }
    if (braces < 0 || parentheses < 0) return undefined;
  }
  if (!hasOperation || definition !== undefined) return undefined;
  return fields.length > 1 ? fields.filter((field) => field !== "__typename") : fields;
}
