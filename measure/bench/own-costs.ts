// What Belay's promises cost, each against the same work without them.
import { type Rig, startRig } from "./belay.ts";
import { openHeapGauge } from "./heap.ts";
import { SUBRESOURCES } from "./pages.ts";
import { judge, type Look, mustShow, rest, showTable, showTime, summarise, takeTurns } from "./samples.ts";

const LONG_RUN_STEPS = 510;
const LOADS_PER_BROWSER = 5;
const LINK_MS = 50;
const GATES = {
  none: "A bare browser",
  watched: "No gate, but CDP's network events, by which every tool waits for the page",
  idle: "Those, and Chrome's interception with a pattern that matches nothing",
  open: "Gate, where no check applies to a read",
  fenced: "Gate, checking every request (an allow-list, or private addresses refused)",
  near: "The same, through the stand-in for Browser Run with no link",
  far: `The same, through the stand-in with a link of ${LINK_MS} ms`,
};
const PROCESSES = {
  browser: "CPU of Chrome's main process",
  "network.mojom.NetworkService": "Of its network process",
  renderer: "Of its pages",
};

async function callBare(rig: Rig, query: Record<string, string>) {
  const { status, body } = await rig.service.api("GET", `/bench?${new URLSearchParams(query)}`);
  if (status !== 200) throw new Error(`The bare browser failed: ${body}`);
  return body;
}

async function timeAnswer(rig: Rig, id: string, browser: "warm" | "parked"): Promise<Look> {
  const { last_seq: after } = await rig.belay.get(id);
  rig.puppet.send("ask_human", { kind: "question", message: "Go on?" });
  let session = await rig.belay.get(id, { wait: 60, after });
  do {
    await rest();
    session = await rig.belay.get(id);
    if (session.status !== "waiting_human") throw new Error(`The session is ${session.status}, and should be waiting.`);
  } while (session.browser !== browser);
  await rest();
  const answer = () => rig.belay.respond(id, session.interrupt.safe_point_id, { answer: "Carry on" });
  return mustShow(await rig.puppet.time(answer), "Carry on");
}

export async function measureAnswers(rig: Rig, site: string, { rounds }: { rounds: number }) {
  console.error("Answering…");
  const url = `${site}/counter`;
  const warmId = await rig.begin(url);
  const [warm] = await takeTurns(rounds, [() => timeAnswer(rig, warmId, "warm")]);
  const parkedId = await rig.begin(url, { warm_seconds: 0 });
  const [parked, bare] = await takeTurns(rounds, [
    () => timeAnswer(rig, parkedId, "parked"),
    async () => ({ ms: (await callBare(rig, { url })).launchAndLoadMs, text: "" }),
  ]);
  await rig.end();
  return {
    table: showTable([
      ["From an answer to the model's next request", "Time"],
      ["Warm browser", showTime(warm)],
      ["Parked browser", showTime(parked)],
      ["For comparison: a bare launch and a load of the page", showTime(bare)],
    ]),
    targets: [
      judge("Answer on a warm browser", warm.median, { atMost: 100 }, " ms"),
      judge("Answer on a parked browser, against a bare launch and load", parked.median / bare.median, { atMost: 1.5 }),
    ],
  };
}

export async function measureGate(
  rig: Rig,
  site: string,
  { rounds, served }: { rounds: number; served: { assets: number } },
) {
  console.error("Loading with and without the gate…");
  const samples = Object.fromEntries(Object.keys(GATES).map((gate) => [gate, []]));
  const distant = await startRig(0);
  try {
    for (let round = 0; round < Math.ceil(rounds / 2); round++) {
      for (const gate of Object.keys(GATES)) {
        served.assets = 0;
        distant.service.standIn.link.ms = gate === "far" ? LINK_MS : 0;
        const query = { url: `${site}/assets`, gate, loads: String(LOADS_PER_BROWSER) };
        const { loads } = await callBare(gate === "near" || gate === "far" ? distant : rig, query);
        if (served.assets !== SUBRESOURCES * (LOADS_PER_BROWSER + 1))
          throw new Error(`${served.assets} assets were served.`);
        samples[gate].push(...loads);
      }
    }
  } finally {
    await distant.stop();
  }
  const sum = (gate: string, toMs) => summarise(samples[gate].map((load) => ({ ms: toMs(load), text: "" })));
  const [none, , idle, , fenced, near, far] = Object.keys(GATES).map((gate) => sum(gate, ({ ms }) => ms));
  const showCpu = (gate: string, type: string) =>
    `${sum(gate, ({ before, after }) => after[type] - before[type]).median.toFixed(0)} ms`;
  return {
    table: showTable([
      [`Loading a page with ${SUBRESOURCES} subresources`, "Time", ...Object.values(PROCESSES)],
      ...Object.entries(GATES).map(([gate, name]) => [
        name,
        showTime(sum(gate, ({ ms }) => ms)),
        ...Object.keys(PROCESSES).map((type) => showCpu(gate, type)),
      ]),
    ]),
    targets: [
      judge("Gate, checking every request, against a bare browser", fenced.median / none.median, { atMost: 2 }),
      judge("The same, against interception that matches nothing", fenced.median / idle.median, { atMost: 1.15 }),
      judge(`With a link of ${LINK_MS} ms, against none`, far.median / near.median, { atMost: 1.25 }),
    ],
  };
}

export async function measureLongRun(rig: Rig, site: string) {
  console.error(`Running ${LONG_RUN_STEPS} steps…`);
  const gauge = await openHeapGauge(rig.service.inspectorUrl());
  await rig.begin(`${site}/counter-and-table`);
  const ref = /button "Add one".*?ref=(\w+)/.exec((await rig.call("read_page")).text)?.[1];
  const clicks: (Look & { step: number })[] = [];
  const heaps: number[] = [];
  for (let step = 2; step <= LONG_RUN_STEPS; step++) {
    const isTimed = Math.abs(step - 10) <= 10 || Math.abs(step - 500) <= 10;
    if (isTimed) await rest();
    if (step % 5 === 1) await rig.call("read_page");
    else clicks.push({ step, ...mustShow(await rig.call("click", { ref }), `Count ${clicks.length + 1}`) });
    if (step % 10 === 0) heaps.push(await gauge.readMegabytes());
  }
  const live = await gauge.readLiveMegabytes();
  gauge.close();
  await rig.end();
  const [early, late] = [10, 500].map((middle) =>
    summarise(clicks.filter(({ step }) => Math.abs(step - middle) <= 10)),
  );
  const showHeap = (megabytes: number) => `${megabytes.toFixed(0)} MB`;
  return {
    table: showTable([
      ["A long run", "A click", "Heap, garbage included"],
      ["Around step 10", showTime(early), showHeap(heaps[0])],
      ["Around step 500", showTime(late), showHeap(heaps.at(-2))],
    ]),
    targets: [
      judge("Step 500 against step 10", late.median / early.median, { atMost: 1.5 }),
      judge("The heap's peak in that run, garbage included", Math.max(...heaps), { atMost: 64 }, " MB"),
      judge("The heap at its end, after a collection", live, { atMost: 64 }, " MB"),
    ],
  };
}
