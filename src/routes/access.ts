// Who may call an operation. Each entry refuses the request, or gives the handler what the caller may reach.
import { isSameText } from "../crypto/keyring.ts";
import { type Purpose, readLink } from "../crypto/links.ts";
import { type Caller, configOf } from "../durable/env.ts";
import { sessionOf } from "../durable/session-stub.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Context } from "./request.ts";

export const ACCESS = {
  anyone: () => ({}),
  key: (c: Context) => ({ owner: findOwner(c) }),
  /** The key of the owner of the session in the path. */
  sessionKey(c: Context) {
    const owner = findOwner(c);
    const id = c.req.param("id")?.trim() ?? "";
    if (!/^ses_[\da-f]{24}$/.test(id)) throw new Refusal("not_found", "There is no such session.");
    const caller: Caller = { owner };
    return { ...reachSession(c, id), caller };
  },
  eventsLink: (c: Context) => openReadOnlyLink(c, "events"),
  watchLink: (c: Context) => openReadOnlyLink(c, "watch"),
  answerLink(c: Context) {
    const { subject, ...link } = openLink(c, "answer");
    return { ...link, safePointId: subject };
  },
};

function findOwner(c: Context): string {
  const given = /^bearer\s+(\S+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
  const known = configOf(c.env).settings.BELAY_API_KEYS.find(({ key }) => isSameText(key, given ?? ""));
  if (known) return known.owner;
  const message = given ? "This key is not one of BELAY_API_KEYS." : "Send the header Authorization: Bearer KEY.";
  throw new Refusal("unauthorized", message);
}

function reachSession(c: Context, sessionId: string) {
  c.set("sessionId", sessionId);
  return { sessionId, session: sessionOf(c.env, sessionId) };
}

function openLink(c: Context, purpose: Purpose) {
  const token = c.req.param("token")?.trim() ?? "";
  const { sessionId, subject } = readLink(configOf(c.env).keyring, purpose, token);
  return { ...reachSession(c, sessionId), subject, token };
}

function openReadOnlyLink(c: Context, purpose: Purpose) {
  const { subject, ...link } = openLink(c, purpose);
  // The link is the whole credential, so a page on any origin may follow it.
  c.header("access-control-allow-origin", "*");
  const caller: Caller = { nonce: subject };
  return { ...link, caller };
}
