// The way into every npm script: it brings a new machine up to the task, and then runs it.
// It starts on whatever Node there is, with nothing installed.
import { existsSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { endWithNpm, ensureNode, fail, runOn } from "../bin/node.js";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const [task, ...args] = process.argv.slice(2);

// npm also runs `prepare` after an install inside the checkout, which has no use for a package.
const isOwnInstall = process.env.npm_command !== "pack" && process.env.npm_command !== "publish";
if (task === "prepare" && isOwnInstall && realpathSync(process.env.npm_config_local_prefix ?? ".") === root)
  process.exit();

endWithNpm();
const node = ensureNode(join(root, ".belay/cache"));
const run = (script, ...rest) => runOn(node, [join(root, script), ...rest]);
const toStderr = { cwd: root, stdio: ["ignore", 2, 2] };

function readPackages(path) {
  return existsSync(join(root, path)) ? JSON.parse(readFileSync(join(root, path), "utf8")).packages : {};
}

async function ensurePackages() {
  const installed = readPackages("node_modules/.package-lock.json");
  const wanted = Object.entries(readPackages("package-lock.json"));
  if (wanted.every(([path, { version, optional }]) => !path || optional || installed[path]?.version === version))
    return;
  const npm = process.env.npm_execpath ?? join(dirname(node), "../lib/node_modules/npm/bin/npm-cli.js");
  if (!existsSync(npm)) fail(`Run npm ci in ${root} first.`);
  console.error("Installing the packages with npm ci (once)…");
  await runOn(node, [npm, "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], toStderr);
}

async function test() {
  // With arguments, as in `npm test -- test/cli`, only those tests run.
  if (args.length === 0) {
    console.error("Linting and checking types…");
    const checkTypes = (config) => run("node_modules/typescript/bin/tsc", "--project", join(root, config), "--noEmit");
    await Promise.all([
      run("node_modules/@biomejs/biome/bin/biome", "check", "--error-on-warnings"),
      ...["tsconfig.json", "tsconfig.dom.json", "tsconfig.node.json"].map(checkTypes),
    ]);
  }
  await run("node_modules/vitest/vitest.mjs", "run", ...args);
}

async function prepare() {
  for (const folder of ["dist", "build/worker"]) rmSync(join(root, folder), { recursive: true, force: true });
  await runOn(node, ["node_modules/typescript/bin/tsc", "--project", "tsconfig.node.json"], toStderr);
  await runOn(node, ["src/cli/main.ts", "deploy", "--dry-run"], toStderr);
}

async function measure() {
  await run("scripts/build.mjs");
  await run(`measure/${args[0]}/main.ts`, ...args.slice(1));
}

await ensurePackages();
await { test, prepare, measure, belay: () => run("src/cli/main.ts", ...args) }[task]();
