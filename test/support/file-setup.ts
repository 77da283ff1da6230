// Runs before each test file. The worker's process may have run other files before this one.
import { expect, inject, vi } from "vitest";

/**
 * These show what Chrome does above the page: windows, popups, dialogs, downloads, sandboxed frames, and the order in
 * which it closes things. The headless shell has its own code for those, so they get the full browser.
 */
const IN_FULL_CHROMIUM = [
  "browser/gate/",
  "browser/launch",
  "browser/live-view",
  "browser/tabs",
  "browser/pages/clicks",
  "browser/pages/files",
  "browser/pages/raw",
  "browser/pages/settling",
  "browser/pages/widgets",
  "durable/handoff",
  "measure/chaos",
  "web/takeover",
];

const shell = inject("headlessShell");
if (shell) {
  const isFull = IN_FULL_CHROMIUM.some((start) => expect.getState().testPath.includes(`/test/${start}`));
  process.env.CHROME_PATH = isFull ? "" : shell;
}
vi.useRealTimers();
