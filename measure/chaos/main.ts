// npm run chaos -- --help
import { InvalidArgumentError, Option, program } from "commander";
import { linkOption } from "../../src/cli/options.ts";
import { ensureHeadlessShell } from "../../test/support/headless-shell.ts";
import { MANUALS } from "./app-jobs.ts";
import { measureBatch } from "./batch.ts";
import { startCampaign } from "./campaign.ts";
import { measureFaults } from "./faults.ts";
import { APP_MIX, APPS, type AppName, drawPlan, type Plan, POLICIES } from "./plan.ts";
import { CASES, measureQuestions } from "./questions.ts";
import { measureUpgrade } from "./upgrade.ts";

function toCount(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text.trim())) throw new InvalidArgumentError("It must be a whole number from 1.");
  return Number(text);
}

const options = program
  .name("npm run chaos --")
  .option("--apps", "use real applications, which are installed once into BELAY_APPS_CACHE or .belay/cache/apps")
  .addOption(new Option("--app <names...>", "only these applications").choices(APPS).implies({ apps: true }))
  .addOption(new Option("--questions", "no faults: count each application's questions").implies({ apps: true }))
  .addOption(
    new Option("--case <names...>", "only these cases of --questions")
      .choices(CASES)
      .implies({ apps: true, questions: true }),
  )
  .option("--batch", "change Django's users in one batch, and kill the service on the way")
  .option("--upgrade <commit>", "no faults: call the objects of that release from this version's Worker")
  .option("--rows <count>", "the rows of --batch", toCount, 200)
  .option("--kills <count>", "how often --batch kills the service", toCount, 10)
  .option(
    "--runs <count>",
    "stop after this many runs in which a fault struck (default: 500, or 200 with --apps)",
    toCount,
  )
  .option("--seed <number>", "the first run's seed; each run takes the next", toCount, 1)
  .addOption(new Option("--on-doubt <policy>", "warn is the control").choices(["block", "warn"]).default("block"))
  .addOption(new Option("--policy <name>", "hold every job that a person sees in this way").choices(POLICIES))
  .option("--at-once <count>", "runs in progress (default: 6, or 4 with --apps, or 2 with --batch)", toCount)
  .addOption(linkOption())
  .option("--events", "print the events of each run that fails")
  .option("--verbose", "print each call, the first lines of its result, each question and each run's events")
  .option("--lines <count>", "how many lines of a result --verbose prints", toCount, 8)
  .parse()
  .opts();
const { seed, policy, onDoubt, link, runs = options.apps ? 200 : 500, atOnce = options.apps ? 4 : 6 } = options;

const mix: Plan["site"][] = options.app ?? (options.apps ? APP_MIX : ["shop"]);
const draw = (one: number) => drawPlan(one, mix[(one - 1) % mix.length], policy && [policy]);
const repeat = ({ site }: Plan) =>
  [
    site !== "shop" && `--app ${site}`,
    policy && `--policy ${policy}`,
    link !== undefined && `--link ${link}`,
    `--on-doubt ${onDoubt}`,
  ]
    .filter(Boolean)
    .join(" ");

async function measure(): Promise<boolean> {
  process.env.CHROME_PATH ||= ensureHeadlessShell() ?? "";
  const { rows, kills, events } = options;
  if (options.upgrade) return measureUpgrade(options.upgrade);
  if (options.batch) return measureBatch({ rows, kills, seed, events, link, concurrency: options.atOnce ?? 2 });
  const names: AppName[] = APPS.filter((name) => mix.includes(name));
  const apps = Object.fromEntries(await Promise.all(names.map(async (name) => [name, await MANUALS[name].start()])));
  const campaign = await startCampaign(atOnce, apps, options.verbose ? options.lines : 0, link);
  try {
    if (options.questions) return await measureQuestions(campaign, apps, { cases: options.case ?? CASES, policy });
    await Promise.all(names.map(campaign.saveProfile));
    return await measureFaults(campaign, { ...options, runs, seed, onDoubt, draw, repeat });
  } finally {
    await campaign.stop();
  }
}

try {
  process.exitCode = (await measure()) ? 0 : 1;
} catch (error) {
  console.error(options.verbose ? error : error.message);
  process.exit(2);
}
