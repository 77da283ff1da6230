// Tries on a real browser service each behaviour that Belay relies on, and that a local Chromium cannot vouch for.

import { Buffer } from "node:buffer";
import { sleep, within } from "../agent/index.ts";
import { Browser } from "./browser.ts";
import { ignore } from "./connection/cdp.ts";
import { type Launched, launchBrowser, rejoinBrowser, type Source } from "./connection/launch.ts";
import { toContextOptions } from "./gate/fences.ts";
import type { GateHost } from "./gate/gate.ts";
import { makeIdleHost } from "./gate/idle-host.ts";
import { describeGateReport } from "./gate/report-text.ts";
import { startLiveView } from "./input/live-view.ts";

const WAIT_MS = 10_000;
const ELSEWHERE = "elsewhere.invalid";

interface Site {
  origin: string;
  allowPrivate: boolean;
}

/** Runs one probe, which gives a line on what it saw or throws, and says whether it passed. */
type Report = (name: string, probe: () => Promise<string>) => Promise<boolean>;

async function expectSoon<Value>(work: Promise<Value>, otherwise: string): Promise<Value> {
  const value = await within(WAIT_MS).race(work);
  if (value === undefined) throw new Error(otherwise);
  return value;
}

function refuse(): never {
  throw new Error("A probe keeps no file.");
}

function makeGateHost({ origin, allowPrivate }: Site, hasGuardrails?: boolean): GateHost {
  const allowedDomains = [new URL(origin).hostname, ...(hasGuardrails ? [ELSEWHERE] : [])];
  return makeIdleHost({ allowedDomains, hasGuardrails, allowPrivate, approve: [{ url: "*", ignore_fields: [] }] });
}

function cdpOf({ tabs }: Browser) {
  if (!tabs.active) throw new Error("The browser has no tab.");
  return tabs.active.cdp;
}

async function probePage(browser: Browser, url: string): Promise<string> {
  const { errorText } = await cdpOf(browser).send("Page.navigate", { url });
  if (errorText)
    throw new Error(
      [`${url} did not load (${errorText}).`, ...describeGateReport(browser.gate.takeReport())].join(" "),
    );
  return `${url} loaded.`;
}

async function probeLiveView(browser: Browser): Promise<string> {
  const frame = Promise.withResolvers<string>();
  const view = await startLiveView(browser, (message) => {
    if (message.type === "frame") frame.resolve(`A picture of ${message.width} × ${message.height} came.`);
  });
  return expectSoon(frame.promise, "No picture came, so takeovers will not work.").finally(view.stop);
}

async function probeDownload(browser: Browser, url: string): Promise<string> {
  const { wire } = browser.gate;
  const taken = Promise.withResolvers<number>();
  async function take(requestId: string): Promise<number> {
    const { stream } = await wire.send("Fetch.takeResponseBodyAsStream", { requestId });
    const { data, base64Encoded } = await wire.send("IO.read", { handle: stream });
    await wire.send("Fetch.failRequest", { requestId, errorReason: "Aborted" });
    return Buffer.byteLength(data, base64Encoded ? "base64" : "utf8");
  }
  browser.gate.onResponse(async ({ requestId }) => {
    await take(requestId).then(taken.resolve, taken.reject);
    return true;
  });
  cdpOf(browser).send("Page.navigate", { url }).catch(ignore);
  const bytes = await expectSoon(taken.promise, "The response was never offered, so downloads will not work.");
  if (bytes === 0) throw new Error("The response came empty, so downloads will not work.");
  return `${bytes} bytes were taken off the wire.`;
}

/** The gate lets this page through, so only the proxy of a context with another allow-list can stop it. */
async function probeProxy({ connection, options }: Browser, url: string): Promise<string> {
  const fenced = toContextOptions({ ...options.gate.policy, allowedDomains: [ELSEWHERE] });
  const { browserContextId } = await connection.send("Target.createBrowserContext", fenced);
  const { targetId } = await connection.send("Target.createTarget", { url: "about:blank", browserContextId });
  const cdp = await connection.createSession((await connection.send("Target.getTargetInfo", { targetId })).targetInfo);
  const { errorText } = await cdp.send("Page.navigate", { url });
  await connection.send("Target.disposeBrowserContext", { browserContextId });
  if (!errorText) throw new Error("A context's proxy is ignored, so a prefetch can leave allowed_domains.");
  return `A host outside the allow-list was refused (${errorText}).`;
}

