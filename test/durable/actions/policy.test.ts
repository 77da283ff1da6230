import { describe, expect, it } from "vitest";
import { WebSocketServer } from "ws";
import { splitValues } from "../../../src/protocol/action-words.ts";
import { enter, follow, outcomesOf, pause, press, useActionRig, warningsOf } from "../../support/action-rig.ts";
import { call } from "../../support/fake-models.ts";

const rig = useActionRig();
const ASK = { writes: "ask" };
const NONE = { writes: "none" };
const YES = { approved: true };
const HEARTBEAT = `<script>setInterval(() => post("/api", "action=heartbeat&at=" + Date.now()), 100)</script>`;

describe('writes: "ask"', () => {
  it("asks once about an action of several writes, shows its view, and never asks about the page's own", async () => {
    const page = `${HEARTBEAT}<script>post("/visit"); setInterval(() => post("/sync"), 100)</script>
      <h1>Total $24</h1><form onsubmit="return false"><label>Note <input></label><label><input type=checkbox checked> Gift</label>
      <button onclick="Promise.all([post('/api', 'action=reserve'), post('/stock')]).then(() => post('/api', 'action=pay')).then(show)">Pay</button></form>`;
    const calls = [pause(0.2), enter("Note", "Ring twice"), enter("Gift", "false", "checkbox"), press("Pay")];
    const { session } = await rig.run(page, calls, ASK);
    expect(session.interrupt).toMatchObject({ request: { operation: "reserve" }, earlier: [] });
    expect(session.interrupt.action).toMatchObject({
      tool: "click",
      control: { role: "button", name: "Pay" },
      values: expect.arrayContaining([{ label: "Total", value: "$24", amount: true }]),
      changes: [
        { label: "Note", was: "", now: "Ring twice" },
        { label: "Gift", was: "checked", now: "unchecked" },
      ],
    });
    const ended = await rig.respond(session, YES);
    expect([outcomesOf(ended), warningsOf(ended)]).toEqual([["sent"], []]);
    expect(ended.result.actions[0].writes.map(({ operation }) => operation)).toEqual(["reserve", null, "pay"]);
    expect((await rig.get(session, "/actions")).actions).toEqual(ended.result.actions);
    const own = (await rig.get(session, "/writes")).writes.filter(({ action_id }) => action_id === null);
    expect(new Set(own.map(({ url }) => new URL(url).pathname))).toEqual(new Set(["/api", "/visit", "/sync"]));
  });

  it("takes Enter in a field for the form's button, and a denial for a warning", async () => {
    const page = "<form method=post action=/order><label>Note <input name=note></label><button>Pay</button></form>";
    const { session } = await rig.run(page, [enter("Note", "a"), call("keys", { text: "b", keys: "Enter" })], ASK);
    expect(session.interrupt.action).toMatchObject({ control: { name: "Pay" }, values: [{ value: "ab" }] });
    const ended = await rig.respond(session, { approved: false });
    expect([outcomesOf(ended), warningsOf(ended), rig.got("/order")]).toEqual([["denied"], ["action_denied"], []]);
  });

  it.each([
    ["a timer", `<button onclick="sleep(900).then(() => post('/order'))">Pay</button>`],
    [
      "the page's old queue",
      `<script>let queued; setInterval(() => queued && post('/order', queued--), 900)</script><button onclick="queued = 1">Pay</button>`,
    ],
    [
      "a frame that it opens",
      `<button onclick="document.body.insertAdjacentHTML('beforeend', '<iframe src=/frame></iframe>')">Pay</button>`,
    ],
  ])("holds an order that a press sends by %s, though an allowed press follows", async (_, button) => {
    const pages = {
      "/": `${button}<button onclick="post('/search').then(show)">Search</button>`,
      "/frame": `<script>setTimeout(() => post("/order"), 50)</script>`,
    };
    const { session } = await rig.run(pages, [press("Pay"), press("Search"), pause(2)], {
      ...ASK,
      allow: [{ action: "search" }],
    });
    expect([session.interrupt?.action.control.name, rig.got("/order")]).toEqual(["Pay", []]);
    await rig.send(session, "cancel");
  });

  it("says that an approved form was sent, though a service worker sends it anew", async () => {
    const worker = "onactivate = () => clients.claim(); onfetch = (event) => event.respondWith(fetch(event.request))";
    const pages = {
      "/": `<form method=post action=/order><button>Pay</button></form><script>navigator.serviceWorker.register("/worker.js");
        navigator.serviceWorker.oncontrollerchange = () => document.body.append("Ready")</script>`,
      "/worker.js": () => new Response(worker, { headers: { "content-type": "text/javascript" } }),
    };
    const { session, told } = await rig.run(pages, [call("wait", { text: "Ready" }), press("Pay")], ASK);
    await rig.respond(session, YES);
    expect([told[1], rig.got("/order")]).toEqual([expect.stringContaining("It was sent."), [""]]);
  });

  it("drops what a page sends as it is left, with no question", async () => {
    const page = `<a href=/next>Next</a><script>onbeforeunload = () => void navigator.sendBeacon("/unlock", "post=7")</script>`;
    const { session, told } = await rig.run(page, [follow("Next")], ASK);
    expect([session.result, rig.got("/unlock")]).toMatchObject([{ actions: [], warnings: [] }, []]);
    expect(told[0]).toMatch(/Blocked POST \S+unlock: the page sent it as it was being left/);
  });

  it("holds a link that plainly acts, and lets an ordinary one go", async () => {
    const page = `<a href="/?page=2">Older</a> <a href="/post?action=trash&id=7&_wpnonce=1f">Bin it</a>`;
    const { session } = await rig.run(page, [follow("Older"), follow("Bin it")], ASK);
    expect([session.interrupt.request, rig.got("/post")]).toMatchObject([{ method: "GET", operation: "trash" }, []]);
    expect([outcomesOf(await rig.respond(session, YES)), rig.got("/post")]).toEqual([["sent"], [""]]);
  });

  it.each([
    [
      "its page",
      "live = new WebSocket(url); live.onmessage = ({ data }) => document.body.append(data); send = (text) => live.send(text)",
    ],
    [
      "a worker",
      `worker = new Worker(URL.createObjectURL(new Blob(["live = new WebSocket('" + url + "'); live.onmessage = (e) => postMessage(e.data); onmessage = (e) => live.send(e.data)"])));
       worker.onmessage = ({ data }) => document.body.append(data); send = (text) => worker.postMessage(text)`,
    ],
  ])("holds and logs an order over a WebSocket of %s, and lets its pings go", async (_, opening) => {
    const messages = [];
    const server = new WebSocketServer({ host: "127.0.0.1", port: 0 }).on("connection", (socket) =>
      socket
        .on("error", () => {})
        .on("message", (data) => messages.push(`${data}`) && `${data}` !== "ping" && socket.send("Ordered")),
    );
    await new Promise((resolve) => server.once("listening", resolve));
    const page = `<script>url = "ws://127.0.0.1:${server.address().port}"; ${opening}; setTimeout(() => setInterval(() => send("ping"), 100), 300)</script>
      <button onclick='send(JSON.stringify({ type: "order", sku: 1 }))'>Pay</button>`;
    const { session, told } = await rig.run(
      page,
      [
        () =>
          expect
            .poll(() => messages)
            .toContain("ping")
            .then(() => press("Pay")),
        call("wait", { text: "Ordered" }),
      ],
      ASK,
    );
    const orders = () => messages.filter((message) => message !== "ping");
    expect([session.interrupt.request, orders()]).toMatchObject([{ method: "WS", operation: "order" }, []]);
    const ended = await rig.respond(session, YES);
    expect([outcomesOf(ended), orders().length, told[1]]).toEqual([["sent"], 1, expect.stringContaining("Waited for")]);
    expect((await rig.get(session, "/writes")).writes).toMatchObject([{ method: "WS", action_id: "a1" }]);
    server.close();
  });

  it("skips the question after `always`, for any row, until an amount is higher", async () => {
    const row = (id, price) =>
      `<tr><td>Invoice ${id}<td>$${price}<td><button onclick="post('/invoices/${id}/pay').then(show)">Pay</button>`;
    const page = `<table>${row(11, 30)}${row(12, 25)}${row(13, 31)}</table>`;
    const calls = [11, 12, 13].map((id) => press("Pay", {}, { in: `Invoice ${id}` }));
    const next = await rig.respond((await rig.run(page, calls, ASK)).session, { ...YES, always: true });
    expect(rig.site.writes().map(({ path }) => path)).toEqual(["/invoices/11/pay", "/invoices/12/pay"]);
    expect([next.interrupt.action.control.in, next.interrupt.earlier.length]).toEqual([
      expect.stringContaining("13"),
      2,
    ]);
    const refused = await rig.answer(next, { approved: false, always: true });
    expect(refused.body.error.fields).toEqual({ always: "goes only with approved: true" });
    await rig.send(next, "cancel");
  });
});

