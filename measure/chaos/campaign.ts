// The service, the shops and the model, with trials run against them a few at a time.
import { setTimeout as sleep } from "node:timers/promises";
import { startFakeModel } from "../../test/support/fake-models.ts";
import { startService } from "../../test/support/service.ts";
import { startSite } from "../../test/support/site.ts";
import type { Plan } from "./plan.ts";
import { type Stage, Trial } from "./trial.ts";

const QUIET_MS = 30_000;

export async function startCampaign(atOnce: number) {
  const trials = new Map<string, Trial>();
  const running = new Set<Trial>();
  let restarting: Promise<void> | undefined;

  const fake = await startFakeModel("anthropic", (view) =>
    trials.get(/Seed (\d+)/.exec(view.task)?.[1]).model.decide(view),
  );
  const settings = { ...fake.settings, MAX_SLOTS: atOnce, MAX_BROWSERS: atOnce };
  const service = await startService({ settings, entry: "measure/chaos/worker.ts" });
  const site = await startSite((request) => {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname !== "/kill") return trials.get(pathname.split("/")[1])?.shop.answer(request);
    if (searchParams.has("pid")) killBrowser(Number(searchParams.get("pid")));
    else killService();
    return "";
  });
  // A browser sends a request again by itself if the server closes the connection just as it is reused.
  site.server.keepAliveTimeout = 0;

  function killBrowser(pid: number): void {
    if (service.browserPids().includes(pid)) process.kill(pid, "SIGKILL");
  }

  function killService(): void {
    for (const trial of running) trial.faults.push("kill service");
    restarting ??= service.restart().finally(() => {
      restarting = undefined;
    });
  }

  /** Waits for every slot and browser to be given back, and says what was not. */
  async function findLeak(): Promise<{ leak?: string; unusedBrowsers: number }> {
    for (const deadline = Date.now() + QUIET_MS; ; await sleep(200)) {
      await restarting;
      const { slots, browsers, queued } = (await service.api("GET", "/v1/slots")).body;
      const used = (await service.api("GET", "/chaos/used-browsers")).body;
      const processes = service.browserPids().filter((pid) => used.includes(pid)).length;
      const left = { slots: slots.used, browsers: browsers.open, queued, processes };
      if (Object.values(left).some(Boolean) && Date.now() < deadline) continue;
      // A session that dies during a launch never learns that browser's id. Browser Run closes it after a minute
      // without a command. The local one has no such timeout, so it is done here.
      const rest = service.browserPids();
      rest.forEach(killBrowser);
      const leak = Object.values(left).some(Boolean) ? JSON.stringify(left) : undefined;
      return { leak, unusedBrowsers: rest.length - processes };
    }
  }

  return {
    /** Runs the plans, lets the service come to rest, and checks each run. */
    async play(plans: Plan[], onDoubt: Stage["onDoubt"]) {
      const waiting = [...plans];
      const played: Trial[] = [];
      async function work(): Promise<void> {
        for (let plan = waiting.shift(); plan; plan = waiting.shift()) {
          const trial = new Trial({ service, model: fake.model, shopUrl: site.url, onDoubt }, plan);
          trials.set(String(plan.seed), trial);
          running.add(trial);
          await trial.run();
          running.delete(trial);
          played.push(trial);
        }
      }
      await Promise.all(Array.from({ length: atOnce }, work));
      // The last blow may still be on its way.
      await sleep(300);
      const { leak, unusedBrowsers } = await findLeak();
      if (leak)
        played[0].violations.push({ kind: "leaked slot or browser", detail: `${leak}, by a run of this batch` });
      for (const trial of played) {
        await trial.check();
        if (trial.model.hasFailed) trial.faults.push("fail model call");
        if (trial.plan.answers504 && trial.shop.orders > 0) trial.faults.push("504 after the order");
      }
      fake.requests.length = site.requests.length = 0;
      return { trials: played, unusedBrowsers };
    },

    async stop(): Promise<void> {
      await restarting;
      await Promise.all([service.stop(), site.stop(), fake.stop()]);
    },
  };
}
