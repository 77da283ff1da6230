// Describes a held request twice: for the person who decides, and for telling later whether another is the same.

import type { HeldRequest } from "../../protocol/session.ts";
import { clipAddress } from "../addresses.ts";
import { clip } from "../clip.ts";
import { withoutQuery } from "../gate/url-pattern.ts";
import { isCardNumber, isSensitiveName } from "../sensitive.ts";
import type { Part } from "./body.ts";
import type { Outgoing } from "./request.ts";
import { isToken } from "./tokens.ts";

const VALUE_CHARS = 1000;
const NAME_CHARS = 200;
/** Of all values together, which the fields share. */
const VALUES_CHARS = 50_000;
const BODY_CHARS = 10_000;
export const MASK = "••••••";
/** Stands among the changed fields for a path that differs. */
const ADDRESS = "(address)";

/** It is stored, so its shape is permanent. */
export interface RequestCopy {
  method: string;
  /** Without the query, whose parameters are among the fields. */
  address: string;
  /** Shown with secrets masked, and compared by the digest of the real value. */
  fields: { name: string; value: string; digest: string }[];
}

/** The names of the page's fields that are masked whatever their value, and of its choices, which never are. */
export interface FieldKinds {
  secretFields?: readonly string[];
  choiceFields?: readonly string[];
}

export function showRequest(
  { method, url, body, parts, operation }: Outgoing,
  redact: (text: string) => string,
  { secretFields = [], choiceFields = [] }: FieldKinds = {},
): { copy: RequestCopy; request: Omit<HeldRequest, "changed"> } {
  const mask = ({ name, value }: Part) => {
    const redacted = redact(value);
    const isOf = (field: string) => `.${name.replace(/^\?/, "")}`.endsWith(`.${field}`);
    const isCard = /card|\b(cc|pan)\b/i.test(name) && isCardNumber(value);
    const isSensitive = isCard || (isSensitiveName(name) && !choiceFields.some(isOf));
    return value && (isSensitive || (secretFields.some(isOf) && !/^\{\{secret:[\w-]+\}\}$/.test(redacted)))
      ? MASK
      : redacted;
  };
  const masked = parts.map((part) => ({ ...part, shown: mask(part), isInQuery: part.name.startsWith("?") }));
  const toField = ({ name, shown }: (typeof masked)[number]) => ({
    name: clip(redact(name), NAME_CHARS),
    value: clip(shown, Math.min(VALUE_CHARS, Math.floor(VALUES_CHARS / parts.length))),
  });
  const [query, rest] = [masked.filter((part) => part.isInQuery), masked.filter((part) => !part.isInQuery)];
  const toPairs = (some: typeof masked) =>
    some.map(toField).map(({ name, value }) => `${name.replace(/^\?/, "")}=${value}`);
  // A secret can take any encoding in the raw text, so a query or a body that holds one is shown by its fields.
  const isPlain = (some: typeof masked) => some.every(({ shown, value }) => shown === value);
  const address = redact(withoutQuery(url));
  const raw = isPlain(rest) && !/^multipart/i.test(body.type) ? body.text : undefined;
  return {
    copy: {
      method,
      address: clipAddress(address),
      fields: masked.map((part) => ({ ...toField(part), digest: part.digest })),
    },
    request: {
      method,
      url: clip(isPlain(query) ? redact(url) : `${address}?${toPairs(query).join("&")}`, BODY_CHARS),
      operation,
      body: clip(raw === undefined ? toPairs(rest).join("\n") : redact(raw), BODY_CHARS),
      fields: rest.map(toField),
    },
  };
}

/** How two requests differ, apart from their tokens. */
export function listChanges(
  approved: RequestCopy,
  sent: RequestCopy,
  ignored: readonly string[],
): HeldRequest["changed"] {
  const group = ({ address, fields }: RequestCopy) =>
    Map.groupBy([{ name: ADDRESS, value: address, digest: address }, ...fields], ({ name }) => name);
  const [before, after] = [group(approved), group(sent)];
  const join = (fields: RequestCopy["fields"] | undefined, key: "value" | "digest") =>
    fields?.map((field) => field[key]).join(", ") ?? null;
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((name) => !isToken(name, ignored) && join(before.get(name), "digest") !== join(after.get(name), "digest"))
    .map((name) => ({ name, was: join(before.get(name), "value"), now: join(after.get(name), "value") }));
}
