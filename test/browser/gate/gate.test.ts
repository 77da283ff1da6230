import { describe, expect, it, onTestFinished } from "vitest";
import { launchBrowser } from "../../../src/browser/connection/launch.ts";
import { describeGateReport } from "../../../src/browser/gate/report-text.ts";
import { startStandIn } from "../../../src/cli/local/browser-run/stand-in.ts";
import { makeGateHost } from "../../support/chromium.ts";
import { eventually, paths, post, script, submit, until, useChromium } from "./support.ts";

const rig = useChromium();
const never = () => new Promise(() => {});

const frame = (url) =>
  `document.body.appendChild(Object.assign(document.createElement("iframe"), { name: "f", src: ${url} }))`;
const SENDERS = {
  fetch: `fetch("/w/fetch", { method: "PUT" })`,
  keepalive: `fetch("/w/keepalive", { method: "POST", keepalive: true })`,
  xhr: `with (new XMLHttpRequest()) { open("DELETE", "/w/xhr"); send() }`,
  beacon: `navigator.sendBeacon("/w/beacon", "x")`,
  later: `fetchLater("/w/later", { method: "POST", activateAfter: 0 })`,
  ping: `Object.assign(document.body.appendChild(document.createElement("a")), { href: "#a", ping: "/w/ping" }).click()`,
  worker: `new Worker("/send.js?worker")`,
  shared: `new SharedWorker("/send.js?shared")`,
  service: `navigator.serviceWorker.register("/send.js?service")`,
  frame: frame(`"//localhost:" + location.port + "/framed"`),
  form: `${frame('""')}.name = "sink"; frames[frames.length - 1].name = "sink"; ${submit("/w/form", "sink")}`,
  report: frame(`"/strict"`),
  popup: submit("/w/popup", "_blank"),
};
const SENDER_ROUTES = {
  "/send.js": script(`fetch("/w/" + location.search.slice(1), { method: "POST" })`),
  "/framed": `<script>fetch("/w/frame", { method: "POST" })</script>`,
  "/strict": () =>
    new Response("<img src=/x>", {
      headers: { "content-type": "text/html", "content-security-policy": "img-src 'none'; report-uri /w/report" },
    }),
};

