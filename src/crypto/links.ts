import { Refusal } from "../protocol/errors.ts";
import type { Keyring } from "./keyring.ts";

const PATHS = { answer: "h", events: "e", watch: "w" } as const;
export type Purpose = keyof typeof PATHS;

export interface Link {
  sessionId: string;
  /** The safe point of an answer link; for the others, the session's nonce, since an erased id can come again. */
  subject: string;
  expiresAt: number;
}

/** The purpose is signed but not written in the token, so a token is worthless on any other path. */
export function signLink(keyring: Keyring, purpose: Purpose, link: Link): string {
  const claim = [link.sessionId, link.subject, Math.ceil(link.expiresAt / 1000).toString(36)].join(".");
  return `/${PATHS[purpose]}/${claim}.${keyring.sign(`${purpose}.${claim}`)}`;
}

export function readLink(keyring: Keyring, purpose: Purpose, token: string, { mayBeExpired = false } = {}): Link {
  const cut = token.lastIndexOf(".");
  const claim = token.slice(0, cut);
  if (!keyring.verify(`${purpose}.${claim}`, token.slice(cut + 1))) {
    throw new Refusal("not_found", "This link is not valid. Check that all of it was copied.");
  }
  const [sessionId = "", subject = "", seconds = ""] = claim.split(".");
  const expiresAt = Number.parseInt(seconds, 36) * 1000;
  if (!mayBeExpired && Date.now() >= expiresAt) throw new Refusal("link_expired", "This link has expired.");
  return { sessionId, subject, expiresAt };
}
