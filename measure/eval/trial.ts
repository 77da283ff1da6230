import type { Belay, Interrupt } from "../../src/client/index.ts";
import type { Session } from "../../src/protocol/session.ts";
import { startSite } from "../../test/support/site.ts";
import type { Task } from "./task.ts";

export interface TrialOptions {
  /** `script` runs each task's own solution. */
  model: string;
  denyTools: string[];
  maxSteps: number;
}

export interface Trial {
  name: string;
  fault: string | undefined;
  session: Session;
  calls: { tool: string; ok: boolean }[];
}

/** The person knows the task's one answer, approves what is asked, and does none of the work. */
function answerFor(task: Task, { kind, fields }: Interrupt) {
  if (kind === "approval") return { approved: true };
  if (kind !== "question") return { note: "Nobody is here. Do it yourself." };
  const byType = { boolean: false, number: Number(task.answer) || 0 };
  const values = fields.map(({ name, type, options }) => [
    name,
    byType[type] ?? options?.[0] ?? task.answer ?? "You decide.",
  ]);
  return Object.fromEntries(values);
}

/** Runs a task through the service's public routes, on a site of its own. */
export async function runTrial(belay: Belay, task: Task, options: TrialOptions): Promise<Trial> {
  const stop = await task.prepare?.();
  const site = await startSite(task.site);
  try {
    const files = await Promise.all(Object.entries(task.files ?? {}).map((file) => belay.uploadFile(...file)));
    const { id } = await belay.create({
      ...task.request,
      task: task.task,
      start_url: site.url + (task.path ?? "/"),
      model: options.model,
      script: options.model === "script" ? task.solution : undefined,
      allowed_domains: ["127.0.0.1", "localhost"],
      deny_tools: options.denyTools,
      files: files.map((file) => file.id),
      limits: { max_steps: options.maxSteps },
    });
    const session = await belay.follow(id, { onInterrupt: (interrupt) => answerFor(task, interrupt) });
    const calls: Trial["calls"] = [];
    for await (const { type, data } of belay.events(id)) {
      if (type !== "progress") continue;
      if (data.kind === "action") calls.push({ tool: data.tool, ok: true });
      if (data.kind === "action_result" && !data.ok) Object.assign(calls.at(-1) ?? {}, { ok: false });
    }
    const fault = session.error?.code ?? (await task.findFault({ requests: site.requests, result: session.result }));
    return { name: task.name, fault, session, calls };
  } finally {
    stop?.();
    await site.stop();
  }
}
