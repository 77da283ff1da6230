import { HOTP, Secret } from "otpauth";
import { sleep } from "../../../agent/index.ts";
import { hashJson } from "../../../crypto/ids.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { Totp } from "../../../protocol/totp.ts";
import type { CodeClaim } from "../../stored-secrets.ts";

/** A code needs this share of its time left, to be typed and sent before it expires. */
const SHARE_NEEDED = 1 / 4;

/** Gives a code that is good now and that nobody else has been given, and waits for the next if it must. */
export async function takeCode(
  { seed, digits, period, algorithm }: Totp,
  claim: (claim: CodeClaim) => Promise<boolean>,
  signal: AbortSignal,
): Promise<string> {
  const secret = Secret.fromBase32(seed);
  const periodMs = period * 1000;
  const deadline = Date.now() + LIMITS.code_wait_seconds * 1000;
  for (;;) {
    const counter = Math.floor(Date.now() / periodMs);
    const [from, until] = [counter * periodMs, (counter + 1) * periodMs];
    const isFresh = () => until - Date.now() >= periodMs * SHARE_NEEDED;
    if (isFresh() && (await claim({ seedHash: hashJson(secret.hex), from, until })) && isFresh()) {
      return HOTP.generate({ secret, algorithm, digits, counter });
    }
    if (until > deadline) {
      throw new Error(
        `Other sessions took every one-time code of this secret for ${LIMITS.code_wait_seconds} s. Run fewer at once, or sign in once and share a profile.`,
      );
    }
    await sleep(Math.max(1, until - Date.now()), signal);
  }
}