/** The gate lets this host through, and the launch did not name it. */
async function probeGuardrails(browser: Browser, url: string): Promise<string> {
  const cdp = cdpOf(browser);
  let isRefused = false;
  cdp.on("Network.responseReceived", ({ response }) => {
    isRefused ||= Object.keys(response.headers).some((name) => name.toLowerCase() === "cf-brapi-guardrails-reason");
  });
  await cdp.send("Page.navigate", { url: `http://${ELSEWHERE}/` });
  await cdp.send("Runtime.evaluate", { expression: "0" });
  await probePage(browser, url);
  if (!isRefused) throw new Error("No guardrail answered, so a prefetch may leave allowed_domains.");
  return "A host outside the allow-list was refused by Browser Run.";
}

async function probeHold(browser: Browser, url: string): Promise<string> {
  const held = new Promise((resolve) => browser.gate.onHold(() => resolve(true)));
  const expression = `void fetch(${JSON.stringify(url)}, { method: "POST", body: "probe" })`;
  await cdpOf(browser).send("Runtime.evaluate", { expression });
  await expectSoon(held, "A POST was not held, so approval rules will not work.");
  return "A POST was held for approval.";
}

async function probeLatch({ gate, connection }: Browser): Promise<string> {
  if (gate.wire === connection) throw new Error("There is no latch, so a write can leave unseen as a session crashes.");
  return "A page of Belay's own stands behind the gate.";
}

/** Hangs up as a crash would, with the POST still held, and looks from a new connection at what is left. */
async function probeDisposal(source: Source, launched: Launched, contextId: string): Promise<string> {
  launched.connection.dispose();
  // Time for the hang-up to pass the service's proxy, which may refuse a second client until then.
  await sleep(1000);
  const { connection } = await rejoinBrowser(source, launched.id);
  try {
    for (let waitedMs = 0; waitedMs < WAIT_MS; waitedMs += 500) {
      const { browserContextIds } = await connection.send("Target.getBrowserContexts");
      if (!browserContextIds.includes(contextId)) return "The context ended with its connection.";
      await sleep(500);
    }
    throw new Error("The context outlived its connection, so after a crash its pages run with no gate.");
  } finally {
    connection.dispose();
  }
}

export async function probeBrowser(source: Source, site: Site, report: Report): Promise<void> {
  const gate = makeGateHost(site, source.hasGuardrails);
  const url = `${site.origin}/healthz`;
  const launching = launchBrowser(source, [new URL(url).hostname]);
  const opening = launching.then(({ connection }) =>
    Browser.open(connection, {
      viewport: { width: 800, height: 600 },
      gate,
      files: { list: () => [], open: refuse, save: refuse, stage: refuse, findSaved: refuse },
      revealSecrets: refuse,
    }),
  );
  try {
    const readVersion = async () => (await (await opening).connection.send("Browser.getVersion")).product;
    if (!(await report("browser", readVersion))) return;
    const [launched, browser] = await Promise.all([launching, opening]);
    if (!(await report("page", () => probePage(browser, url)))) return;
    await report("live view", () => probeLiveView(browser));
    if (source.hasGuardrails) await report("guardrails", () => probeGuardrails(browser, url));
    else await report("allow-list proxy", () => probeProxy(browser, url));
    await report("downloads", () => probeDownload(browser, `${url}?download`));
    await report("gate", () => probeHold(browser, url));
    await report("latch", () => probeLatch(browser));
    await report("crash safety", () => probeDisposal(source, launched, browser.contextId));
  } finally {
    await launching.then((launched) => launched.close(), ignore);
  }
}
