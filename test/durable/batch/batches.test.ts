import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Papa from "papaparse";
import { expect, it } from "vitest";
import { SOON, useRig } from "../../support/rig.ts";
import { batchCalls } from "./support.ts";

const rig = useRig({ blank: true, entry: "test/support/faulty-worker.ts" });
const { call, routine, start, wait, send, rows, statuses, answer } = batchCalls(rig);

const code = `
  if (input.does === "throw") throw new Error("No such customer");
  if (input.does === "give up") await done({ success: false, message: "Out of stock" });
  if (input.does === "ask") await ask_human({ kind: "question", message: "Go on?" });
  return input;`;
const doing = (...list: string[]) => list.map((does) => ({ does }));
const session = ({ session_id }) => rig.get({ id: session_id });
const isListed = async ({ id }) => (await call("GET", "/v1/batches")).batches.some((batch) => batch.id === id);
const upload = async (bytes) => (await call("POST", "/v1/files?name=rows.csv", bytes)).id;
const ORDER = {
  type: "object",
  properties: { zip: { type: "string" }, price: { type: "number" }, gift: { type: "boolean" }, status: {} },
  required: ["zip", "price"],
};

it("runs a spreadsheet's rows once, and gives each result as JSON and as CSV", async () => {
  const name = await routine({ code, input_schema: ORDER, unique_by: ["zip"] });
  const text = "\uFEFFOrders\r\nZIP;Price;Gift;Status\r\n01234;1,5;TRUE;=1+1\r\n\r\n99;2;false;\r\n01234;3;;\r\n";
  const body = { routine: name, file: await upload(Buffer.from(text, "utf16le")), concurrency: 2 };
  const keyed = { headers: { "idempotency-key": "orders" } };
  const created = await rig.api("POST", "/v1/batches?wait=50", body, keyed);
  const batch = created.body;
  expect(created).toMatchObject({ status: 201, body: { status: "completed", usage: { input_tokens: 0 } } });
  expect(batch.counts).toMatchObject({ total: 3, completed: 2, skipped: 1, pending: 0, running: 0, failed: 0 });
  expect(await rig.api("POST", "/v1/batches", body, keyed)).toMatchObject({ status: 200, body: batch });
  const repeatWith = async (bytes) => rig.api("POST", "/v1/batches", { ...body, file: await upload(bytes) }, keyed);
  expect((await repeatWith(Buffer.from(text, "utf16le"))).status).toBe(200);
  expect((await repeatWith("zip,price\n1,1")).status).toBe(409);

  const [first, second, third] = await rows(batch);
  const input = { zip: "01234", price: 1.5, gift: true, status: "=1+1" };
  expect(first).toMatchObject({ index: 0, input, status: "completed", result: { data: input }, error: null });
  expect(third).toMatchObject({ status: "skipped", session_id: first.session_id });
  expect(await session(second)).toMatchObject({ batch_id: batch.id, routine: { name, version: 1 } });
  const page = await call("GET", `/v1/batches/${batch.id}/rows?status=completed&limit=1`);
  const next = await call("GET", `/v1/batches/${batch.id}/rows?status=completed&limit=1&cursor=${page.next_cursor}`);
  expect([page.rows, next]).toEqual([[first], { rows: [second], next_cursor: null }]);

  const csv = await call("GET", `/v1/batches/${batch.id}/rows`, undefined, { headers: { accept: "text/csv" } });
  expect(Papa.parse(csv, { header: true, skipEmptyLines: true }).data).toMatchObject([
    { index: "0", zip: "01234", "input.status": "'=1+1", status: "completed", "data.price": "1.5", error: "" },
    { zip: "99", "data.gift": "false", session_id: second.session_id },
    { status: "skipped", "data.zip": "" },
  ]);

  const asBob = { key: rig.service.otherKey };
  for (const [method, path] of [
    ["GET", ""],
    ["GET", "/rows"],
    ["POST", "/retry"],
    ["POST", "/cancel"],
    ["DELETE", ""],
  ])
    expect((await rig.api(method, `/v1/batches/${batch.id}${path}`, undefined, asBob)).status).toBe(404);
  expect((await call("GET", "/v1/batches", undefined, asBob)).batches).toEqual([]);

  // A skipped row names a session that is not its own.
  const again = await start({ routine: name, inputs: [{ zip: "99", price: 1 }] });
  await call("DELETE", `/v1/batches/${again.id}`);
  expect(await session(second)).toMatchObject({ status: "completed" });
});

