import { afterAll, afterEach } from "vitest";
import { renderObservation } from "../../src/browser/reading/render.ts";
import { browserTools } from "../../src/browser/tools/index.ts";
import { openBrowser, startChromium } from "./chromium.ts";
import { startSite } from "./site.ts";

/**
 * One Chromium and one site for a test file, driven through the model's tools.
 * `other` is the same site under another host name, which Chrome takes for another site.
 */
export async function startDriver(options = {}) {
  const chromium = await startChromium();
  let routes = {};
  const site = await startSite((request) => {
    const route = routes[new URL(request.url).pathname];
    return typeof route === "function" ? route(request) : route;
  });
  let opened = await openBrowser(chromium, options);
  let isSpecial = false;
  let seen: string[] = [];

  async function reopen(changes = {}) {
    await opened.close();
    opened = await openBrowser(chromium, { ...options, ...changes });
    isSpecial = Object.keys(changes).length > 0;
  }

  function observe(name: string, args: object, options = {}) {
    const tool = browserTools.find((other) => other.name === name);
    return tool.run(args, opened.browser, new AbortController().signal, options);
  }

  /** Calls a tool as a program does: it gives the value, or throws the failure. */
  async function program(name: string, args = {}) {
    const { outcome, notes, value } = await observe(name, args, { strict: true });
    if (outcome === "failed") throw new Error(notes.join("\n"));
    return value;
  }

  async function run(name: string, args = {}) {
    const observation = await observe(name, args);
    const result = { ...renderObservation(observation), details: { on: observation.on } };
    if (process.env.BELAY_TEST_LOGS) console.log(`> ${name} ${JSON.stringify(args)}\n${result.text.slice(0, 3000)}`);
    seen.unshift(result.text);
    return result;
  }

  /** Runs a tool that has to succeed, and gives its text. */
  async function act(name: string, args = {}): Promise<string> {
    const { text, failed } = await run(name, args);
    if (failed) throw new Error(`${name} failed: ${text}`);
    return text;
  }

  /** Runs a tool that has to fail, and gives its text. */
  async function fail(name: string, args = {}): Promise<string> {
    const { text, failed } = await run(name, args);
    if (!failed) throw new Error(`${name} did not fail: ${text}`);
    return text;
  }

  /** The ref on the latest line that the model saw with these words. */
  function ref(words: string): string {
    const line = seen
      .flatMap((text) => text.split("\n"))
      .find((other) => other.includes(words) && /\[ref=/.test(other));
    if (!line) throw new Error(`No line with a ref has ${words}. Seen:\n${seen.join("\n---\n")}`);
    return /\[ref=(e\d+)\]/.exec(line)[1];
  }

  afterEach(async () => {
    const { tabs } = opened.browser;
    if (isSpecial || tabs.list().length !== 1 || tabs.active.dialog || tabs.active.crashed) await reopen();
  });
  afterAll(async () => {
    await opened.close();
    await Promise.all([chromium.stop(), site.stop()]);
  });

  return {
    site,
    other: `http://localhost:${site.port}`,
    current: () => opened,
    ...{ reopen, run, program, act, fail, ref },
    /** Serves `html` at / beside the other routes, and opens it. */
    open(html: string, others = {}) {
      routes = { "/": `<!doctype html>${html}`, ...others };
      seen = [];
      site.requests.length = 0;
      return act("navigate", { url: site.url });
    },
    click: (words: string, args = {}) => act("click", { ref: ref(words), ...args }),
    fill: (words: string, value: string) => act("fill", { ref: ref(words), value }),
    /** Asks the page itself, past the tools. */
    async js(expression: string) {
      const params = { expression, returnByValue: true, awaitPromise: true };
      return (await opened.browser.tabs.active.cdp.send("Runtime.evaluate", params)).result.value;
    },
  };
}

/** A route that answers after a while, as a slow server does. */
export function after(ms: number, body: string) {
  return () => new Promise((resolve) => setTimeout(() => resolve(body), ms));
}
