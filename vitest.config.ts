import { cloudflareTest } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";
import { offerChromium } from "./src/cli/local/chromium.ts";
import { QUIET_WRANGLER } from "./src/cli/local/paths.ts";

Object.assign(process.env, QUIET_WRANGLER, offerChromium());

const patience = { testTimeout: 60_000, hookTimeout: 90_000 };

export default defineConfig({
  test: {
    // One more than the cores, since many tests mostly wait.
    maxWorkers: 3,
    globalSetup: "test/support/global-setup.ts",
    projects: [
      { test: { name: "node", include: ["test/**/*.test.ts"], exclude: ["**/*.workerd.test.ts"], ...patience } },
      {
        plugins: [cloudflareTest({ wrangler: { configPath: "./wrangler.toml" } })],
        test: { name: "workerd", include: ["test/**/*.workerd.test.ts"], ...patience },
      },
    ],
  },
});
