import { afterAll, expect, it } from "vitest";
import { LIMITS } from "../../src/protocol/limits.ts";
import { openBrowser, startChromium } from "../support/chromium.ts";
import { startSite } from "../support/site.ts";

const chromium = await startChromium(["--disable-popup-blocking"]);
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

it("closes the popups past the limit of tabs, says so, and leaves their opener running", async () => {
  const { tabs } = opened.browser;
  const expression = `for (let n = 0; n < ${LIMITS.tabs + 3}; n++) open("/inner"); "over"`;
  const { result } = await tabs.active.cdp.send("Runtime.evaluate", { expression, userGesture: true });
  expect(result.value).toBe("over");
  expect(tabs.takeRefusals()).toEqual([{ is: "refused", limit: 30 }]);
  const countPages = async () => {
    const { targetInfos } = await opened.connection.send("Target.getTargets");
    return targetInfos.filter(({ type, browserContextId: id }) => type === "page" && id === opened.browser.contextId)
      .length;
  };
  await expect.poll(countPages, { timeout: 20_000 }).toBe(LIMITS.tabs);
  await expect(tabs.open()).rejects.toThrow("30 tabs are open, which is the limit. Close one.");
});
