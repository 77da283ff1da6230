import { afterAll, afterEach, beforeAll, expect, inject } from "vitest";
import { DEBIAN } from "../../../src/cli/local/chromium.ts";
import { makeGateHost, openBrowser, startChromium } from "../../support/chromium.ts";
import { startSite } from "../../support/site.ts";

/** One Chromium for a file's tests. What a test opens is closed after it. */
export function useChromium() {
  const closers = [];
  let usual;
  let full;
  const rig = {
    chromium: undefined,
    /** Gives the rest of this test the full browser, in a file whose other tests use the headless shell. */
    async useFullChromium() {
      if (!inject("headlessShell")) return;
      full ??= await startChromium([], DEBIAN.program);
      rig.chromium = full;
    },
    async site(routes) {
      const site = await startSite(routes);
      closers.push(site.stop);
      return { ...site, otherUrl: `http://localhost:${site.port}` };
    },
    async openAt(routes, policy = {}, gate = makeGateHost(policy)) {
      const site = await rig.site({ "/": "<body>", ...routes });
      const opened = await rig.open({ gate });
      await opened.go(site.url);
      const approve = () => gate.granted.push({ id: `g${gate.granted.length}`, ...opened.gate.held.grant });
      return { ...opened, site, approve };
    },
    async open(options = {}) {
      const opened = await openBrowser(rig.chromium, options);
      closers.push(opened.close);
      const { browser } = opened;
      return {
        ...opened,
        gate: browser.gate,
        run: (expression, tab = browser.tabs.active) => run(tab.cdp, expression),
        /** Runs the code as a call of `evaluate` does. What `run` sends before any such call is the page's own. */
        act(expression, tab = browser.tabs.active) {
          browser.actions.open({ tool: "evaluate", args: {}, isRaw: true });
          browser.actions.touch(tab.main);
          return run(tab.cdp, expression);
        },
        async go(url, tab = browser.tabs.active) {
          const { document } = tab.main;
          const { errorText } = await tab.cdp.send("Page.navigate", { url });
          await until(() => errorText || (tab.main.document !== document && !tab.navigating && !tab.parsing));
        },
      };
    },
  };
  beforeAll(async () => {
    usual = await startChromium();
    rig.chromium = usual;
  });
  afterEach(async () => {
    for (const close of closers.splice(0).reverse()) await close();
    rig.chromium = usual;
  });
  afterAll(() => Promise.all([usual.stop(), full?.stop()]));
  return rig;
}

export async function run(cdp, expression) {
  const params = { expression, awaitPromise: true, returnByValue: true, userGesture: true };
  const { result, exceptionDetails } = await cdp.send("Runtime.evaluate", params);
  if (exceptionDetails) throw new Error(exceptionDetails.exception?.description);
  return result.value;
}

export function eventually(read) {
  return expect.poll(read, { timeout: 30_000, interval: 20 });
}

export function until(condition) {
  return eventually(condition).toBeTruthy();
}

export function script(source) {
  return () => new Response(source, { headers: { "content-type": "text/javascript" } });
}

export const paths = (requests) => requests.map(({ path, url }) => path ?? new URL(url).pathname).sort();
export const post = (path, body = "''") =>
  `fetch("${path}", { method: "POST", body: ${body} }).then((r) => r.status, () => "failed")`;
export const submit = (path, target) => `document.body.appendChild(Object.assign(document.createElement("form"),
  { method: "post", action: "${path}", target: "${target}" })).submit()`;
