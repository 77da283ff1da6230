import { z } from "zod";
import { failed, type Tool, tool } from "../../../agent/index.ts";
import { clip } from "../../../browser/clip.ts";
import { Code } from "../../../protocol/requests.ts";
import { checkCode } from "../program/sandbox.ts";
import { PROGRAM_GUIDE } from "../program/tool.ts";
import type { Store } from "../storage/store.ts";
import { findLiteral } from "./literals.ts";
import { mayLearn } from "./report.ts";

type Session = Pick<Store, "spec" | "records" | "secrets">;

const QUOTED_CHARS = 100;

/** The tool, in a run that may learn. The session keeps the code, and the routine gets it if the run succeeds. */
export function listRoutineTools(store: Session): Tool<unknown, never>[] {
  const { spec, records } = store;
  if (!spec.routine || spec.routine.learn === "off") return [];
  const guide = spec.request.deny_tools.includes("run_code") ? PROGRAM_GUIDE : "Write it as for run_code.";
  const saveRoutine: Tool<unknown, never> = tool({
    name: "save_routine",
    description: `Stores the code that later runs of this routine use in place of you. It is not run now. ${guide}`,
    schema: z.object({ code: Code }),
    async run({ code }, _, signal) {
      if (!mayLearn(store)) return failed("Not saved: the routine takes no new code from this run. Go on without it.");
      const fault = await findFault(store, code);
      signal.throwIfAborted();
      records.put("learning", 0, fault ? { ...records.get("learning") } : { code });
      if (fault) return failed(`Not saved: ${fault} Call save_routine again.`);
      return records.get("doneBeforeSaving") ?? "Saved. It counts once this run has succeeded.";
    },
  });
  return [saveRoutine];
}

async function findFault({ spec, secrets }: Session, code: string): Promise<string | undefined> {
  const { input = {}, code: earlier = "" } = spec.request;
  // A short secret, such as a user name, can be a word of the earlier code by chance.
  const added = code.replace(/^.*\S.*$/gm, (line) => (earlier.includes(line.trim()) ? "" : line));
  if (secrets.redact(added) !== added) return "the code holds the value of a secret. Write its placeholder instead.";
  const syntaxError = await checkCode(code, spec.owner);
  if (syntaxError) return `${syntaxError}.`;
  if (/\bref["']?\s*:\s*["'`]\w*e\d+["'`]/.test(code)) return "a ref means nothing in another run. Use on instead.";
  if (/\{\{\s*input\s*:/i.test(code)) return "{{input:NAME}} is not filled in code. Write input.NAME instead.";
  const literal = findLiteral(code, input, `${spec.routine?.wording}\n${earlier}`);
  if (!literal) return undefined;
  const read = /^[a-z_]\w*$/i.test(literal.field)
    ? `input.${literal.field}`
    : `input[${JSON.stringify(literal.field)}]`;
  const value = JSON.stringify(clip(literal.value, QUOTED_CHARS));
  return `the code holds this run's input ${value} as a literal, and the next run has another. Use ${read}.`;
}
