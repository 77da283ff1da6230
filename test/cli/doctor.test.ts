import { expect, it, onTestFinished, vi } from "vitest";
import { makeUser } from "../support/cli.ts";
import { call, startFakeModel } from "../support/fake-models.ts";
import { startService } from "../support/service.ts";
import { startSite } from "../support/site.ts";

it("tries the browser and each provider, says what is wrong, and leaves no browser", async () => {
  const [good, bad, down] = await Promise.all([
    startFakeModel("anthropic", ({ step }) => call(["read_page", "screenshot", "done"][step], { message: "Yellow" }), {
      gatewayToken: "gateway-0123456789",
    }),
    startFakeModel("openai", () => ({ text: "ok" })),
    startSite({}),
  ]);
  await down.stop();
  const service = await startService({
    pooled: true,
    settings: {
      ...good.settings,
      ...bad.settings,
      OPENAI_API_KEY: "sk-revoked-0123456789",
      ANTHROPIC_HEADERS: '{"cf-aig-authorization": "Bearer gateway-0123456789"}',
    },
  });
  onTestFinished(() => Promise.all([service.stop(), good.stop(), bad.stop()]));
  const { belay } = makeUser({ BELAY_API_KEY: service.key });

  const { code, stdout } = await belay(["doctor", service.url, "--json"]);
  const { checks } = JSON.parse(stdout);
  const passed = [
    "browser",
    "page",
    "live view",
    "guardrails",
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
  for (const hidden of ["sk-revoked", "gateway-01", "127.0.0.1", service.key]) expect(stdout).not.toContain(hidden);
  expect([code, good.requests.length]).toEqual([1, 3]);
  await vi.waitFor(() => expect(service.browserPids()).toEqual([]), 20_000);

  await service.restart({ BROWSER_CDP_URL: down.url, OPENAI_API_KEY: undefined });
  const second = await belay(["doctor", service.url]);
  expect(second).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^FAILED +browser .*BROWSER_CDP_URL.*\nok +storage /),
  });
  expect(second.stdout).toMatch(/\nBelay \d+\.\d+.*\nSettings: .*ANTHROPIC_HEADERS=\(set\).* MAX_SLOTS=\d/);
  expect(second.stdout).not.toContain("127.0.0.1");
});
