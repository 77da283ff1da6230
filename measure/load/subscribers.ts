import { deepEqual } from "node:assert/strict";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import { call, findRef, startFakeModel } from "../../test/support/fake-models.ts";
import { startSite } from "../../test/support/site.ts";
import { median, withService } from "./rig.ts";

const STEPS = 80;
const ROUNDS = 2;
const RECONNECT_AFTER_EVENTS = 60;

/** Gives the `seq` of each event that it got. A stalled one reads nothing until the run is over. */
async function followSocket(url: string, { stalledUntil = undefined, reconnects = false, onOpen }) {
  const seqs: number[] = [];
  for (let code = 0; code !== 1000; ) {
    const socket = new WebSocket(`${url}?after=${seqs.at(-1) ?? 0}`);
    const until = reconnects ? seqs.length + RECONNECT_AFTER_EVENTS : Infinity;
    socket.on("message", (data) => {
      if (seqs.length < until) seqs.push(JSON.parse(String(data)).seq);
      else socket.terminate();
    });
    const closed = once(socket, "close");
    await once(socket, "open");
    onOpen();
    if (stalledUntil) socket.pause();
    await stalledUntil;
    socket.resume();
    [code] = await closed;
    if (seqs.length === until) code = 0;
  }
  return seqs;
}

async function followStream(url: string, { stalledUntil = undefined, onOpen }) {
  const response = await fetch(url, { headers: { accept: "text/event-stream" } });
  onOpen();
  await stalledUntil;
  return [...(await response.text()).matchAll(/"seq":(\d+)/g)].map(([, seq]) => Number(seq));
}

/** A run in real Chromium whose model answers at once, so a step is nothing but Belay's own time. */
export async function loadSubscribers(sized) {
  const site = await startSite({ "/": `<button onclick="n.textContent++">Add</button><p id=n>0</p>` });
  let askedAt: number[] = [];
  const model = await startFakeModel("anthropic", ({ step, text }) => {
    if (step === 0) return call("ask_human", { kind: "question", message: "Ready?" });
    askedAt.push(performance.now());
    return step <= STEPS ? call("click", { ref: findRef(text, 'button "Add"') }) : call("done", { message: "ok" });
  });

  return withService({ settings: model.settings }, async (rig) => {
    async function measureRun(count: number): Promise<{ steps: number[]; megabytes: number }> {
      const session = await rig.start({ task: "Count.", start_url: site.url });
      const over = Promise.withResolvers();
      const readers = [];
      for (let index = 0; index < count; index++) {
        const opened = Promise.withResolvers();
        const manner = {
          stalledUntil: index % 20 < 2 ? over.promise : undefined,
          reconnects: index % 10 === 2,
          onOpen: opened.resolve,
        };
        readers.push((index % 2 ? followStream : followSocket)(session.links.events, manner));
        await Promise.race([opened.promise, readers.at(-1)]);
      }
      await sleep(1000);
      askedAt = [];
      const { last_seq } = await rig.answer(session, { answer: "Go" });
      const megabytes = rig.megabytes();
      over.resolve();
      const all = Array.from({ length: last_seq }, (_, index) => index + 1);
      for (const seqs of await Promise.all(readers)) deepEqual(seqs, all);
      model.requests.length = 0;
      return { steps: askedAt.slice(1).map((at, index) => at - askedAt[index]), megabytes };
    }

    const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;
    const counts = [0, sized(50), sized(500)];
    const runs = counts.map(() => []);
    await measureRun(0);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, count] of counts.entries()) runs[index].push(await measureRun(count));
    }
    const times = runs.map((column) => column.flatMap((run) => run.steps));
    return counts.map((count, index) => ({
      "Subscribers on one session": count,
      "Got every event once, in order": count,
      "The median step, ms": median(times[index]),
      "The median, against none": `${(median(times[index]) / median(times[0])).toFixed(2)}×`,
      "The mean step, ms": mean(times[index]),
      "The mean, against none": `${(mean(times[index]) / mean(times[0])).toFixed(2)}×`,
      // A later round inherits the memory of the largest audience.
      "Memory of workerd, MB": runs[index][0].megabytes,
    }));
  }).finally(() => Promise.all([site.stop(), model.stop()]));
}
