// How the browser presents itself to sites.
import { z } from "zod";
import { LIMITS } from "./limits.ts";
import { PLACEHOLDER } from "./placeholders.ts";

/** A name that `Intl` knows, in the spelling that it gives. */
function intlName(toName: (typed: string) => string | undefined, message: string) {
  const find = (typed: string) => {
    try {
      return toName(typed);
    } catch {
      return undefined;
    }
  };
  return z
    .string()
    .trim()
    .max(100)
    .refine(find, message)
    .overwrite((typed) => find(typed) ?? typed);
}

const Locale = intlName(
  // As a shell writes it too: de_DE.UTF-8.
  (typed) => Intl.DateTimeFormat.supportedLocalesOf(typed.replace(/\..*/, "").replaceAll("_", "-"))[0],
  'must be a language such as "de" or "de-CH"',
);

const TimeZone = intlName((typed) => {
  const { timeZone } = new Intl.DateTimeFormat("en", { timeZone: typed.replaceAll(" ", "_") }).resolvedOptions();
  return /^[+-]/.test(timeZone) ? undefined : timeZone;
}, 'must be the name of a time zone, such as "Europe/Rome"');

const HttpAuth = z.strictObject({
  username: z
    .string()
    .trim()
    .max(LIMITS.name_chars)
    .refine((name) => !name.replace(PLACEHOLDER, "").includes(":"), "cannot hold a colon"),
  password: z
    .string()
    .trim()
    .regex(
      new RegExp(`^${PLACEHOLDER.source}$`),
      "must be {{secret:NAME}}. Put the password in `secrets`, with the domains that may get it",
    ),
});

/** Fields of a create request. */
export const VISITOR = {
  locale: Locale.optional(),
  timezone: TimeZone.optional(),
  geolocation: z
    .strictObject({ latitude: z.number().min(-90).max(90), longitude: z.number().min(-180).max(180) })
    .optional(),
  ignore_https_errors: z.boolean().optional().describe("Accepts any certificate, as of your own staging site."),
  http_auth: HttpAuth.optional().describe("Answers HTTP authentication, on the domains of the password's secret."),
};
export type Visitor = z.output<z.ZodObject<typeof VISITOR>>;
