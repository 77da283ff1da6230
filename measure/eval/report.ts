import { showTable } from "../bench/samples.ts";
import type { Trial } from "./trial.ts";

function showSpending(trials: Trial[]): string[] {
  const sum = (read: (session: Trial["session"]) => number | null) =>
    trials.reduce((total, { session }) => total + (read(session) ?? Number.NaN), 0);
  const cost = sum(({ usage }) => usage.cost_usd);
  const counts = [
    sum(({ step }) => step),
    trials.flatMap(({ calls }) => calls).length,
    sum(({ usage }) => usage.input_tokens),
    sum(({ usage }) => usage.output_tokens),
  ];
  return [...counts.map((count) => count.toLocaleString("en")), Number.isNaN(cost) ? "unknown" : `$${cost.toFixed(3)}`];
}

export function showOutcome({ fault }: Trial): string {
  return fault ? `failed: ${fault.replaceAll("|", "\\|")}` : "passed";
}

/** Two Markdown tables: the tasks, and the use of each tool. */
export function showReport(trials: Trial[]): string {
  const passed = trials.filter(({ fault }) => !fault).length;
  const tasks = showTable([
    ["Task", "Outcome", "Steps", "Calls", "Input tokens", "Output tokens", "Cost"],
    ...trials.map((trial) => [trial.name, showOutcome(trial), ...showSpending([trial])]),
    ["All", `${passed} of ${trials.length} passed`, ...showSpending(trials)],
  ]);
  const uses = trials.flatMap(({ calls }, trial) => calls.map((call) => ({ ...call, trial })));
  const rows = [...Map.groupBy(uses, ({ tool }) => tool)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([tool, calls]) => [
      tool,
      calls.length,
      calls.filter(({ ok }) => !ok).length,
      new Set(calls.map((it) => it.trial)).size,
    ]);
  return `${tasks}\n\n${showTable([["Tool", "Calls", "Failed", "Tasks"], ...rows.map((row) => row.map(String))])}`;
}
