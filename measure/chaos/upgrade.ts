// While a deploy spreads, this version's code meets objects that still run a release's.
import { deepEqual, equal, match } from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { startStandIn } from "../../src/cli/local/browser-run/stand-in.ts";
import { ROOT } from "../../src/cli/local/paths.ts";
import { type BuiltWorker, buildWorker } from "../../src/cli/local/worker.ts";
import { startSite } from "../../test/support/site.ts";
import { ask, click, done } from "../../test/support/steps.ts";
import { runProgram } from "../apps/processes.ts";

const KEY = "upgrade-key-0123456789";
const SETTINGS = { BELAY_API_KEYS: KEY, BELAY_SECRET: "s".repeat(32), ALLOW_PRIVATE_HOSTS: "true" };

async function buildRelease(commit: string, folder: string): Promise<BuiltWorker> {
  const archive = execFileSync("git", ["archive", commit], { cwd: ROOT, maxBuffer: 2 ** 28 });
  execFileSync("tar", ["-x", "-C", folder], { input: archive });
  console.error(`Installing the packages of ${commit}…`);
  await runProgram("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], { cwd: folder });
  return (await import(join(folder, "src/cli/local/worker.ts"))).buildWorker();
}

/** Both Workers in one workerd. The new one reaches the release's objects for the bindings in `stale`. */
function startBoth(built: Record<"new" | "old", BuiltWorker>, stale: string[], browsers: string) {
  const workers = Object.entries(built).map(([name, { script, wasm, options }]) => ({
    ...options,
    name,
    durableObjects: Object.fromEntries(
      Object.entries(options.durableObjects).map(([binding, object]) => [
        binding,
        name === "new" && stale.includes(binding) ? { ...object, scriptName: "old" } : object,
      ]),
    ),
    browserRendering: undefined,
    serviceBindings: { BROWSER: { external: { address: browsers, http: {} } } },
    modules: [{ type: "ESModule", path: script }, ...(wasm ? [{ type: "CompiledWasm", path: wasm }] : [])],
    modulesRoot: dirname(script),
    bindings: SETTINGS,
    unsafeDirectSockets: [{ host: "127.0.0.1" }],
  }));
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({ workers, host: "127.0.0.1", port: 0, cf: false, handleStructuredLogs() {} }),
  );
  const through = (name: string) => async (method: string, path: string, body?: object) => {
    const url = new URL(path, await miniflare.unsafeGetDirectURL(name));
    const reply = await fetch(url, { method, headers: { authorization: `Bearer ${KEY}` }, body: JSON.stringify(body) });
    const isJson = reply.headers.get("content-type")?.includes("json");
    return { status: reply.status, body: await (isJson ? reply.json() : reply.text()) };
  };
  return { current: through("new"), old: through("old"), stop: () => miniflare.dispose() };
}

const approve = ({ id, interrupt }) =>
  [
    "POST",
    `/v1/sessions/${id}/respond?wait=60`,
    { safe_point_id: interrupt.safe_point_id, answer: { approved: true } },
  ] as const;

async function callOldObjects({ current, old }, order: object): Promise<void> {
  const held = (await old("POST", "/v1/sessions?wait=60", order)).body;
  const asking = (await old("POST", "/v1/sessions?wait=60", { script: [ask("question", "Size?"), done("ok")] })).body;
  const refused = await current("POST", "/v1/sessions", { ...order, approve: [], writes: "ask" });
  deepEqual(
    [refused.status, refused.body.error?.code],
    [503, "unavailable"],
    "a create that the release would misread",
  );

  const parts = ["", "/events", "/replay", "/writes", "/safe-points", "/deliveries"];
  for (const path of [...parts.map((part) => `/v1/sessions/${held.id}${part}`), "/v1/profiles", "/v1/slots"]) {
    deepEqual([path, (await current("GET", path)).status], [path, 200]);
  }
  for (const path of [`/v1/sessions/${held.id}/actions`, "/v1/secrets"]) {
    deepEqual([path, (await current("GET", path)).status], [path, 503]);
  }
  equal((await current("GET", "/v1/sessions")).body.sessions.length, 2);
  match((await current("GET", new URL(held.interrupt.respond_url).pathname)).body, /\/order/);
  equal((await current(...approve(held))).body.status, "completed");
  equal((await current("POST", `/v1/sessions/${asking.id}/cancel`)).body.status, "cancelled");
  equal((await current("DELETE", `/v1/sessions/${asking.id}`)).status, 204);
}

async function runBesideOldSlots({ current }, order: object): Promise<void> {
  const held = (await current("POST", "/v1/sessions?wait=60", { ...order, approve: [], writes: "ask" })).body;
  equal(held.status, "waiting_human", JSON.stringify(held));
  equal((await current(...approve(held))).body.status, "completed");
  equal((await current("GET", "/v1/sessions")).body.sessions[0].id, held.id);
}

export async function measureUpgrade(commit: string): Promise<boolean> {
  const folder = mkdtempSync(join(tmpdir(), "belay-release-"));
  const site = await startSite({
    "/": "<form method=post action=/order><button>Pay</button></form>",
    "/order": "Paid",
  });
  const order = { start_url: site.url, script: [click("Pay"), done("ok")], approve: [{ url: "*/order" }] };
  const standIn = await startStandIn();
  try {
    const built = { new: await buildWorker(), old: await buildRelease(commit, folder) };
    for (const [stale, check] of [
      [["SESSION", "SLOTS", "REGISTRY"], callOldObjects],
      [["SLOTS", "REGISTRY"], runBesideOldSlots],
    ] as const) {
      site.requests.length = 0;
      const both = startBoth(built, [...stale], standIn.address);
      await check(both, order).finally(both.stop);
      equal(site.writes().length, 1, "the site should have one order");
      console.log(
        `With ${stale.join(", ")} of ${commit}: every call worked or asked for a retry, and one order was placed.`,
      );
    }
    return true;
  } finally {
    await Promise.all([site.stop(), standIn.stop()]);
    rmSync(folder, { recursive: true, force: true });
  }
}
