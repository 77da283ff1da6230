// Which names and values stand for a password, a card or a code. The driver and the page share this.

const SENSITIVE = [
  /pass ?(w(or)?d|phrase|code)/,
  /\b(pwd|cvv|cvc|csc|cvn|otp|totp|ccnum|ccnumber|cardnumber|cardnum|cardno|creditcard)\b/,
  /\b(card|cc) (number|num|no|nr|code|security|verification)\b|\b(credit|debit) card$|\bsecurity code\b/,
  // A ski pass and a pin's colour are goods.
  /(^|\b(user|usr|login|admin|account|new|old|current|confirm|db|smtp|ftp|mail) )pass( confirm(ation)?)?$/,
  /\bpin( (code|number))?$/,
];

/** Goes by whole words, in any spelling such as card_number, cardNumber or "Card number". */
export function isSensitiveName(name: string): boolean {
  const words = name
    .replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, " ")
    .toLowerCase()
    .replace(/[^\p{L}]+/gu, " ")
    .trim();
  return SENSITIVE.some((pattern) => pattern.test(words));
}

/** By its length, its first digit and Luhn's check. One in ten other numbers of that shape passes too. */
export function isCardNumber(value: string): boolean {
  const digits = value.replace(/[\s-]/g, "");
  if (!/^[2-6]\d{13,18}$/.test(digits)) return false;
  const weighed = [...digits].reverse().map((digit, at) => Number(digit) * (1 + (at % 2)));
  return weighed.reduce((sum, one) => sum + (one > 9 ? one - 9 : one), 0) % 10 === 0;
}