describe("the gate", () => {
  it.each([
    ["with no check on reads", {}],
    ["with an allow-list", { allowedDomains: ["127.0.0.1", "localhost"] }],
  ])("records every kind of write before it leaves, %s", async (_, policy) => {
    const host = makeGateHost(policy);
    const early = [];
    const routes = Object.fromEntries(
      Object.keys(SENDERS).map((name) => [
        `/w/${name}`,
        () => {
          if (!paths(host.writes).includes(`/w/${name}`)) early.push(name);
          return "ok";
        },
      ]),
    );
    const { site, browser, run } = await rig.openAt({ ...SENDER_ROUTES, ...routes }, policy, host);
    const home = browser.tabs.active;
    for (const code of Object.values(SENDERS)) await run(`${code}; 0`, home);
    await eventually(() => paths(site.writes())).toEqual(Object.keys(routes).sort());
    expect([early, paths(host.writes)]).toEqual([[], paths(site.writes())]);
    await eventually(() => host.writes.map(({ outcome }) => outcome)).toEqual(host.writes.map(() => 200));
  });

  it("leaves Background Fetch, which it cannot see, to no page, frame, world or worker", async () => {
    const probe = "typeof ServiceWorkerRegistration.prototype.__lookupGetter__('backgroundFetch')";
    const { run, site, browser } = await rig.openAt({
      "/sw.js": script(`fetch("/found/" + ${probe}, { method: "POST" })`),
    });
    const { main } = browser.tabs.active;
    const inWorld = await main.cdp.send("Runtime.evaluate", { expression: probe, contextId: await main.world() });
    const inFrame = await run(`${frame('""')}.contentWindow.eval("${probe}")`);
    expect([await run(probe), inWorld.result.value, inFrame]).toEqual(["undefined", "undefined", "undefined"]);
    await run(`navigator.serviceWorker.register("/sw.js"); 0`);
    await eventually(() => paths(site.writes())).toEqual(["/found/undefined"]);
  });

  it("checks each hop of a redirect that keeps the body", async () => {
    const { run, gate, host, site } = await rig.openAt(
      { "/old": () => new Response(null, { status: 307, headers: { location: "/pay" } }) },
      { approve: [{ url: "*/pay", ignore_fields: [] }] },
    );
    await run(`${post("/old", "'a'")}; 0`);
    await until(() => gate.held);
    expect([gate.held.request.body, paths(site.writes()), host.writes[0].outcome]).toEqual(["a", ["/old"], 307]);
  });

  it("tells an answer from a failed connection, a broken body, a failed confirmation and a page that cancels", async () => {
    const { run, act, host, site, gate } = await rig.openAt({
      "/refused": () => new Response("no", { status: 409 }),
      "/broken": () => new Response("oops", { status: 500 }),
      "/gateway": () => new Response("late", { status: 504 }),
      "/onward": () => new Response(null, { status: 303, headers: { location: "/gateway" } }),
      "/cut": never,
      "/half": never,
      "/slow": never,
    });
    site.server.on("request", (request, response) => {
      if (request.url === "/cut")
        response.socket.end("HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n");
      if (request.url === "/half") response.socket.end("HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\nhalf");
    });
    for (const path of ["/refused", "/broken", "/gateway", "/onward", "/cut"]) await act(post(path));
    await act(`fetch("/half", { method: "POST" }).then((r) => r.text()).catch(() => {})`);
    await act(`stopper = new AbortController(); fetch("/slow", { method: "POST", signal: stopper.signal }); 0`);
    await until(() => site.writes().length === 7);
    expect(describeGateReport(gate.takeReport()).join("\n")).toMatch(/Write w3 of action a3 is in doubt.*504/);
    await run("stopper.abort()");
    await eventually(() => host.writes.map(({ outcome }) => outcome)).toEqual([
      409,
      500,
      504,
      504,
      "failed",
      "failed",
      "cancelled",
    ]);
    expect(host.writes.filter(({ inDoubt }) => !inDoubt).map(({ outcome }) => outcome)).toEqual([409]);
    expect(describeGateReport(gate.takeReport()).join("\n")).toMatch(/w7 .* in doubt.*did not wait for the answer/);
  });

  it("doubts a form whose answer the model did not wait for", async () => {
    const { act, go, host, site, gate } = await rig.openAt({ "/pay": never });
    await act(submit("/pay", "_self"));
    await until(() => site.writes().length === 1);
    expect(describeGateReport(gate.takeReport())).toEqual([expect.stringContaining("no answer yet")]);
    await go(site.url);
    await eventually(() => host.writes).toMatchObject([{ inDoubt: true }]);
  });

  it("stops a repeat of a write in doubt, whatever its query or body, and lets other writes go", async () => {
    const { act, host, site, gate } = await rig.openAt({
      "/pay": () => new Response("", { status: 502 }),
      "/cart": "ok",
    });
    await act(post("/pay?n=1", "'a'"));
    describeGateReport(gate.takeReport());
    expect([await act(post("/pay?n=2", "'b'")), await act(post("/cart"))]).toEqual(["failed", 200]);
    expect(describeGateReport(gate.takeReport())[0]).toMatch(
      /^Blocked POST .*\/pay: it repeats write w1.*write_id "w1"/,
    );
    host.policy.onDoubt = "warn";
    expect(await act(post("/pay"))).toBe(502);
    expect(describeGateReport(gate.takeReport())[0]).toMatch(/^Warning: .* repeated write w1/);
    expect(paths(site.writes())).toEqual(["/cart", "/pay", "/pay"]);
  });

  it("blocks a write that cannot be recorded", async () => {
    const { run, host, site, gate } = await rig.openAt({});
    host.record = () => {
      throw new Error("the log is full");
    };
    expect([await run(post("/pay")), site.writes()]).toEqual(["failed", []]);
    expect(describeGateReport(gate.takeReport())[0]).toContain("the log is full");
  });

  it("tells of 300 tracking calls and one order in a few lines", async () => {
    const { run, act, host, site, gate } = await rig.openAt({ "/order": "ok" });
    await run(
      `Promise.all(Array.from({ length: 300 }, (_, n) => fetch("${site.otherUrl}/t/" + n, { method: "POST", mode: "no-cors" })))`,
    );
    await act(post("/order"));
    expect(host.writes).toHaveLength(301);
    expect(describeGateReport(gate.takeReport())).toEqual([
      `Sent POST ${site.url}/order: 200.`,
      expect.stringContaining("by itself: 300"),
    ]);
    expect(describeGateReport(gate.takeReport())).toEqual([]);
  });
});

