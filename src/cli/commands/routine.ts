import { existsSync } from "node:fs";
import type { Command } from "commander";
import { BelayError, type Routine } from "../../client/index.ts";
import { parseOrRefuse } from "../../protocol/errors.ts";
import { RoutineRequest } from "../../protocol/routines.ts";
import { type ServerOptions, withServer } from "../connect.ts";
import { EXIT, Failure } from "../failure.ts";
import { readJson } from "../files.ts";
import { addClientCommand, addDeleteCommand, addRequestOptions, addRunOptions, collect, exitWith } from "../options.ts";
import { printList, printReply, toFacts, toLine, toMinute } from "../print.ts";
import {
  describeDefinition,
  describeDifference,
  describeRuns,
  listSettings,
  toVisible,
} from "../repeating/versions.ts";
import { dropUnset, gatherFields, type RequestFlags } from "../request.ts";
import { type RunFlags, run } from "./run.ts";

interface PutFlags extends ServerOptions, RequestFlags {
  task?: string;
  inputSchema?: string;
  uniqueBy?: string[];
  learn?: string;
  fromSession?: string;
}

export function buildRoutine(file: string | undefined, flags: PutFlags): RoutineRequest {
  const flag = /\.[cm]?js$/i.test(file ?? "") ? "code" : "request";
  if (file !== undefined && flags[flag] !== undefined) throw new Failure(`Give either ${file} or --${flag}, not both.`);
  if (file !== undefined && file !== "-" && !existsSync(file))
    throw new Failure(`${file}: there is no such file. To give the task in words, use --task.`);
  return parseOrRefuse(RoutineRequest, {
    ...gatherFields(flags.task, { [flag]: file, ...flags }),
    ...dropUnset({
      input_schema: flags.inputSchema && readJson(flags.inputSchema),
      unique_by: flags.uniqueBy?.flatMap((list) => list.split(",")),
      learn: flags.learn,
      from_session: flags.fromSession,
    }),
  });
}

/** A put replaces the whole definition, and a rule or a secret that went by oversight would not be missed. */
function warnOfLosses(before: Routine, now: Routine): void {
  const kept = listSettings(now);
  const lost = [...listSettings(before).keys()].filter((name) => !kept.has(name));
  if (before.code && !now.code) lost.push("code");
  if (lost.length === 0) return;
  const undo = `belay routine use ${now.name} ${before.version}`;
  console.error(`warning: put replaces the whole routine, which no longer has: ${lost.join(", ")}. To undo: ${undo}`);
}

function put(name: string, file: string | undefined, flags: PutFlags): Promise<number> {
  const definition = buildRoutine(file, flags);
  return withServer(flags, async ({ belay }) => {
    const before = await belay.routines.get(name).catch((error) => {
      if (!(error instanceof BelayError && error.code === "not_found")) throw error;
    });
    const now = await belay.routines.put(name, definition);
    if (before) warnOfLosses(before, now);
    const outcome = now.version === before?.version ? "is unchanged" : "is stored";
    const learns =
      now.state === "no_code" && now.learn !== "off" ? " The model will write its code in the first run." : "";
    return printReply(flags, now, `${now.name} ${outcome}, as version ${now.version}.${learns}`);
  });
}

function list(flags: ServerOptions): Promise<number> {
  return withServer(flags, async ({ belay }) => {
    const routines = await belay.routines.list();
    const lines = routines.map(({ name, version, state, review_version, task }) => [
      `${name}@${version}`,
      review_version ? `${state}; version ${review_version} awaits review` : state,
      toLine(task ?? "", 60),
    ]);
    return printList(flags, { routines }, lines, "No routines.");
  });
}

