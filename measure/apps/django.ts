// Django's admin from Debian, on SQLite. A job changes the user whose name is the marker.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { type App, callApp, KNOWN, PASSWORD, querySqlite, USER } from "./app.ts";
import { installOnce, locate, unpackDebs } from "./install.ts";
import { findFreePort, makeFolder, runProgram, startServer } from "./processes.ts";

const SEED = `
from django.contrib.auth.models import Group, User
from django.core.management import call_command
from django.db import connection
connection.cursor().execute("PRAGMA journal_mode = WAL")
call_command("migrate", verbosity=0)
User.objects.create_superuser("${USER}", "ops@example.test", "${PASSWORD}")
User.objects.create(username="accounts", last_name="${KNOWN.text}")
Group.objects.bulk_create([Group(name="Finance"), Group(name="Sales")])`;

/** Otherwise one of two saves at once can get a 500, since SQLite does not let a reader wait to become the writer. */
const WAIT_FOR_LOCK = `
from django.db.backends.sqlite3.base import DatabaseWrapper
DatabaseWrapper._start_transaction_under_autocommit = lambda self: self.cursor().execute("BEGIN IMMEDIATE")`;

const ADD_USER = `
  INSERT INTO auth_user (username, password, first_name, last_name, email, is_superuser, is_staff, is_active, date_joined)
  VALUES (?, '!', 'Ana', 'Berg', 'ana@example.test', 0, 0, 1, '2026-01-05 09:00:00') RETURNING id`;

const FIND = `
  SELECT count(*) AS writes, total(is_active) AS partial
  FROM django_admin_log JOIN auth_user ON auth_user.id = object_id WHERE username = ?`;

const CONTENT = [
  "SELECT username, first_name, last_name, email, is_superuser, is_staff, is_active FROM auth_user",
  "SELECT * FROM auth_group",
  "SELECT * FROM django_admin_log",
];

export interface Django extends App {
  query(statement: string, ...values: string[]): ReturnType<typeof querySqlite>;
}

export async function startDjango(): Promise<Django> {
  const root = await installOnce("django", (folder) => unpackDebs(folder, ["python3-django"]));
  const python = locate(root, "/usr/bin/python3");
  const cwd = makeFolder("django");
  const options = { cwd, env: { ...process.env, PYTHONPATH: join(root, "usr/lib/python3/dist-packages") } };
  await runProgram(python, ["-m", "django", "startproject", "office", "."], options);
  appendFileSync(join(cwd, "office/settings.py"), WAIT_FOR_LOCK);
  await runProgram(python, ["manage.py", "shell", "--command", SEED], options);
  const host = `127.0.0.1:${await findFreePort()}`;
  const url = `http://${host}`;
  const probe = () => callApp(`${url}/admin/login/`);
  await startServer(python, ["manage.py", "runserver", "--noreload", host], { ...options, probe });
  const query = (statement: string, ...values: string[]) => querySqlite(join(cwd, "db.sqlite3"), statement, ...values);
  return {
    url,
    query,
    prepare: async (marker) => `${url}/admin/auth/user/${query(ADD_USER, marker)[0].id}/change/`,
    async find(marker) {
      const [{ writes, partial }] = query(FIND, marker);
      return { writes: Number(writes), partial: Number(partial) };
    },
    readContent: async () => JSON.stringify(CONTENT.map((statement) => query(statement))),
  };
}
