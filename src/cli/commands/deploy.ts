import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import { toWebUrl } from "../../protocol/addresses.ts";
import { EXIT, Failure } from "../failure.ts";
import { interrupted } from "../interruption.ts";
import { QUIET_WRANGLER, WRANGLER } from "../local/paths.ts";
import { buildWorker, CONFIG } from "../local/worker.ts";
import {
  checkSettings,
  type Given,
  gatherSettings,
  hasModel,
  makeCredentials,
  PROVIDER_SETTINGS,
} from "../settings.ts";

/** Browser Run's free plan has 3 browsers, and one launch in 20 seconds. */
const FREE_PLAN = { MAX_SLOTS: "3", MAX_BROWSERS: "3", LAUNCHES_PER_MINUTE: "3" };

/** What to do about each piece that an account can lack, by what Wrangler says of it. */
const ADVICE: [RegExp, string][] = [
  [
    /necessary to set a CLOUDFLARE_API_TOKEN|not logged in/i,
    "You are not logged in to Cloudflare. Run `npx wrangler login`, or set CLOUDFLARE_API_TOKEN.",
  ],
  [
    /more than one account/i,
    "Your login has several Cloudflare accounts. Set CLOUDFLARE_ACCOUNT_ID to one from `npx wrangler whoami`.",
  ],
  [
    /code: 10042/,
    "R2 is not enabled on this account. Enable it in Cloudflare's dashboard (it has a free tier), then deploy again.",
  ],
  [
    /code: (10000|9109|9106|6003)/,
    "Cloudflare refused your credentials. A token needs to edit Workers Scripts and Workers R2 Storage.",
  ],
  [
    /workers\.dev subdomain/,
    "This account has no workers.dev subdomain. Open Workers in Cloudflare's dashboard once, then deploy again.",
  ],
];

/** Gives Wrangler's output, or nothing if it failed in the way that `expected` describes. */
async function callWrangler(args: string[], options: { expected?: RegExp; env?: object } = {}) {
  const env = { ...process.env, ...QUIET_WRANGLER, ...options.env };
  const child = spawn(process.execPath, [WRANGLER, ...args, "--config", CONFIG], {
    env,
    signal: interrupted,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const [output, errors, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  if (code === 0) return output;
  const said = stripVTControlCharacters(errors)
    .replace(/^.*?\[ERROR\]/s, "")
    .replace(/\s+/g, " ")
    .trim();
  if (options.expected?.test(said)) return undefined;
  const advice = ADVICE.find(([pattern]) => pattern.test(said))?.[1];
  throw new Failure(advice ?? `wrangler ${args[0]} failed: ${said}`, EXIT.unavailable);
}

/** Leaves out what only makes sense on this machine, and a secret that would lock the deployment out of its own data. */
function chooseSettings(given: Given, deployed: string[]): Given {
  const isLocal = (url: string) =>
    /^(localhost|127\.[\d.]+|\[::1\])$/.test(toWebUrl(url.replace(/^ws/i, "http"))?.hostname ?? "");
  function whyNot(name: string, value: string): string | undefined {
    if (name === "ALLOW_PRIVATE_HOSTS") return "it is for local use";
    if (name.endsWith("_URL") && isLocal(value)) return "it points to this machine";
    const isRotation = given.BELAY_OLD_SECRETS !== undefined;
    if (name === "BELAY_SECRET" && deployed.includes(name) && !isRotation)
      return "the deployment keeps its own. To change it, also set BELAY_OLD_SECRETS";
    // A key or a header belongs to the server at the local address, and would otherwise be sent to the provider itself.
    const baseUrl = given[`${/^(.+)_(API_KEY|HEADERS)$/.exec(name)?.[1]}_BASE_URL`];
    return baseUrl && isLocal(baseUrl) ? "its base URL points to this machine" : undefined;
  }
  const chosen = Object.entries(given).filter(([name, value]) => {
    const reason = whyNot(name, value);
    if (reason) console.log(`Leaving out ${name}: ${reason}.`);
    return !reason;
  });
  return Object.fromEntries(chosen);
}

async function upload(script: string, settings: Given): Promise<string | undefined> {
  const folder = mkdtempSync(join(tmpdir(), "belay-deploy-"));
  try {
    const [secrets, output] = [join(folder, "secrets.json"), join(folder, "output.json")];
    writeFileSync(secrets, JSON.stringify(settings), { mode: 0o600 });
    const args = ["deploy", script, "--no-bundle", "--keep-vars", "--secrets-file", secrets];
    await callWrangler(args, { env: { WRANGLER_OUTPUT_FILE_PATH: output } });
    const records = readFileSync(output, "utf8").trim().split("\n");
    return records.flatMap((line) => JSON.parse(line).targets ?? []).find((target) => target.startsWith("https://"));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function deploy(flags: { dryRun?: boolean; free?: boolean }): Promise<number> {
  const { script, options } = await buildWorker();
  if (flags.dryRun) {
    console.log((await callWrangler(["deploy", script, "--no-bundle", "--dry-run"]))?.trim());
    return EXIT.ok;
  }
  const given = { ...(flags.free && FREE_PLAN), ...gatherSettings() };
  checkSettings({ ...makeCredentials(), ...given });

  console.log("Looking at your Cloudflare account…");
  const listed = await callWrangler(["secret", "list"], { expected: /Worker "[^"]+" not found/ });
  const deployed = z
    .array(z.object({ name: z.string() }))
    .parse(JSON.parse(listed ?? "[]"))
    .map(({ name }) => name);
  const chosen = chooseSettings(given, deployed);
  const missing = Object.entries(makeCredentials()).filter(([name]) => !chosen[name] && !deployed.includes(name));

  const { FILES: bucket } = z.object({ FILES: z.object({ id: z.string() }) }).parse(options.r2Buckets);
  const created = await callWrangler(["r2", "bucket", "create", bucket.id, "--no-update-config"], {
    expected: /code: 10004/,
  });
  console.log(created === undefined ? `The bucket ${bucket.id} exists.` : `Created the bucket ${bucket.id}.`);

  // Shown before the upload, which can store them and still fail.
  for (const [name, value] of missing)
    console.log(`Made ${name}. Keep it, since Cloudflare never shows it again: ${value}`);
  const settings: Given = { ...Object.fromEntries(missing), ...chosen };
  console.log(`Deploying, and setting ${Object.keys(settings).join(", ") || "no secrets"}…`);
  const url = await upload(script, settings);

  if (!hasModel(settings) && !deployed.some((name) => PROVIDER_SETTINGS.includes(name))) {
    console.log(
      `No model is set up, so only scripts can run. Set one of ${PROVIDER_SETTINGS.join(", ")} and deploy again.`,
    );
  }
  console.log(`Deployed${url ? ` to ${url}` : ""}. Check it with: belay doctor ${url ?? "URL"} --key KEY`);
  return EXIT.ok;
}
