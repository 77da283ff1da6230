import { type Rig, readEverything, toContender } from "./belay.ts";
import { nameRow } from "./pages.ts";
import { type Contender, startPeers } from "./peers.ts";
import { judge, type Look, mustShow, type Summary, showBytes, showTable, showTime, takeTurns } from "./samples.ts";

type Cell = Summary | "failed" | undefined;

interface Size {
  rows: number;
  rounds: number;
  /** For the readings of a whole page, which take seconds. */
  slowRounds: number;
}

function showCell(summary: Cell): string {
  if (typeof summary !== "object") return summary ?? "–";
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

function mustShowAll(look: Look, rows: number): Look {
  const count = new Set(look.text.match(/INV-\d{5}/g)).size;
  if (count !== rows) throw new Error(`A whole read shows ${count} rows of ${rows}. It ends: ${look.text.slice(-500)}`);
  return look;
}

/** One tool at a time, so that a peer which cannot take the page spoils only its own cells. */
async function measurePeer(peer: Contender, url: string, { rows, slowRounds }: Size): Promise<Cell[]> {
  const sample = (look: () => Promise<Look>) =>
    takeTurns(slowRounds, [look]).then(
      ([summary]) => summary,
      (error) => {
        console.error(`${peer.name} failed on ${rows} rows: ${error.message.slice(0, 300)}`);
        return "failed" as const;
      },
    );
  const opened = peer.open(url);
  const read = await sample(async () => mustShowAll(await opened.then(peer.read), rows));
  const find = peer.find && (await sample(async () => mustShow(await peer.find(nameRow(rows)), `Customer ${rows}`)));
  await peer.open("about:blank").catch(() => {});
  return [read, find, read, undefined];
}

async function measureBelay(rig: Rig, url: string, { rows, rounds, slowRounds }: Size): Promise<Summary[]> {
  const belay = toContender(rig);
  await belay.open(url);
  // A session starts before so long a page has been laid out, and loading is not what is measured.
  await rig.call("wait", { text: nameRow(rows), seconds: 90 });
  const quick = await takeTurns(rounds, [
    async () => mustShow(await belay.read(), nameRow(1)),
    // Another cell of the row, since a result may echo what was asked for.
    async () => mustShow(await belay.find(nameRow(rows)), `Customer ${rows}`),
  ]);
  const whole = await takeTurns(slowRounds, [
    async () => mustShowAll(await readEverything(rig), rows),
    async () => mustShowAll(await readEverything(rig, "text"), rows),
  ]);
  await belay.stop();
  return [...quick, ...whole];
}

async function measureTable(rig: Rig, peers: Contender[], site: string, size: Size) {
  const [url, name] = [`${site}/table/${size.rows}`, `${size.rows.toLocaleString("en")} rows`];
  console.error(`Reading ${name}…`);
  const own = await measureBelay(rig, url, size);
  const columns: Cell[][] = [own];
  for (const peer of peers) columns.push(await measurePeer(peer, url, size));
  const jobs = ["default read", "find the last row", "read everything", "read everything as text"];
  const peerReads = columns.slice(1).flatMap(([read]) => (typeof read === "object" ? read.median : []));
  return {
    lines: jobs.map((job, index) => [`${name}: ${job}`, ...columns.map((cells) => showCell(cells[index]))]),
    read: own[0].median,
    find: own[1].median,
    fastestPeer: peerReads.length > 0 ? Math.min(...peerReads) : Number.NaN,
  };
}

export async function measureBesidePeers(rig: Rig, site: string, options: { rounds: number; alone: boolean }) {
  const { rounds, alone } = options;
  const contenders = [toContender(rig), ...(alone ? [] : await startPeers())];
  try {
    console.error("Clicking…");
    const clicks = await measureClicks(contenders, site, 2 * rounds + 1);
    const peers = contenders.slice(1);
    const small = await measureTable(rig, peers, site, { rows: 2000, rounds, slowRounds: Math.min(rounds, 5) });
    const large = await measureTable(rig, peers, site, { rows: 20_000, rounds, slowRounds: 1 });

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