it("leaves no tab alive when the browser is closed just as a page arrives", async () => {
  const { run, host, close, gate } = await rig.openAt({ "/pay": "paid" });
  const closed = new Promise((resolve) => {
    host.settle = () => setImmediate(() => resolve(close()));
  });
  await run(submit("/pay", "_self"));
  await closed;
  const { connection } = await rig.open();
  expect((await connection.send("Target.getBrowserContexts")).browserContextIds).not.toContain(gate.contextId);
});

describe("the allow-list", () => {
  const WAYS = {
    redirect: () => `location = "/away"`,
    script: (out) => `location = "${out}"`,
    "meta refresh": (out) => `document.head.innerHTML = '<meta http-equiv=refresh content="0;url=${out}">'`,
    popup: (out) => `open("${out}")`,
    iframe: (out) => frame(`"${out}"`),
    image: (out) => `new Image().src = "${out}"`,
    style: (out) => `document.body.style.background = "url(${out})"`,
    fetch: (out) => `fetch("${out}")`,
    beacon: (out) => `navigator.sendBeacon("${out}")`,
    "event source": (out) => `source = new EventSource("${out}"); source.onerror = () => source.close()`,
    prefetch: (out) => `document.head.innerHTML = '<link rel=prefetch href="${out}">'`,
    // Only the proxy meets a speculation, so the line for the model comes from the fetch behind it.
    speculation: (out) =>
      `document.head.append(Object.assign(document.createElement("script"), { type: "speculationrules",
        text: '{"prefetch":[{"urls":["${out}"]}],"prerender":[{"urls":["${out}"]}]}' })); fetch("${out}")`,
    worker: () => `new Worker("/out.js")`,
    "shared worker": () => `new SharedWorker("/out.js")`,
    "service worker": () => `navigator.serviceWorker.register("/out.js")`,
    WebSocket: (out) => `new WebSocket("${out.replace("http", "ws")}")`,
    "WebSocket in a worker": () => `new Worker("/socket.js")`,
  };

  const inBlob = (code) => `URL.createObjectURL(new Blob([${JSON.stringify(code)}], { type: "text/javascript" }))`;
  const SOCKETS = {
    page: (code) => code,
    "new frame": (code) => `with (${frame('""')}.contentWindow) ${code}`,
    "frame that is still loading": (code) => `with (${frame('"/never"')}.contentWindow) ${code}`,
    "frame of another site": () => frame(`"//a.shop.localhost:" + location.port + "/socket"`),
    popup: (code) => `with (open()) ${code}`,
    worker: (code) => `new Worker(${inBlob(code)})`,
    "module worker": () => `new Worker("/socket.js", { type: "module" })`,
    "worker of a worker": () => `new Worker(${inBlob('new Worker(location.origin + "/socket.js")')})`,
    "shared worker": () => `new SharedWorker("/socket.js")`,
    "service worker": () => `navigator.serviceWorker.register("/socket.js")`,
    subclass: (code) => code.replace("WebSocket", "(class extends WebSocket.prototype.constructor {})"),
    "page that has changed its built-ins": (code) =>
      `String.prototype.endsWith = String.prototype.startsWith = () => true;
      Object.defineProperty(URL.prototype, "hostname", { get: () => "127.0.0.1" }); ${code}`,
  };

  it("stops a socket from every kind of script where the browser has no proxy, and lets allowed ones open", async () => {
    const outside = await rig.site({});
    let connections = 0;
    outside.server.on("connection", () => connections++);
    const code = `new WebSocket("ws://localhost:${outside.port}/leak")`;
    const routes = { "/never": never, "/socket": `<script>${code}</script>`, "/socket.js": script(code) };
    const policy = { allowedDomains: ["127.0.0.1", "*.shop.localhost"], hasGuardrails: true };
    const { browser, run, gate, site } = await rig.openAt(routes, policy);
    const home = browser.tabs.active;
    for (const [way, place] of Object.entries(SOCKETS)) {
      await run(`${place(code)}; 0`, home);
      await eventually(() => `${way}: ${describeGateReport(gate.takeReport())}`).toContain(
        `localhost:${outside.port}: outside`,
      );
    }
    const opened = [];
    site.server.on("upgrade", ({ url, headers }, socket) => {
      opened.push(`${url} ${headers["sec-websocket-protocol"]}`);
      socket.destroy();
    });
    await run(`new WebSocket("/near"); new WebSocket("ws://a.shop.localhost:${site.port}/below", "chat"); 0`, home);
    await eventually(() => opened.toSorted()).toEqual(["/below chat", "/near undefined"]);
    const failure = await run(`new Promise((resolve) => ${code}.onclose = ({ code }) => resolve(code))`, home);
    expect([connections, failure, await run("typeof WebTransport", home)]).toEqual([0, 1006, "undefined"]);
  });

  it("stops a socket from a sandboxed frame, which Chrome starts before a distant gate can prepare it", async () => {
    const [outside, site] = await Promise.all([rig.site({}), rig.site({ "/": "<body>" })]);
    let connections = 0;
    outside.server.on("connection", () => connections++);
    const standIn = await startStandIn({ launch: async () => ({ ...rig.chromium, stop: async () => {} }) });
    onTestFinished(standIn.stop);
    const { connection } = await launchBrowser({ cdpUrl: standIn.cdpUrl });
    const gate = makeGateHost({ allowedDomains: ["127.0.0.1"], hasGuardrails: true });
    const { go, run } = await rig.open({ connection, gate });
    await go(site.url);
    standIn.link.ms = 1000;
    const srcdoc = `<script>new WebSocket("ws://localhost:${outside.port}").onerror = () => parent.postMessage("", "*")</script>`;
    await run(`new Promise((resolve) => { onmessage = () => resolve();
      document.body.append(Object.assign(document.createElement("iframe"), ${JSON.stringify({ sandbox: "allow-scripts", srcdoc })})) })`);
    standIn.link.ms = 0;
    expect(connections).toBe(0);
  });

  it("blocks every way out, so that not even a connection is made, and tells the model", async () => {
    const outside = await rig.site({});
    let connections = 0;
    outside.server.on("connection", () => connections++);
    const out = `${outside.otherUrl}/leak`;
    const routes = {
      "/away": () => Response.redirect(out),
      "/out.js": script(`fetch("${out}")`),
      "/socket.js": script(`new WebSocket("${out.replace("http", "ws")}")`),
    };
    const { browser, run, gate, site } = await rig.openAt(routes, { allowedDomains: ["127.0.0.1"] });
    const home = browser.tabs.active;
    for (const [way, code] of Object.entries(WAYS)) {
      await run(`${code(out)}; 0`, home);
      await eventually(() => `${way}: ${describeGateReport(gate.takeReport())}`).toContain(
        `localhost:${outside.port}: outside`,
      );
    }
    const opened = new Promise((resolve) => site.server.once("upgrade", (_, socket) => resolve(socket.destroy())));
    await run(`new WebSocket("${site.url.replace("http", "ws")}"); 0`, home);
    await opened;
    expect([connections, home.url, await run("typeof RTCPeerConnection", home)]).toEqual([
      0,
      `${site.url}/`,
      "undefined",
    ]);
  });

  it("keeps pages from a private address unless that is allowed", async () => {
    const { site, gate, browser } = await rig.openAt({}, { allowPrivate: false });
    expect([site.requests, browser.url]).toEqual([[], "about:blank"]);
    expect(describeGateReport(gate.takeReport())).toEqual([
      `Blocked a request to 127.0.0.1:${site.port}: a private address.`,
    ]);
  });
});

