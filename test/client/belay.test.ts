import { afterAll, beforeAll, expect, it } from "vitest";
import { z } from "zod";
import { Belay, BelayError, verifyWebhook } from "../../src/client/index.ts";
import { startBlankBrowser } from "../support/blank-browser.ts";
import { startService } from "../support/service.ts";
import { startSite } from "../support/site.ts";
import { ask, done } from "../support/steps.ts";

let browser, service, site, belay;

beforeAll(async () => {
  browser = await startBlankBrowser();
  [service, site] = await Promise.all([startService({ settings: browser.settings }), startSite({ "/hook": "" })]);
  belay = new Belay({ url: ` ${service.url.replace("http://", "")}/v1/ `, key: `${service.key}\n` });
});
afterAll(() => Promise.all([service?.stop(), site?.stop(), browser?.stop()]));

const askCount = ask("question", "How many?", [{ name: "count", label: "Count", type: "number" }]);

it("runs a task, asks again while the answer does not fit, and parses the result by its schema", async () => {
  const refusals = [];
  const result = await belay.run(
    { script: [askCount, done("Took {{answer:count}}", { data: { due: "2027-01-31" } })] },
    {
      schema: z.object({ due: z.iso.date().transform((day) => new Date(day)) }),
      onInterrupt(_, { refusal }) {
        refusals.push(refusal?.fields);
        return { count: refusal ? 2 : "some" };
      },
    },
  );
  expect(result).toMatchObject({ success: true, message: "Took 2", data: { due: new Date("2027-01-31") } });
  expect(refusals).toEqual([undefined, { count: expect.stringContaining("number") }]);
});

it("gives each event once and in order across a restart, and closes a prompt that the link has answered", async () => {
  const seen = [];
  const asked = Promise.withResolvers();
  const running = belay.run(
    { script: [askCount, done("Took {{answer:count}}")] },
    {
      onEvent: (event) => seen.push(event),
      onInterrupt: (interrupt, { signal }) => asked.resolve({ interrupt, signal }),
    },
  );
  const { interrupt, signal } = await asked.promise;
  await service.restart();
  expect(signal.aborted).toBe(false);
  await service.api("POST", interrupt.respond_url, { answer: { count: 5 } }, { key: null });
  const { message, session } = await running;
  expect([message, signal.aborted]).toEqual(["Took 5", true]);
  expect(seen.map(({ seq }) => seq)).toEqual(Array.from({ length: session.last_seq }, (_, index) => index + 1));
  expect(await Array.fromAsync(belay.events(session.id, { after: 3 }))).toEqual(seen.slice(3));
});

it("makes one session when the reply to its creation is lost", async () => {
  const statuses = [];
  async function loseFirstReply(url, init) {
    const reply = await fetch(url, init);
    if (statuses.push(reply.status) === 1) throw new TypeError("fetch failed");
    return reply;
  }
  const { id } = await new Belay({ ...service, fetch: loseFirstReply }).create({ script: [done("Once")] });
  expect(statuses).toEqual([201, 200]);
  expect((await belay.follow(id)).result.message).toBe("Once");
});

it("cancels the session when a run is aborted", async () => {
  const stop = new AbortController();
  let id;
  function onInterrupt(_, { session }) {
    id = session.id;
    stop.abort(new Error("No longer wanted"));
  }
  await expect(belay.run({ script: [askCount] }, { signal: stop.signal, onInterrupt })).rejects.toThrow(
    "No longer wanted",
  );
  expect((await belay.get(id)).status).toBe("cancelled");
});

