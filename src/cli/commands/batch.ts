import { type Command, Option } from "commander";
import type { Batch, Belay } from "../../client/index.ts";
import { BatchRequest, RowsQuery } from "../../protocol/batches.ts";
import { parseOrRefuse } from "../../protocol/errors.ts";
import { type ServerOptions, withServer } from "../connect.ts";
import { EXIT, Failure } from "../failure.ts";
import { parseJson, readBytes, readText } from "../files.ts";
import { addClientCommand, addDeleteCommand, addPageOptions, addWaitOption, exitWith, toNumber } from "../options.ts";
import { printList, printReply, toLine, toMinute } from "../print.ts";
import { describeCounts, describeInput, describeOutcome } from "../repeating/batch-words.ts";
import { checkOutput, writeRows } from "../repeating/results.ts";
import { type BatchWatchOptions, concludeBatch, watchBatch } from "../repeating/watch-batch.ts";

type WatchFlags = ServerOptions & BatchWatchOptions;

interface StartFlags extends WatchFlags {
  concurrency?: number;
  idempotencyKey?: string;
  detach?: boolean;
}

/** The inputs of a JSON file, or nothing for a CSV, which the service reads. */
export function readInputs(path: string, bytes: Buffer<ArrayBuffer>): unknown[] | undefined {
  if (!/\.json$/i.test(path) && !/^\s*(\[\s*[{\]]|\{)/.test(bytes.toString("utf8", 0, 200))) return undefined;
  const saved = parseJson(path, readText(path, bytes));
  const inputs = Array.isArray(saved) ? saved : Object(saved).inputs;
  if (!Array.isArray(inputs)) throw new Failure(`${path} must hold a JSON list with one object for each row.`);
  return inputs;
}

/** The batch keeps the rows, so the upload is not needed once the service has answered. */
export async function createFromCsv(
  belay: Belay,
  request: BatchRequest,
  csv: Buffer<ArrayBuffer>,
  idempotencyKey?: string,
): Promise<Batch> {
  const { id: file } = await belay.uploadFile("rows.csv", csv);
  try {
    return await belay.batches.create({ ...request, file }, { idempotencyKey });
  } finally {
    await belay.deleteFile(file).catch(() => console.error(`The uploaded rows could not be erased: file ${file}`));
  }
}

function start(routine: string, path: string, flags: StartFlags): Promise<number> {
  const { concurrency, idempotencyKey } = flags;
  const bytes = readBytes(path);
  const inputs = readInputs(path, bytes);
  const request = parseOrRefuse(BatchRequest, { routine, concurrency, ...(inputs ? { inputs } : { file: "to come" }) });
  checkOutput(flags.output, path);
  return withServer(flags, async (server) => {
    const { belay } = server;
    if (flags.detach && server.isOwn()) throw new Failure("--detach needs a service that stays up. Start belay serve.");
    const batch = await (inputs
      ? belay.batches.create(request, { idempotencyKey })
      : createFromCsv(belay, request, bytes, idempotencyKey));
    console.error(`Batch ${batch.id}`);
    return flags.detach ? printReply(flags, batch, batch.id) : watchBatch(server, batch.id, flags);
  });
}

function watch(id: string, flags: WatchFlags): Promise<number> {
  checkOutput(flags.output);
  return withServer(flags, (server) => watchBatch(server, id, flags));
}

function retry(id: string, flags: WatchFlags): Promise<number> {
  checkOutput(flags.output);
  return withServer(flags, async (server) => {
    await server.belay.batches.retry(id);
    return watchBatch(server, id, flags);
  });
}

function status(id: string, flags: ServerOptions): Promise<number> {
  return withServer(flags, async (server) => {
    await concludeBatch(server, await server.belay.batches.get(id), flags);
    return EXIT.ok;
  });
}

function listRows(id: string, flags: ServerOptions & { status?: string; csv?: boolean; output?: string }) {
  const { status } = parseOrRefuse(RowsQuery, { status: flags.status });
  checkOutput(flags.output);
  return withServer(flags, async ({ belay }) => {
    if (flags.json || flags.csv || flags.output) {
      await writeRows(belay, id, { ...flags, status });
      return EXIT.ok;
    }
    const lines: string[][] = [];
    for await (const row of belay.batches.rows(id, { status }))
      lines.push([
        `${row.index + 1}`,
        row.status,
        row.session_id ?? "",
        describeInput(row),
        toLine(describeOutcome(row)),
      ]);
    return printList(flags, {}, lines, "No such rows.");
  });
}

function cancel(id: string, flags: ServerOptions): Promise<number> {
  return withServer(flags, async ({ belay }) => {
    const batch = await belay.batches.cancel(id);
    const outcome = batch.status === "cancelled" ? "is cancelled" : "had already ended";
    return printReply(flags, batch, `${batch.id} ${outcome}: ${describeCounts(batch)}.`);
  });
}

function list(flags: ServerOptions & { limit?: number; cursor?: string }): Promise<number> {
  return withServer(flags, async ({ belay }) => {
    const page = await belay.batches.list({ limit: flags.limit, cursor: flags.cursor });
    const lines = page.batches.map((it) => [it.id, it.status, toMinute(it.created_at), it.routine, describeCounts(it)]);
    return printList(flags, page, lines, "No batches.");
  });
}

export function addBatchCommands(parent: Command): void {
  const outputOption = () =>
    new Option("--output <file>", "save the rows and their results, as CSV or in a .json file");
  const addWatching = (usage: string, description: string, isDefault = false) =>
    addWaitOption(addClientCommand(parent, usage, description, isDefault)).addOption(outputOption());

  parent
    .usage("<routine> <file> | <command>")
    .addHelpText("after", "\nFor the flags of a new batch: belay batch start --help");
  addWatching(
    "start <routine> <file>",
    'run a routine for each row of a CSV or JSON file; "start" may be left out',
    true,
  )
    .option("--concurrency <count>", "how many rows may run at once (default: 1)", toNumber)
    .option("--idempotency-key <key>", "the same command again follows the same batch")
    .addOption(new Option("--detach", "print the batch's id, and do not follow it").conflicts(["output", "wait"]))
    .action(exitWith(start));
  addWatching("watch <id>", "follow a batch until it ends").action(exitWith(watch));
  addWatching("retry <id>", "retry the failed rows, let a stopped batch go on, and follow it").action(exitWith(retry));
  addClientCommand(parent, "status <id>", "say where a batch stands").alias("show").action(exitWith(status));
  addClientCommand(parent, "rows <id>", "list the rows with their results")
    .option("--status <status>", "such as failed")
    .addOption(new Option("--csv", "print CSV").conflicts("json"))
    .addOption(outputOption())
    .action(exitWith(listRows));
  addClientCommand(parent, "cancel <id>", "cancel the rows that have not ended").action(exitWith(cancel));
  addPageOptions(addClientCommand(parent, "list", "list batches, newest first")).action(exitWith(list));
  addDeleteCommand(parent, "batches", "cancel a batch if need be, and erase it with its rows' sessions");
}
