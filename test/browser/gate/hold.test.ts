import { expect, it } from "vitest";
import { describeGateReport } from "../../../src/browser/gate/report-text.ts";
import { INSPECTED_BYTES } from "../../../src/browser/requests/body.ts";
import { eventually, paths, post, submit, until, useChromium } from "./support.ts";

const rig = useChromium();
const policy = { approve: [{ url: "*/pay*", ignore_fields: ["csrf"] }] };
const shop = { "/pay": "paid" };

it("holds a form, leaves it as it was on a denial, and sends it once on an approval", async () => {
  const form = "<form method=post action=/pay><input id=qty name=qty><input name=password value=hunter2></form>";
  const { run, act, gate, site, host, approve } = await rig.openAt({ ...shop, "/": form }, policy);
  await act("qty.value = '2 mugs'; document.forms[0].submit()");
  await until(() => gate.held);
  expect(gate.held.request).toMatchObject({ method: "POST", url: `${site.url}/pay`, changed: [] });
  expect(gate.held.request.fields[0]).toEqual({ name: "qty", value: "2 mugs" });
  expect(JSON.stringify(gate.held)).not.toContain("hunter2");
  await gate.deny();
  expect([await run("qty.value"), host.writes]).toEqual(["2 mugs", []]);

  await act("document.forms[0].submit()");
  await until(() => gate.held);
  approve();
  expect([await gate.release(), await gate.release()]).toEqual([true, false]);
  await eventually(() => host.writes).toMatchObject([{ grantId: "g0", outcome: 200 }]);
  expect(site.writes().map(({ body }) => body)).toEqual(["qty=2+mugs&password=hunter2"]);
});

it("keeps the grant when the page gave up, for the same upload under a new boundary and token, and no other", async () => {
  const { run, gate, site, host, approve } = await rig.openAt(shop, policy);
  const send = (csrf, price, text = "\\xff\\0") =>
    run(`form = new FormData(); form.set("csrf", ${csrf}); form.set("price", ${price});
        form.set("doc", new File(["${text}"], "a.bin")); stopper = new AbortController();
        fetch("/pay?csrf=${csrf}", { method: "POST", body: form, signal: stopper.signal }); 0`);
  await send(1, 10);
  await until(() => gate.held);
  await run("stopper.abort(); fetch('/').then(() => 0)");
  approve();
  expect([await gate.release(), host.granted.length]).toEqual([false, 1]);

  for (const [price, text, name] of [
    [12, undefined, "price"],
    [10, "\\xfe\\0", "doc"],
  ]) {
    await send(2, price, text);
    await until(() => gate.held);
    expect(gate.held.request.changed.map((change) => change.name)).toEqual([name]);
    await gate.deny();
  }
  await send(3, 10);
  await until(() => site.writes().length === 1);
  await send(3, 10);
  await until(() => gate.held);
  expect([site.writes().length, host.granted]).toEqual([1, []]);
});

it("holds one request at a time, none while nobody drives, and none of a person's", async () => {
  const { run, gate, site, host } = await rig.openAt(shop, policy);
  await run(`${post("/pay", "'first'")}; 0`);
  await until(() => gate.held);
  expect([await run(post("/pay", "'second'")), gate.held.request.body]).toEqual(["failed", "first"]);
  await gate.deny();
  host.acting = "nobody";
  expect([await run(post("/pay")), gate.held, site.writes()]).toEqual(["failed", undefined, []]);
  expect(describeGateReport(gate.takeReport()).join()).toContain("it needs approval");
  host.acting = "person";
  expect([await run(post("/pay")), host.writes[0].by]).toEqual([200, "person"]);
});

it("guards a link when it names GET, also against an image", async () => {
  const { run, gate, site } = await rig.openAt(
    {},
    { approve: [{ url: "*/delete", method: "GET", ignore_fields: [] }] },
  );
  await run("new Image().src = '/delete'");
  await until(() => gate.held);
  expect(paths(site.requests)).not.toContain("/delete");
});

