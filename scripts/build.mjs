// Bundles the code that runs in browsers into build/bundles.js, which the Worker imports as `#bundles`.
// A Worker cannot read files, and a serialised function breaks under a bundler, so this code travels as text.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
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
  // Two libraries can load a worker from beside their own address, and are told not to.
  logOverride: { "empty-import-meta": "silent" },
});

const texts = Object.fromEntries(outputFiles.map((file) => [basename(file.path), file.text]));
// From third-party-web (MIT), whose whole list is ten times the size. It files a few portals under advertising, where
// people also sign in and buy.
const PORTALS = /^\*\.(microsoft|salesforce|yahoo|yahooapis)\./;
texts["analytics-hosts.txt"] = thirdPartyWeb.entities
  .filter(({ category }) => category === "ad" || category === "analytics")
  .flatMap(({ domains }) => domains.filter((domain) => !PORTALS.test(domain)))
  .join(" ");
// From pdf.js (Apache-2.0): the tables of the CJK encodings that a PDF may name, and the decoders that scans need.
const pdfFolder = dirname(fileURLToPath(import.meta.resolve("pdfjs-dist/package.json")));
for (const path of readdirSync(pdfFolder, { recursive: true })) {
  const isNeeded = /\.bcmap$|(jbig2|openjpeg)\.wasm$/.test(path) && !/UTF(8|32)/.test(path);
  if (isNeeded) texts[`pdf/${basename(path)}`] = readFileSync(join(pdfFolder, path), "base64");
}
// Within a function, a text takes no memory until it is asked for.
const getters = Object.entries(texts).map(
  ([name, text]) => `${JSON.stringify(name)}() { return ${JSON.stringify(text)}; }`,
);
const module = `const texts = {\n${getters.join(",\n")}\n};
export const hasBundle = (name) => Object.hasOwn(texts, name);
export function bundle(name) {
  if (!hasBundle(name)) throw new Error(\`No bundle is named \${name}.\`);
  return texts[name]();
}
`;
// A Worker may not compile WebAssembly. It imports it as a module, which Wrangler uploads beside the script.
const quickJs = {
  workerd: 'async () => (await import("./quickjs.wasm")).default',
  node: '() => WebAssembly.compile(process.getBuiltinModule("fs").readFileSync(new URL("quickjs.wasm", import.meta.url)))',
};
const files = {
  "bundles.js": module,
  "quickjs.wasm": readFileSync(new URL(import.meta.resolve("@jitl/quickjs-wasmfile-release-sync/wasm"))),
  "quickjs.workerd.js": `export const loadQuickJs = ${quickJs.workerd};\n`,
  "quickjs.node.js": `export const loadQuickJs = ${quickJs.node};\n`,
};
for (const [name, content] of Object.entries(files)) {
  const target = join(ROOT, "build", name);
  // Left alone when nothing has changed, so that the Worker is not bundled again.
  if (!existsSync(target) || !readFileSync(target).equals(Buffer.from(content))) writeWhole(target, content);
}
