// Round trips in a row, as the time that a slow link adds to a step.
import { type Rig, startRig, toContender } from "./belay.ts";
import { type Contender, startPeers } from "./peers.ts";
import { judge, type Look, mustShow, rest, showTable, summarise } from "./samples.ts";

const LINK_MS = 200;
const START = "Create to first model request";
const TARGETS = { Click: 3, Fill: 3, "Click that writes": 4, "Follow a link": 6, [START]: 12 };

/** One of each step. A step whose result does not show its effect is left out. */
async function walk(contender: Contender, site: string, isBelay: boolean): Promise<Record<string, Look>> {
  const startedAt = performance.now();
  await contender.open(`${site}/steps`);
  const looks = isBelay ? { [START]: { ms: performance.now() - startedAt, text: "" } } : {};
  const steps: [string, string, (line: string) => Promise<Look>, string][] = [
    ["Click", 'button "Add one"', contender.click, "Count 1"],
    ["Fill", 'textbox "Note', (line) => contender.fill(line, "Two mugs"), "Two mugs"],
    ["Click that writes", 'button "Order"', contender.click, "Ordered 1"],
    ["Follow a link", 'link "Next page"', contender.click, "Arrived"],
  ];
  const lines = (await contender.read()).text.split("\n");
  for (const [name, control, act, effect] of steps) {
    await rest();
    const look = await act(lines.find((line) => line.includes(control)));
    if (isBelay || look.text.includes(effect)) looks[name] = mustShow(look, effect);
  }
  return looks;
}

/** By contender and step, the median time. The first walk warms up. */
async function timeSteps(site: string, link: number, rounds: number, alone: boolean) {
  console.error(`Stepping with a link of ${link} ms…`);
  const rig = await startRig(link);
  const contenders = [toContender(rig), ...(alone ? [] : await startPeers(link))];
  const times: Record<string, Record<string, number>> = {};
  try {
    for (const contender of contenders) {
      const isBelay = contender === contenders[0];
      const walks = [];
      for (let round = 0; round <= (isBelay ? rounds : 2); round++) {
        walks.push(await walk(contender, site, isBelay));
        await rig.end();
        // Or the launch would wait for the last browser to close.
        while (rig.service.browserPids().length > 0) await rest();
      }
      const shown = Object.keys(TARGETS).filter((name) => walks.every((looks) => looks[name]));
      const toMedian = (name: string) => summarise(walks.slice(1).map((looks) => looks[name])).median;
      times[contender.name] = Object.fromEntries(shown.map((name) => [name, toMedian(name)]));
    }
    return times;
  } finally {
    for (const contender of contenders) await contender.stop();
    await rig.stop();
  }
}

export async function measureTrips(_: Rig, site: string, { rounds, alone }: { rounds: number; alone: boolean }) {
  const walks = Math.ceil(rounds / 2);
  const [near, far] = [await timeSteps(site, 0, walks, alone), await timeSteps(site, LINK_MS, walks, alone)];
  const countTrips = (who: string, step: string) => (far[who][step] - near[who][step]) / LINK_MS;
  const names = Object.keys(near);
  const show = (trips: number) => (Number.isNaN(trips) ? "–" : trips.toFixed(1));
  return {
    table: showTable([
      ["Round trips of a step, with its result", ...names],
      ...Object.keys(TARGETS).map((step) => [step, ...names.map((who) => show(countTrips(who, step)))]),
    ]),
    // Trips are whole, and the rest is noise.
    targets: Object.entries(TARGETS).map(([step, atMost]) =>
      judge(`Round trips: ${step}`, Math.round(countTrips("Belay", step)), { atMost }, ""),
    ),
  };
}
