import { join } from "node:path";
import { cloudflareTest } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";
import { offerChromium } from "./src/cli/local/chromium.ts";
import { CACHE, QUIET_WRANGLER } from "./src/cli/local/paths.ts";
import { offerHeadlessShell } from "./test/support/headless-shell.ts";

Object.assign(process.env, QUIET_WRANGLER, offerChromium(), { NODE_COMPILE_CACHE: join(CACHE, "compiled") });

const patience = { testTimeout: 60_000, hookTimeout: 90_000 };
const IN_WORKERD = "test/**/*.workerd.test.ts";
/** What these show depends on how Chrome itself behaves, so they get the full browser. */
const IN_FULL_CHROMIUM = [
  "test/browser/**/*.test.ts",
  "test/durable/{approvals,recovery}.test.ts",
  "test/measure/chaos.test.ts",
  "test/web/takeover.test.ts",
];

export default defineConfig({
  test: {
    // One more than the cores, since many tests mostly wait.
    maxWorkers: 3,
    globalSetup: "test/support/global-setup.ts",
    projects: [
      { test: { name: "browser", include: IN_FULL_CHROMIUM, exclude: [IN_WORKERD], ...patience } },
      {
        test: {
          name: "service",
          include: ["test/**/*.test.ts"],
          exclude: [IN_WORKERD, ...IN_FULL_CHROMIUM],
          env: offerHeadlessShell(),
          ...patience,
        },
      },
      {
        plugins: [cloudflareTest({ wrangler: { configPath: "./wrangler.toml" } })],
        test: { name: "workerd", include: [IN_WORKERD], ...patience },
      },
    ],
  },
});