it("covers only the exact bytes of a body too large to inspect", async () => {
  const { run, gate, site, approve } = await rig.openAt(shop, policy);
  const send = (csrf) =>
    run(`${post("/pay", `JSON.stringify({ csrf: ${csrf}, pad: "x".repeat(${INSPECTED_BYTES}) })`)}; 0`);
  await send(1);
  await until(() => gate.held);
  expect(gate.held.request.body).toMatch(/^\(body\)=\(\d+ bytes, too large/);
  approve();
  await gate.deny();
  await send(2);
  await until(() => gate.held);
  await gate.deny();
  await send(1);
  await eventually(() => site.writes().map(({ body }) => body.slice(0, 9))).toEqual(['{"csrf":1']);
});

const CHECKOUTS = {
  form: () => submit("/pay", "_self"),
  popup: () => submit("/pay", "_blank"),
  beacon: () => `navigator.sendBeacon("/pay", "x")`,
  "call to another origin": (other) =>
    `fetch("${other}/pay", { method: "PUT", credentials: "include", headers: { authorization: "me" }, body: "x" })`,
};

it.each(Object.keys(CHECKOUTS))("sends an approved %s just as the page would have", async (kind) => {
  const pay = ({ headers }) =>
    new Response("paid", {
      headers: {
        "access-control-allow-origin": headers.get("origin"),
        "access-control-allow-credentials": "true",
        "access-control-allow-methods": "PUT",
        "access-control-allow-headers": "authorization",
      },
    });
  const { run, go, gate, site, host, approve, browser } = await rig.openAt({ "/pay": pay }, policy);
  const api = await rig.site({ "/pay": pay });
  const received = () => [...site.writes(), ...api.writes()];
  const home = browser.tabs.active;
  const send = async () => {
    await go(site.url, home);
    await run(`document.cookie = "sid=1; samesite=strict"; ${CHECKOUTS[kind](api.url)}; 0`, home);
  };
  await send();
  await until(() => gate.held);
  approve();
  expect(await gate.release()).toBe(true);
  await eventually(() => host.writes[0].outcome).toBe(200);
  await until(() => browser.tabs.list().every((tab) => !tab.navigating));
  host.acting = "person";
  await send();
  await until(() => received().length === 2);
  const [approved, direct] = received().map(({ headers, body }) => ({ ...Object.fromEntries(headers), body }));
  expect([approved, approved.cookie]).toEqual([direct, "sid=1"]);
});

it("keeps the grant for the next try when the page follows no redirect", async () => {
  const { run, gate, site, approve } = await rig.openAt(shop, policy);
  const send = `fetch("/pay", { method: "POST", redirect: "error" }).then((reply) => reply.status, () => "failed")`;
  const first = run(send);
  await until(() => gate.held);
  approve();
  expect([await gate.release(), await first, await run(send)]).toEqual([false, "failed", 200]);
  expect(site.writes()).toHaveLength(1);
});

it.each(Object.keys(CHECKOUTS))(
  "lets no held %s out when the session dies, though the page is slow to close",
  async (kind) => {
    const leaky = `<body onpagehide="navigator.sendBeacon('/bye')"><script>
    onbeforeunload = () => {};
    onunload = document.onvisibilitychange = () => navigator.sendBeacon("/bye");
    for (const type of ["pagehide", "unload", "visibilitychange"]) addEventListener(type, () => navigator.sendBeacon("/bye"));
    </script>`;
    const { run, gate, site, connection } = await rig.openAt({ "/": leaky }, policy);
    await run(`${CHECKOUTS[kind]("")}; 0`);
    await until(() => gate.held);
    connection.dispose();
    // Another browser's whole visit gives a leak the time to arrive.
    const next = await rig.open();
    await eventually(
      async () => (await next.connection.send("Target.getBrowserContexts")).browserContextIds,
    ).not.toContain(gate.contextId);
    await next.go(`${site.url}/after`);
    expect(site.writes()).toEqual([]);
  },
);
