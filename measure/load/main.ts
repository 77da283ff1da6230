// Prints the tables of docs/load.md.
import { availableParallelism, cpus, loadavg } from "node:os";
import { Argument, Command } from "commander";
import { showTable } from "../bench/samples.ts";
import { loadBatch } from "./batch.ts";
import { loadParked, loadQueue } from "./crowds.ts";
import { loadDocuments } from "./documents.ts";
import { loadFiles } from "./files.ts";
import { loadRegistry, loadSlots } from "./objects.ts";
import { loadInARow } from "./soak.ts";
import { loadSubscribers } from "./subscribers.ts";

const PARTS = {
  parked: loadParked,
  subscribers: loadSubscribers,
  queue: loadQueue,
  registry: loadRegistry,
  row: loadInARow,
  slots: loadSlots,
  batch: loadBatch,
  files: loadFiles,
  documents: loadDocuments,
};

const command = new Command("npm run load --")
  .addArgument(new Argument("[part...]").choices(Object.keys(PARTS)).default(Object.keys(PARTS)))
  .option("--scale <share>", "run at this share of the full size", Number, 1)
  .parse();
const { scale } = command.opts();
if (!(scale >= 0.02 && scale <= 1)) command.error("error: --scale must be from 0.02 to 1.");

const machine = `${availableParallelism()} cores (${cpus()[0].model}), Node ${process.versions.node}`;
console.log(`Measured on ${machine}, with a load average of ${loadavg()[0].toFixed(1)} at the start.\n`);

for (const part of command.processedArgs[0]) {
  console.error(`Running ${part}…`);
  // Each part gives one column of readings for each size, and throws where a promise is broken.
  const columns: Record<string, string | number>[] = await PARTS[part]((full) => Math.ceil(full * scale));
  const rows = Object.keys(columns.at(-1)).map((name) => [name, ...columns.map((column) => show(column[name]))]);
  console.log(`${showTable(rows)}\n`);
}

function show(value: string | number = "") {
  return typeof value === "string" ? value : value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 2 : 0 });
}
