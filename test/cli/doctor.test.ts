import { expect, it, onTestFinished, vi } from "vitest";
import { makeUser } from "../support/cli.ts";
import { startFakeModel } from "../support/fake-models.ts";
import { startService } from "../support/service.ts";
import { startSite } from "../support/site.ts";

it("tries the browser and each provider, says what is wrong, and leaves no browser", async () => {
  const [good, bad, down] = await Promise.all([
    startFakeModel("anthropic", () => ({ text: "ok" })),
    startFakeModel("openai", () => ({ text: "ok" })),
    startSite({}),
  ]);
  await down.stop();
  const service = await startService({
    settings: { ...good.settings, ...bad.settings, OPENAI_API_KEY: "sk-revoked-0123456789" },
  });
  onTestFinished(() => Promise.all([service.stop(), good.stop(), bad.stop()]));
  const { belay } = makeUser({ BELAY_API_KEY: service.key });

  const { code, stdout } = await belay(["doctor", service.url, "--json"]);
  const { checks } = JSON.parse(stdout);
  const passed = [
    "browser",
    "page",
    "live view",
    "allow-list proxy",
    "downloads",
    "gate",
    "latch",
    "crash safety",
    "storage",
  ];
  expect(checks).toMatchObject([
    ...passed.map((name) => ({ name, ok: true })),
    { name: expect.stringMatching(/^anthropic\//), ok: true },
    { name: expect.stringMatching(/^openai\//), ok: false, detail: expect.stringContaining("OPENAI_API_KEY") },
  ]);
  expect(stdout).not.toContain("sk-revoked");
  expect([code, good.requests.length]).toEqual([1, 1]);
  await vi.waitFor(() => expect(service.browserPids()).toEqual([]), 20_000);

  await service.restart({ BROWSER_CDP_URL: down.url, OPENAI_API_KEY: undefined });
  const second = await belay(["doctor", service.url]);
  expect(second).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^FAILED +browser .*BROWSER_CDP_URL.*\nok +storage /),
  });
});
