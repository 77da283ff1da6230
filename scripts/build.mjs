// Bundles the code that runs in browsers into build/bundles.js, which the Worker imports as `#bundles`.
// A Worker cannot read files, and a serialised function breaks under a bundler, so this code travels as text.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import thirdPartyWeb from "third-party-web";
import { ROOT, writeWhole } from "../src/cli/local/paths.ts";

const entryPoints = readdirSync(join(ROOT, "src"), { recursive: true })
  .filter((path) => /\.entry\.(tsx?|css)$/.test(path))
  .map((path) => ({ in: join(ROOT, "src", path), out: basename(path).split(".")[0] }));

const { outputFiles } = await build({
  entryPoints,
  outdir: "build",
  bundle: true,
  minify: true,
  write: false,
  format: "iife",
  target: "es2022",
  jsx: "automatic",
  jsxImportSource: "hono/jsx/dom",
  tsconfigRaw: {},
});

const texts = Object.fromEntries(outputFiles.map((file) => [basename(file.path), file.text]));
// From third-party-web (MIT), whose whole list is ten times the size. It files a few portals under advertising, where
// people also sign in and buy.
const PORTALS = /^\*\.(microsoft|salesforce|yahoo|yahooapis)\./;
texts["analytics-hosts.txt"] = thirdPartyWeb.entities
  .filter(({ category }) => category === "ad" || category === "analytics")
  .flatMap(({ domains }) => domains.filter((domain) => !PORTALS.test(domain)))
  .join(" ");
const target = join(ROOT, "build", "bundles.js");
const module = `const texts = ${JSON.stringify(texts)};
export function bundle(name) {
  if (!Object.hasOwn(texts, name)) throw new Error(\`No bundle is named \${name}.\`);
  return texts[name];
}
`;
// Left alone when nothing has changed, so that the Worker is not bundled again.
if (!existsSync(target) || readFileSync(target, "utf8") !== module) writeWhole(target, module);
