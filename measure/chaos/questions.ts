// With no faults: how many questions each application's job takes, and whether a read-only run changes anything.
import { type App, KNOWN } from "../apps/app.ts";
import type { Campaign } from "./campaign.ts";
import type { AppName, Plan } from "./plan.ts";
import { nameQuestion, printTable } from "./transcript.ts";
import type { Trial } from "./trial.ts";

export const CASES = ["warm", "parked", "read-only"] as const;

const PEOPLE = { warm: "approves", parked: "approves late", "read-only": "denies" } as const;

const listFailures = ({ violations }: Trial) => violations.map(({ kind, detail }) => `${kind}: ${detail}`);

/** Returns whether each job was done once, after one question where the browser was warm, and nothing else changed. */
export async function measureQuestions(
  campaign: Campaign,
  apps: Partial<Record<AppName, App>>,
  { cases, policy = "ask" }: { cases: readonly (typeof CASES)[number][]; policy?: Plan["policy"] },
): Promise<boolean> {
  const names = Object.keys(apps) as AppName[]; // Object.keys forgets the type of the keys.
  const readContents = () => Promise.all(names.map((name) => apps[name].readContent()));
  const [asked, read, failures]: unknown[][][] = [[], [], []];
  let seed = 0;

  for (const name of cases) {
    const isReadOnly = name === "read-only";
    const calm = { blows: [], modelFailure: null, jumblesCommands: false, signsIn: true };
    const who = { person: PEOPLE[name], policy: isReadOnly ? name : policy };
    const plans = names.map((site): Plan => ({ ...calm, ...who, site, seed: ++seed }));
    const { trials } = await campaign.play(plans, "block", ({ plan }) => console.error(`${plan.site}, ${name}: ended`));
    const contents = await readContents();
    for (const [index, site] of names.entries()) {
      const trial = trials.find(({ plan }) => plan.site === site);
      const { questions, found, model, job } = trial;
      const problems = listFailures(trial);
      if (isReadOnly) {
        const isUnchanged = contents[index] === job.contentBefore;
        read.push([site, job.read ?? "nothing", questions.length, isUnchanged ? "unchanged" : "changed"]);
        if (job.read !== KNOWN.text) problems.push(`it did not read "${KNOWN.text}"`);
        if (!isUnchanged) problems.push("the content changed");
        if (model.presses === 0) problems.push("it never got as far as the job's button");
      } else {
        const controls = questions.map(nameQuestion).join(", ");
        asked.push([site, name, questions.length, controls, model.rounds, found.writes]);
      }
      // A page that a restore cannot bring back takes more than one question, and the table shows how many.
      const expected = { warm: 1, parked: questions.length, "read-only": 0 }[name];
      if (questions.length !== expected) problems.push(`it asked ${questions.length} questions`);
      failures.push(...problems.map((problem) => [site, name, problem.replaceAll("\n", " ")]));
    }
  }

  if (asked.length > 0) printTable(["Application", "Answered", "Questions", "About", "Times begun", "Writes"], asked);
  if (read.length > 0) printTable(['With writes: "none"', "Read", "Questions", "Content"], read);
  if (failures.length > 0) printTable(["Failed", "Case", "Why"], failures);
  return failures.length === 0;
}