describe("a rule by action", () => {
  const approve = [{ action: "remove" }];

  it.each([
    ["confirm()", "confirm('Sure?') && post('/gone')", call("dialog", { accept: true }), ["Sure?"]],
    ["a modal", "sure.showModal()", press("Yes"), []],
  ])(
    "holds a write behind %s as the press that opened it, and makes both again after parking",
    async (_, code, answer, dialogs) => {
      const row = (name) => `<li>${name} <button onclick="${code}">Remove</button>`;
      const page = `<ul>${row("user-03")}${row("user-04")}</ul><dialog id=sure>Sure? <button onclick="post('/gone')">Yes</button></dialog>`;
      const { session } = await rig.run(page, [press("Remove", {}, { in: "user-04" }), answer], {
        approve,
        limits: { warm_seconds: 0 },
      });
      expect([session.interrupt.action.control, rig.got("/gone")]).toEqual([
        { role: "button", name: "Remove", in: "user-04" },
        [],
      ]);
      expect(splitValues(session.interrupt.action).dialogs).toEqual(dialogs);
      expect([outcomesOf(await rig.respondLate(session, YES)), rig.got("/gone")]).toEqual([["sent"], [""]]);
    },
  );

  it("shows no part of a secret that stands where the label of an amount is cut", async () => {
    const words = "Card 4000 1234 5678 9010 is going to be charged in full at once with the sum of";
    const page = `<p>${words} $24</p><button onclick="post('/gone')">Remove</button>`;
    const secrets = { CARD: { value: "4000123456789010", domains: ["127.0.0.1"] } };
    const { session } = await rig.run(page, [press("Remove")], { approve, secrets });
    expect(session.interrupt.action.values).toEqual([
      { label: "is going to be charged in full at once with the sum of", value: "$24", amount: true },
    ]);
  });

  it("holds a plain GET of its control and whatever the model's own code sends, and wins over allow", async () => {
    const page = `<a href=/x?7>Remove it</a><button onclick="post('/save')">Save</button>`;
    const calls = [press("Save"), follow("Remove it"), call("evaluate", { expression: "post('/gone'); 0" })];
    const { session } = await rig.run(page, calls, { approve, allow: [{ url: "*" }] });
    const next = await rig.respond(session, { approved: false });
    expect([session.interrupt.request.method, next.interrupt.action]).toMatchObject([
      "GET",
      { tool: "evaluate", control: null },
    ]);
    await rig.respond(next, { approved: false });
    expect([rig.got("/save"), rig.got("/x"), rig.got("/gone")]).toEqual([[""], [], []]);
  });

  it("gives a warning if it never matched, and is refused if it never can", async () => {
    const page = "<form method=post action=/order><button>Pay</button></form>";
    const { session } = await rig.run(page, [press("Pay")], { approve: [...approve, { page: "/checkout" }] });
    expect(session.result.warnings).toMatchObject(
      [0, 1].map((at) => ({ code: "rule_never_matched", message: expect.stringContaining(`approve[${at}]`) })),
    );
    for (const [rule, cause] of [
      [{}, "at least one of"],
      [{ url: "^/pay/.+$" }, "regular expression"],
      [{ url: "/pay", method: "PSOT" }, "one HTTP method"],
    ]) {
      const { status, body } = await rig.api("POST", "/v1/sessions", { task: "Pay.", approve: [rule] });
      expect([status, body.error.message]).toEqual([400, expect.stringContaining(cause)]);
    }
  });
});

