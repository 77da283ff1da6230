// The value of a scoped key: a prefix by which scanners know it, a mark of its owner, and 256 random bits.
import { createHash, randomBytes } from "node:crypto";

/** A value cannot be guessed, so a quick hash without a salt is enough. */
export const hashKeyValue = (value: string) => createHash("sha256").update(value).digest("hex");

const prefixOf = (owner: string) => `belay_${hashKeyValue(owner).slice(0, 12)}_`;

export const makeKeyValue = (owner: string) => prefixOf(owner) + randomBytes(32).toString("hex");

export const isKeyValueOf = (owner: string, value: string) => value.startsWith(prefixOf(owner));
