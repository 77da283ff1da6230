import { setTimeout as sleep } from "node:timers/promises";
import { AS_THE_BINDING } from "../../src/cli/local/browser-run/launch-chromium.ts";
import { type Chromium, startChromium } from "./chromium.ts";

/** Whether the browser lives, and has become as empty as a new one. */
async function vacate(chromium: Chromium): Promise<boolean> {
  const connection = await chromium.connect();
  try {
    for (let tries = 0; tries < 200; tries++) {
      const { browserContextIds: left } = await connection.send("Target.getBrowserContexts");
      if (left.length === 0) return true;
      // The last one is the latch's, which would take up to a second to notice that it is alone.
      if (left.length > 1) await sleep(25);
      else await connection.send("Target.disposeBrowserContext", { browserContextId: left[0] }).catch(() => {});
    }
    return false;
  } finally {
    connection.dispose();
  }
}

/**
 * Launches for the stand-in for Browser Run. Each gives a real Chromium that nobody else is using, and that is used
 * again afterwards. A session then pays for its contexts, and not for a launch. A browser that was killed is replaced.
 */
export function makeBrowserPool() {
  const [started, lent] = [[] as Promise<Chromium>[], new Set<Chromium>()];
  const returned: Promise<Chromium | undefined>[] = [];

  async function take(): Promise<Chromium> {
    while (returned.length > 0) {
      const chromium = await returned.shift();
      if (chromium?.isAlive()) return chromium;
    }
    started.push(startChromium(AS_THE_BINDING));
    return started.at(-1);
  }

  async function takeBack(chromium: Chromium): Promise<Chromium | undefined> {
    if (await vacate(chromium).catch(() => false)) return chromium;
    await chromium.stop();
    return undefined;
  }

  return {
    async launch() {
      const chromium = await take();
      lent.add(chromium);
      return { ...chromium, stop: async () => void (lent.delete(chromium) && returned.push(takeBack(chromium))) };
    },
    /** SIGKILL to the browsers that are in use. */
    async kill() {
      const inUse = [...lent];
      lent.clear();
      await Promise.all(inUse.map((chromium) => chromium.stop()));
    },
    async stop() {
      lent.clear();
      await Promise.allSettled(started.map(async (chromium) => (await chromium).stop()));
    },
  };
}