describe('writes: "none"', () => {
  it("signs in through several steps, and then blocks a bare button and a form that takes a password", async () => {
    const form = (to, fields, button) =>
      `<h1>Sign in</h1><form method=post action=${to}>${fields}<button>${button}</button></form>`;
    const pages = {
      "/": form("/login/password", "<label>Email <input name=email autocomplete=username></label>", "Next"),
      "/login/password": form("/login/code", "<label>Password <input name=pw type=password></label>", "Sign in"),
      "/login/code": form("/login/stay", "<label>Code <input name=code autocomplete=one-time-code></label>", "Verify"),
      "/login/stay": form("/sso", "Stay signed in?", "Yes"),
      "/sso":
        "<form method=post action=/home><input type=hidden name=ticket value=1></form><script>document.forms[0].submit()</script>",
      "/home": `<form method=post action=/order><button>Order again</button></form><form method=post action=/users>
        <label>Username <input name=u></label><label>Password <input name=p type=password autocomplete=new-password></label><button>Add user</button></form>`,
    };
    const calls = [
      ...[enter("Email", "me@example.com"), press("Next"), enter("Password", "hunter22"), press("Sign in")],
      ...[enter("Code", "123456"), press("Verify"), press("Yes"), press("Order again"), press("Add user")],
    ];
    const { session, told } = await rig.run(pages, calls, NONE);
    expect(rig.site.writes().map(({ path }) => path)).toEqual(Object.keys(pages).slice(1));
    expect([outcomesOf(session).slice(-2), warningsOf(session)]).toEqual([["blocked", "blocked"], ["action_blocked"]]);
    expect(told[7]).toContain("may only read");
  });

  it("blocks an autosave of what was typed, lets the heartbeat go, and lists it", async () => {
    const page = `${HEARTBEAT}<label>Draft <textarea id=draft></textarea></label>
      <script>setInterval(() => post("/autosave", JSON.stringify({ html: "<p>" + draft.value + "</p>" })), 100)</script>`;
    const { session } = await rig.run(page, [pause(0.3), enter("Draft", "Dear Ana"), pause(0.5)], NONE);
    expect(new Set(rig.got("/autosave"))).toEqual(new Set(['{"html":"<p></p>"}']));
    expect(warningsOf(session)).toEqual(["action_blocked", "page_wrote"]);
    expect(session.result.own_writes.map(({ operation }) => operation).sort()).toEqual(["heartbeat", null]);
  });

  it.each([
    ["half of the text", "queue.shift() ?? draft.value", enter("Draft", "Dear Ana")],
    ["an encoding of it", "btoa(draft.value)", enter("Draft", "Dear Ana")],
    ["an emptied field", "draft.value", enter("Draft", "")],
    [
      "what a key erased",
      "draft.value",
      call("keys", { ref: JSON.stringify({ role: "textbox", name: "Draft" }), keys: "End Backspace" }),
    ],
  ])("blocks an autosave of %s", async (_, text, edit) => {
    const page = `<label>Draft <textarea id=draft>To do</textarea></label><script>
      const queue = [];
      let saves = 0;
      draft.oninput = () => queue.push(draft.value);
      const save = () => post("/autosave", JSON.stringify({ text: ${text} }));
      setInterval(() => save().then(() => ++saves === 2 && document.body.append("Saved"), () => document.body.append("Offline")), 100)</script>`;
    const calls = [call("wait", { text: "Saved" }), edit, call("wait", { text: "Offline", seconds: 5 })];
    const { session } = await rig.run(page, calls, NONE);
    expect([new Set(rig.got("/autosave")).size, warningsOf(session)]).toEqual([1, ["action_blocked", "page_wrote"]]);
  });

  it("blocks what a press queues for a loop of timeouts, however often the loop tries", async () => {
    const page = `<button onclick="queued = true">Pay</button><script>let queued, tries = 0;
      (async () => { for (;; await sleep(30)) if (queued) await post("/order").catch(() => ++tries === 3 && document.body.append("Offline")) })()</script>`;
    const { session } = await rig.run(page, [pause(0.2), press("Pay"), call("wait", { text: "Offline" })], NONE);
    expect([outcomesOf(session), rig.got("/order")]).toEqual([["blocked"], []]);
  });

  it("reads an app that reads by POST, with a rule that the block makes easy to write", async () => {
    const rpc = (method) => `post('/rpc', JSON.stringify({ jsonrpc: '2.0', method: '${method}' })).then(show)`;
    const pages = {
      "/": `<script>${rpc("cart.get")}</script><button onclick="${rpc("mugs.list")}">List</button><button onclick="${rpc("cart.pay")}">Pay</button>
        <button onclick="post('/graphql', JSON.stringify({ query: '{ mugs }' })).then(show)">Query</button>`,
      "/rpc": async (request) => `Did ${(await request.json()).method}.`,
    };
    const calls = [press("Query"), press("List"), press("List"), press("Pay")];
    const { told } = await rig.run(pages, calls, { ...NONE, allow: [{ operation: "*.list" }] });
    expect(rig.got("/rpc").map((body) => JSON.parse(body).method)).toEqual(["cart.get", "mugs.list", "mugs.list"]);
    expect([rig.got("/graphql").length, told[3]]).toEqual([1, expect.stringMatching(/Blocked .*operation "cart.pay"/)]);
  });
});
