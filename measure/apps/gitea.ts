// Gitea from conda-forge, on SQLite. A job opens an issue whose title is the marker, with a label.
import { chownSync, copyFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type App, callApp, KNOWN, PASSWORD, querySqlite, USER } from "./app.ts";
import { installOnce } from "./install.ts";
import { findFreePort, makeFolder, runProgram, startServer } from "./processes.ts";

/** Gitea refuses to run as root, so root runs it as nobody. */
const NOBODY = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

const FIND = `
  SELECT count(*) AS writes, total(id NOT IN (SELECT issue_id FROM issue_label)) AS partial FROM issue WHERE name = ?`;
const CONTENT = ["issue", "issue_label", "label", "comment"].map((table) => `SELECT * FROM ${table}`);

const writeSettings = (folder: string, port: number) => `WORK_PATH = ${folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 10000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
`;

/** The program holds its own pages and scripts, so it is all that the cache keeps. */
async function install(folder: string): Promise<void> {
  const prefix = join(folder, "environment");
  const channel = ["--override-channels", "--channel", "conda-forge"];
  await runProgram("micromamba", ["create", "--yes", "--quiet", "--no-deps", "--prefix", prefix, ...channel, "gitea"]);
  copyFileSync(join(prefix, "bin/gitea"), join(folder, "gitea"));
  rmSync(prefix, { recursive: true });
}

export async function startGitea(): Promise<App> {
  const installed = await installOnce("gitea", install);
  const cwd = makeFolder("gitea");
  const port = await findFreePort();
  const url = `http://127.0.0.1:${port}`;
  // The cache may lie in a home folder that only its owner can enter.
  const [program, settings] = [join(cwd, "gitea"), join(cwd, "app.ini")];
  copyFileSync(join(installed, "gitea"), program);
  writeFileSync(settings, writeSettings(cwd, port));
  if (NOBODY) for (const path of [cwd, settings]) chownSync(path, NOBODY.uid, NOBODY.gid);
  const options = { cwd, ...NOBODY, env: { PATH: process.env.PATH, HOME: cwd, USER: "gitea" } };
  const gitea = (...args: string[]) => runProgram(program, ["--config", settings, ...args], options);
  await gitea("migrate");
  const account = ["--username", USER, "--password", PASSWORD, "--email", "ops@example.test"];
  await gitea("admin", "user", "create", ...account, "--admin", "--must-change-password=false");
  const probe = () => callApp(`${url}/api/healthz`);
  await startServer(program, ["--config", settings, "web"], { ...options, probe });

  const authorization = `Basic ${btoa(`${USER}:${PASSWORD}`)}`;
  const add = (path: string, body: object) => callApp(`${url}/api/v1${path}`, body, { authorization });
  await add("/user/repos", { name: "invoices", private: true });
  for (const name of ["disputed", "paid", "urgent"]) {
    await add(`/repos/${USER}/invoices/labels`, { name, color: "#cc3300" });
  }
  await add(`/repos/${USER}/invoices/issues`, { title: KNOWN.text });
  const query = (statement: string, ...values: string[]) => querySqlite(join(cwd, "gitea.db"), statement, ...values);
  return {
    url,
    prepare: async () => `${url}/${USER}/invoices/issues/new`,
    async find(marker) {
      const [{ writes, partial }] = query(FIND, marker);
      return { writes: Number(writes), partial: Number(partial) };
    },
    readContent: async () => JSON.stringify(CONTENT.map((statement) => query(statement))),
  };
}
