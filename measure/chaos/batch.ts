// A batch on Django's admin, with the service killed on the way and the failed rows retried.
import { setTimeout as sleep } from "node:timers/promises";
import type { Batch, BatchRow } from "../../src/protocol/batches.ts";
import { type Service, startService } from "../../test/support/service.ts";
import { startDjango } from "../apps/django.ts";
import { addUsers, callService, startBatch, watchUsers } from "../apps/django-users.ts";
import { makeDice } from "./plan.ts";
import { printTable } from "./transcript.ts";

const STALL_MS = 180_000;
const LOOK_MS = 5;
const ASK_MS = 500;

interface Options {
  link?: number;
  rows: number;
  kills: number;
  concurrency: number;
  seed: number;
  /** Prints the events of each row that is not completed. */
  events?: boolean;
}

/**
 * A kill is due when Django's log has so many entries. Every other one strikes at once, while the answer to that write
 * is on its way or not yet in a checkpoint. The rest strike at any moment of the next change.
 */
function planKills({ rows, kills, seed }: Options) {
  const { roll } = makeDice(seed);
  return Array.from({ length: kills }, (_, index) => ({
    entries: Math.ceil(((index + roll()) * rows * 0.9) / kills),
    delayInChanges: index % 2 === 0 ? 0 : roll(),
  }));
}

async function listRows(service: Service, id: string, cursor = ""): Promise<BatchRow[]> {
  const page = await callService(service, "GET", `/v1/batches/${id}/rows${cursor && `?cursor=${cursor}`}`);
  return [...page.rows, ...(page.next_cursor ? await listRows(service, id, page.next_cursor) : [])];
}

/** Kills as planned, and retries until a retry completes no more rows. */
async function drive(service: Service, { id }: Batch, countEntries: () => number, options: Options) {
  const [plan, startedAt] = [planKills(options), Date.now()];
  const seen = { kills: 0, retries: 0 };
  let progress = { seq: -1, at: 0 };
  let retriedAt = "";
  for (;;) {
    const kill = plan[seen.kills];
    const isDue = () => kill !== undefined && countEntries() >= kill.entries;
    for (const askAt = Date.now() + ASK_MS; !isDue() && Date.now() < askAt; ) await sleep(LOOK_MS);
    if (isDue()) {
      await sleep((kill.delayInChanges * (Date.now() - startedAt)) / countEntries());
      await service.restart();
      console.error(`Kill ${++seen.kills} of ${plan.length}, after ${countEntries()} changes.`);
    }
    const batch: Batch = await callService(service, "GET", `/v1/batches/${id}`);
    if (batch.last_seq !== progress.seq) progress = { seq: batch.last_seq, at: Date.now() };
    if (Date.now() > progress.at + STALL_MS) return { ...seen, batch };
    if (batch.status === "running" || (plan[seen.kills] && countEntries() >= plan[seen.kills].entries)) continue;
    const { completed, pending, total } = batch.counts;
    if (completed === total || retriedAt === `${completed} ${pending}`) return { ...seen, batch };
    retriedAt = `${completed} ${pending}`;
    await callService(service, "POST", `/v1/batches/${id}/retry`);
    seen.retries++;
  }
}

/** Gives the slots, browsers and places in the queue that are still taken once the service has come to rest. */
async function countLeaks(service: Service): Promise<number> {
  for (const deadline = Date.now() + 30_000; ; await sleep(ASK_MS)) {
    const { slots, browsers, queued } = await callService(service, "GET", "/v1/slots");
    const taken = slots.used + browsers.open + queued;
    if (taken === 0 || Date.now() > deadline) return taken;
  }
}

/** Returns whether the row is in doubt, by its session's own account. */
async function explainRow(service: Service, row: BatchRow, isDone: boolean, options: Options): Promise<boolean> {
  const { index, status, session_id, error } = row;
  const why = error?.message.split("\n", options.events ? undefined : 1).join("\n") ?? "";
  console.log(`Row ${index} is ${status}, and its user is ${isDone ? "changed" : "as before"}. ${why}`);
  if (!session_id) return false;
  const { events } = options.events
    ? await callService(service, "GET", `/v1/sessions/${session_id}/events`)
    : { events: [] };
  for (const { seq, type, data } of events) console.log(`  ${seq} ${type} ${JSON.stringify(data).slice(0, 400)}`);
  return (await callService(service, "GET", `/v1/sessions/${session_id}`)).writes_in_doubt > 0;
}

/** Returns whether the batch kept its promises. The service has no model. */
export async function measureBatch(options: Options): Promise<boolean> {
  const django = await startDjango();
  const changes = await addUsers(django, "user", options.rows);
  const users = watchUsers(django, changes);
  const service = await startService({ link: options.link });
  try {
    const startedAt = Date.now();
    const created = await startBatch(service, django, changes, options.concurrency);
    const { batch, kills, retries } = await drive(service, created, users.countEntries, options);
    const seconds = Math.round((Date.now() - startedAt) / 1000);
    const leaks = await countLeaks(service);
    const { done, twice, wronged, signIns } = users.read();
    const isDone = ({ index }: BatchRow) => done.has(changes[index].username);
    const { completed = [], other = [] } = Object.groupBy(await listRows(service, batch.id), ({ status }) =>
      status === "completed" ? status : "other",
    );
    const doubted: BatchRow[] = [];
    for (const row of other) if (await explainRow(service, row, isDone(row), options)) doubted.push(row);

    const bounded: [string, number, number][] = [
      ["Users changed twice", twice.length, 0],
      ["Users changed in a way that no row asked for", wronged.length, 0],
      ["Rows completed whose user is not changed", completed.filter((row) => !isDone(row)).length, 0],
      ["Rows in doubt", doubted.length, kills * options.concurrency],
      ["Rows neither completed nor in doubt", options.rows - completed.length - doubted.length, 0],
      ["Planned kills that never struck", options.kills - kills, 0],
      ["Tokens", batch.usage.input_tokens + batch.usage.output_tokens, 0],
      ["Slots and browsers not given back", leaks, 0],
    ];
    printTable(
      [`${options.rows} rows, ${options.concurrency} at once, seed ${options.seed}`, "Count", "At most"],
      [
        ["Kills", kills, ""],
        ["Retries of the batch", retries, ""],
        ["Sign-ins", signIns, ""],
        ["Rows completed", completed.length, ""],
        ["Users changed", done.size, ""],
        ...bounded,
        ["Seconds", seconds, ""],
      ],
    );
    for (const name of [...twice, ...wronged]) console.log(`Wrongly changed: ${name}`);
    return bounded.every(([, count, most]) => count <= most);
  } finally {
    await service.stop();
  }
}
