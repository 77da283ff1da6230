import { z } from "zod";
import { LIMITS } from "./limits.ts";

const SCHEME = /^[a-z][a-z\d+.-]*:(?!\d+(?:[/?#]|$))/i;
const LOCAL_HOST = /^(localhost|\d+\.\d+\.\d+\.\d+|\[[\da-f:]+\])([:/?#]|$)/i;
/** The URL parser also takes commas, quotes and empty labels for a host. */
const HOST = /^(\.?[\w-]+(\.[\w-]+)*\.?|\[[\da-f:]+\])$/;

/** Reads an http(s) address as people type it. Without a scheme it is https, or http for localhost and IP addresses. */
export function toWebUrl(typed: string): URL | undefined {
  const text = typed.trim();
  const full = SCHEME.test(text) ? text : `${LOCAL_HOST.test(text) ? "http" : "https"}://${text}`;
  const url = URL.canParse(full) ? new URL(full) : undefined;
  return url?.protocol === "http:" || url?.protocol === "https:" ? url : undefined;
}

/** As in `https://ann:{{secret:password}}@host`, where the browser would send the placeholder as the password. */
export function holdsSecretLogin(typed: string): boolean {
  return /^\s*(\w+:\/\/)?[^/?#]*(\{\{|%7B%7B)(\s|%20)*secret[^/?#]*@/i.test(typed);
}

export const WebUrl = z
  .string()
  .max(LIMITS.url_chars)
  .refine((typed) => !holdsSecretLogin(typed), { message: "cannot hold a secret. Use http_auth", abort: true })
  .refine(toWebUrl, { message: "must be an http or https address", abort: true })
  .overwrite((typed) => toWebUrl(typed)?.href ?? typed);

function toDomain(typed: string): string | undefined {
  const text = typed.trim().replace(/^https?:\/\//i, "");
  const wildcard = text.startsWith("*.") ? "*." : "";
  const rest = text.slice(wildcard.length);
  const url = /:\d+\/?$|[*@]/.test(rest) ? undefined : toWebUrl(`http://${rest}`);
  const isHost = url && url.href === `${url.origin}/` && HOST.test(url.hostname);
  return isHost ? wildcard + url.hostname.replace(/\.$/, "") : undefined;
}

const Domain = z
  .string()
  .max(LIMITS.name_chars)
  .refine(toDomain, {
    message: "must be a host such as shop.example or *.shop.example, without a port or a path",
    abort: true,
  })
  .overwrite((typed) => toDomain(typed) ?? typed);

/** `.x` means what it does in a cookie: `x` and every host below it. */
export const Domains = z
  .array(Domain)
  .min(1)
  .overwrite((domains) =>
    domains.flatMap((domain) => (domain.startsWith(".") ? [domain.slice(1), `*${domain}`] : domain)),
  )
  .max(LIMITS.domains);

/** A rule that can match nothing would let the very write through that it was written to hold. */
export const UrlPattern = z
  .string()
  .trim()
  .min(1)
  .max(LIMITS.pattern_chars)
  .refine((pattern) => !/^[a-z]+\s/i.test(pattern), "must be the URL alone; a method goes in the rule's method field")
  .refine(
    (pattern) => !/^\^|\\[dws./]|\[\^|\[[\da-z]-[\da-z]/i.test(pattern),
    "must not be a regular expression; * is any run of characters, as in /checkout/*",
  )
  .refine((pattern) => !/^["'`]/.test(pattern), "must not stand in quotes of its own")
  .refine(
    (pattern) => !/^[^?]*,\s*(https?:\/\/|\*?\/|[\w*.-]+\.[a-z]+\/)/i.test(pattern),
    "must be one pattern; give each its own rule, or write * for a comma that belongs to the URL",
  );
