// npm run chaos -- [--runs 500] [--seed 1] [--on-doubt block|warn] [--at-once 4] [--events]
import { availableParallelism } from "node:os";
import { InvalidArgumentError, Option, program } from "commander";
import { startCampaign } from "./campaign.ts";
import { drawPlan } from "./plan.ts";
import { type Trial, VIOLATIONS } from "./trial.ts";

const BATCH = 50;

function toCount(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text.trim())) throw new InvalidArgumentError("It must be a whole number from 1.");
  return Number(text);
}

const options = program
  .name("npm run chaos --")
  .option("--runs <count>", "stop after this many runs in which a fault struck", toCount, 500)
  .option("--seed <number>", "the first run's seed; each run takes the next", toCount, 1)
  .addOption(new Option("--on-doubt <policy>", "warn is the control").choices(["block", "warn"]).default("block"))
  .option("--at-once <count>", "runs in progress", toCount, 4)
  .option("--events", "print the events of each run that fails")
  .parse()
  .opts();

function printFailure({ plan, violations, faults, events }: Trial): void {
  for (const { kind, detail } of violations) console.log(`Seed ${plan.seed}: ${kind}. ${detail}`);
  console.log(`  ${plan.checkout} checkout; person: ${plan.person}; faults: ${faults.join(", ")}`);
  console.log(`  npm run chaos -- --seed ${plan.seed} --runs 1 --on-doubt ${options.onDoubt} --events`);
  for (const { seq, type, data } of options.events ? events : []) {
    console.log(`    ${seq} ${type} ${JSON.stringify(data).slice(0, 400)}`);
  }
}

function tally(names: string[]): string {
  const groups = [...Map.groupBy(names, (name) => name)].sort(([, one], [, other]) => other.length - one.length);
  return groups.map(([name, { length }]) => `${name} ${length}`).join(", ");
}

const started = Date.now();
const campaign = await startCampaign(options.atOnce);
const all: Trial[] = [];
const count = (holds: (trial: Trial) => unknown) => all.filter(holds).length;
const countFaulted = () => count(({ faults }) => faults.length);
let unusedBrowsers = 0;
try {
  while (countFaulted() < options.runs) {
    const length = Math.min(BATCH, options.runs - countFaulted());
    const plans = Array.from({ length }, (_, n) => drawPlan(options.seed + all.length + n));
    const batch = await campaign.play(plans, options.onDoubt);
    all.push(...batch.trials);
    unusedBrowsers += batch.unusedBrowsers;
    for (const trial of batch.trials) if (trial.violations.length > 0) printFailure(trial);
    console.error(`${countFaulted()} of ${options.runs} faulted runs, ${Math.round((Date.now() - started) / 1000)} s`);
  }
} finally {
  await campaign.stop();
}

const countViolated = (name: string) => count(({ violations }) => violations.some(({ kind }) => kind === name));
const rows = [
  ["Runs", all.length],
  ["Runs in which a fault struck", countFaulted()],
  ["Runs that placed an order", count(({ shop }) => shop.orders)],
  ["Runs in which a write was in doubt", count(({ session }) => session?.writes_in_doubt)],
  ...VIOLATIONS.map((name) => [`Runs with: ${name}`, countViolated(name)]),
  ["Browsers left to Browser Run's idle timeout", unusedBrowsers],
];
const faults = all.flatMap((trial) => [...new Set(trial.faults)]).map((fault) => fault.split("@"));
console.log(`\n| | on_doubt: ${options.onDoubt} |\n|---|---:|`);
for (const row of rows) console.log(`| ${row.join(" | ")} |`);
console.log(`\nFaults: ${tally(faults.map(([kind]) => kind))}.`);
console.log(`Boundaries: ${tally(faults.flatMap(([, at]) => at ?? []))}.`);
console.log(`Checkouts: ${tally(all.map(({ plan }) => plan.checkout))}.`);
console.log(`${((Date.now() - started) / 60_000).toFixed(1)} minutes on ${availableParallelism()} cores.`);

// The control passes by finding duplicates, since that shows that the harness can fail.
const isExpected = (name: string) => options.onDoubt === "warn" && name === "duplicate order";
process.exitCode = VIOLATIONS.every((name) => isExpected(name) === countViolated(name) > 0) ? 0 : 1;
