import { z } from "zod";
import { UrlPattern } from "./addresses.ts";
import { LIMITS } from "./limits.ts";

/** Stands for the method of a message over a WebSocket, in rules and in the list of writes. */
export const SOCKET_METHOD = "WS";

const COMMON_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", SOCKET_METHOD];
const METHODS = new Set([
  ...COMMON_METHODS,
  ...`HEAD OPTIONS QUERY PURGE LINK UNLINK MERGE PROPFIND PROPPATCH MKCOL MKCALENDAR COPY MOVE LOCK UNLOCK REPORT SEARCH
      ACL BIND REBIND UNBIND CHECKIN CHECKOUT UNCHECKOUT LABEL UPDATE MKACTIVITY MKWORKSPACE ORDERPATCH`.split(/\s+/),
]);

const NamePattern = z
  .string()
  .trim()
  .min(1)
  .max(LIMITS.pattern_chars)
  .refine((pattern) => !/^\^|^\/.+\/i?$/.test(pattern), "must not be a regular expression; * is any run of characters");

const conditions = {
  action: NamePattern.optional().describe("The name of the button or link that was pressed, in any letter case."),
  page: UrlPattern.optional().describe("The address of the page."),
  url: UrlPattern.optional().describe("The address of the request. * is any run of characters."),
  operation: NamePattern.optional().describe("A GraphQL field, a JSON-RPC method, or the value of action=."),
  method: z
    .string()
    .trim()
    .toUpperCase()
    .refine((method) => METHODS.has(method), `must be one HTTP method: ${COMMON_METHODS.join(", ")} or a rarer one`)
    .optional(),
};

const hasCondition = z.refine<object>(
  (rule) => Object.keys(conditions).some((name) => Reflect.get(rule, name) !== undefined),
  `must have at least one of ${Object.keys(conditions).join(", ")}`,
);

/** All that a rule has must match. */
export const AllowRule = z.strictObject(conditions).check(hasCondition);
export type Rule = z.infer<typeof AllowRule>;

export const ApprovalRule = z
  .strictObject({
    ...conditions,
    ignore_fields: z.array(z.string().trim().min(1).max(LIMITS.name_chars)).max(LIMITS.fields).default([]),
  })
  .check(hasCondition);
export type ApprovalRule = z.infer<typeof ApprovalRule>;
