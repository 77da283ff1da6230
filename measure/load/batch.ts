import { deepEqual, equal } from "node:assert/strict";
import Papa from "papaparse";
import { openHeapGauge } from "../bench/heap.ts";
import { medianTime, time, withService } from "./rig.ts";

const CONCURRENCY = 4;
const PAGE = 100;

/** One batch on the stand-in browser. At a few rows it asks a person, and so holds still while it is measured. */
export function loadBatch(sized) {
  const total = Math.max(sized(10_000), 3 * PAGE);
  const stops = [PAGE, ...[0.25, 0.5, 0.75].map((share) => Math.round(total * share)).filter((at) => at > PAGE), total];
  const inputs = Array.from({ length: total }, (_, n) => ({
    email: `user-${n}@example.com`,
    // As many as can run at once, so that no row is left running.
    asks: stops.some((at) => at < total && n >= at && n < at + CONCURRENCY),
  }));
  const code = `if (input.asks) await ask_human({ kind: "question", message: "Go on?" }); return { seen: input.email };`;

  return withService({ blank: true, inspect: true }, async (rig) => {
    const gauge = await openHeapGauge(rig.service.inspectorUrl());
    await rig.api("PUT", "/v1/routines/load", { code });
    const creating = rig.api("POST", "/v1/batches", { routine: "load", inputs, concurrency: CONCURRENCY });
    const createMs = await time(() => creating);
    let batch = await creating;
    const path = `/v1/batches/${batch.id}`;
    const readRows = async (query: string) => (await rig.api("GET", `${path}/rows?${query}`)).rows;
    const timePage = (query: string) =>
      medianTime(31, async () => equal((await readRows(`limit=${PAGE}&${query}`)).length, PAGE));

    const columns: Record<string, string | number>[] = [];
    let done = 0;
    for (const stop of stops) {
      const ms = await time(async () => {
        while (batch.status === "running" && (batch.counts.completed < stop || batch.counts.running > 0))
          batch = await rig.api("GET", `${path}?wait=1&after=${batch.last_seq}`);
      });
      equal(batch.counts.completed, stop);
      columns.push({
        "Rows of the batch that are done": stop,
        "Time to create the batch, ms": createMs,
        "Time for one row, ms": ms / (stop - done),
        "The first page of 100 rows, ms": await timePage(""),
        "The latest page of 100 completed rows, ms": await timePage(`status=completed&cursor=${stop - PAGE}`),
        "The batch with its counts, ms": await medianTime(31, () => rig.api("GET", path)),
        "Heap after a collection, MB": (await gauge.readLiveMegabytes()).toFixed(1),
        "Memory of workerd, MB": rig.megabytes(),
      });
      done = stop;
      for (const { session_id, interrupt } of await readRows("status=waiting_human"))
        await rig.answer({ id: session_id, interrupt }, { answer: "Yes" });
    }
    gauge.close();

    columns.at(-1)["All rows as CSV, ms"] = await time(async () => {
      const csv = await rig.api("GET", `${path}/rows`, undefined, { headers: { accept: "text/csv" } });
      const { data } = Papa.parse(csv, { header: true, skipEmptyLines: true });
      deepEqual(
        data.map((row) => row["data.seen"]),
        inputs.map(({ email }) => email),
      );
    });
    await rig.requireIdle();
    return columns;
  });
}
