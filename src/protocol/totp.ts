// Reads the key of an authenticator app as people paste it. A fault never repeats any of the text.

export interface Totp {
  /** In base32: upper case, without spaces or padding. */
  seed: string;
  digits: number;
  /** How many seconds a code lasts. */
  period: number;
  algorithm: string;
}

/** 80 bits, the shortest key in use. Anything shorter is more likely a code, or half of a key. */
const MIN_SEED_CHARS = 16;
const MAX_PERIOD_SECONDS = 120;

export function readTotp(typed: string): Totp | { fault: string } {
  const text = typed.trim();
  const [, scheme, type, query] = /^(otpauth[\w-]*):\/\/(\w*)[^?]*\??(.*)$/is.exec(text) ?? [];
  if (scheme && scheme.toLowerCase() !== "otpauth") {
    return { fault: "must be one account's otpauth://totp/ address, and not an app's export" };
  }
  if (scheme && type?.toLowerCase() !== "totp") {
    return { fault: "must begin with otpauth://totp/, since only codes that follow the clock are supported (no hotp)" };
  }
  const given = new URLSearchParams(query?.replaceAll("&amp;", "&").toLowerCase());
  const seed = (scheme ? (given.get("secret") ?? "") : text).replace(/[\s-]|=+\s*$/g, "").toUpperCase();
  const digits = Number(given.get("digits") || 6);
  const period = Number(given.get("period") || 30);
  const algorithm = (given.get("algorithm") || "sha1").replace("-", "").toUpperCase();
  if (!/^[A-Z2-7]*$/.test(seed) || seed.length < MIN_SEED_CHARS) {
    const key = `the setup key, in base32: ${MIN_SEED_CHARS} or more of the letters A to Z and the digits 2 to 7`;
    return {
      fault: scheme ? `must have a parameter "secret" that is ${key}` : `must be an otpauth:// address or ${key}`,
    };
  }
  if (![6, 7, 8].includes(digits)) return { fault: "must have digits of 6, 7 or 8" };
  if (!Number.isInteger(period) || period < 1 || period > MAX_PERIOD_SECONDS) {
    return { fault: `must have a period of 1 to ${MAX_PERIOD_SECONDS} seconds` };
  }
  if (!["SHA1", "SHA256", "SHA512"].includes(algorithm)) {
    return { fault: "must have the algorithm SHA1, SHA256 or SHA512" };
  }
  return { seed, digits, period, algorithm };
}
