import { SCRIPT_LACKS } from "../../protocol/action-words.ts";
import { parseOrRefuse } from "../../protocol/errors.ts";
import type { ReplayStep, SessionSummary } from "../../protocol/replies.ts";
import { ListQuery } from "../../protocol/requests.ts";
import { type ServerOptions, withServer } from "../connect.ts";
import { prepareFolder, saveFiles } from "../downloads.ts";
import { EXIT } from "../failure.ts";
import {
  describeAction,
  describeCall,
  describeInterrupt,
  describeUsage,
  describeWarnings,
  describeWrite,
  printJson,
  printList,
  toFacts,
  toLine,
  toMinute,
} from "../print.ts";

function describeStatus({ status, success }: Pick<SessionSummary, "status" | "success">): string {
  return success === false ? `${status} (failed)` : status;
}

export function list(flags: ServerOptions & { status?: string; limit?: number; cursor?: string }): Promise<number> {
  const { status, limit, cursor } = parseOrRefuse(ListQuery, {
    status: flags.status,
    limit: flags.limit,
    cursor: flags.cursor,
  });
  return withServer(flags, async ({ belay }) => {
    const page = await belay.list({ status, limit, cursor });
    const lines = page.sessions.map((session) => [
      session.id,
      describeStatus(session),
      toMinute(session.created_at),
      toLine(session.task ?? "(script)", 60),
    ]);
    return printList(flags, page, lines, "No sessions.");
  });
}

export function show(id: string, flags: ServerOptions & { download?: string }): Promise<number> {
  if (flags.download) prepareFolder(flags.download);
  return withServer(flags, async (server) => {
    const { belay } = server;
    const session = await belay.get(id);
    if (flags.download) await saveFiles(belay, session, flags.download);
    if (flags.json) {
      printJson(session);
      return EXIT.ok;
    }
    const { status, result, error, interrupt } = session;
    const doubts = session.writes_in_doubt > 0 ? (await belay.writes(id)).filter((write) => write.in_doubt) : [];
    const hasLinks = !server.isOwn();
    const rows = {
      id: session.id,
      status: describeStatus({ status, success: result?.success ?? null }),
      task: session.task,
      routine: session.routine && `${session.routine.name}@${session.routine.version}`,
      batch: session.batch_id,
      model: session.model,
      created: session.created_at,
      page: session.url,
      usage: describeUsage(session),
      waiting: interrupt && describeInterrupt(hasLinks ? interrupt : { ...interrupt, respond_url: undefined }),
      result: result?.message,
      warnings: describeWarnings(session).join("\n"),
      data: result?.data == null ? undefined : JSON.stringify(result.data),
      error: error && `${error.code}: ${error.message}`,
      progress: error?.progress,
      actions: (await belay.actions(id)).map(describeAction).join("\n"),
      doubts: doubts.map(describeWrite).join("\n"),
      files: session.files.map(({ name, size }) => `${name} (${size} bytes)`).join("\n"),
      watch: hasLinks ? session.links.watch : undefined,
    };
    console.log(toFacts(rows));
    return EXIT.ok;
  });
}

export function cancel(id: string, flags: ServerOptions): Promise<number> {
  return withServer(flags, async ({ belay }) => {
    const session = await belay.cancel(id);
    if (flags.json) printJson(session);
    else
      console.log(
        session.status === "cancelled" ? `${id} is cancelled.` : `${id} had already ended: ${session.status}.`,
      );
    return EXIT.ok;
  });
}

function printStep({ step, message, calls, writes, answers }: ReplayStep): void {
  if (message) console.log(toLine(message, 1000));
  for (const { tool, args, ok, skipped, result } of calls) {
    console.log(`${step}. ${describeCall(tool, args)}`);
    if (result)
      console.log(`   ${skipped ? "skipped: " : ok === false ? "failed: " : ""}${toLine(result.split("\n")[0] ?? "")}`);
  }
  for (const write of writes) console.log(`   write: ${describeWrite(write)}`);
  for (const { answer, answered_by, key_name } of answers)
    console.log(`   answered by ${toLine(key_name ?? answered_by)}: ${toLine(JSON.stringify(answer))}`);
}

export function replay(id: string, flags: ServerOptions & { script?: boolean }): Promise<number> {
  return withServer(flags, async ({ belay }) => {
    let page = await belay.replay(id);
    const steps = [...page.steps];
    while (page.has_more && !flags.script) {
      page = await belay.replay(id, { after: steps.at(-1)?.step });
      steps.push(...page.steps);
    }
    if (flags.script) console.error(SCRIPT_LACKS);
    if (flags.script) printJson(page.script);
    else if (flags.json) printJson({ ...page, steps });
    else steps.forEach(printStep);
    return EXIT.ok;
  });
}
