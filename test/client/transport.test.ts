import * as fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { Belay } from "../../src/client/index.ts";
import { startSite } from "../support/site.ts";

const refuse = (status, code, headers) => Response.json({ error: { code, message: code } }, { status, headers });
const stream = (body) => new Response(body, { headers: { "content-type": "text/event-stream" } });
const frame = (seq) =>
  `id: ${seq}\ndata: ${JSON.stringify({ v: 1, seq, type: "progress", data: { text: "完成" } })}\n\n`;
const connect = (fetch) => new Belay({ url: "belay.example", key: "key", fetch });

/** Lets the client's waits pass at once. */
async function skippingWaits(promise) {
  let settled = false;
  const outcome = promise
    .catch((error) => error)
    .finally(() => {
      settled = true;
    });
  while (!settled) await vi.advanceTimersToNextTimerAsync();
  return outcome;
}

function useFakeClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  onTestFinished(() => void vi.useRealTimers());
}

it("yields each event once and in order, wherever connections are cut", async () => {
  useFakeClock();
  const all = [1, 2, 3, 4, 5, 6];
  const property = fc.asyncProperty(fc.array(fc.nat(300), { maxLength: 8 }), async (cuts) => {
    const belay = connect(async (address) => {
      const url = new URL(address);
      if (!url.pathname.endsWith("/events")) return Response.json({ status: "completed", last_seq: all.length });
      const rest = all.slice(Number(url.searchParams.get("after"))).map(frame);
      return stream(new TextEncoder().encode(`data: {"v":1,"type":"ping"}\n\n${rest.join("")}`).slice(0, cuts.shift()));
    });
    const events = await skippingWaits(Array.fromAsync(belay.events("id")));
    expect(events.map(({ seq, data }) => [seq, data.text])).toEqual(all.map((seq) => [seq, "完成"]));
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

it("hangs up on a stream that has gone silent, and goes on from its last event", async () => {
  useFakeClock();
  const belay = connect(async (url, { signal }) => {
    if (url.endsWith("after=1")) return stream(frame(2));
    if (!url.includes("/events")) return Response.json({ status: "completed", last_seq: 2 });
    return stream(
      new ReadableStream({
        start(controller) {
          controller.enqueue(new TextEncoder().encode(frame(1)));
          signal.onabort = () => controller.error(signal.reason);
        },
      }),
    );
  });
  expect(await skippingWaits(Array.fromAsync(belay.events("id")))).toMatchObject([{ seq: 1 }, { seq: 2 }]);
});

it.each([
  ["a passing failure", () => refuse(503, "unavailable"), true],
  ["a gateway's page", () => new Response("<h1>Bad gateway</h1>", { status: 502 }), true],
  ["a short Retry-After", () => refuse(429, "queue_full", { "retry-after": "1" }), true],
  ["a Retry-After past its patience", () => refuse(429, "queue_full", { "retry-after": "30" }), false],
  ["a wrong setting", () => refuse(500, "misconfigured"), false],
  ["a refusal with a code of a later version", () => refuse(402, "payment_required"), false],
])("tries again only where that can help: %s", async (_, fail, repeats) => {
  useFakeClock();
  const fetch = vi.fn(async () => Response.json({ queued: 0 })).mockImplementationOnce(async () => fail());
  const outcome = await skippingWaits(connect(fetch).slots());
  expect(outcome).toMatchObject(repeats ? { queued: 0 } : { code: (await fail().json()).error.code });
  expect(fetch).toHaveBeenCalledTimes(repeats ? 2 : 1);
});

it("says when the address is no Belay or is down, and follows no redirect", async () => {
  const site = await startSite({
    "/v1/slots": "<h1>Welcome</h1>",
    "/v1/sessions": () => new Response(null, { status: 307, headers: { location: "/elsewhere" } }),
  });
  const belay = new Belay({ url: site.url, key: "key", retrySeconds: 0 });
  await expect(belay.slots()).rejects.toMatchObject({ code: "bad_reply", status: 200 });
  await expect(belay.create("A task")).rejects.toMatchObject({ code: "bad_reply", status: 307 });
  expect(site.requests.map(({ path }) => path)).toEqual(["/v1/slots", "/v1/sessions"]);
  await site.stop();
  await expect(belay.slots()).rejects.toMatchObject({
    code: "unreachable",
    message: expect.stringContaining(site.url),
  });
});
