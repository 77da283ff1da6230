// Runs tasks with checkable outcomes against a model, and prints the tables of docs/evals.md.
import { Command, InvalidArgumentError } from "commander";
import { resolveModelName } from "../../src/agent/index.ts";
import { gatherSettings } from "../../src/cli/settings.ts";
import { Belay } from "../../src/client/index.ts";
import { MODEL_SETTING } from "../../src/protocol/settings.ts";
import { startService } from "../../test/support/service.ts";
import { ACTING_TASKS } from "./acting-tasks.ts";
import { loadMiniwob } from "./miniwob.ts";
import { READING_TASKS } from "./reading-tasks.ts";
import { showOutcome, showReport } from "./report.ts";
import { runTrial, type Trial } from "./trial.ts";
import { loadWebArenaInfinity } from "./webarena-infinity.ts";

function readCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text.trim())) throw new InvalidArgumentError("It must be a whole number from 1.");
  return Number(text);
}

const readNames = (text: string) =>
  text
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);

const command = new Command("npm run eval --")
  .argument("[task...]", "the tasks to run (default: all)")
  .option("--model <name>", "provider/name, or script for the tasks' own solutions")
  .option("--deny-tools <names>", "tools to withhold, with commas between", readNames, [])
  .option("--miniwob <folder>", "take the tasks from this checkout of MiniWoB++")
  .option("--webarena-infinity <folder>", "take the tasks from this checkout of WebArena-Infinity")
  .option("--python <program>", "runs that suite's servers and verifiers", "python3")
  .option("--seed <number>", "picks the MiniWoB++ episodes", readCount, 1)
  .option("--max-steps <count>", "for each task", readCount, 30)
  .option("--list", "print the tasks' names and stop")
  .parse();

async function evaluate(): Promise<void> {
  const { model: typed, denyTools, miniwob, webarenaInfinity, python, seed, maxSteps, list } = command.opts();
  if (miniwob && webarenaInfinity) throw new Error("Give --miniwob or --webarena-infinity, and not both.");
  const suite = miniwob
    ? loadMiniwob(miniwob, seed)
    : webarenaInfinity && loadWebArenaInfinity(webarenaInfinity, python);
  const all = suite || [...ACTING_TASKS, ...READING_TASKS];
  if (list) return console.log(all.map((task) => task.name).join("\n"));
  const named = readNames(command.args.join()).flatMap((name) => {
    const tasks = all.filter((it) => it.name === name || it.name.startsWith(`${name}/`));
    if (tasks.length === 0) throw new Error(`There is no task ${name}. --list names them.`);
    return tasks;
  });
  const given = gatherSettings();
  const model = resolveModelName(typed, given);
  if (suite && model === "script") throw new Error("That suite's tasks have no script. Name a model.");

  const settings = Object.fromEntries(Object.entries(given).filter(([name]) => MODEL_SETTING.test(name)));
  const service = await startService({ settings });
  const belay = new Belay({ url: service.url, key: service.key });
  const trials: Trial[] = [];
  try {
    for (const task of named.length > 0 ? named : all) {
      const trial = await runTrial(belay, task, { model, denyTools, maxSteps });
      const { error } = trial.session;
      // These say nothing about the model, and every later task would meet them too.
      if (error && ["model_auth", "model_quota", "browser_unavailable"].includes(error.code))
        throw new Error(error.message);
      console.error(`${task.name} ${showOutcome(trial)}${error ? `. ${error.message}` : ""}`);
      trials.push(trial);
    }
  } finally {
    await service.stop();
    const without = denyTools.length > 0 ? `, without ${denyTools.join(", ")}` : "";
    if (trials.length > 0) console.log(`\n${model}${without}\n\n${showReport(trials)}`);
  }
}

await evaluate().catch((error) => command.error(`error: ${error.message}`, { exitCode: 2 }));
