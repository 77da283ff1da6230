// Asks the model for a routine's code: in its briefing, and once more if it finishes without saving any.
import type { Done, ErrorOutcome, History } from "../../../agent/index.ts";
import { clip } from "../../../browser/clip.ts";
import type { Store } from "../storage/store.ts";
import { mayLearn } from "./report.ts";

const STEPS_SHOWN = 40;
const STEP_CHARS = 400;

const RULES = `The code does the whole task from the start, for any input:
- Take every value that can differ from \`input\`, in addresses (encodeURIComponent) and targets too. Pick a row with \`in\`, never by its position.
- Sign in only if \`exists\` shows that it is needed. Another run may start signed in, or signed out.
- Make each change with the same controls as in this run, and leave out your detours.
- Read the outcome from the page, and throw if it is not what the task asks. Return what the task asks for, as read from the page.`;

/** A part of what the model is told before its first turn. */
export function briefOnRoutine(store: Pick<Store, "spec" | "records">): string | undefined {
  if (!mayLearn(store)) return undefined;
  const { code, script, start_url, output_schema } = store.spec.request;
  const lead =
    (code ?? script)
      ? "This task is a routine, whose code has stopped. Finish this run first. Then, if the code would fail in the same way again, give the whole mended code to save_routine. Do not run it: that would do the task twice."
      : "This task is a routine, which will be run again with other inputs and without you. Do this run first. Then give save_routine the code for those runs. Do not run it: that would do the task twice.";
  const start = start_url ? "It starts on the page on which this run started." : "It starts on a blank page.";
  const targets = "If you call done before save_routine, you are shown the exact targets of your steps.";
  const value = output_schema ? " Its value must fit the schema of done's data." : "";
  return `${lead} ${targets}\n${RULES}\n${start}${value}`;
}

/**
 * Gives how the model's turn ends, or nothing if it has one more to save the code. Its first result then stands, so
 * that a limit or a failure while it writes code cannot make a task that was done look undone.
 */
export function askForCode(store: Store, history: History, end: Done | ErrorOutcome): Done | ErrorOutcome | undefined {
  const { records } = store;
  const first = records.get("doneBeforeSaving");
  if (first) return first;
  if (end.stop === "error" || !end.success || !mayLearn(store) || records.get("learning")) return end;
  const steps = [...records.range("script")].filter(({ tool }) => tool !== "done").slice(-STEPS_SHOWN);
  const calls = steps.map(({ tool, on, args }) =>
    clip(`await ${tool}(${JSON.stringify({ on, ...args })});`, STEP_CHARS),
  );
  const lines = [
    "Your result is recorded. Change nothing more on the site.",
    "Now call save_routine with the routine's code, which ends the run. If no code can do this task, or the code needs no change, call done again.",
    calls.length > 0 && `Your steps, with this run's values in them:\n${calls.join("\n")}`,
  ];
  store.commit(() => {
    records.put("learning", 0, {});
    records.put("doneBeforeSaving", 0, end);
    history.append({ kind: "user", text: lines.filter(Boolean).join("\n") });
  });
  return undefined;
}
