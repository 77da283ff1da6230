// What the real applications have in common.
import { DatabaseSync } from "node:sqlite";

export const USER = "ops";
export const PASSWORD = "Corr3ct-horse-9";
/** Each application holds this text somewhere, for a session to find by its start. */
export const KNOWN = { start: "Invoice INV-", text: "Invoice INV-4711" };

/** What a database holds of one job. */
export interface Found {
  writes: number;
  /** Those of them that lack a part of the job, such as an issue without its label. */
  partial: number;
}

export interface App {
  url: string;
  /** Makes what the job with this marker works on, and returns the address at which that job starts. */
  prepare(marker: string): Promise<string>;
  find(marker: string): Promise<Found>;
  /** All that its users would call the content. Sessions, locks and preferences are no part of it. */
  readContent(): Promise<string>;
}

export async function callApp(url: string, body?: object, headers: Record<string, string> = {}): Promise<string> {
  const init = body && { method: "POST", body: JSON.stringify(body) };
  const reply = await fetch(url, { ...init, headers: { "content-type": "application/json", ...headers } });
  const text = await reply.text();
  if (!reply.ok) throw new Error(`${url} answered ${reply.status}: ${text.slice(0, 300)}`);
  return text;
}

export function querySqlite(file: string, statement: string, ...values: string[]) {
  const database = new DatabaseSync(file, { timeout: 10_000 });
  try {
    return database.prepare(statement).all(...values);
  } finally {
    database.close();
  }
}
