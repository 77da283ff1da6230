// What came of a batch's rows: the file of results, and the rows that a person should know about.
import { accessSync, constants, createWriteStream, existsSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { type BatchRow, type Belay, BelayError } from "../../client/index.ts";
import type { RowStatus } from "../../protocol/batches.ts";
import { Failure } from "../failure.ts";
import { onFile } from "../files.ts";
import { toLine } from "../print.ts";
import { describeOutcome, nameRow } from "./batch-words.ts";

const ROWS_NAMED = 10;
const LOOKUPS_AT_ONCE = 20;

/** Comes before the batch starts: a caller who is refused afterwards would mend the flag and run every row again. */
export function checkOutput(path: string | undefined, source?: string): void {
  if (path === undefined) return;
  const exists = existsSync(path);
  if (!path || (exists && statSync(path).isDirectory())) throw new Failure("--output needs the name of a file.");
  if (exists && source && existsSync(source) && realpathSync(path) === realpathSync(source))
    throw new Failure(`--output would replace ${source}, which holds the rows. Name another file.`);
  onFile(path, () => accessSync(exists ? path : dirname(path), constants.W_OK));
}

/** One row at a time, since 10,000 results may not fit into one string. */
async function* toJson(rows: AsyncIterable<BatchRow>): AsyncGenerator<string> {
  let separator = "";
  yield '{"rows": [';
  for await (const row of rows) {
    yield `${separator}\n${JSON.stringify(row)}`;
    separator = ",";
  }
  yield "\n]}\n";
}

/** Writes to the file `output`, or else to standard output. */
export async function writeRows(
  belay: Belay,
  id: string,
  options: { json?: boolean; status?: RowStatus; output?: string },
) {
  const { status, output } = options;
  const isJson = output ? /\.json$/i.test(output) : options.json;
  // An unknown batch is refused here, before the file is emptied.
  await belay.batches.get(id);
  const source = isJson ? toJson(belay.batches.rows(id, { status })) : (await belay.batches.csv(id, { status })).body;
  await pipeline(source ?? [], output ? createWriteStream(output) : process.stdout, { end: Boolean(output) });
  if (output) console.error(`Saved ${output}`);
}

/** A row is skipped because its input has had a session, which says nothing of how that session ended. */
async function findUndone(belay: Belay, row: BatchRow): Promise<string[]> {
  const earlier = await belay.get(row.session_id ?? "").catch((error) => {
    if (!(error instanceof BelayError && error.code === "not_found")) throw error;
  });
  if (!earlier || (earlier.result?.success && earlier.writes_in_doubt === 0)) return [];
  return [`${nameRow(row)} was skipped, but its earlier session has not succeeded: belay show ${earlier.id}`];
}

/** Gives lines about the rows that are not done, and about the warnings of the others. */
export async function reviewRows(belay: Belay, id: string): Promise<{ lines: string[]; undone: number }> {
  const undone: string[] = [];
  const skipped: BatchRow[] = [];
  const warned = new Map<string, number>();
  for await (const row of belay.batches.rows(id)) {
    if (row.error)
      undone.push(`${nameRow(row)}, ${row.session_id ?? "no session"}: ${toLine(describeOutcome(row), 400)}`);
    else if (row.status === "skipped") skipped.push(row);
    else
      for (const code of new Set(row.result?.warnings?.map((it) => it.code)))
        warned.set(code, (warned.get(code) ?? 0) + 1);
  }
  while (skipped.length > 0) {
    const found = await Promise.all(skipped.splice(0, LOOKUPS_AT_ONCE).map((row) => findUndone(belay, row)));
    undone.push(...found.flat());
  }
  const lines = [
    ...undone.slice(0, ROWS_NAMED),
    ...(undone.length > ROWS_NAMED ? [`${undone.length - ROWS_NAMED} more rows are not done.`] : []),
    ...[...warned].map(([code, count]) => `warning: ${code}, in ${count} ${count === 1 ? "row" : "rows"}`),
  ];
  return { lines, undone: undone.length };
}
