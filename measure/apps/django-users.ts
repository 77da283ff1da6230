// A batch on Django's admin: each row gives one user a new address. Django's own tables judge it.
import type { Batch } from "../../src/protocol/batches.ts";
import type { Service } from "../../test/support/service.ts";
import { PASSWORD, USER } from "./app.ts";
import type { Django } from "./django.ts";

export interface Change {
  username: string;
  email: string;
}

const CODE = `
await navigate({ url: USERS + "?q=" + encodeURIComponent(input.username) });
if (await exists({ on: { role: "button", name: "Log in" } })) {
  await fill({ on: { role: "textbox", name: "Username:" }, value: "${USER}" });
  await fill({ on: { role: "textbox", name: "Password:" }, value: "{{secret:PASSWORD}}" });
  await click({ on: { role: "button", name: "Log in" } });
}
await click({ on: { role: "link", name: input.username } });
await fill({ on: { role: "textbox", name: "Email address:" }, value: input.email });
await click({ on: { role: "button", name: "Save" } });
if (!(await text({})).includes("was changed successfully")) throw new Error("Django did not confirm the change.");`;

export const usersUrlOf = (django: Django) => `${django.url}/admin/auth/user/`;

export async function callService(service: Service, method: string, path: string, sent?: unknown) {
  const { status, body } = await service.api(method, path, sent);
  if (status >= 400) throw new Error(`${method} ${path} answered ${status}: ${JSON.stringify(body)}`);
  return body;
}

/** Adds the users, each with a namesake that a search finds too and that must stay as it is. */
export async function addUsers(django: Django, prefix: string, count: number): Promise<Change[]> {
  const names = Array.from({ length: count }, (_, index) => `${prefix}${String(index).padStart(5, "0")}`);
  for (const name of names) for (const added of [`${name}.old`, name]) await django.prepare(added);
  return names.map((username) => ({ username, email: `${username}@new.example` }));
}

/** Saves the routine with a profile that is not signed in, uploads the changes as CSV, and starts the batch. */
export async function startBatch(
  service: Service,
  django: Django,
  changes: Change[],
  concurrency: number,
): Promise<Batch> {
  const name = `new-address-${changes[0].username}`;
  await callService(service, "PUT", `/v1/routines/${name}`, {
    code: `const USERS = ${JSON.stringify(usersUrlOf(django))};${CODE}`,
    input_schema: {
      type: "object",
      properties: { username: { type: "string" }, email: { type: "string" } },
      required: ["username", "email"],
    },
    secrets: { PASSWORD: { value: PASSWORD, domains: [new URL(django.url).hostname] } },
    profile: name,
    learn: "off",
  });
  const csv = ["username,email", ...changes.map(({ username, email }) => `${username},${email}`)].join("\r\n");
  const file = await callService(service, "POST", "/v1/files?name=users.csv", csv);
  return callService(service, "POST", "/v1/batches", { routine: name, file: file.id, concurrency });
}

/** Notes the tables as they are. The function that it returns says what has happened to them since. */
export function watchUsers(django: Django, changes: Change[]) {
  const readUsers = () => django.query("SELECT * FROM auth_user").map(({ last_login: _, ...user }) => user);
  const count = (table: string) => Number(django.query(`SELECT count(*) AS count FROM ${table}`)[0].count);
  const before = { users: readUsers(), entries: count("django_admin_log"), signIns: count("django_session") };
  const wanted = new Map(changes.map(({ username, email }) => [username, email]));
  const log = `SELECT username FROM django_admin_log LEFT JOIN auth_user ON auth_user.id = object_id
               ORDER BY django_admin_log.id LIMIT -1 OFFSET ${before.entries}`;
  return {
    countEntries: () => count("django_admin_log") - before.entries,
    read() {
      const logged = django.query(log).map(({ username }) => String(username));
      const now = new Map(readUsers().map((user) => [user.id, JSON.stringify(user)]));
      const [done, wronged] = [new Set<string>(), new Set(logged.filter((name) => !wanted.has(name)))];
      for (const user of before.users) {
        const [name, stored] = [String(user.username), now.get(user.id)];
        if (wanted.has(name) && stored === JSON.stringify({ ...user, email: wanted.get(name) })) done.add(name);
        else if (stored !== JSON.stringify(user)) wronged.add(name);
        now.delete(user.id);
      }
      return {
        done,
        twice: [...new Set(logged.filter((name, index) => logged.indexOf(name) < index))],
        /** Changed in any way that no row asked for, or added. */
        wronged: [...wronged, ...now.values()],
        signIns: count("django_session") - before.signIns,
      };
    },
  };
}
