import { expect, it } from "vitest";
import { Keyring } from "../../src/crypto/keyring.ts";
import { readLink, signLink } from "../../src/crypto/links.ts";

const [old, current] = ["a".repeat(32), "b".repeat(32)];
const link = { sessionId: "ses_1", subject: "sp_1", expiresAt: 4_000_000_000_000 };
const tokenOf = (keyring, given = link) => signLink(keyring, "answer", given).slice("/h/".length);

it("opens what it sealed, and nothing with a changed bit", () => {
  const keyring = new Keyring(current);
  const sealed = keyring.seal(Buffer.from("cookie"));
  expect(keyring.open(sealed).toString()).toBe("cookie");
  expect(keyring.seal(Buffer.from("cookie"))).not.toEqual(sealed);
  for (const at of sealed.keys())
    expect(() => keyring.open(sealed.map((byte, index) => (index === at ? byte ^ 1 : byte)))).toThrow();
});

it("accepts data and links of an old secret only while it is listed", () => {
  const [sealed, token] = [new Keyring(old).seal(Buffer.from("x")), tokenOf(new Keyring(old))];
  expect(new Keyring(current, [old]).open(sealed).toString()).toBe("x");
  expect(readLink(new Keyring(current, [old]), "answer", token)).toEqual(link);
  expect(() => new Keyring(current).open(sealed)).toThrow(/BELAY_OLD_SECRETS/);
  expect(() => readLink(new Keyring(current), "answer", token)).toThrow(/not valid/);
});

it("refuses a link past its expiry", () => {
  const keyring = new Keyring(current);
  expect(() => readLink(keyring, "answer", tokenOf(keyring, { ...link, expiresAt: Date.now() - 1000 }))).toThrow(
    /expired/,
  );
});
