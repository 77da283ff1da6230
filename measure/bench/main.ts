// Prints the tables of docs/speed.md.
import { execFileSync } from "node:child_process";
import { availableParallelism, cpus, loadavg } from "node:os";
import { Argument, Command } from "commander";
import { ensureChromium } from "../../src/cli/local/chromium.ts";
import { linkOption } from "../../src/cli/options.ts";
import { measureBatch } from "./batch.ts";
import { startRig } from "./belay.ts";
import { measureBesidePeers } from "./beside-peers.ts";
import { measureAnswers, measureGate, measureLongRun } from "./own-costs.ts";
import { startPages } from "./pages.ts";
import { showTable } from "./samples.ts";
import { measureTrips } from "./trips.ts";

const PARTS = {
  tools: measureBesidePeers,
  trips: measureTrips,
  answers: measureAnswers,
  gate: measureGate,
  long: measureLongRun,
  batch: measureBatch,
};

const command = new Command("npm run bench --")
  .addArgument(new Argument("[part...]").choices(Object.keys(PARTS)).default(Object.keys(PARTS)))
  .option("--alone", "leave the peers out")
  .option("--rounds <count>", "samples of each reading", Number, 9)
  .option("--rows <count>", "rows of the batch, for each side", Number, 200)
  .option("--turns <count>", "split those rows into this many batches, between which the sides take turns", Number, 1)
  .option("--concurrency <count>", "rows of the batch at once", Number, 1)
  .addOption(linkOption())
  .parse();
const { alone = false, link, ...counts } = command.opts();
for (const [name, count] of Object.entries(counts)) {
  if (!Number.isInteger(count) || count < 1) command.error(`error: --${name} must be a whole number from 1.`);
}

const chromium =
  ensureChromium() ?? command.error("error: the benchmark needs Chromium. Install it, or set CHROME_PATH.");
const version = /\w+ [\d.]+/.exec(execFileSync(chromium, ["--version"], { encoding: "utf8", stdio: "pipe" }))?.[0];
const machine = `${availableParallelism()} cores (${cpus()[0].model}), Node ${process.versions.node}, ${version}`;
console.log(`Measured on ${machine}, with a load average of ${loadavg()[0].toFixed(1)} at the start.\n`);
if (link !== undefined) console.log(`Belay's browser is behind the stand-in for Browser Run, ${link} ms away.\n`);

const pages = await startPages();
const targets = [["Target", "Measured", "Bound", "Outcome"]];
try {
  for (const part of command.processedArgs[0]) {
    // A service for each part, so that none inherits another's heap.
    const rig = await startRig(link);
    const result = await PARTS[part](rig, pages.url, { alone, ...counts, served: pages.served }).finally(rig.stop);
    console.log(`${result.table}\n`);
    targets.push(...result.targets);
  }
  console.log(showTable(targets));
} finally {
  await pages.stop();
}