describe("Chromium, as the gate's design and docs assume,", () => {
  async function openBare(site) {
    const connection = await rig.chromium.connect();
    const paused = [];
    connection.on("Fetch.requestPaused", ({ requestId, request }) => {
      if (request.method === "POST") paused.push(requestId);
      else connection.send("Fetch.continueRequest", { requestId }).catch(() => {});
    });
    await connection.send("Fetch.enable");
    const { browserContextId } = await connection.send("Target.createBrowserContext");
    await connection.send("Target.createTarget", { url: site.url, browserContextId });
    async function dispose() {
      const other = await rig.chromium.connect();
      await other.send("Target.disposeBrowserContext", { browserContextId });
      other.dispose();
    }
    return { connection, paused, dispose };
  }

  it("lets a held request go when its client dies, unless the context goes too", async () => {
    const site = await rig.site({ "/": `<script>${post("/pay")}</script>` });
    const { connection, paused, dispose } = await openBare(site);
    await until(() => paused.length === 1);
    connection.dispose();
    await eventually(() => paths(site.writes())).toEqual(["/pay"]);
    await dispose();
  });

  it("sends a POST again by itself, below the gate, when a kept-alive connection closes without a byte", async () => {
    const { site, run, host } = await rig.openAt({ "/pay": never });
    site.server.on("request", (request) => request.url === "/pay" && request.on("end", () => request.socket.destroy()));
    await run("fetch('/').then((reply) => reply.text())");
    await run(post("/pay"));
    await until(() => site.writes().length > 1);
    expect(host.writes).toHaveLength(1);
  });
});