it("names the row and the column of a wrong input, and starts nothing", async () => {
  const name = await routine({ code, input_schema: ORDER });
  const before = await call("GET", "/v1/batches");
  async function refuse(body) {
    const reply = await rig.api("POST", "/v1/batches", { routine: name, ...body });
    expect(reply.status).toBe(400);
    return reply.body.error.message;
  }
  const good = { zip: "1", price: 1, status: "x".repeat(150) };
  // Larger than the body of any other route.
  const inputs = [...Array(9999).fill(good), { zip: "1", price: "1" }];
  expect(await refuse({ inputs })).toMatch(/^inputs\[9999\] \(row 10000\), column "price": .*number/);
  expect(await refuse({ inputs: [...inputs, good] })).toMatch(/at most 10000 rows/);
  expect(await refuse({ file: await upload("Zip;Price\n1;2\n\n2;lots\n3;1.234\n;5") })).toMatch(
    /^row 4 of the file .*"Price": "lots" is not a number.*; row 5 .*thousands or decimals.*; row 6 .*"Zip": required/,
  );
  expect(await refuse({ file: await upload("zip,cost\n1,2") })).toMatch(
    /"price": required, and the file has no such column/,
  );
  expect(await refuse({ file: await upload(Buffer.from("zip,price\nö,1", "latin1")) })).toMatch(/not UTF-8/);
  expect(await refuse({ file: "zip,price\n1,2" })).toMatch(/POST \/v1\/files/);
  expect(await refuse({})).toMatch(/either inputs or file/);
  expect(await call("GET", "/v1/batches")).toEqual(before);
});

it("stops after five failures in a row, and on a retry gets past rows that fail again", async () => {
  const inputs = doing("pass", "throw", "give up", "throw", "throw", "throw", "pass");
  const batch = await start({ routine: await routine({ code }), inputs });
  expect(batch).toMatchObject({
    status: "stopped",
    stopped: { reason: "failures" },
    counts: { failed: 5, pending: 1 },
  });
  const before = await rows(batch);
  expect(before[1].error).toMatchObject({
    code: "script_failed",
    message: expect.stringContaining("No such customer"),
  });
  expect(before[2]).toMatchObject({ status: "failed", result: { success: false }, error: { code: "unsuccessful" } });

  await call("DELETE", `/v1/sessions/${before[3].session_id}`);
  const retried = await send(batch, "retry");
  expect(retried).toMatchObject({ status: "completed", stopped: null, counts: { completed: 2, failed: 5 } });
  const after = await rows(batch);
  expect(after.slice(0, 6).map((row) => row.session_id)).toEqual(before.slice(0, 6).map((row) => row.session_id));
  expect((await session(after[0])).run).toBe(1);
  expect(after[2].error.message).toMatch(/^Out of stock\nThe row was not retried: /);
  expect(after[3].error.message).toMatch(/not retried: Its session has been erased/);
  expect((await session(after[3])).error.code).toBe("not_found");
});

it("sends the first row alone, shows who waits for a person, and cancels or erases what is under way", async () => {
  let batch = await start({ routine: await routine({ code }), inputs: doing(...Array(6).fill("ask")), concurrency: 2 });
  const [first] = await rows(batch);
  expect(batch).toMatchObject({ status: "running", counts: { waiting_human: 1, running: 0, pending: 5 } });
  expect(first.interrupt).toMatchObject({ message: "Go on?", respond_url: expect.stringContaining("/h/") });
  await answer(first, { answer: "Yes" });
  const asking = ["waiting_human", "waiting_human"];
  await expect.poll(() => statuses(batch), SOON).toEqual(["completed", ...asking, "pending", "pending", "pending"]);

  const [, second, third] = await rows(batch);
  await call("DELETE", `/v1/sessions/${second.session_id}`);
  await rig.send({ id: third.session_id }, "cancel");
  await expect.poll(() => statuses(batch), SOON).toEqual(["completed", "failed", "cancelled", ...asking, "pending"]);
  expect((await rows(batch))[1].error.code).toBe("session_deleted");

  batch = await send(batch, "cancel");
  expect(batch).toMatchObject({ status: "cancelled", counts: { completed: 1, failed: 1, cancelled: 4 } });
  const all = await rows(batch);
  expect([(await session(all[4])).status, all[5].session_id]).toEqual(["cancelled", null]);
  expect((await rig.api("POST", `/v1/batches/${batch.id}/retry`)).body.error.code).toBe("invalid_state");
  await rig.expectIdle();
});

it("follows a failed row that its caller sends on, also after the batch was cancelled", async () => {
  const turns = [
    { name: "done", args: { success: false, message: "Which size?" } },
    { name: "ask_human", args: { kind: "question", message: "Go on?" } },
    { name: "done", args: { success: true, message: "Ordered" } },
  ];
  const name = await routine({ task: rig.play(() => ({ calls: [turns.shift()] })) });
  const batch = await start({ routine: name, inputs: [{}, {}] });
  await send(batch, "cancel");
  await rig.send({ id: (await rows(batch))[0].session_id }, "messages?wait=50", { text: "Large" });
  await expect.poll(() => statuses(batch), SOON).toEqual(["completed", "cancelled"]);
});

