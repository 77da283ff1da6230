import { expect, it } from "vitest";
import { progressOf, useRig, WAIT } from "../support/rig.ts";
import { done } from "../support/steps.ts";

const rig = useRig({
  settings: { MAX_BROWSERS: 1 },
  pages: { "/": "<h1>Shop</h1>" },
});

/** Returns what earlier rows have left in the page's site, and leaves the same itself. */
const CODE = `
await navigate({ url: input.url });
const found = await evaluate({ expression: "document.cookie + localStorage.length + (await caches.keys())" });
await evaluate({ expression: "document.cookie = 'row=1; max-age=99'; localStorage.row = 1; void await caches.open('row')" });
if (input.step === "raw") await cdp({ method: "Browser.getVersion" });
return found;`;

const countLaunches = () => rig.service.standIn.listHistory().length;

async function runBatch(steps) {
  const properties = { url: { type: "string" }, step: { type: "string" } };
  await rig.api("PUT", "/v1/routines/visit", { code: CODE, input_schema: { type: "object", properties } });
  const inputs = steps.map((step) => ({ url: `${rig.site.url}/`, step }));
  const { status, body } = await rig.api("POST", `/v1/batches${WAIT}`, { routine: "visit", inputs });
  expect(status, JSON.stringify(body)).toBe(201);
  return body;
}

const rowsOf = async ({ id }) => (await rig.api("GET", `/v1/batches/${id}/rows`)).body.rows;
const foundBy = (rows) => rows.map(({ result, error }) => result?.data ?? error);

it("hands one browser from row to row with nothing in it, but not after a raw command, and closes it in the end", async () => {
  const batch = await runBatch(["plain", "plain", "raw", "plain", "plain"]);
  expect(foundBy(await rowsOf(batch))).toEqual(Array(5).fill("0"));
  expect(countLaunches()).toBe(2);
  await rig.expectIdle();
});

it("launches anew for a row whose browser has died, and for a task that is no row", async () => {
  const before = countLaunches();
  let connections = 0;
  rig.service.standIn.faults.connect = () => (++connections === 2 ? "gone" : undefined);
  const rows = await rowsOf(await runBatch(["plain", "plain"]));
  expect(foundBy(rows)).toEqual(["0", "0"]);
  expect((await rig.start({ script: [done("ok")] })).status).toBe("completed");
  expect(countLaunches()).toBe(before + 3);
  const events = await rig.events({ id: rows[1].session_id });
  expect([...progressOf(events, "recovered"), ...progressOf(events, "retry")]).toEqual([]);
  await rig.expectIdle();
});

it("does not pace a browser that is handed on, and forgets one that went with a crash", async () => {
  await rig.service.restart({ LAUNCHES_PER_MINUTE: 1 });
  expect((await runBatch(["plain", "plain"])).counts.completed).toBe(2);
  await rig.service.restart();
  await rig.expectIdle();
});
