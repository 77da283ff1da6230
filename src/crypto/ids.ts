import { createHash, randomBytes } from "node:crypto";

export function randomId(prefix: string): string {
  return `${prefix}_${randomBytes(12).toString("hex")}`;
}

/** The same for equal JSON values, whatever the order of their keys. */
export function hashJson(value: unknown): string {
  const text = JSON.stringify(value, (_, part) =>
    part && typeof part === "object" && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}

export function isSame(one: unknown, other: unknown): boolean {
  return hashJson([one]) === hashJson([other]);
}
