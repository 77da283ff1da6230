import { expect, it } from "vitest";
import { ignore } from "../../../src/browser/connection/cdp.ts";
import { makeGateHost } from "../../support/chromium.ts";
import { eventually, post, until, useChromium } from "./support.ts";

const rig = useChromium();

/** Sends a write every millisecond, and takes its time to close. */
const RESTLESS = `<body><script>
  onbeforeunload = () => {};
  setInterval(() => navigator.sendBeacon("/pay"));
  new Worker(URL.createObjectURL(new Blob([\`setInterval(() => fetch("\${origin}/pay", { method: "POST" }), 5)\`])));
</script>`;

/** Hangs up as a crash would, and waits until the browser has nothing left of the session. */
async function crash({ connection }) {
  connection.dispose();
  const watcher = await rig.chromium.connect();
  await eventually(async () => (await watcher.send("Target.getBrowserContexts")).browserContextIds).toEqual([]);
  watcher.dispose();
}

it("lets nothing out that a page sends just as the session dies, and then leaves the browser clean", async () => {
  const site = await rig.site({ "/": RESTLESS });
  for (let round = 0; round < 5; round++) {
    const { go, host, ...opened } = await rig.open();
    let refused = 0;
    host.record = () => {
      refused += 1;
      throw new Error("the log is closed");
    };
    await go(site.url);
    await until(() => refused > 20);
    await crash(opened);
  }
  await (await rig.open()).go(`${site.url}/after`);
  expect(site.writes()).toEqual([]);
});

async function crashLatch({ connection, gate }) {
  const { targetInfos } = await connection.send("Target.getTargets");
  const latches = targetInfos.filter((target) => target.type === "page" && target.browserContextId !== gate.contextId);
  expect(latches).not.toEqual([]);
  for (const latch of latches)
    await connection.createSession(latch).then((cdp) => void cdp.send("Page.crash").catch(ignore), ignore);
}

async function connectWithoutLatch() {
  const connection = await rig.chromium.connect();
  const send = connection.send.bind(connection);
  connection.send = (method, ...rest) =>
    method === "Target.exposeDevToolsProtocol" ? Promise.reject(new Error("Not allowed")) : send(method, ...rest);
  return connection;
}

const BOUNDS = { allowedDomains: ["127.0.0.1"], hasGuardrails: true };
const loadImage = (url) =>
  `new Promise((done) => Object.assign(new Image(), { onerror: () => done(1), src: "${url}" }))`;

it.each([
  ["inside the browser", () => rig.chromium.connect(), []],
  ["at the gate where there is no latch", connectWithoutLatch, ["/near", "/away", "/leak", "/leak"]],
])("holds images and their redirects to the bounds %s", async (_, connect, pausedAtGate) => {
  const outside = await rig.site({});
  const site = await rig.site({ "/": "<body>", "/away": () => Response.redirect(`${outside.otherUrl}/leak`) });
  const { run, go, gate } = await rig.open({ connection: await connect(), gate: makeGateHost(BOUNDS) });
  await go(site.url);
  const paused = [];
  gate.wire.on("Fetch.requestPaused", ({ resourceType, request }) => {
    if (resourceType === "Image") paused.push(new URL(request.url).pathname);
  });
  for (const url of ["/near", "/away", `${outside.otherUrl}/leak`]) await run(loadImage(url));
  expect([paused, outside.requests]).toEqual([pausedAtGate, []]);
  expect(site.requests.map(({ path }) => path)).toEqual(expect.arrayContaining(["/near", "/away"]));
  expect(gate.takeReport().fenced).not.toEqual([]);
});

it("takes the pages with it when it crashes, if it held them to bounds", async () => {
  const outside = await rig.site({});
  const leak = `<script>setInterval(() => (new Image().src = "${outside.otherUrl}/" + Math.random()), 5)</script>`;
  const opened = await rig.openAt({ "/": leak }, BOUNDS);
  await crashLatch(opened);
  await until(() => opened.connection._closed);
  await crash(opened);
  expect(outside.requests).toEqual([]);
});

it("gives way when its own page crashes, and the gate goes on", async () => {
  const { run, host, ...opened } = await rig.openAt({ "/pay": "paid" });
  await crashLatch(opened);
  expect([await run(post("/pay")), host.writes.length]).toEqual([200, 1]);
});

it("is done without where the browser refuses it", async () => {
  const connection = await connectWithoutLatch();
  const site = await rig.site({ "/": "<body>", "/pay": "paid" });
  const opened = await rig.open({ connection });
  await opened.go(site.url);
  expect([await opened.run(post("/pay")), opened.host.writes.length]).toEqual([200, 1]);
  expect(opened.gate.wire).toBe(connection);
  await crash(opened);
});
