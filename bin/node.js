// Runs before anything is installed and on an old Node, so it is plain JavaScript and imports only what Node has.
import { spawn, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, dirname, join } from "node:path";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/** Ends the process with one line. */
export function fail(message) {
  console.error(`belay: ${message}`);
  process.exit(5);
}

/** npm passes a signal only to its own shell, and none if it is killed. Its going is then taken for a SIGTERM. */
export function endWithNpm() {
  if (!process.env.npm_lifecycle_event) return;
  const parent = process.ppid;
  const watch = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(watch);
    process.kill(process.pid, "SIGTERM");
  }, 200).unref();
}

/** The path of a Node that can run Wrangler: this one, or else one that micromamba puts into `cache`. */
export function ensureNode(cache) {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major >= 24 || (major === 22 && minor >= 19)) return process.execPath;
  const folder = join(cache, "node");
  const node = join(folder, "bin", "node");
  if (existsSync(node)) return node;

  const need = `Belay needs Node 22.19 or 24 and later, and this is ${process.version}.`;
  if (spawnSync("micromamba", ["--version"]).error) fail(`${need} Install Node 24 from https://nodejs.org.`);
  console.error(`${need} Installing Node 24 with micromamba into ${folder} (once)…`);
  // Made aside, so that an install that is cut short is never taken for a whole one.
  const aside = `${folder}.${process.pid}`;
  mkdirSync(cache, { recursive: true });
  const args = ["create", "--yes", "--quiet", "--prefix", aside, "--channel", "conda-forge", "nodejs=24"];
  const { status, stderr } = spawnSync("micromamba", [...args, "--relocate-prefix", folder], { encoding: "utf8" });
  if (status === 0 && !existsSync(node)) renameSync(aside, folder);
  rmSync(aside, { recursive: true, force: true });
  if (status !== 0) fail(`micromamba failed (${stderr.trim().split("\n").at(-1)}). Install Node 24 yourself.`);
  return node;
}

/** Runs a script on that Node and passes signals on. Unless the script succeeds, this process ends as it did. */
export async function runOn(node, args, options = {}) {
  const env = { ...process.env, PATH: dirname(node) + delimiter + process.env.PATH, ...options.env };
  const child = spawn(node, args, { stdio: "inherit", ...options, env });
  let stopped = false;
  const pass = (signal) => {
    stopped = true;
    child.kill(signal);
  };
  for (const signal of SIGNALS) process.on(signal, pass);
  const status = await new Promise((resolve) => {
    child.once("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal]));
  });
  if (status !== 0 || stopped) process.exit(status);
  for (const signal of SIGNALS) process.off(signal, pass);
}
