import { createHash } from "node:crypto";

/** Stored writes and approvals hold these, so the recipe is permanent. */
export function hashOf(...values: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(values)).digest("base64url").slice(0, 22);
}
