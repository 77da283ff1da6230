// What a request is, where only its names can say. docs/recovery.md lists each of these as a guess.
import { bundle } from "#bundles";
import { siteOf, withoutIds } from "../gate/url-pattern.ts";
import type { Outgoing } from "./request.ts";
import { isToken } from "./tokens.ts";

const VERB = "delete|remove|destroy|erase|unsubscribe|revoke";
const ACTING_PATH = new RegExp(`/(${VERB})(\\.\\w+|/[^/]*\\d[^/]*)?/?$`, "i");
const ACTING_SCRIPT = new RegExp(`/(${VERB})[-_]?[a-z]+(\\.\\w+)?/?$`, "i");
const ACTING_WORD = new RegExp(`^(${VERB}|trash|del$)`, "i");
const ACTING_NAME = /^\W*(delete|remove|move\b.*\bto (the )?(trash|bin))\b/i;
const COMMAND = /^\?(action2?|do|op|cmd|act|task|_method)$/i;
const HEARTBEAT =
  /(^|[^a-z])(heart-?_?beats?|beat|ping|pong|keep-?_?alive|(long)?poll(ing)?|presence|pulse|tick)($|[^a-z])/i;
const PROGRESS = /status|progress|poll|refresh|\b(state|results?)\b/i;
const SUBSCRIPTION = /^(un)?(subscribe|sub|join|phx_join|connection_init|auth|authenticate|hello)$/i;
const SIGN_ON_FIELD = /^(SAMLRe(sponse|quest)|id_token|wresult)$/;
const SIGN_IN_STEP =
  /(?<![a-z])((sign(ed|ing)?|log(ged|ging)?).?in|oauth|authenticat|authori[sz]|sso\b|saml|consent|[2m]fa\b|two.?factor|trust this)|^\/auth\b/i;
const OTHER_END = new RegExp(
  `(?<![a-z])(${VERB}|pay|buy|order|purchase|publish|transfer|cancel|close|disable|deactivate|reset|upgrade)(?![a-z])`,
  "i",
);

/** A GET that plainly acts: it deletes, or it is a link that carries a nonce. `link` is the name of a pressed link. */
export function isActingRead(
  { kind, isHop, url, parts, operation }: Outgoing,
  pressed: { role: string; name: string } | null,
): boolean {
  if (isHop || (kind !== "page" && kind !== "call")) return false;
  const { pathname } = new URL(url);
  const hasId = parts.some(({ name }) => /id$/i.test(name));
  const deletes =
    ACTING_PATH.test(pathname) ||
    (hasId && ACTING_SCRIPT.test(pathname)) ||
    parts.some(({ name, value }) => (COMMAND.test(name) ? ACTING_WORD.test(value) : /^\?(delete|remove)$/i.test(name)));
  if (deletes || kind === "call") return deletes;
  if (pressed?.role === "link" && ACTING_NAME.test(pressed.name)) return true;
  // The nonce of OpenID Connect belongs to signing in, and a search form carries its page's token along.
  const hasNonce = parts.some(({ name }) => isToken(name)) && !parts.some(({ name }) => name === "?client_id");
  return hasNonce && (!pressed || pressed.role === "link" || operation !== null);
}

export function isHeartbeat({ kind, url, operation, body }: Outgoing): boolean {
  // Only the end of a path says what is done: /poll/7/vote is a vote.
  const last = withoutIds(new URL(url).pathname)
    .split("/")
    .findLast((part) => part && part !== ":id");
  const name = kind === "message" ? (operation ?? body.text?.slice(0, 40)) : `${last} ${operation}`;
  return HEARTBEAT.test(name ?? "");
}

/** Such as the check on an export, which a page repeats until the work is done. */
export function isProgressCheck({ url, operation }: Outgoing): boolean {
  return PROGRESS.test(`${new URL(url).pathname.split("/").slice(-2)} ${operation}`);
}

/** A message that only opens a socket or keeps it going, or asks to hear of something. */
export function isSocketUpkeep({ kind, operation, names, body }: Outgoing): boolean {
  const words = [operation ?? "", ...(names?.length === 1 ? names : [])];
  if (kind !== "message" || body.text?.includes("mutation")) return false;
  return /^(\d{1,2}(probe)?|\{"type":6\}|\s*)$/.test(body.text ?? "?") || words.some((word) => SUBSCRIPTION.test(word));
}

/** The form that one site's sign-in hands to another, which sends itself. */
export function isSignOnForm({ parts }: Outgoing): boolean {
  return parts.some(({ name }) => SIGN_ON_FIELD.test(name));
}

/** Whether an address, a title or a button's name reads like a step of signing in, and like nothing more. */
export function isSignInStep(words: string): boolean {
  return SIGN_IN_STEP.test(words) && !OTHER_END.test(words);
}

let analyticsHosts: Set<string> | undefined;

/** A known host of analytics or advertising, unless the page is on that very site. */
export function isAnalytics(url: string, page: string): boolean {
  if (siteOf(url) === siteOf(page)) return false;
  analyticsHosts ??= new Set(bundle("analytics-hosts.txt").split(" "));
  const { hostname } = new URL(url);
  const labels = hostname.split(".");
  return [hostname, ...labels.map((_, at) => `*.${labels.slice(at).join(".")}`)].some((host) =>
    analyticsHosts?.has(host),
  );
}