it("stops when its routine is deleted, and goes on with a new one only when told to", async () => {
  const name = await routine({ code });
  const batch = await start({ routine: name, inputs: doing("ask", "pass") });
  await call("DELETE", `/v1/routines/${name}`);
  await routine({ code: "return 'new'" }, name);
  await answer((await rows(batch))[0], { answer: "Yes" });
  expect(await wait(batch)).toMatchObject({ status: "stopped", stopped: { reason: "routine_deleted" } });
  await send(batch, "retry");
  expect((await rows(batch)).map(({ result }) => result.data)).toEqual([{ does: "ask" }, "new"]);
});

it("lets one row learn, and stops until the learned version has been chosen", async () => {
  let turns = 0;
  const calls = [
    { name: "save_routine", args: { code: "return input.does" } },
    { name: "done", args: { success: true, message: "Done" } },
  ];
  const name = await routine({ task: rig.play(() => ({ calls: [calls[turns++]] })), learn: "review" });
  const batch = await start({ routine: name, inputs: doing("first", "second", "third"), concurrency: 3 });
  const stopped = { status: "stopped", stopped: { reason: "review" }, counts: { completed: 1, pending: 2 } };
  expect(batch).toMatchObject(stopped);
  expect(batch.usage.input_tokens).toBeGreaterThan(0);
  expect(await send(batch, "retry")).toMatchObject(stopped);
  await call("POST", `/v1/routines/${name}/versions/2/use`);
  expect(await send(batch, "retry")).toMatchObject({
    status: "completed",
    counts: { completed: 3 },
    usage: batch.usage,
  });
  expect([turns, (await rows(batch))[2].result.data]).toEqual([2, "third"]);
});

it("saves a row's profile only if nobody has since the row loaded it", async () => {
  const name = await routine({ code, profile: "shop" });
  const savedAt = async () => (await call("GET", "/v1/profiles")).profiles[0].updated_at;
  const batch = await start({ routine: name, inputs: doing("pass", "ask") });
  const byFirstRow = await savedAt();
  const { updated_at } = await call("PUT", "/v1/profiles/shop", { cookies: [], origins: [] });
  await answer((await rows(batch))[1], { answer: "Yes" });
  expect((await wait(batch)).counts.completed).toBe(2);
  expect([byFirstRow < updated_at, await savedAt()]).toEqual([true, updated_at]);
});

it("gives each row one session through a kill and a full queue, stores no row in the clear, and leaves nothing", async () => {
  const tables = async (kind, id) => call("GET", `/test/${kind}/${id}`);
  const inputs = Array.from({ length: 12 }, (_, n) => ({ does: `private-words-${n}` }));
  const name = await routine({ code, metadata: { test: "kills" } });
  const batch = await start({ routine: name, inputs, concurrency: 3 }, "");
  await expect.poll(async () => (await rows(batch, "?status=completed")).length, SOON).toBeGreaterThan(1);
  await rig.service.restart({ MAX_SLOTS: 1, MAX_QUEUED: 1 });
  expect(await wait(batch)).toMatchObject({ status: "completed", counts: { completed: 12 } });
  const crowded = await start({ routine: await routine({ code }), inputs: inputs.slice(6), concurrency: 5 });
  expect(crowded.counts.completed).toBe(6);
  expect(rig.service.logs()).toMatch(new RegExp(`"batch_id":"${crowded.id}".*queue`));
  const ended = await rows(batch);
  expect(ended.map(({ result }) => result.data)).toEqual(inputs);
  const listSessions = async () => (await call("GET", "/v1/sessions?metadata.test=kills")).sessions.map(({ id }) => id);
  expect((await listSessions()).sort()).toEqual(ended.map((row) => row.session_id).sort());

  const files = readdirSync(rig.service.state, { recursive: true, withFileTypes: true });
  const stored = files.filter((file) => file.isFile() && file.parentPath.endsWith("-Batch"));
  expect(stored.length).toBeGreaterThan(0);
  for (const file of stored)
    expect(readFileSync(join(file.parentPath, file.name)).includes("private-words")).toBe(false);

  const waiting = await start({ routine: name, inputs: doing("ask", "pass") });
  for (const { id } of [waiting, batch]) await call("DELETE", `/v1/batches/${id}`);
  expect([await listSessions(), await isListed(batch)]).toEqual([[], false]);
  expect(await tables("batch-storage", batch.id)).toEqual({ tables: 0, alarm: null });
  expect(await tables("storage", ended[0].session_id)).toEqual({ tables: 0, alarm: null });
  await rig.expectIdle();
});

it("erases a batch that has passed its retention", async () => {
  await rig.service.restart({ RETENTION_DAYS: 0.5 / 86_400 });
  const { id } = await start({ routine: await routine({ code }), inputs: [{}] }, "");
  await expect.poll(() => call("GET", `/test/batch-storage/${id}`), SOON).toEqual({ tables: 0, alarm: null });
  expect((await rig.api("GET", `/v1/batches/${id}`)).status).toBe(404);
});