it("throws typed errors that name the cause, and returns a failure that the model reports", async () => {
  const failure = (promise) =>
    promise.then(
      () => expect.unreachable(),
      (error) => error,
    );
  const wrongKey = await failure(new Belay({ ...service, key: "wrong" }).slots());
  expect(wrongKey).toBeInstanceOf(BelayError);
  expect(wrongKey).toMatchObject({ code: "unauthorized", status: 401 });
  expect(await failure(belay.create({ task: "x", colour: 1 }))).toMatchObject({
    code: "invalid_request",
    message: expect.stringContaining("colour"),
  });
  expect(await failure(belay.get(".."))).toMatchObject({ code: "invalid_request" });

  const first = await belay.run({ script: [done("Sold out", { success: false })] }, { idempotencyKey: "mine" });
  expect(first).toMatchObject({ success: false, message: "Sold out" });
  expect(await failure(belay.create({ script: [askCount] }, { idempotencyKey: "mine" }))).toMatchObject({
    code: "idempotency_conflict",
    sessionId: first.session.id,
  });
  expect(await failure(belay.run({ script: [{ tool: "evaluate", args: { expression: "missing()" } }] }))).toMatchObject(
    { code: "script_failed", session: { status: "error" } },
  );
  const schema = z.object({ count: z.number().refine((count) => count % 2 === 0, "must be even") });
  expect(await failure(belay.run({ script: [done("Odd", { data: { count: 3 } })] }, { schema }))).toMatchObject({
    code: "invalid_result",
    message: "data.count: must be even",
  });
});

it("verifies a real webhook, and refuses another body or secret", async () => {
  const secret = `whsec_${btoa("a secret of at least 24 bytes")}`;
  const webhook = { url: `${site.url}/hook`, secret };
  const { session } = await belay.run({ script: [done("Fertig, 完成")], webhook, metadata: { ticket: 42 } });
  await expect.poll(() => belay.deliveries(session.id), { timeout: 30_000 }).toMatchObject([{ status: "delivered" }]);
  const [{ body, headers }] = site.writes();
  const event = { type: "result", data: { message: "Fertig, 完成" }, metadata: { ticket: 42 } };
  expect(verifyWebhook(body, headers, secret)).toMatchObject(event);
  expect(verifyWebhook(Buffer.from(body), Object.fromEntries(headers), secret)).toMatchObject(event);
  expect(() => verifyWebhook(body.replace("42", "43"), headers, secret)).toThrow("No matching signature");
  expect(() => verifyWebhook(body, headers, btoa("another secret"))).toThrow(BelayError);
});

it("stores, reads and erases files and profiles", async () => {
  const { id, name } = await belay.uploadFile("发票 1&2.txt", "contents");
  expect([name, await (await belay.downloadFile(id)).text()]).toEqual(["发票 1&2.txt", "contents"]);
  await belay.deleteFile(id);
  await expect(belay.downloadFile(id)).rejects.toMatchObject({ code: "not_found" });

  const origins = [{ origin: site.url, localStorage: [{ name: "theme", value: "dark" }] }];
  await belay.putProfile("my shop", { cookies: [], origins });
  expect(await belay.getProfile("my shop")).toMatchObject({ origins });
  expect(await belay.profiles()).toMatchObject([{ name: "my shop" }]);
  await belay.deleteProfile("my shop");
  expect(await belay.profiles()).toEqual([]);
});

it("makes one batch when the reply is lost, follows it across a restart, and reads its rows page by page", async () => {
  let isLost = false;
  async function meddle(url, init) {
    const reply = await fetch(url.replace(/\/rows\??/, "/rows?limit=2&"), init);
    if (init.method !== "POST" || isLost) return reply;
    isLost = true;
    throw new TypeError("fetch failed");
  }
  const { routines, batches } = new Belay({ ...service, fetch: meddle });
  await routines.put("twice", { code: "return input.n * 2;" });
  const { id } = await batches.create({ routine: "twice", inputs: [{ n: 1 }, { n: 2 }, { n: 3 }] });
  let restarted;
  function onProgress() {
    restarted ??= service.restart();
  }
  const ended = await batches.follow(id, { onProgress });
  await restarted;
  expect((await batches.list()).batches).toEqual([ended]);
  expect((await Array.fromAsync(batches.rows(id))).map(({ result }) => result.data)).toEqual([2, 4, 6]);
  await batches.delete(id);
  await expect(batches.csv(id)).rejects.toMatchObject({ code: "not_found" });
});
