import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, parse, relative, resolve } from "node:path";
import { promisify, stripVTControlCharacters } from "node:util";
import type { SourcelessWorkerOptions } from "wrangler";
import { EXIT, Failure } from "../failure.ts";
import { IS_CHECKOUT, nameFor, QUIET_WRANGLER, ROOT, WRANGLER, writeWhole } from "./paths.ts";

const ENTRY = join(ROOT, "src/index.ts");
const BUILD_SCRIPT = "scripts/build.mjs";
const WASM = "quickjs.wasm";
export const CONFIG = join(ROOT, "wrangler.toml");

export interface BuiltWorker {
  script: string;
  /** The module that the script imports to run programs. */
  wasm: string;
  options: SourcelessWorkerOptions;
}

interface Manifest {
  options: SourcelessWorkerOptions;
  /** When each source file had last changed. */
  inputs: Record<string, number | undefined>;
}

const changedAt = (path: string) => statSync(resolve(ROOT, path), { throwIfNoEntry: false })?.mtimeMs;

/** Wrangler sees the code for browsers only as text, so the files that it read are not all that count. */
function listInputs(read: string[]): string[] {
  const sources = readdirSync(join(ROOT, "src"), { recursive: true }).map((path) => `src/${path}`);
  return [...read, ...sources, BUILD_SCRIPT, "wrangler.toml", "package-lock.json"];
}

function isStale({ inputs }: Manifest): boolean {
  return listInputs(Object.keys(inputs)).some((path) => changedAt(path) !== inputs[path]);
}

/** Bundles the Worker by Wrangler's dry run, so that what runs locally is what is deployed. Unchanged source is not bundled again. */
export async function buildWorker(entry = ENTRY): Promise<BuiltWorker> {
  const source = relative(ROOT, resolve(ROOT, entry));
  const name = resolve(ROOT, entry) === ENTRY ? "index" : nameFor(source);
  const script = join(ROOT, "build/worker", `${name}.js`);
  const manifestPath = `${script}on`;

  let manifest: Manifest | undefined = existsSync(manifestPath)
    ? JSON.parse(readFileSync(manifestPath, "utf8"))
    : undefined;
  if (!manifest || (IS_CHECKOUT && isStale(manifest))) {
    manifest = await bundle(source, script);
    writeWhole(manifestPath, JSON.stringify(manifest));
  }
  return { script, wasm: join(dirname(script), WASM), options: manifest.options };
}

async function bundle(source: string, script: string): Promise<Manifest> {
  await promisify(execFile)(process.execPath, [join(ROOT, BUILD_SCRIPT)]).catch(explainFailure);
  const out = mkdtempSync(join(tmpdir(), "belay-build-"));
  try {
    const meta = join(out, "meta.json");
    const args = [WRANGLER, "deploy", source, "--dry-run", "--config", CONFIG, "--outdir", out, "--metafile", meta];
    // Nothing reads the source map. Without it, and with fewer garbage collections, esbuild takes half the time.
    const env = { ...process.env, ...QUIET_WRANGLER, GOGC: "400" };
    const [options] = await Promise.all([
      readOptions(),
      promisify(execFile)(process.execPath, [...args, "--upload-source-maps=false"], { cwd: ROOT, env }).catch(
        explainFailure,
      ),
    ]);
    writeWhole(script, readFileSync(join(out, `${parse(source).name}.js`), "utf8"));
    writeWhole(join(dirname(script), WASM), readFileSync(join(ROOT, "build", WASM)));
    const own = Object.keys(JSON.parse(readFileSync(meta, "utf8")).inputs).filter(
      (path) => !path.includes("node_modules"),
    );
    return { options, inputs: Object.fromEntries(listInputs(own).map((path) => [path, changedAt(path)])) };
  } finally {
    rmSync(out, { recursive: true, force: true });
  }
}

/** The runtime's side of wrangler.toml. Variables are left out: they would bring .dev.vars into the build. */
async function readOptions(): Promise<SourcelessWorkerOptions> {
  const wrangler = await import("wrangler");
  const config = { ...wrangler.unstable_readConfig({ config: CONFIG }), userConfigPath: join(ROOT, "build/none") };
  const { compatibilityDate, compatibilityFlags, durableObjects, r2Buckets, browserRendering } =
    wrangler.unstable_getMiniflareWorkerOptions(config).workerOptions;
  return { name: config.name, compatibilityDate, compatibilityFlags, durableObjects, r2Buckets, browserRendering };
}

function explainFailure({ stderr }: { stderr: string }): never {
  throw new Failure(`The Worker did not build: ${stripVTControlCharacters(stderr)}`, EXIT.unavailable);
}
