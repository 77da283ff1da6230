import { z } from "zod";
import { Domains } from "./addresses.ts";
import { LIMITS } from "./limits.ts";
import { readTotp } from "./totp.ts";

export const StoredName = z
  .string()
  .trim()
  .regex(/^\w[\w.@-]{0,99}$/, "must be 1 to 100 letters, digits or _ . @ -");

const Value = z.string().min(1).max(LIMITS.secret_chars);
const Seed = z
  .string()
  .max(LIMITS.secret_chars)
  .superRefine((typed, context) => {
    const totp = readTotp(typed);
    if ("fault" in totp) context.addIssue({ code: "custom", message: totp.fault });
  })
  .describe("The key of an authenticator app, in base32 or as an otpauth:// address. A fill enters its current code.");

/** One object with optional fields, since a union could not say which field is wrong. */
function checkForm(forms: string[]) {
  return (secret: Record<string, unknown>, context: z.RefinementCtx): void => {
    const refuse = (message: string, ...path: string[]) => context.addIssue({ code: "custom", message, path });
    const given = forms.filter((form) => secret[form] !== undefined);
    if (given.length === 0) refuse(`required, unless ${forms.slice(1).join(" or ")} is given`, "value");
    else if (given.length > 1) refuse(`must have only one of ${given.join(" and ")}`);
    else if (given[0] !== "stored" && !secret.domains) refuse("required", "domains");
    else if (given[0] === "stored" && secret.domains)
      refuse("must be left out: a stored secret has its own", "domains");
  };
}

const own = { value: Value.optional(), totp: Seed.optional() };

/** The body of `PUT /v1/secrets/:name`. */
export const SecretBody = z.strictObject({ ...own, domains: Domains }).superRefine(checkForm(["value", "totp"]));
export type SecretBody = z.infer<typeof SecretBody>;

/** An entry of a request's `secrets`: `{value, domains}`, `{totp, domains}` or `{stored}`. */
export const Secret = z
  .strictObject({
    ...own,
    domains: Domains.optional(),
    stored: StoredName.optional().describe("The name of a stored secret, in place of the others."),
  })
  .superRefine(checkForm(["value", "totp", "stored"]));
export type Secret = z.infer<typeof Secret>;

const Outline = z.object({ type: z.enum(["value", "totp"]), domains: z.array(z.string()) });

export const SecretInfo = Outline.extend({ name: z.string(), updated_at: z.iso.datetime() });
export type SecretInfo = z.infer<typeof SecretInfo>;

export const SecretList = z.object({ secrets: z.array(SecretInfo) });

/** A request's `secrets` as a reply shows them. Sent back as they are, those that had a value are refused. */
export const ShownSecrets = z.record(z.string(), z.union([Outline, z.object({ stored: z.string() })]));
export type ShownSecrets = z.infer<typeof ShownSecrets>;

export function outlineSecret({ totp, domains = [] }: Secret): z.infer<typeof Outline> {
  return { type: totp === undefined ? "value" : "totp", domains };
}

export function showSecrets(secrets: Record<string, Secret>): ShownSecrets {
  const show = (secret: Secret) => (secret.stored ? { stored: secret.stored } : outlineSecret(secret));
  return Object.fromEntries(Object.entries(secrets).map(([name, secret]) => [name, show(secret)]));
}
