import { z } from "zod";
import { toWebUrl } from "./addresses.ts";

const Cookie = z.object({
  name: z.string(),
  value: z.string(),
  domain: z.string().trim().min(1),
  path: z.string().startsWith("/").default("/"),
  expires: z.number().default(-1).describe("Seconds since 1970, or -1 for a session cookie."),
  httpOnly: z.boolean().default(false),
  secure: z.boolean().default(false),
  sameSite: z.enum(["Strict", "Lax", "None"]).optional(),
  partitionKey: z.string().optional(),
  _crHasCrossSiteAncestor: z.boolean().optional(),
});

const keyPath = { keyPath: z.string().optional(), keyPathArray: z.array(z.string()).optional() };

/** Keys and values that are not plain JSON stand in `keyEncoded` and `valueEncoded`. */
const StoredRecord = z.object({
  key: z.unknown().optional(),
  keyEncoded: z.unknown().optional(),
  value: z.unknown().optional(),
  valueEncoded: z.unknown().optional(),
});

const Database = z.object({
  name: z.string(),
  version: z.int().min(1),
  stores: z.array(
    z.object({
      name: z.string(),
      autoIncrement: z.boolean(),
      ...keyPath,
      records: z.array(StoredRecord),
      indexes: z.array(z.object({ name: z.string(), ...keyPath, multiEntry: z.boolean(), unique: z.boolean() })),
    }),
  ),
});

const Items = z.array(z.object({ name: z.string(), value: z.string() }));

const Origin = z.object({
  origin: z
    .string()
    .refine(toWebUrl, { message: "must be an http or https origin", abort: true })
    .overwrite((typed) => toWebUrl(typed)?.origin ?? typed),
  localStorage: Items.default([]),
  sessionStorage: Items.optional().describe("Belay's own field, which Playwright passes over."),
  indexedDB: z.array(Database).optional(),
});

/** A saved login, in the form of Playwright's `storageState`. Fields that later Playwrights add are dropped. */
export const StorageState = z.object({ cookies: z.array(Cookie), origins: z.array(Origin).default([]) });
export type StorageState = z.output<typeof StorageState>;
