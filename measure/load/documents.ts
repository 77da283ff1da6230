import { ok } from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { makePdf, makeXlsx } from "../../test/support/office-files.ts";
import { openHeapGauge } from "../bench/heap.ts";
import { time, withService } from "./rig.ts";

const SAMPLE_EVERY_MS = 200;
const LINES_OF_A_PAGE = 45;

/** Ten columns: texts, amounts, dates and percentages. */
function makeBook(rows: number) {
  const cells = (row: number) =>
    [0, 1].map(
      () =>
        `<c t="str"><v>Customer ${row}</v></c>${[0, 1, 2, 3].map((s) => `<c s="${s}"><v>${40_000 + (row % 9999)}</v></c>`).join("")}`,
    );
  return makeXlsx({ Rows: Array.from({ length: rows }, (_, row) => `<row>${cells(row).join("")}</row>`).join("") });
}

function makeReport(pages: number) {
  const lines = (page: number) =>
    Array.from(
      { length: LINES_OF_A_PAGE },
      (_, line) => `(Page ${page + 1}, line ${line + 1}: a sum of money is owed.) '`,
    );
  return makePdf(Array.from({ length: pages }, (_, page) => `BT /F 11 Tf 14 TL 72 740 Td ${lines(page).join(" ")} ET`));
}

/** A script reads the first part of a file, and then one near its end. Only the times are taken without sampling. */
export async function loadDocuments(sized) {
  const works = [10_000, 100_000]
    .map((count) => sized(count))
    .map((rows) => ({
      name: `xlsx, ${rows} rows`,
      make: () => makeBook(rows),
      cursor: `1.${rows * 100}`,
      words: "Customer",
    }))
    .concat(
      [200, 2000]
        .map((count) => sized(count))
        .map((pages) => ({
          name: `PDF, ${pages} pages`,
          make: () => makeReport(pages),
          cursor: `${pages}.0`,
          words: `Page ${pages}, line 1:`,
        })),
    );
  const columns = [];
  for (const { name, make, cursor, words } of works) {
    const bytes = await make();
    const column = await withService({ inspect: true }, async (rig) => {
      const files = [(await rig.api("POST", "/v1/files?name=given", bytes)).id];
      const script = ["", cursor].map((at) => ({ tool: "read_file", args: { file: "given", cursor: at } }));
      const read = async (steps) => {
        const { id, error } = await rig.start({ files, script: steps }, "?wait=300");
        ok(!error, error?.message);
        return id;
      };
      await read([{ tool: "read_file" }]);
      const bareMs = await time(() => read([{ tool: "read_file" }]));
      const ms = await time(() => read(script));
      const gauge = await openHeapGauge(rig.service.inspectorUrl());
      const samples = [await gauge.readHeldMegabytes()];
      let isOver = false;
      const reading = read(script).finally(() => (isOver = true));
      for (; !isOver; await sleep(SAMPLE_EVERY_MS)) samples.push(await gauge.readHeldMegabytes());
      gauge.close();
      const { steps } = await rig.api("GET", `/v1/sessions/${await reading}/replay`);
      ok(steps[1].calls[0].result.includes(words), steps[1].calls[0].result);
      return {
        Document: name,
        "The file, MB": bytes.length / 2 ** 20,
        "Both reads, s": (ms - bareMs) / 1000,
        "The isolate before, MB": samples[0],
        "The isolate at its highest, MB": Math.max(...samples),
      };
    });
    columns.push(column);
  }
  return columns;
}