function show(name: string, flags: ServerOptions & { code?: boolean }): Promise<number> {
  return withServer(flags, async ({ belay }) => {
    const routine = await belay.routines.get(name);
    const { version, current_version, review_version, code } = routine;
    if (flags.code) {
      if (!code) throw new Failure(`Version ${version} of ${routine.name} has no code.`);
      console.log(toVisible(code).trimEnd());
      return EXIT.ok;
    }
    const facts = toFacts({
      name: routine.name,
      version: `${version}, by the ${routine.made_by}${version === current_version ? "" : ` (${current_version} is current)`}`,
      state: routine.state,
      runs: describeRuns(routine),
      review: review_version ? `Version ${review_version} awaits it: belay routine diff ${routine.name}` : undefined,
    });
    return printReply(flags, routine, `${facts}\n\n${describeDefinition(routine)}`);
  });
}

function listVersions(name: string, flags: ServerOptions): Promise<number> {
  return withServer(flags, async ({ belay }) => {
    const versions = await belay.routines.versions(name);
    const lines = versions.map((it) => [
      `${it.version}${it.current ? " (current)" : ""}`,
      it.state,
      `by the ${it.made_by}`,
      toMinute(it.created_at),
      describeRuns(it),
    ]);
    return printList(flags, { versions }, lines, "No versions.");
  });
}

function toVersion(typed: string): number {
  const [, digits] = /^\s*[v@]?([1-9]\d*)\s*$/i.exec(typed) ?? [];
  if (!digits) throw new Failure(`${typed} is not the number of a version.`);
  return Number(digits);
}

function diff(name: string, typed: string[], flags: ServerOptions): Promise<number> {
  if (typed.length > 2) throw new Failure("Give at most two versions.");
  const [last, first] = typed.map(toVersion).reverse();
  return withServer(flags, async ({ belay }) => {
    const { current_version, review_version } = await belay.routines.get(name);
    const read = (version: number) => belay.routines.get(`${name.trim()}@${version}`);
    const newer = await read(last ?? review_version ?? current_version);
    if (first === undefined && newer.version === 1) throw new Failure(`Version 1 of ${newer.name} has none before it.`);
    const older = await read(first ?? newer.based_on ?? newer.version - 1);
    printReply(flags, { older, newer }, describeDifference(older, newer));
    const choose = `belay routine use ${newer.name}`;
    if (newer.version === review_version)
      console.error(
        `It awaits review. To accept it: ${choose} ${review_version}. To refuse it: ${choose} ${current_version}`,
      );
    return EXIT.ok;
  });
}

function use(name: string, typed: string, flags: ServerOptions): Promise<number> {
  const version = toVersion(typed);
  return withServer(flags, async ({ belay }) => {
    const routine = await belay.routines.use(name, version);
    return printReply(flags, routine, `${routine.name} now runs version ${routine.version}.`);
  });
}

export function addRoutineCommands(parent: Command): void {
  const putting = addClientCommand(parent, "put <name> [file]", "store a routine, from flags and a .json or .js file")
    .alias("save")
    .option("--task <text>", "the task in words, which may hold {{input:NAME}}")
    .option("--input-schema <file>", "a JSON Schema for the input")
    .option("--unique-by <field>", "the same values of these inputs never run twice (repeatable)", collect)
    .option("--learn <mode>", "what becomes of code that the model writes: auto, review or off")
    .option("--from-session <id>", "take whatever is not given from this session's request");
  addRequestOptions(putting).action(exitWith(put));
  addRunOptions(addClientCommand(parent, "run <name>", "run a routine once")).action(
    exitWith((routine: string, flags: RunFlags) => run([], { ...flags, routine })),
  );
  addClientCommand(parent, "list", "list the routines").action(exitWith(list));
  addClientCommand(parent, "show <name>", "show a routine, or name@3 for its version 3")
    .option("--code", "print only its code")
    .action(exitWith(show));
  addClientCommand(parent, "versions <name>", "list a routine's versions").action(exitWith(listVersions));
  addClientCommand(parent, "diff <name> [versions...]", "show what a version changed, or compare two").action(
    exitWith(diff),
  );
  addClientCommand(parent, "use <name> <version>", "make a version the current one").action(exitWith(use));
  addDeleteCommand(parent, "routines", "erase a routine, with its versions and its record of unique inputs");
}
