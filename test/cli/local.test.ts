import { expect, it, vi } from "vitest";
import { ROOT } from "../../src/cli/local/paths.ts";
import { startChromium } from "../support/chromium.ts";
import { makeUser } from "../support/cli.ts";
import { startSite } from "../support/site.ts";

const script = [
  { tool: "ask_human", args: { kind: "question", message: "Which size?" } },
  { tool: "done", args: { message: "Size {{answer:answer}}" } },
];

it("keeps its key and its sessions across a kill, logs no link, and leaves no process", async () => {
  const { start, belay, save, processes } = makeUser();
  const serving = start(["serve", "--port", "0"]);
  const [, key, url] = await serving.see(/API key: (\S+).*ready on (\S+),/s);
  const asked = await belay(["run", "--json", "--script", save("script.json", script)]);
  const { id, interrupt } = JSON.parse(asked.stdout);
  expect(interrupt.respond_url).toContain(url);
  expect((await fetch(interrupt.respond_url)).status).toBe(200);
  expect(await belay(["serve", "--port", "0"])).toMatchObject({
    code: 5,
    stderr: expect.stringContaining("is in use by"),
  });

  serving.child.kill("SIGKILL");
  const { stdout, stderr } = await serving.ended;
  expect(stdout + stderr).not.toContain(interrupt.respond_url.split("/").at(-1));
  await vi.waitFor(() => expect(processes()).toEqual([]), 20_000);

  // With no server left, the command starts its own on the same folder, and the old key opens it.
  expect(await belay(["respond", id, "L", "--key", key])).toMatchObject({ code: 0, stdout: "Size L\n" });
  await vi.waitFor(() => expect(processes()).toEqual([]), 20_000);
});

it.each(["SIGTERM", "SIGKILL"])("leaves no process when npm start gets %s", async (signal) => {
  const { launch, folder, processes } = makeUser({ npm_config_update_notifier: "false" });
  const npm = launch("npm", ["start", "--prefix", ROOT, "--", "--port", "0", "--state", folder]);
  const [, url] = await npm.see(/ready on (\S+),/);
  npm.child.kill(signal);
  await npm.ended;
  await expect(fetch(`${url}/healthz`)).rejects.toThrow("fetch failed");
  await vi.waitFor(() => expect(processes()).toEqual([]), 20_000);
});

it("names a bad setting before it starts anything", async () => {
  const { belay, save } = makeUser();
  save(".dev.vars", "BELAY_SECRET=short\nMAX_SLOT=2\n");
  const { code, stderr } = await belay(["serve", "--port", "0"]);
  expect(stderr).toMatch(
    /^\.dev\.vars: MAX_SLOT is not a setting.*\nbelay: .*BELAY_SECRET: must be 32 characters.*\n$/,
  );
  expect(code).toBe(2);
});

it("drives a Chromium of the user's own through BROWSER_CDP_URL, and leaves it open and clean", async ({
  onTestFinished,
}) => {
  const [chromium, site] = await Promise.all([
    startChromium(["--user-agent=my-own"]),
    startSite({ "/": "<h1>Hello</h1>" }),
  ]);
  onTestFinished(() => Promise.all([chromium.stop(), site.stop()]));
  const { belay, save } = makeUser({ BROWSER_CDP_URL: `http://${new URL(chromium.url).host}`, MAX_BROWSERS: "1" });
  const { code } = await belay([
    "run",
    "--start-url",
    site.url,
    "--script",
    save("script.json", [{ tool: "read_page" }]),
  ]);
  expect([code, site.requests[0].headers.get("user-agent")]).toEqual([0, "my-own"]);
  const connection = await chromium.connect();
  await vi.waitFor(
    async () => expect((await connection.send("Target.getBrowserContexts")).browserContextIds).toEqual([]),
    20_000,
  );
  connection.dispose();
});
