// Bundles the code that runs in browsers into build/bundles.js, which the Worker imports as `#bundles`.
// A Worker cannot read files, and a serialised function breaks under a bundler, so this code travels as text.
import { mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const entryPoints = readdirSync(join(root, "src"), { recursive: true })
  .filter((path) => /\.entry\.(tsx?|css)$/.test(path))
  .map((path) => ({ in: join(root, "src", path), out: basename(path).split(".")[0] }));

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
const target = join(root, "build", "bundles.js");
mkdirSync(join(root, "build"), { recursive: true });
// Renamed into place, so that a service starting meanwhile never reads half a file.
writeFileSync(
  `${target}.${process.pid}`,
  `const texts = ${JSON.stringify(texts)};
export function bundle(name) {
  if (!Object.hasOwn(texts, name)) throw new Error(\`No bundle is named \${name}.\`);
  return texts[name];
}
`,
);
renameSync(`${target}.${process.pid}`, target);
