import { expect, it } from "vitest";
import { ignore } from "../../../src/browser/connection/cdp.ts";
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

it("gives way when its own page crashes, and the gate goes on", async () => {
  const { run, host, connection, gate } = await rig.openAt({ "/pay": "paid" });
  const { targetInfos } = await connection.send("Target.getTargets");
  const latches = targetInfos.filter((target) => target.type === "page" && target.browserContextId !== gate.contextId);
  expect(latches).not.toEqual([]);
  for (const latch of latches)
    await connection.createSession(latch).then((cdp) => void cdp.send("Page.crash").catch(ignore), ignore);
  expect([await run(post("/pay")), host.writes.length]).toEqual([200, 1]);
});

it("is done without where the browser refuses it", async () => {
  const connection = await rig.chromium.connect();
  const send = connection.send.bind(connection);
  connection.send = (method, ...rest) =>
    method === "Target.exposeDevToolsProtocol" ? Promise.reject(new Error("Not allowed")) : send(method, ...rest);
  const site = await rig.site({ "/": "<body>", "/pay": "paid" });
  const opened = await rig.open({ connection });
  await opened.go(site.url);
  expect([await opened.run(post("/pay")), opened.host.writes.length]).toEqual([200, 1]);
  expect(opened.gate.wire).toBe(connection);
  await crash(opened);
});
