import { expect, it } from "vitest";
import { TypedSecrets } from "../../src/browser/input/typed-secrets.ts";
import { isSensitiveName } from "../../src/browser/sensitive.ts";

const GOODS = "ski_pass seasonPass.price passenger passport_country bypass pin_colour shipping card_type postcard_note";
const SECRETS =
  "password user[pass] newPass pass pwd card_number cardNumber ccnum payment.card.cvc cvv2 PIN sim_pin otp";

it.each(GOODS.split(" "))("shows %s", (name) => expect(isSensitiveName(name)).toBe(false));
it.each(SECRETS.split(" "))("masks %s", (name) => expect(isSensitiveName(name)).toBe(true));

it("hides a card that was typed into four fields with a slip, and a password whose last key was never read", async () => {
  const hidden = new Set();
  let values = [];
  const typed = new TypedSecrets(
    (value) => hidden.add(value),
    async () => values,
  );
  const press = (keys) => {
    for (const key of keys) typed.note({ type: "key", action: "down", key });
  };
  press([..."4012", "Tab", ..."8889", "Backspace", "8", "Tab", ..."8888", "Tab", ..."1881", "Tab", ..."hunter"]);
  values = ["hunter"];
  typed.readFields();
  await new Promise(setImmediate);
  press(["2", "Enter"]);
  expect([...hidden]).toEqual(expect.arrayContaining(["4012888888881881", "hunter2"]));
});
