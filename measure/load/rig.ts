import { equal } from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { startBlankBrowser } from "../../test/support/blank-browser.ts";
import { startService } from "../../test/support/service.ts";

export const WAIT = "?wait=120";

/** Runs `work` on a service of its own, so that no part inherits another's memory. */
export async function withService({ settings = {}, blank = false, inspect = false }, work) {
  const standIn = blank ? await startBlankBrowser() : undefined;
  const service = await startService({
    settings: { ...standIn?.settings, ...settings },
    entry: "measure/load/worker.ts",
    inspect,
  });

  async function api(method, path, body = undefined, init = {}) {
    const reply = await service.api(method, path, body, init);
    if (reply.status >= 300) throw new Error(`${method} ${path}: ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  async function countHeld(): Promise<number> {
    const { slots, browsers } = await api("GET", "/v1/slots");
    return slots.used + browsers.open + (standIn?.open() ?? service.browserPids().length);
  }

  try {
    return await work({
      service,
      api,
      start: (body, query = WAIT, init = {}) => api("POST", `/v1/sessions${query}`, body, init),
      answer: ({ id, interrupt }, answer) =>
        api("POST", `/v1/sessions/${id}/respond${WAIT}`, { safe_point_id: interrupt.safe_point_id, answer }),
      async requireIdle() {
        for (let tries = 0; tries < 100 && (await countHeld()) > 0; tries++) await sleep(100);
        equal(await countHeld(), 0, "a slot or a browser is left");
      },
      /** The resident size of workerd, which holds every object of the service. */
      megabytes: () => Number(execFileSync("ps", ["-o", "rss=", "-p", `${service.pids().workerd[0]}`])) / 1024,
    });
  } finally {
    await service.stop();
    await standIn?.stop();
  }
}

export async function time(work): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function medianTime(rounds: number, work): Promise<number> {
  const times = [];
  while (times.length < rounds) times.push(await time(work));
  return median(times);
}

/** Calls `work` with each number from `from` up to `to`, a few at a time. */
export async function inParallel(from: number, to: number, work): Promise<void> {
  let next = from;
  const lane = async () => {
    while (next < to) await work(next++);
  };
  await Promise.all(Array.from({ length: 8 }, lane));
}
