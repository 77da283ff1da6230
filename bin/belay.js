#!/usr/bin/env node
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { endWithNpm, ensureNode, runOn } from "./node.js";

endWithNpm();
const root = fileURLToPath(new URL("..", import.meta.url));
if (existsSync(join(root, "src"))) {
  await runOn(process.execPath, [join(root, "scripts/run.mjs"), "belay", ...process.argv.slice(2)]);
} else {
  const main = join(root, "dist/cli/main.js");
  const node = ensureNode(join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "belay"));
  if (node === process.execPath) await import(pathToFileURL(main).href);
  else await runOn(node, [main, ...process.argv.slice(2)]);
}
