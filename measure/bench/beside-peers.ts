import { type Rig, readEverything, toContender } from "./belay.ts";
import { nameRow } from "./pages.ts";
import { type Contender, startPeers } from "./peers.ts";
import { judge, type Look, mustShow, type Summary, showBytes, showTable, showTime, takeTurns } from "./samples.ts";

function showCell(summary?: Summary): string {
  if (!summary) return "–";
  return `${showTime(summary)}, ${showBytes(summary.bytes)}${summary.calls > 1 ? `, ${summary.calls} calls` : ""}`;
}

async function measureClicks(contenders: Contender[], site: string, rounds: number): Promise<Summary[]> {
  const samplers = [];
  for (const contender of contenders) {
    await contender.open(`${site}/counter`);
    const line = (await contender.read()).text.split("\n").find((line) => line.includes('button "Add one"'));
    let clicks = 0;
    samplers.push(async () => mustShow(await contender.click(line), `Count ${++clicks}`));
  }
  return takeTurns(rounds, samplers);
}

async function measureTable(rig: Rig, contenders: Contender[], url: string, rounds: number) {
  const rows = Number(url.split("/").at(-1));
  const [first, last] = [nameRow(1), nameRow(rows)];
  const [belay, ...peers] = contenders;
  const mustShowAll = (look: Look) => {
    const count = new Set(look.text.match(/INV-\d{5}/g)).size;
    if (count !== rows)
      throw new Error(`A whole read shows ${count} rows of ${rows}. It ends: ${look.text.slice(-500)}`);
    return look;
  };
  for (const contender of contenders) await contender.open(url);
  const reads = await takeTurns(rounds, [
    async () => mustShow(await belay.read(), first),
    ...peers.map((peer) => async () => mustShowAll(await peer.read())),
  ]);
  // The row's other cells, since a result may echo what was asked for.
  const finders = contenders.filter(({ find }) => find);
  const found = await takeTurns(
    rounds,
    finders.map(
      ({ find }) =>
        async () =>
          mustShow(await find(last), `Customer ${rows}`),
    ),
  );
  const [whole, text] = await takeTurns(Math.min(rounds, 3), [
    async () => mustShowAll(await readEverything(rig)),
    async () => mustShowAll(await readEverything(rig, "text")),
  ]);
  const finds = contenders.map((contender) => found[finders.indexOf(contender)]);
  const name = `${rows.toLocaleString("en")} rows`;
  const lines = [
    [`${name}: default read`, ...reads.map(showCell)],
    [`${name}: find the last row`, ...finds.map(showCell)],
    [`${name}: read everything`, ...[whole, ...reads.slice(1)].map(showCell)],
    [`${name}: read everything as text`, showCell(text), ...peers.map(() => "–")],
  ];
  return {
    lines,
    read: reads[0].median,
    find: finds[0].median,
    fastestPeer: Math.min(...reads.slice(1).map(({ median }) => median)),
  };
}

export async function measureBesidePeers(rig: Rig, site: string, options: { rounds: number; alone: boolean }) {
  const { rounds, alone } = options;
  const contenders = [toContender(rig), ...(alone ? [] : await startPeers())];
  try {
    console.error("Clicking…");
    const clicks = await measureClicks(contenders, site, 2 * rounds + 1);
    console.error("Reading 2,000 rows…");
    const small = await measureTable(rig, contenders, `${site}/table/2000`, rounds);
    console.error("Reading 20,000 rows…");
    const large = await measureTable(rig, contenders, `${site}/table/20000`, alone ? rounds : Math.min(rounds, 3));

    const head = ["Work", ...contenders.map(({ name }) => name)];
    const table = showTable([
      head,
      ["Click and see the result", ...clicks.map(showCell)],
      ...small.lines,
      ...large.lines,
    ]);
    const [belay, devtools, , agentBrowser] = clicks.map(({ median }) => median);
    const againstPeers = [
      judge("Click: times faster than chrome-devtools-mcp", devtools / belay, { atLeast: 3 }),
      judge("Click: times faster than agent-browser (second target)", agentBrowser / belay, { atLeast: 1 }),
      judge("Default read of 2,000 rows: times faster than the fastest peer", small.fastestPeer / small.read, {
        atLeast: 10,
      }),
      judge("The same (second target)", small.fastestPeer / small.read, { atLeast: 20 }),
      judge("Find in 2,000 rows: times faster than the fastest peer's read", small.fastestPeer / small.find, {
        atLeast: 3,
      }),
    ];
    const scaling = [
      judge("Default read: 20,000 rows against 2,000", large.read / small.read, { atMost: 3 }),
      judge("Find: 20,000 rows against 2,000", large.find / small.find, { atMost: 12 }),
    ];
    return { table, targets: [...(alone ? [] : againstPeers), ...scaling] };
  } finally {
    for (const contender of contenders) await contender.stop();
  }
}
