import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { cloudflareTest } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";
import { offerChromium } from "./src/cli/local/chromium.ts";
import { CACHE, QUIET_WRANGLER, ROOT } from "./src/cli/local/paths.ts";
import { SlowFirst } from "./test/support/slow-first.ts";

Object.assign(process.env, QUIET_WRANGLER, offerChromium(), { NODE_COMPILE_CACHE: join(CACHE, "compiled") });

const patience = { testTimeout: 60_000, hookTimeout: 90_000 };
const IN_WORKERD = "test/**/*.workerd.test.ts";
const [, compatibilityDate] = /^compatibility_date = "(.+)"/m.exec(readFileSync(join(ROOT, "wrangler.toml"), "utf8"));

export default defineConfig({
  test: {
    // More than the cores, since a test spends about half of its time waiting.
    maxWorkers: Math.min(2 * availableParallelism() + 1, 12),
    sequence: { sequencer: SlowFirst },
    globalSetup: "test/support/global-setup.ts",
    projects: [
      {
        test: {
          name: "node",
          include: ["test/**/*.test.ts"],
          exclude: [IN_WORKERD],
          // A worker runs one file after another, and loads each module once.
          isolate: false,
          unstubEnvs: true,
          restoreMocks: true,
          setupFiles: "test/support/file-setup.ts",
          ...patience,
        },
      },
      {
        plugins: [
          cloudflareTest({
            main: "test/support/empty-worker.ts",
            miniflare: { compatibilityDate, durableObjects: { EMPTY: { className: "Empty", useSQLite: true } } },
          }),
        ],
        test: { name: "workerd", include: [IN_WORKERD], ...patience },
      },
    ],
  },
});
