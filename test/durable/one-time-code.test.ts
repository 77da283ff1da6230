import { afterEach, expect, it, vi } from "vitest";
import { takeCode } from "../../src/durable/session/secrets/one-time-code.ts";
import { createCodeRedactor } from "../../src/durable/session/secrets/redaction.ts";
import { readTotp, type Totp } from "../../src/protocol/totp.ts";

/** The keys of RFC 6238's examples: "1234567890" over and over, to 20 and to 32 bytes. */
const SEED = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";
const LONG_SEED = `${SEED}GEZDGNBVGY3TQOJQGEZA====`;

afterEach(() => void vi.useRealTimers());

/** The code, and the second at which it was given. */
async function takeAt(second: number, typed: string, claim = async () => true) {
  vi.useFakeTimers({ now: second * 1000 });
  const taking = takeCode(readTotp(typed) as Totp, claim, new AbortController().signal).then(
    (code) => [code, Date.now() / 1000],
    (error) => error.message,
  );
  await vi.runAllTimersAsync();
  return taking;
}

it("makes the codes of RFC 6238 from a key as people paste it", async () => {
  expect(await takeAt(30, ` ${SEED.toLowerCase().replace(/.{4}/g, "$& ")}\n`)).toEqual(["287082", 30]);
  const address = `otpauth://TOTP/Shop:ann?secret=${encodeURIComponent(LONG_SEED)}&algorithm=sha256&digits=8&period=60`;
  expect(await takeAt(60, address)).toEqual(["46119246", 60]);
});

it("waits for the next code if this one is about to expire or is taken, and not for ever", async () => {
  expect(await takeAt(27, SEED)).toEqual(["287082", 30]);
  expect(await takeAt(1, SEED, async () => Date.now() >= 30_000)).toEqual(["287082", 30]);
  expect(await takeAt(1, SEED, async () => false)).toContain("Other sessions took every one-time code");
});

it.each([
  ["123456", "base32"],
  [`${SEED}1`, "base32"],
  [`otpauth://hotp/a?secret=${SEED}&counter=1`, "no hotp"],
  ["otpauth://totp/a?issuer=b", 'parameter "secret"'],
  [`otpauth://totp/a?secret=${SEED}&digits=4`, "digits"],
  [`otpauth://totp/a?secret=${SEED}&period=0`, "period"],
  [`otpauth://totp/a?secret=${SEED}&algorithm=MD5`, "algorithm"],
  ["otpauth-migration://offline?data=abc", "export"],
])("refuses the key %s", (typed, cause) => {
  expect(readTotp(typed)).toEqual({ fault: expect.stringContaining(cause) });
});

it("masks a code in groups and in a URL, but not within a longer number", () => {
  const redact = createCodeRedactor([{ code: "287082", mask: "X" }]);
  expect(redact("287 082, %22287082%22, a287082, 12870821")).toBe("X, %22X%22, aX, 12870821");
});
