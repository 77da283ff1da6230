// Plays seed after seed until enough runs were struck, and reports what they violated.
import { availableParallelism } from "node:os";
import type { Campaign } from "./campaign.ts";
import type { Plan } from "./plan.ts";
import { printTable } from "./transcript.ts";
import { type Trial, VIOLATIONS } from "./trial.ts";

/** The service comes to rest after each batch, and its last runs leave the machine half idle. */
const BATCH = 125;
const PROGRESS_MS = 20_000;

interface Options {
  runs: number;
  seed: number;
  onDoubt: "block" | "warn";
  /** Prints the events of each run that fails. */
  events?: boolean;
  /** Prints the events of every run. */
  verbose?: boolean;
  draw(seed: number): Plan;
  /** The flags with which a seed draws the same plan again. */
  repeat(plan: Plan): string;
}

function describePlan({ site, person, policy, habits }: Plan): string {
  const traits = Object.entries(habits ?? {}).filter(([, value]) => value);
  const words = traits.map(([name, value]) => (value === true ? name : `${name} ${value}`));
  return [site, ...words, `person: ${person}`, `policy: ${policy ?? "none"}`].join("; ");
}

function printEvents({ plan, events }: Trial): void {
  console.log(`The events of seed ${plan.seed} (${describePlan(plan)}):`);
  for (const { seq, type, data } of events) console.log(`  ${seq} ${type} ${JSON.stringify(data).slice(0, 400)}`);
}

function tally(names: string[]): string {
  const groups = [...Map.groupBy(names, (name) => name)].sort(([, one], [, other]) => other.length - one.length);
  return groups.map(([name, { length }]) => `${name} ${length}`).join(", ") || "none";
}

const hasViolated = (name: string) => (trial: Trial) => trial.violations.some(({ kind }) => kind === name);
const isStruck = ({ faults }: Trial) => faults.length > 0;

function printReport(all: Trial[], onDoubt: string): void {
  const sites = Map.groupBy(all, ({ plan }): string => plan.site);
  if (sites.size > 1) sites.set("All", all);
  const row = (name: string, holds: (trial: Trial) => unknown) => [
    name,
    ...sites.values().map((trials) => trials.filter(holds).length),
  ];
  printTable(
    [`on_doubt: ${onDoubt}`, ...sites.keys()],
    [
      row("Runs", () => true),
      row("Runs in which a fault struck", isStruck),
      row("Runs that wrote", ({ found }) => found.writes),
      row("Runs that had to write", ({ mustWrite }) => mustWrite),
      row("Runs that ended with a write in doubt", ({ session }) => session?.writes_in_doubt),
      ...VIOLATIONS.map((name) => row(`Runs with: ${name}`, hasViolated(name))),
    ],
  );
  const faults = all.flatMap((trial) => [...new Set(trial.faults)]).map((fault) => fault.split("@"));
  console.log(`\nFaults: ${tally(faults.map(([kind]) => kind))}.`);
  console.log(`Boundaries: ${tally(faults.flatMap(([, at]) => at ?? []))}.`);
  console.log(`People: ${tally(all.map(({ plan }) => plan.person))}.`);
  console.log(`Policies: ${tally(all.map(({ plan }) => plan.policy ?? "none"))}.`);
  const shops = all.flatMap(({ plan }) => plan.habits ?? []);
  if (shops.length === 0) return;
  console.log(`Checkouts: ${tally(shops.map(({ checkout }) => checkout))}.`);
  const traits = shops.map((one) => [
    one.isNoisy && "noise",
    one.token && "fresh tokens",
    one.hasNewPaths && "new paths",
    one.delayMs > 500 && "slow answers",
  ]);
  console.log(`Shops with: ${tally(traits.flat().filter(Boolean))}.`);
}

/** Returns whether the campaign passed. */
export async function measureFaults(campaign: Campaign, options: Options): Promise<boolean> {
  const { runs, seed, onDoubt } = options;
  const started = Date.now();
  const all: Trial[] = [];
  const countStruck = () => all.filter(isStruck).length;
  const printed = new Set<object>();
  let unusedBrowsers = 0;

  function printFailure({ plan, violations, faults }: Trial): void {
    if (violations.every((violation) => printed.has(violation))) return;
    for (const violation of violations) {
      printed.add(violation);
      console.log(`Seed ${plan.seed}: ${violation.kind}. ${violation.detail}`);
    }
    console.log(`  ${describePlan(plan)}; faults: ${faults.join(", ") || "none"}`);
    console.log(`  npm run chaos -- ${options.repeat(plan)} --seed ${plan.seed} --runs 1 --verbose`);
  }

  function notePlayed(trial: Trial): void {
    all.push(trial);
    printFailure(trial);
  }

  const progress = setInterval(() => {
    const failed = all.filter(({ violations }) => violations.length > 0).length;
    const seconds = Math.round((Date.now() - started) / 1000);
    const seeds = campaign.listRunning().join(", ");
    console.error(`${countStruck()} of ${runs} faulted runs, ${failed} failed, ${seconds} s. Now at seeds ${seeds}`);
  }, PROGRESS_MS).unref();

  // One run is asked for to repeat a seed, whether or not a fault strikes it.
  while (runs === 1 ? all.length === 0 : countStruck() < runs) {
    const length = Math.min(BATCH, Math.round((runs - countStruck()) * 1.1));
    const plans = Array.from({ length }, (_, n) => options.draw(seed + all.length + n));
    const batch = await campaign.play(plans, onDoubt, notePlayed);
    unusedBrowsers += batch.unusedBrowsers;
    for (const trial of batch.trials) {
      printFailure(trial);
      if (options.verbose || (options.events && trial.violations.length > 0)) printEvents(trial);
    }
  }

  clearInterval(progress);
  printReport(all, onDoubt);
  console.log(`Browsers left to Browser Run's idle timeout: ${unusedBrowsers}.`);
  console.log(`${((Date.now() - started) / 60_000).toFixed(1)} minutes on ${availableParallelism()} cores.`);
  // The control passes by finding duplicates, since that shows that the harness can fail.
  if (onDoubt === "warn" && !all.some(hasViolated("duplicate write"))) return false;
  return all.every(({ violations }) => violations.every(({ isAllowed }) => isAllowed));
}
