import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { ACTING_TASKS } from "../../measure/eval/acting-tasks.ts";
import { READING_TASKS } from "../../measure/eval/reading-tasks.ts";
import { call, findRef, startFakeModel } from "../support/fake-models.ts";

const MAIN = join(import.meta.dirname, "../../measure/eval/main.ts");

function makeFolder() {
  const folder = mkdtempSync(join(tmpdir(), "eval-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** In an empty folder and with empty keys, so that no real provider is reached. */
function evaluate(args, settings = {}) {
  const none = { ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "", GEMINI_API_KEY: "", DEFAULT_MODEL: "" };
  const options = { cwd: makeFolder(), env: { ...process.env, ...none, ...settings } };
  return promisify(execFile)(process.execPath, [MAIN, ...args], options).catch((error) => error);
}

it("passes no task on the model's word alone", () => {
  const result = { success: true, message: "Done!", data: { answer: 0 } };
  for (const requests of [[], [{ method: "POST", path: "/submit", body: "wrong=1" }]]) {
    const passed = [...ACTING_TASKS, ...READING_TASKS].filter((task) => !task.findFault({ requests, result }));
    expect(passed).toEqual([]);
  }
});

it("reports outcomes and the use of each tool, and shows what a denied tool costs", async () => {
  const { stdout } = await evaluate(["--model", "script", "--deny-tools", "Upload", "login-with-code", "upload"]);
  expect(stdout).toContain("| login-with-code | passed | 7 |");
  expect(stdout).toContain("| upload | failed: script_failed |");
  expect(stdout).toContain("| All | 1 of 2 passed |");
  expect(stdout).toContain("| fill | 3 | 0 | 1 |");
});

it("judges a MiniWoB++ page by its own reward", async () => {
  const folder = makeFolder();
  const core = `var WOB_RAW_REWARD_GLOBAL; Math.seedrandom = () => {};
    var core = { startEpisodeReal() {}, endEpisode(reward) { WOB_RAW_REWARD_GLOBAL = reward } }`;
  const page = (reward) =>
    `<script src=../core/core.js></script><button onclick="core.endEpisode(${reward})">Go</button>`;
  for (const below of ["core", "miniwob"]) mkdirSync(join(folder, below));
  const files = { "core/core.js": core, "miniwob/right.html": page(1), "miniwob/wrong.html": page(-1) };
  for (const [path, text] of Object.entries(files)) writeFileSync(join(folder, path), text);
  const fake = await startFakeModel("openai", ({ text }) =>
    text.includes("episode is over") ? call("done", { message: "Won." }) : call("click", { ref: findRef(text, "Go") }),
  );
  onTestFinished(fake.stop);
  const { stdout } = await evaluate(["--miniwob", folder], fake.settings);
  expect(stdout).toMatch(/right \| passed \| 2 .* \$0\.0\d+ \|\n\| wrong \| failed: reward -1\.00/);
});

it("runs a WebArena-Infinity application on loopback alone, hides its verifier, and is judged by it", async () => {
  const folder = makeFolder();
  const app = join(folder, "apps/shop");
  mkdirSync(join(app, "real-tasks"), { recursive: true });
  const verifier = (wanted) => `from urllib.request import urlopen
def verify(url):
    state = urlopen(url + "/api/state").read().decode()
    return state == "${wanted} 127.0.0.1", "the state is " + state`;
  const tasks = ["404", "200"].map((id) => ({ id, instruction: "Press Go.", verify: `real-tasks/${id}.py` }));
  const files = {
    "server.py": `import http.server as h
class App(h.SimpleHTTPRequestHandler):
    def do_PUT(self):
        App.state = self.rfile.read(int(self.headers["Content-Length"])) + b" " + self.server.server_address[0].encode()
        self.send_response(204); self.end_headers()
    def do_GET(self):
        if self.path != "/api/state": return super().do_GET()
        self.send_response(200); self.end_headers(); self.wfile.write(App.state)
h.ThreadingHTTPServer(("", 8000), App).serve_forever()`,
    "index.html": `<button onclick="fetch('real-tasks/404.py').then(({ status }) => fetch('api/state', { method: 'PUT', body: status }))">Go</button>`,
    "real-tasks.json": JSON.stringify(tasks),
    "real-tasks/404.py": verifier(404),
    "real-tasks/200.py": verifier(200),
  };
  for (const [path, text] of Object.entries(files)) writeFileSync(join(app, path), text);
  const fake = await startFakeModel("openai", ({ text }) =>
    text.includes("Clicked") ? call("done", { message: "Done." }) : call("click", { ref: findRef(text, "Go") }),
  );
  onTestFinished(fake.stop);
  const { stdout } = await evaluate(["--webarena-infinity", folder, "shop"], fake.settings);
  expect(stdout).toMatch(/shop\/404 \| passed .*\n\| shop\/200 \| failed: the state is 404 127\.0\.0\.1/);
});

it.each([
  [["--webarena-infinity", "."], "not a checkout of WebArena-Infinity"],
  [["--model", "script", "nosuch"], "There is no task nosuch"],
  [["--miniwob", "."], "not a checkout of MiniWoB++"],
  [[], "Set ANTHROPIC_API_KEY"],
])("refuses %j in one line", async (args, cause) => {
  const { code, stderr } = await evaluate(args);
  expect([code, stderr.trim().split("\n")]).toEqual([2, [expect.stringContaining(cause)]]);
});
