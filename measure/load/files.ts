import { deepEqual } from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { serveOnLoopback } from "../../src/cli/local/loopback.ts";
import { LIMITS } from "../../src/protocol/limits.ts";
import { makePdf, pdfStream } from "../../test/support/office-files.ts";
import { openHeapGauge } from "../bench/heap.ts";
import { time, withService } from "./rig.ts";

const SESSIONS = 8;
/** A sample stops the isolate for about a second. */
const SAMPLE_EVERY_MS = { short: 300, long: 4000 };
const PAGE = `<a href=/file>Get</a><form method=post enctype=multipart/form-data action=/file>
  <input type=file name=file aria-label=File><button>Send</button></form>`;

/** Eight sessions handle a file of the largest size that is allowed, all at the same moment. */
export async function loadFiles(sized) {
  const [download, upload] = [randomBytes(sized(LIMITS.file_bytes)), randomBytes(sized(LIMITS.upload_bytes))];
  const filler = pdfStream("x".repeat(Math.max(0, sized(LIMITS.file_bytes) - 1000)));
  const pdf = makePdf(["BT /F 12 Tf 20 100 Td (Invoice 17) Tj ET"], { objects: [filler] });
  let [arrived, start] = [0, Promise.withResolvers<void>()];
  const site = await serveOnLoopback(async (request) => {
    const { pathname } = new URL(request.url);
    if (request.method === "POST") return new Response(`Got ${(await request.formData()).get("file").size}`);
    if (pathname === "/file") return new Response(download, { headers: { "content-disposition": "attachment" } });
    if (pathname === "/arrived") return new Response(`${arrived}`);
    if (pathname === "/" && ++arrived === SESSIONS) start.resolve();
    return new Response(PAGE, { headers: { "content-type": "text/html" } });
  });
  const together = `while ((await evaluate({ expression: "fetch('/arrived').then((it) => it.text())" })) < ${SESSIONS})
    await wait({ seconds: 0.5 });`;
  const works = [
    [
      "A download",
      download,
      `await click({ on: { name: "Get" } }); while (!(await read_file({}))[0]) await wait({ seconds: 1 });
       return (await read_file({}))[0].size`,
      download.length,
    ],
    ["Reading a PDF", pdf, `return (await read_file({ file: "given" })).includes("Invoice 17")`, true],
    [
      "An upload",
      upload,
      `await upload({ on: { role: "file" }, file: "given" }); await click({ on: { name: "Send" } });
       await wait({ text: "Got", seconds: 60 }); return await text({})`,
      `Got ${upload.length}`,
    ],
  ] as const;

  const columns = [];
  for (const [name, file, code, expected] of works) {
    [arrived, start] = [0, Promise.withResolvers()];
    const column = await withService({ inspect: true }, async (rig) => {
      const files = file === download ? [] : [(await rig.api("POST", "/v1/files?name=given", file)).id];
      const gauge = await openHeapGauge(rig.service.inspectorUrl());
      const samples = [await gauge.readHeldMegabytes()];
      let isOver = false;
      const sampling = start.promise.then(async () => {
        const restMs = SAMPLE_EVERY_MS[file === download ? "long" : "short"];
        for (; !isOver; await sleep(restMs)) samples.push(await gauge.readHeldMegabytes());
      });
      const ms = await time(async () => {
        const create = () => rig.start({ start_url: site.url, files, code: `${together}\n${code}` }, "?wait=300");
        const sessions = await Promise.all(Array.from({ length: SESSIONS }, create));
        const results = sessions.map(({ result, error }) => result?.data ?? error);
        deepEqual(results, Array(SESSIONS).fill(expected));
      }).finally(() => (isOver = true));
      await sampling;
      gauge.close();
      return {
        [`${SESSIONS} sessions at once`]: name,
        "The file, MB": file.length / 2 ** 20,
        "The isolate before, MB": samples[0],
        "The isolate at its highest, MB": Math.max(...samples),
        Samples: samples.length - 1,
        "Until all had ended, s": ms / 1000,
      };
    }).catch(async (error) => {
      await site.stop();
      throw error;
    });
    columns.push(column);
  }
  await site.stop();
  return columns;
}
