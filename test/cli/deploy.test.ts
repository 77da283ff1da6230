// The real Wrangler against a stand-in for Cloudflare's API. No real account has answered these calls.
import { Hono } from "hono";
import { expect, it, onTestFinished } from "vitest";
import { makeUser } from "../support/cli.ts";
import { startSite } from "../support/site.ts";

async function startCloudflare({ hasR2 = true } = {}) {
  const account = { buckets: [], secrets: {}, uploads: [] };
  const ok = (result) => Response.json({ success: true, errors: [], messages: [], result });
  const refuse = (status, code, message) =>
    Response.json({ success: false, errors: [{ code, message }], result: null }, { status });
  const noWorker = () => refuse(404, 10007, "This Worker does not exist on your account.");
  const ifDeployed = (result) => () => (account.uploads.length > 0 ? ok(result()) : noWorker());
  const app = new Hono()
    .basePath("/accounts/acc")
    .post("/r2/buckets", async (c) => {
      const { name } = await c.req.json();
      if (!hasR2) return refuse(403, 10042, "Please enable R2 through the Cloudflare Dashboard.");
      if (account.buckets.includes(name)) return refuse(409, 10004, "The bucket you tried to create already exists.");
      account.buckets.push(name);
      return ok({ name });
    })
    .get("/r2/buckets/:name", (c) =>
      account.buckets.includes(c.req.param("name")) ? ok({}) : refuse(404, 10006, "No such bucket."),
    )
    .get("/workers/subdomain", () => ok({ subdomain: "acme" }))
    .get("/workers/scripts", () => ok(account.uploads.length > 0 ? [{ id: "belay", migration_tag: "v1" }] : []))
    .get(
      "/workers/services/belay",
      ifDeployed(() => ({ default_environment: { script: { last_deployed_from: "wrangler" } } })),
    )
    .get(
      "/workers/scripts/belay/secrets",
      ifDeployed(() => Object.keys(account.secrets).map((name) => ({ name }))),
    )
    .get(
      "/workers/scripts/belay/settings",
      ifDeployed(() => ({ bindings: [] })),
    )
    .get(
      "/workers/scripts/belay/deployments",
      ifDeployed(() => ({ deployments: [] })),
    )
    .on(["PUT", "POST"], ["/workers/scripts/belay", "/workers/scripts/belay/versions"], async (c) => {
      const form = await c.req.formData();
      const metadata = { ...JSON.parse(form.get("metadata")), parts: [...form.keys()] };
      if (!metadata.keep_bindings?.includes("secret_text")) account.secrets = {};
      for (const { type, name, text } of metadata.bindings) if (type === "secret_text") account.secrets[name] = text;
      account.uploads.push(metadata);
      return ok({ id: "0".repeat(32), deployment_id: "0".repeat(32), resources: { script: {} } });
    })
    .get("/workers/workers/belay", () => ok({ subdomain: { enabled: true, url: "https://belay.acme.workers.dev" } }))
    .all("/workers/*", () => ok({ enabled: true }));
  const api = await startSite(app);
  onTestFinished(api.stop);
  return {
    account,
    env: { CLOUDFLARE_API_BASE_URL: api.url, CLOUDFLARE_ACCOUNT_ID: "acc", CLOUDFLARE_API_TOKEN: "token" },
  };
}

it("passes Wrangler's dry run without an account, and fits the free plan's 3 MiB", async () => {
  const { code, stdout } = await makeUser().belay(["deploy", "--dry-run"]);
  expect([code, stdout]).toEqual([0, expect.stringContaining("env.SESSION (Session)")]);
  expect(Number(/gzip: ([\d.]+) KiB/.exec(stdout)[1])).toBeLessThan(3 * 1024);
});

it("creates the bucket and the secrets, and keeps local settings off the deployment", async () => {
  const { account, env } = await startCloudflare();
  const user = makeUser(env);
  const local = "ALLOW_PRIVATE_HOSTS=true\nOPENAI_API_KEY=local\nOPENAI_BASE_URL=localhost:11434\n";
  user.save(".dev.vars", `ANTHROPIC_API_KEY=sk-$HOME\n${local}`);

  const outcome = await user.belay(["deploy", "--free"]);
  expect(outcome).toMatchObject({ code: 0, stderr: "" });
  expect(outcome.stdout).toContain("Deployed to https://belay.acme.workers.dev.");
  expect(account.buckets).toEqual(["belay-files"]);
  const { BELAY_API_KEYS, BELAY_SECRET, ...others } = account.secrets;
  expect(others).toEqual({
    ANTHROPIC_API_KEY: "sk-$HOME",
    MAX_SLOTS: "3",
    MAX_BROWSERS: "3",
    LAUNCHES_PER_MINUTE: "3",
  });
  expect(account.uploads[0].parts.toSorted()).toEqual(["index.js", "metadata", "quickjs.wasm"]);
  for (const made of [BELAY_API_KEYS, BELAY_SECRET]) expect(outcome.stdout).toContain(made);
  expect(account.uploads[0].migrations.steps[0].new_sqlite_classes).toEqual(["Session", "Slots", "Registry"]);
});

it("keeps the bucket and the secrets of an earlier deployment, and keeps a new secret off it", async () => {
  const { account, env } = await startCloudflare();
  const earlier = { BELAY_API_KEYS: "me:an-earlier-key-0123456789", BELAY_SECRET: "e".repeat(32) };
  Object.assign(account, { buckets: ["belay-files"], secrets: { ...earlier, MAX_SLOTS: "3" }, uploads: [{}] });

  const outcome = await makeUser(env).belay(["deploy"], { BELAY_SECRET: "x".repeat(32), MAX_SLOTS: "5" });
  expect(outcome).toMatchObject({ code: 0, stderr: "" });
  expect(outcome.stdout).toContain("Leaving out BELAY_SECRET");
  expect(account.secrets).toEqual({ ...earlier, MAX_SLOTS: "5" });
  expect([account.buckets, account.uploads.length]).toEqual([["belay-files"], 2]);
});

it.each([
  ["a login", { CLOUDFLARE_API_TOKEN: "" }, /^belay: You are not logged in to Cloudflare\. .*\n$/],
  ["R2", {}, /^belay: R2 is not enabled on this account\. .*\n$/],
])("explains that the account lacks %s, and uploads nothing", async (_, changed, line) => {
  const { account, env } = await startCloudflare({ hasR2: false });
  const { code, stderr } = await makeUser({ ...env, ...changed }).belay(["deploy"]);
  expect(stderr).toMatch(line);
  expect(code).toBe(5);
  expect(account.uploads).toEqual([]);
});
