import { Buffer } from "node:buffer";
import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes, timingSafeEqual } from "node:crypto";
import { Refusal } from "../protocol/errors.ts";

// Sealed bytes: format (1 byte), key id (4), nonce (12), AES-256-GCM ciphertext, tag (16).
const FORMAT = 1;
const LABEL_BYTES = 5;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

function deriveKeys(secret: string) {
  const derive = (use: string, bytes: number) => Buffer.from(hkdfSync("sha256", secret, "belay", use, bytes));
  const label = Buffer.concat([Buffer.of(FORMAT), derive("id", LABEL_BYTES - 1)]);
  return { label, sealing: derive("seal", 32), signing: derive("sign", 32) };
}
type Keys = ReturnType<typeof deriveKeys>;

function signWith(keys: Keys, text: string): string {
  return createHmac("sha256", keys.signing).update(text).digest("base64url");
}

export class UnknownSecret extends Refusal {
  constructor() {
    super("misconfigured", "This was stored under another BELAY_SECRET. Add that to BELAY_OLD_SECRETS.");
  }
}

/** Seals and signs with the current secret, and still accepts the old ones. Synchronous, to fit in a transaction. */
export class Keyring {
  readonly #current: Keys;
  readonly #all: Keys[];

  constructor(secret: string, oldSecrets: string[] = []) {
    this.#current = deriveKeys(secret);
    this.#all = [this.#current, ...oldSecrets.map(deriveKeys)];
  }

  /** How the sealed bytes begin that it can open, in upper-case hex. These tell nothing of the secrets. */
  get prefixes(): string[] {
    return this.#all.map(({ label }) => label.toString("hex").toUpperCase());
  }

  seal(plain: Uint8Array): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv("aes-256-gcm", this.#current.sealing, nonce);
    return Buffer.concat([this.#current.label, nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  open(sealed: Uint8Array): Buffer {
    const keys = this.#all.find(({ label }) => label.equals(sealed.subarray(0, LABEL_BYTES)));
    if (!keys) throw new UnknownSecret();
    const start = LABEL_BYTES + NONCE_BYTES;
    const decipher = createDecipheriv("aes-256-gcm", keys.sealing, sealed.subarray(LABEL_BYTES, start));
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(sealed.subarray(start, -TAG_BYTES)), decipher.final()]);
  }

  sign(text: string): string {
    return signWith(this.#current, text);
  }

  verify(text: string, signature: string): boolean {
    return this.#all.some((keys) => isSameText(signWith(keys, text), signature));
  }
}

/** Compares in constant time, so that a guess learns nothing from how long it took. */
export function isSameText(known: string, guess: string): boolean {
  const [a, b] = [Buffer.from(known), Buffer.from(guess)];
  return a.length === b.length && timingSafeEqual(a, b);
}
