// Who may call an operation. Each entry refuses the request, or gives the handler what the caller may reach.
import { hashKeyValue, isKeyValueOf } from "../crypto/key-values.ts";
import { isSameText } from "../crypto/keyring.ts";
import { type Purpose, readLink } from "../crypto/links.ts";
import { type Caller, configOf } from "../durable/env.ts";
import { sessionOf } from "../durable/session-stub.ts";
import { registryOf } from "../durable/stubs.ts";
import { Refusal } from "../protocol/errors.ts";
import { type Holder, requireScope } from "../protocol/key-rights.ts";
import type { Scope } from "../protocol/keys.ts";
import type { Context } from "./request.ts";

export const ACCESS = {
  anyone: () => ({}),
  key: admitKey,
  /** A key of the owner of the session in the path. */
  async sessionKey(c: Context, needs: readonly Scope[]) {
    const admitted = await admitKey(c, needs);
    const id = c.req.param("id")?.trim() ?? "";
    if (!/^ses_[\da-f]{24}$/.test(id)) throw new Refusal("not_found", "There is no such session.");
    return { ...reachSession(c, id), ...admitted };
  },
  eventsLink: (c: Context) => openReadOnlyLink(c, "events"),
  watchLink: (c: Context) => openReadOnlyLink(c, "watch"),
  answerLink(c: Context) {
    const { subject, ...link } = openLink(c, "answer");
    return { ...link, safePointId: subject };
  },
  /** Past its time, a link still says how it was answered. */
  oldAnswerLink(c: Context) {
    const { subject, ...link } = openLink(c, "answer", { mayBeExpired: true });
    return { ...link, safePointId: subject };
  },
};

async function admitKey(c: Context, needs: readonly Scope[]) {
  const caller = await findHolder(c);
  requireScope(caller.key, needs);
  return { owner: caller.owner, caller };
}

async function findHolder(c: Context): Promise<Holder> {
  const given = /^bearer\s+(\S+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
  if (!given) throw new Refusal("unauthorized", "Send the header Authorization: Bearer KEY.");
  const configured = configOf(c.env).settings.BELAY_API_KEYS;
  const known = configured.find(({ key }) => isSameText(key, given));
  if (known) return { owner: known.owner, position: configured.indexOf(known) + 1 };
  // Only an owner of the settings is asked, so a stranger can make no object.
  const owner = configured.find(({ owner }) => isKeyValueOf(owner, given))?.owner;
  if (!owner) throw new Refusal("unauthorized", "This key is not one of BELAY_API_KEYS, and no scoped key either.");
  return { owner, key: await registryOf(c.env, owner).openKey({ hash: hashKeyValue(given) }) };
}

function reachSession(c: Context, sessionId: string) {
  c.set("sessionId", sessionId);
  return { sessionId, session: sessionOf(c.env, sessionId) };
}

function openLink(c: Context, purpose: Purpose, options?: { mayBeExpired: boolean }) {
  const token = c.req.param("token")?.trim() ?? "";
  const { sessionId, subject } = readLink(configOf(c.env).keyring, purpose, token, options);
  return { ...reachSession(c, sessionId), subject, token };
}

function openReadOnlyLink(c: Context, purpose: Purpose) {
  const { subject, ...link } = openLink(c, purpose);
  // The link is the whole credential, so a page on any origin may follow it.
  c.header("access-control-allow-origin", "*");
  const caller: Caller = { nonce: subject };
  return { ...link, caller };
}
