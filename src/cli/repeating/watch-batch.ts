import type { Batch, BatchRow, Belay } from "../../client/index.ts";
import { askInTerminal, hasTerminal } from "../ask.ts";
import type { Server } from "../connect.ts";
import { EXIT } from "../failure.ts";
import { interrupted } from "../interruption.ts";
import { describeInterrupt, describeTokens, printReply } from "../print.ts";
import { followAloud, suggestAnswer } from "../watch.ts";
import { advise, countEnded, describeCounts, describeProgress, drawBar, nameRow } from "./batch-words.ts";
import { reviewRows, writeRows } from "./results.ts";

export interface BatchWatchOptions {
  json?: boolean;
  /** Without a terminal, stay until someone answers through the link. */
  wait?: boolean;
  /** A file for the rows and their results. */
  output?: string;
}

/** A bar on a terminal, and else a line whenever rows have ended. Clack's bar would answer Ctrl-C with exit code 0. */
export function createProgress(stream: NodeJS.WriteStream) {
  let ended = -1;
  function clear(): void {
    if (stream.isTTY) stream.write("\r\u001b[K");
  }
  function show(batch: Batch): void {
    clear();
    // A line that wraps could not be cleared.
    if (stream.isTTY) stream.write(drawBar(batch).slice(0, (stream.columns || 80) - 1));
    else if (countEnded(batch) !== ended) stream.write(`${describeProgress(batch)}\n`);
    ended = countEnded(batch);
  }
  return { show, clear };
}

/** Follows the row to its end, so that its further questions and a refused answer are handled as in `belay run`. */
async function askForRow(belay: Belay, id: string): Promise<void> {
  const { last_seq: after } = await belay.get(id);
  await followAloud(belay, id, { stream: process.stderr, after, signal: interrupted, answer: askInTerminal });
}

function printQuestion({ session_id, interrupt }: BatchRow, hidesLink: boolean): void {
  if (interrupt) console.error(describeInterrupt(hidesLink ? { ...interrupt, respond_url: undefined } : interrupt));
  console.error(`Answer with: belay respond ${session_id} ${suggestAnswer({ interrupt })}`.trim());
}

/** Shows a batch's progress and asks its rows' interrupts, until it is not running or needs a person who is not here. */
export async function watchBatch(server: Server, id: string, options: BatchWatchOptions): Promise<number> {
  const { belay } = server;
  const progress = createProgress(process.stderr);
  const leave = new AbortController();
  const mayLeave = !hasTerminal && !options.wait;
  const asked = new Set<string>();

  async function onProgress(batch: Batch): Promise<void> {
    const waiting =
      batch.counts.waiting_human > 0 ? await belay.batches.rowPage(id, { status: "waiting_human" }) : undefined;
    for (const row of waiting?.rows ?? []) {
      const question = `${row.session_id} ${row.interrupt?.safe_point_id}`;
      if (!row.session_id || !row.interrupt || asked.has(question)) continue;
      asked.add(question);
      progress.clear();
      console.error(`${nameRow(row)} waits for a person.`);
      if (hasTerminal) await askForRow(belay, row.session_id);
      // The link dies with a service that is about to stop.
      else printQuestion(row, mayLeave && server.isOwn());
    }
    progress.show(batch);
    if (mayLeave && waiting?.rows.some((row) => row.interrupt) && batch.counts.running === 0) leave.abort();
  }

  const signal = AbortSignal.any([interrupted, leave.signal]);
  const batch = await belay.batches
    .follow(id, { onProgress, signal })
    .finally(progress.clear)
    .catch((error) => {
      if (signal.aborted) return belay.batches.get(id);
      throw error;
    });
  const exitCode = await concludeBatch(server, batch, options);
  return batch.status === "running" && interrupted.aborted ? EXIT.cancelled : exitCode;
}

/** Says where a batch stands and what to do next. Gives 0 only if every row is done. */
export async function concludeBatch(server: Server, batch: Batch, options: BatchWatchOptions): Promise<number> {
  const { id, status, stopped } = batch;
  printReply(options, batch, `${id}: ${status}. ${describeCounts(batch)}. ${describeTokens(batch.usage)}.`);
  const { lines, undone } = await reviewRows(server.belay, id);
  for (const line of lines) console.error(line);
  if (status === "running" && server.isOwn())
    console.error("No service stays up on this state folder, so the batch goes on only while a belay command runs.");
  if (options.output) await writeRows(server.belay, id, options);
  else console.error(`To see the results: belay batch rows ${id}`);
  for (const line of advise(batch)) console.error(line);

  if (status === "cancelled") return EXIT.cancelled;
  if (status === "completed") return undone + batch.counts.cancelled === 0 ? EXIT.ok : EXIT.unsuccessful;
  return status === "running" || stopped?.reason === "review" ? EXIT.waiting : EXIT.error;
}
