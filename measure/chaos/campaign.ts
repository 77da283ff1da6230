// The service, the sites and the model, with trials run against them a few at a time.
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocketServer } from "ws";
import { call, type Decision, startFakeModel, type View } from "../../test/support/fake-models.ts";
import { startService } from "../../test/support/service.ts";
import { startSite } from "../../test/support/site.ts";
import { type App, KNOWN } from "../apps/app.ts";
import { describeSignIn, MANUALS, makeAppJob, readKnown, signIn } from "./app-jobs.ts";
import type { Job } from "./job.ts";
import { PageView, type Steps } from "./page-view.ts";
import type { AppName, Plan } from "./plan.ts";
import { Shop } from "./shop.ts";
import { playSteps } from "./stubborn.ts";
import { describeTurn } from "./transcript.ts";
import { type Stage, Trial } from "./trial.ts";

const QUIET_MS = 30_000;

/** Browser Run refuses one launch in 8, and one browser in 20 is gone before its handshake. */
function refuseSome(faults): void {
  let [launches, connections] = [0, 0];
  faults.launch = () => (++launches % 8 === 2 ? ["fault", "rate", "full"][launches % 3] : undefined);
  faults.connect = () => (++connections % 20 === 3 ? "gone" : undefined);
}

export type Campaign = Awaited<ReturnType<typeof startCampaign>>;

/** With `lines`, it prints each call, that many lines of its result, and each question. With `link`, it uses the stand-in. */
export async function startCampaign(
  atOnce: number,
  apps: Partial<Record<AppName, App>> = {},
  lines = 0,
  link?: number,
) {
  const models = new Map<string, (view: View) => Decision>();
  const shops = new Map<string, Shop>();
  const running = new Set<Trial>();
  let restarting: Promise<void> | undefined;

  const log = (seed: string | number, text: string) => lines > 0 && console.log(text.replace(/^/gm, `[${seed}] `));
  const fake = await startFakeModel("anthropic", (view) => {
    const seed = /Seed ([\w-]+)/.exec(view.task)?.[1];
    const decision = models.get(seed)(view);
    if (lines > 0) log(seed, describeTurn(view, decision, lines));
    return decision;
  });
  const settings = { ...fake.settings, MAX_SLOTS: atOnce, MAX_BROWSERS: atOnce };
  const service = await startService({ settings, entry: "measure/chaos/worker.ts", link });
  if (service.standIn) refuseSome(service.standIn.faults);
  const site = await startSite((request) => {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname !== "/kill") return shops.get(pathname.split("/")[1])?.answer(request);
    if (searchParams.has("pid")) killBrowser(Number(searchParams.get("pid")));
    else killService();
    return "";
  });
  // A browser sends a request again by itself if the server closes the connection just as it is reused.
  site.server.keepAliveTimeout = 0;
  const sockets = new WebSocketServer({ server: site.server }).on("connection", (socket, { url }) => {
    // A killed browser resets its connections.
    socket.on("error", () => socket.terminate());
    shops.get(url.split("/")[1])?.listen(socket, url);
  });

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

  async function makeJob(plan: Plan): Promise<Job> {
    if (plan.site !== "shop") return makeAppJob(plan.site, apps[plan.site], plan);
    const shop = new Shop(plan.habits, `${site.url}/${plan.seed}/`);
    shops.set(String(plan.seed), shop);
    return shop;
  }

  return {
    listRunning: () => [...running].map(({ plan }) => plan.seed),

    /** Signs in, and saves that as the profile of the application's name. */
    async saveProfile(name: AppName): Promise<void> {
      const page = new PageView();
      function* steps(): Steps<Decision> {
        yield* signIn(name, page);
        return call("done", { message: `${yield* readKnown(name, apps[name], page)}` });
      }
      models.set(name, playSteps(steps(), page));
      const request = { ...describeSignIn(name, apps[name]), task: `Seed ${name}.`, model: fake.model, profile: name };
      const { body } = await service.api("POST", "/v1/sessions?wait=240", request);
      if (body.result?.message === KNOWN.text) return;
      throw new Error(`Signing in to ${name} failed: ${JSON.stringify(body.error ?? body.result ?? body.status)}`);
    },

    /** Runs the plans, lets the service come to rest, and checks each run. */
    async play(plans: Plan[], onDoubt: Stage["onDoubt"], onPlayed?: (trial: Trial) => void) {
      const waiting = [...plans];
      const played: Trial[] = [];
      const inUse = new Set<Plan["site"]>();
      async function work(): Promise<void> {
        while (waiting.length > 0) {
          const index = waiting.findIndex((plan) => !inUse.has(plan.site));
          // The run that uses that application takes what is left.
          if (index < 0) return;
          const [plan] = waiting.splice(index, 1);
          if (MANUALS[plan.site]?.hasOneEditor) inUse.add(plan.site);
          const stage = { service, model: fake.model, harness: site.url, onDoubt, log: log.bind(null, plan.seed) };
          const trial = new Trial(stage, plan, await makeJob(plan));
          models.set(String(plan.seed), (view) => trial.model.decide(view));
          running.add(trial);
          await trial.run();
          running.delete(trial);
          inUse.delete(plan.site);
          played.push(trial);
          fake.requests.length = site.requests.length = 0;
          onPlayed?.(trial);
        }
      }
      await Promise.all(Array.from({ length: atOnce }, work));
      // The last blow may still be on its way.
      await sleep(300);
      const { leak, unusedBrowsers } = await findLeak();
      if (leak)
        played[0].violations.push({ kind: "leaked slot or browser", detail: `${leak}, by a run of this batch` });
      for (const trial of played) await trial.check();
      return { trials: played, unusedBrowsers };
    },

    async stop(): Promise<void> {
      await restarting;
      for (const socket of sockets.clients) socket.terminate();
      await Promise.all([service.stop(), site.stop(), fake.stop()]);
    },
  };
}
