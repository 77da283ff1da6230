// The service, and beside it the bare browser work that two of its costs are held against.
// Both take the same way to Chromium as a session does: from workerd, through the binding.

import { ActionTracker } from "../../src/browser/actions/tracker.ts";
import { type Launched, launchBrowser } from "../../src/browser/connection/launch.ts";
import { Gate } from "../../src/browser/gate/gate.ts";
import { makeIdleHost } from "../../src/browser/gate/idle-host.ts";
import service from "../../src/index.ts";

export * from "../../src/index.ts";

const ALLOWED = { allowedDomains: ["127.0.0.1"] };
const GUARDED = { ...ALLOWED, hasGuardrails: true };
const FENCES = { open: {}, fenced: ALLOWED, near: GUARDED, far: GUARDED };
const NO_LOGIN = { login: undefined, reveal: String };

/** Opens a tab, and gives a function that loads a page in it and says how long the page took by its own clock. */
async function openTab({ connection }: Launched, gate: Gate | undefined, watches: boolean) {
  const browserContextId = gate?.contextId ?? (await connection.send("Target.createBrowserContext")).browserContextId;
  const { targetId } = await connection.send("Target.createTarget", { url: "about:blank", browserContextId });
  const { targetInfo } = await connection.send("Target.getTargetInfo", { targetId });
  const cdp = await connection.createSession(targetInfo);
  await Promise.all([cdp.send("Page.enable"), watches && cdp.send("Network.enable"), gate?.prepare(cdp, "page")]);
  return async (url: string): Promise<number> => {
    const loaded = new Promise((resolve) => cdp.once("Page.loadEventFired", resolve));
    await Promise.all([cdp.send("Page.navigate", { url }), loaded]);
    const expression = "performance.getEntriesByType('navigation')[0].loadEventStart";
    return (await cdp.send("Runtime.evaluate", { expression })).result.value;
  };
}

/** The CPU time, in ms, that each kind of Chromium's processes has used so far. */
async function readCpu({ connection }: Launched): Promise<Record<string, number>> {
  const used = {};
  for (const { type, cpuTime } of (await connection.send("SystemInfo.getProcessInfo")).processInfo) {
    used[type] = (used[type] ?? 0) + cpuTime * 1000;
  }
  return used;
}

export default {
  async fetch(request: Request, env, context): Promise<Response> {
    const { pathname, searchParams: query } = new URL(request.url);
    if (pathname !== "/bench") return service.fetch(request, env, context);
    const start = Date.now();
    const launched = await launchBrowser({ binding: env.BROWSER });
    try {
      const kind = query.get("gate") ?? "none";
      if (kind === "idle") await launched.connection.send("Fetch.enable", { patterns: [{ urlPattern: "nothing:" }] });
      const fence = FENCES[kind];
      const gate =
        fence && (await Gate.open(launched.connection, makeIdleHost({ allowPrivate: true, ...fence }), NO_LOGIN));
      // Nothing is pressed here, so the tracker needs no tabs, and every request is the page's own.
      gate?.followActions(new ActionTracker({ tabs: { list: () => [], active: undefined }, salt: "", redact: String }));
      const load = await openTab(launched, gate, kind === "watched" || kind === "idle");
      await load(query.get("url"));
      const launchAndLoadMs = Date.now() - start;
      const loads = [];
      while (loads.length < Number(query.get("loads"))) {
        await scheduler.wait(250);
        const before = await readCpu(launched);
        const ms = await load(query.get("url"));
        loads.push({ ms, before, after: await readCpu(launched) });
      }
      return Response.json({ launchAndLoadMs, loads });
    } finally {
      await launched.close();
    }
  },
};
