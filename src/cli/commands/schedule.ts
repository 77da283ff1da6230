import type { Command } from "commander";
import type { Schedule } from "../../client/index.ts";
import { type Server, type ServerOptions, withServer } from "../connect.ts";
import { addClientCommand, addDeleteCommand, exitWith, inputOption } from "../options.ts";
import { printList, printReply, toFacts } from "../print.ts";
import { joinInput, readInputFlag } from "../request.ts";

interface PutFlags extends ServerOptions {
  routine: string;
  cron: string;
  timezone?: string;
  input?: string[];
}

/** As the clocks of the schedule's own zone show it, which is how its cron reads. */
function toLocal(time: string, { timezone }: Schedule): string {
  return new Date(time).toLocaleString("sv", { timeZone: timezone, dateStyle: "short", timeStyle: "short" });
}

function describeNext(schedule: Schedule): string {
  if (schedule.next_at) return toLocal(schedule.next_at, schedule);
  return schedule.disabled_reason ? `disabled: ${schedule.disabled_reason}` : "disabled";
}

function print(server: Server, flags: ServerOptions, schedule: Schedule): number {
  const { name, routine, input, cron, timezone, sessions, skipped } = schedule;
  if (server.isOwn() && schedule.enabled)
    console.error("No service is running on this state folder, and a schedule needs one. Keep belay serve running.");
  const runs = sessions.map(({ id, due_at, status, success }) => {
    return `${toLocal(due_at, schedule)}  ${id}  ${status ?? "erased"}${success === false ? " (failed)" : ""}`;
  });
  const facts = toFacts({
    name,
    routine,
    input: JSON.stringify(input),
    cron: `${cron} (${timezone})`,
    next: describeNext(schedule),
    runs: runs.join("\n"),
    skipped: skipped.map(({ due_at, message }) => `${toLocal(due_at, schedule)}  ${message}`).join("\n"),
  });
  return printReply(flags, schedule, facts);
}

function put(name: string, flags: PutFlags): Promise<number> {
  const { routine, cron, timezone = Intl.DateTimeFormat().resolvedOptions().timeZone } = flags;
  const inputParts = flags.input?.map(readInputFlag) ?? [];
  return withServer(flags, async (server) => {
    const input = await joinInput(server.belay, routine, inputParts);
    return print(server, flags, await server.belay.schedules.put(name, { routine, input, cron, timezone }));
  });
}

function turn(enabled: boolean) {
  return (name: string, flags: ServerOptions) =>
    withServer(flags, async (server) => {
      const { schedules } = server.belay;
      const { routine, input, cron, timezone } = await schedules.get(name);
      return print(server, flags, await schedules.put(name, { routine, input, cron, timezone, enabled }));
    });
}

function show(name: string, flags: ServerOptions): Promise<number> {
  return withServer(flags, async (server) => print(server, flags, await server.belay.schedules.get(name)));
}

function list(flags: ServerOptions): Promise<number> {
  return withServer(flags, async ({ belay }) => {
    const schedules = await belay.schedules.list();
    const lines = schedules.map((it) => [it.name, it.routine, it.cron, it.timezone, describeNext(it)]);
    return printList(flags, { schedules }, lines, "No schedules.");
  });
}

export function addScheduleCommands(parent: Command): void {
  addClientCommand(parent, "put <name>", "make or replace a schedule")
    .alias("save")
    .requiredOption("--routine <name>", "the routine to run")
    .requiredOption("--cron <times>", 'minute, hour, day, month and weekday, in quotes, such as "30 8 * * MON"')
    .option("--timezone <zone>", "such as Europe/Berlin (default: this machine's)")
    .addOption(inputOption())
    .action(exitWith(put));
  addClientCommand(parent, "list", "list the schedules, each with its next time").action(exitWith(list));
  addClientCommand(parent, "show <name>", "show a schedule and its latest runs").action(exitWith(show));
  addClientCommand(parent, "disable <name>", "keep a schedule, and start nothing").action(exitWith(turn(false)));
  addClientCommand(parent, "enable <name>", "turn a schedule on again").action(exitWith(turn(true)));
  addDeleteCommand(parent, "schedules", "erase a schedule");
}
