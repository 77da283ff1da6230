import { once } from "node:events";
import { expect, it } from "vitest";
import NodeSocket from "ws";
import { LIMITS } from "../../src/protocol/limits.ts";
import { call } from "../support/fake-models.ts";
import { SOON, useRig } from "../support/rig.ts";
import { ask, done } from "../support/steps.ts";

const rig = useRig({ blank: true, entry: "test/support/faulty-worker.ts" });
const step = { tool: "tabs" };

function openSocket(session, after = 0) {
  const socket = new WebSocket(`${session.links.events.replace("http", "ws")}?after=${after}`);
  const events = [];
  socket.addEventListener("message", ({ data }) => events.push(JSON.parse(data)));
  return { socket, events, opened: once(socket, "open"), closed: once(socket, "close").then(([{ code }]) => code) };
}

function openStream(session, query = "", headers = {}) {
  return fetch(session.links.events + query, { headers: { accept: "text/event-stream", ...headers } });
}

async function readStream(response) {
  const frames = [...(await response.text()).matchAll(/^id: (\d+)\ndata: (.*)$/gm)];
  expect(frames.every(([, id, data]) => Number(id) === JSON.parse(data).seq)).toBe(true);
  return frames.map(([, , data]) => JSON.parse(data));
}

async function poll(session, limit) {
  const events = [];
  for (let page = { has_more: true }; page.has_more; events.push(...page.events)) {
    const url = `${session.links.events}?after=${events.length}&limit=${limit}`;
    page = await (await fetch(url, { headers: { "accept-encoding": "identity" } })).json();
  }
  return events;
}

it("gives the same events by polling, SSE and WebSocket, to those who join at any moment", async () => {
  const session = await rig.start({ script: [...Array(180).fill(step), done("ok")] }, "");
  const readers = [];
  // Readers join by the run's progress and not by the clock, or a slow machine would get ever more of them.
  for (let now = session; now.status !== "completed"; now = await rig.get(session, "?wait=0.2")) {
    if (now.step < readers.length * 30) continue;
    const after = Math.floor(now.last_seq / 2);
    readers.push({
      after,
      socket: openSocket(session, after),
      stream: openStream(session, `?after=${after}`).then(readStream),
    });
  }
  const all = await poll(session, 100);
  expect(all.length).toBeGreaterThan(LIMITS.page_size);
  expect(all.map(({ seq }) => seq)).toEqual(all.map((_, index) => index + 1));
  expect(readers.length).toBeGreaterThan(1);
  for (const { after, socket, stream } of readers) {
    expect(await socket.closed).toBe(1000);
    expect(socket.events).toEqual(all.slice(after));
    expect(await stream).toEqual(all.slice(after));
  }

  expect(await readStream(await openStream(session))).toEqual(all);
  expect(await readStream(await openStream(session, "?after=0", { "last-event-id": "7" }))).toEqual(all.slice(7));
  expect(await readStream(await openStream(session, `?after=${all.length + 5}`))).toEqual([]);
});

it("hibernates when parked with subscribers attached, answers ping asleep, and goes on for them", async () => {
  const session = await rig.start({ script: [ask("question", "Colour?"), done("ok")], limits: { warm_seconds: 0 } });
  const [socket, stream] = [openSocket(session), await openStream(session)];
  await expect.poll(async () => (await rig.get(session)).browser, SOON).toBe("parked");
  const lives = async () => (await rig.api("GET", "/test/state")).body.lives[session.id];

  // workerd lets an object go after 10 s of quiet, and asking would break the quiet. A stream's ping comes at 15 s.
  await new Promise((resolve) => setTimeout(resolve, 16_000));
  socket.socket.send("ping");
  await expect.poll(() => socket.events.at(-1)).toEqual({ v: 1, type: "ping" });
  expect(await lives()).toBe(1);
  const { alarm } = (await rig.api("GET", `/test/storage/${session.id}`)).body;
  expect([await lives(), alarm]).toEqual([2, Date.parse(session.interrupt.expires_at)]);

  await rig.answer(session, { answer: "blue" });
  const all = await poll(session, 500);
  await socket.closed;
  expect(socket.events.filter(({ type }) => type !== "ping")).toEqual(all);
  const text = await stream.clone().text();
  expect(text).toContain('data: {"v":1,"type":"ping"}');
  expect(await readStream(stream)).toEqual(all);
});

it("holds little for subscribers who do not read, and gives them every event once they do", async () => {
  const session = await rig.start({ task: rig.play(() => call("ask_human", { kind: "question", message: "?" })) });
  async function stall() {
    const socket = new NodeSocket(session.links.events.replace("http", "ws"), { perMessageDeflate: false });
    const events = [];
    socket.on("message", (data) => events.push(JSON.parse(data)));
    await once(socket, "open");
    socket.pause();
    /** Reads up to the close frame, and gives its code. `ws` would wait 30 s more for the connection itself to end. */
    async function resume() {
      const closed = once(socket, "close");
      socket.resume();
      await expect.poll(() => socket.readyState, SOON).not.toBe(NodeSocket.OPEN);
      socket.terminate();
      return (await closed)[0];
    }
    return { events, resume };
  }
  const [early, stream] = [await stall(), await openStream(session)];
  // 7 MB. The system's own buffers take up to 4 MB, and with too little `tooLate` would not be cut off below.
  const text = "字".repeat(LIMITS.task_chars);
  for (let count = 0; count < 48; count++) await rig.send(session, "messages", { text });
  const [late, tooLate] = [await stall(), await stall()];

  // The stream has given up its socket, and each of the others holds one event past the limit at most.
  const backlogs = (await rig.api("GET", `/test/backlogs/${session.id}`)).body;
  expect(Math.max(...backlogs)).toBeLessThan(LIMITS.socket_backlog_bytes + Buffer.byteLength(text) + 1000);
  expect(backlogs).toHaveLength(3);

  await rig.send(session, "cancel");
  const all = await poll(session, 500);
  for (const { events, resume } of [early, late]) {
    expect(await resume()).toBe(1000);
    expect(events).toEqual(all);
  }
  expect(await readStream(stream)).toEqual(all);
  await rig.api("DELETE", `/v1/sessions/${session.id}`);
  expect(await tooLate.resume()).toBe(1001);
  expect(tooLate.events).toEqual(all.slice(0, tooLate.events.length));
});

it("bounds subscribers and what they send", async () => {
  const session = await rig.start({ task: rig.play(() => call("ask_human", { kind: "question", message: "?" })) });
  const sockets = [];
  while (sockets.length < LIMITS.subscribers) {
    const batch = Array.from({ length: 100 }, () => openSocket(session, session.last_seq));
    await Promise.all(batch.map(({ opened }) => opened));
    sockets.push(...batch);
  }
  const refused = await openStream(session);
  expect([refused.status, (await refused.json()).error.code]).toEqual([429, "limit_reached"]);

  sockets[0].socket.send("x".repeat(LIMITS.socket_message_bytes + 1));
  sockets[1].socket.send("cancel");
  expect([await sockets[0].closed, await sockets[1].closed]).toEqual([1009, 1008]);
  const admitted = await openStream(session);
  await rig.api("DELETE", `/v1/sessions/${session.id}`);
  expect((await readStream(admitted)).at(-1).data.status).toBe("cancelled");
  expect(new Set(await Promise.all(sockets.slice(2).map(({ closed }) => closed)))).toEqual(new Set([1000]));
});
