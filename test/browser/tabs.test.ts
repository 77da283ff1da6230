import { afterAll, expect, it } from "vitest";
import { openBrowser, startChromium } from "../support/chromium.ts";
import { startSite } from "../support/site.ts";

const chromium = await startChromium();
const site = await startSite({
  "/": () => `<title>Outer</title><iframe src="http://localhost:${site.port}/inner"></iframe>`,
  "/inner": "<p>Inner",
});
const opened = await openBrowser(chromium);
afterAll(async () => {
  await opened.close();
  await Promise.all([chromium.stop(), site.stop()]);
});

it("follows a cross-site frame, a popup and the focus", async () => {
  const { tabs } = opened.browser;
  const first = tabs.active;
  first.go(`${site.url}/`);
  const urls = () => [...first.frames.values()].map((frame) => frame.url);
  await expect.poll(urls, { timeout: 20_000 }).toEqual([`${site.url}/`, `http://localhost:${site.port}/inner`]);
  expect(tabs.listTargets().map(({ type }) => type)).toEqual(["page", "iframe"]);

  await first.cdp.send("Runtime.evaluate", { expression: "void open('/inner')", userGesture: true });
  await expect.poll(() => tabs.active.url, { timeout: 20_000 }).toBe(`${site.url}/inner`);
  expect(await opened.browser.screenshot()).toMatch(/^\/9j\//);
  await tabs.close(tabs.active.id);
  expect(tabs.active).toBe(first);
});
