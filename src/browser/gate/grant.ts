import { Buffer } from "node:buffer";
import type { HeldRequest } from "../../protocol/session.ts";
import { type Body, type Part, splitBody, splitQuery } from "./body.ts";
import { withoutQuery } from "./url-pattern.ts";

const VALUE_CHARS = 1000;
const NAME_CHARS = 200;
const BODY_CHARS = 10_000;
const MASK = "••••••";
/** What a person typed in a takeover is no known secret, and still must not reach an event. */
const SENSITIVE_NAME = /passw(or)?d|passphrase|passcode|(^|[^a-z])(pwd|pass|pin|cvv|cvc)($|[^a-z])/i;

/** Shown with secrets masked, and compared by the digest of the real value. A query's names begin with `?`. */
interface GrantField {
  name: string;
  value: string;
  digest: string;
}

/** What an approval covers. It is stored, so its shape is permanent. */
export interface Grant {
  method: string;
  /** Without the query, whose parameters are among the fields. */
  address: string;
  fields: GrantField[];
}

interface Inspected {
  grant: Grant;
  request: Omit<HeldRequest, "changed">;
}

function isSensitive(name: string): boolean {
  const inWords = name.replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, "_");
  return SENSITIVE_NAME.test(name) || SENSITIVE_NAME.test(inWords);
}

function abridge(text: string, chars: number): string {
  return text.length > chars ? `${text.slice(0, chars)}… (${text.length - chars} more characters)` : text;
}

async function digest({ name, value, exact = value }: Part): Promise<string> {
  const bytes = Buffer.concat([Buffer.from(`${name}\0`), typeof exact === "string" ? Buffer.from(exact) : exact]);
  return Buffer.from(await crypto.subtle.digest("SHA-256", bytes)).toString("base64");
}

/** Describes a request twice: for the person who decides, and for telling later whether another is the same. */
export async function inspectRequest(
  { method, url }: { method: string; url: string },
  body: Body,
  redact: (text: string) => string,
): Promise<Inspected> {
  const query = splitQuery(new URL(url).search.slice(1)).map((part) => ({ ...part, name: `?${part.name}` }));
  const parts = await splitBody(body);
  const mask = ({ name, value }: Part) => (value && isSensitive(name) ? MASK : redact(value));
  const fields = await Promise.all(
    [...query, ...parts].map(async (part) => ({
      name: abridge(redact(part.name), NAME_CHARS),
      value: abridge(mask(part), VALUE_CHARS),
      digest: await digest(part),
    })),
  );
  const address = redact(withoutQuery(url));
  const shown = fields.map(({ name, value }) => ({ name, value }));
  const pairs = shown.map(({ name, value }) => `${name.replace(/^\?/, "")}=${value}`);
  // A secret can take any encoding in the raw text, so a query or a body that holds one is shown by its fields.
  const isPlain = (some: Part[]) => some.every((part) => mask(part) === part.value);
  const shownUrl = isPlain(query) ? redact(url) : `${address}?${pairs.slice(0, query.length).join("&")}`;
  const raw = isPlain(parts) && !/^multipart/i.test(body.type) ? body.text : undefined;
  const text = raw === undefined ? pairs.slice(query.length).join("\n") : redact(raw);
  return {
    grant: { method, address, fields },
    request: {
      method,
      url: abridge(shownUrl, BODY_CHARS),
      body: abridge(text, BODY_CHARS),
      fields: shown.slice(query.length),
    },
  };
}

/** `csrf` covers `csrf`, `?csrf`, `meta.csrf`, `form[csrf]` and all below them. */
function isIgnored(name: string, ignored: readonly string[]): boolean {
  const toPath = (text: string) =>
    `.${text
      .toLowerCase()
      .replace(/^\?|\]/g, "")
      .replaceAll("[", ".")}.`;
  return ignored.some((field) => toPath(name).includes(toPath(field)));
}

export function isForSameAddress(one: Grant, other: Grant): boolean {
  return one.method === other.method && one.address === other.address;
}

export function listChanges(approved: Grant, sent: Grant, ignored: readonly string[]): HeldRequest["changed"] {
  const before = Map.groupBy(approved.fields, ({ name }) => name);
  const after = Map.groupBy(sent.fields, ({ name }) => name);
  const join = (fields: GrantField[] | undefined, key: "value" | "digest") =>
    fields?.map((field) => field[key]).join(", ") ?? null;
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((name) => !isIgnored(name, ignored) && join(before.get(name), "digest") !== join(after.get(name), "digest"))
    .map((name) => ({ name, was: join(before.get(name), "value"), now: join(after.get(name), "value") }));
}
