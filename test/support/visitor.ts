import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { CHROMIUM_FLAGS, findChromium } from "../../src/cli/local/chromium.ts";
import { LEAN_FLAGS } from "./chromium.ts";

export const PHONE = { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true };

/** Text that would add an element, run a script or end an attribute wherever it did not stay text. */
export const MARKUP = `"'></textarea></title><img class=planted src=x onerror=alert(1)><script>alert(2)</script>&amp;`;

/** The browser of a person who opens Belay's pages. A script error or a breach of the page's CSP fails the test. */
export async function startVisitor() {
  const browser = await chromium.launch({ executablePath: findChromium(), args: [...CHROMIUM_FLAGS, ...LEAN_FLAGS] });
  return {
    async open(url: string, options: BrowserContextOptions = {}) {
      const context = await browser.newContext(options);
      const page = await context.newPage();
      const faults: string[] = [];
      page.on("pageerror", (error) => faults.push(String(error)));
      page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
      onTestFinished(async () => {
        await context.close();
        expect(faults).toEqual([]);
      });
      await page.goto(url);
      return page;
    },
    async signIn(url: string, key: string, options?: BrowserContextOptions): Promise<Page> {
      const page = await this.open(url, options);
      await page.getByLabel("API key").fill(key);
      await press(page, "Sign in");
      return page;
    },
    stop: () => browser.close(),
  };
}

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** All of axe's default rules, in the light and in the dark. */
export async function expectAccessible(page: Page) {
  await page.evaluate(AXE);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => globalThis.axe.run());
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 150)}`));
    expect.soft(found, `${await page.title()}, ${colorScheme}`).toEqual([]);
  }
}

export const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();

/** Waits for the text, and checks that it made no element and did not widen the page. */
export async function expectPlainText(page: Page, ...texts: (string | RegExp)[]) {
  for (const text of texts) await page.getByText(text).first().waitFor();
  expect(await page.locator(".planted, body script").count()).toBe(0);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(
    page.viewportSize().width,
  );
}
