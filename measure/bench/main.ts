// Prints the tables of docs/speed.md.
import { execFileSync } from "node:child_process";
import { availableParallelism, cpus, loadavg } from "node:os";
import { Argument, Command } from "commander";
import { ensureChromium } from "../../src/cli/local/chromium.ts";
import { startRig } from "./belay.ts";
import { measureBesidePeers } from "./beside-peers.ts";
import { measureAnswers, measureGate, measureLongRun } from "./own-costs.ts";
import { startPages } from "./pages.ts";
import { showTable } from "./samples.ts";

const PARTS = { tools: measureBesidePeers, answers: measureAnswers, gate: measureGate, long: measureLongRun };

const command = new Command("npm run bench --")
  .addArgument(new Argument("[part...]").choices(Object.keys(PARTS)).default(Object.keys(PARTS)))
  .option("--alone", "leave the peers out")
  .option("--rounds <count>", "samples of each reading", Number, 9)
  .parse();
const { alone = false, rounds } = command.opts();
if (!Number.isInteger(rounds) || rounds < 1) command.error("error: --rounds must be a whole number from 1.");

const chromium =
  ensureChromium() ?? command.error("error: the benchmark needs Chromium. Install it, or set CHROME_PATH.");
const version = /\w+ [\d.]+/.exec(execFileSync(chromium, ["--version"], { encoding: "utf8", stdio: "pipe" }))?.[0];
const machine = `${availableParallelism()} cores (${cpus()[0].model}), Node ${process.versions.node}, ${version}`;
console.log(`Measured on ${machine}, with a load average of ${loadavg()[0].toFixed(1)} at the start.\n`);

const pages = await startPages();
const targets = [["Target", "Measured", "Bound", "Outcome"]];
try {
  for (const part of command.processedArgs[0]) {
    // A service for each part, so that none inherits another's heap.
    const rig = await startRig();
    const result = await PARTS[part](rig, pages.url, { alone, rounds, served: pages.served }).finally(rig.stop);
    console.log(`${result.table}\n`);
    targets.push(...result.targets);
  }
  console.log(showTable(targets));
} finally {
  await pages.stop();
}
