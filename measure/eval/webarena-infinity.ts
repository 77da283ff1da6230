// Takes the tasks, the applications and the verifiers from a checkout of WebArena-Infinity.
import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { Task } from "./task.ts";

/** An application's server binds every interface. This runs it on a free port of loopback, and prints that port. */
const SERVE = `
import runpy, socketserver
bind = socketserver.TCPServer.server_bind
def bind_loopback(server):
    server.server_address = ("127.0.0.1", 0)
    bind(server)
    print(server.server_address[1], flush=True)
socketserver.TCPServer.server_bind = bind_loopback
runpy.run_path("server.py", run_name="__main__")`;
const VERIFY = `import json, runpy, sys; print(json.dumps(runpy.run_path(sys.argv[1])["verify"](sys.argv[2])))`;
/** The server would also hand out the verifiers, the tasks and the whole state. */
const WITHHELD = /\.(py|md)$|tasks|^\/api\/state$/i;

async function startApp(python: string, cwd: string) {
  const server = spawn(python, ["-B", "-c", SERVE], { cwd, stdio: ["ignore", "pipe", "ignore"] });
  const stop = () => void server.kill();
  process.once("exit", stop);
  const [port] = await Promise.race([
    once(createInterface(server.stdout), "line"),
    once(server, "exit").then(() => []),
  ]);
  if (!/^\d+$/.test(port)) throw new Error(`The server of ${cwd} did not start.`);
  return { url: `http://127.0.0.1:${port}`, stop: () => process.off("exit", stop) && stop() };
}

function toTask(python: string, cwd: string, name: string, { instruction, verify }): Task {
  let app: Awaited<ReturnType<typeof startApp>>;
  return {
    name,
    task: instruction,
    async prepare() {
      // Before any token is spent.
      const { status, stderr } = spawnSync(python, ["-B", verify], { cwd, encoding: "utf8" });
      if (status !== 0)
        throw new Error(`${python} cannot load the verifier (${stderr.trim().split("\n").at(-1)}). See --python.`);
      app = await startApp(python, cwd);
      return app.stop;
    },
    async site(request) {
      const { pathname, search } = new URL(request.url);
      const isRead = request.method === "GET";
      if (isRead && WITHHELD.test(decodeURIComponent(pathname))) return undefined;
      return fetch(app.url + pathname + search, {
        method: request.method,
        body: isRead ? null : await request.bytes(),
      });
    },
    async findFault() {
      const { stdout } = await promisify(execFile)(python, ["-B", "-c", VERIFY, verify, app.url], { cwd });
      const [hasPassed, message] = JSON.parse(stdout.trim().split("\n").at(-1));
      return hasPassed ? undefined : String(message);
    },
  };
}

/** A task's name is its application's and its id, as in `gmail/task_h1`. */
export function loadWebArenaInfinity(folder: string, python: string): Task[] {
  const apps = resolve(folder, "apps");
  const listOf = (app: string) => join(apps, app, "real-tasks.json");
  const names = existsSync(apps) ? readdirSync(apps).filter((app) => existsSync(listOf(app))) : [];
  if (names.length === 0)
    throw new Error(`${folder} is not a checkout of WebArena-Infinity: it has no apps/*/real-tasks.json.`);
  if (spawnSync(python, ["--version"]).status !== 0) {
    throw new Error(`The suite needs Python, and ${python} does not run. Name one with --python.`);
  }
  return names
    .sort()
    .flatMap((app) =>
      JSON.parse(readFileSync(listOf(app), "utf8")).map((task) =>
        toTask(python, join(apps, app), `${app}/${task.id}`, task),
      ),
    );
}
