import { describe, expect, it } from "vitest";
import { follow, outcomesOf, PARK, pause, press, useActionRig, warningsOf } from "../../support/action-rig.ts";
import { call } from "../../support/fake-models.ts";
import { SOON, WAIT } from "../../support/rig.ts";
import { click } from "../../support/steps.ts";

const rig = useActionRig();
const never = () => new Promise(() => {});
const failing = (status) => () => new Response("Oops", { status });
const button = (name, path, body = "") => `<button onclick="post('${path}', '${body}').then(show)">${name}</button>`;
const reopen =
  (path = "") =>
  () =>
    call("navigate", { url: rig.site.url + path });
const confirm = (evidence) => call("confirm_action", { action_id: "a1", evidence });
const askToRepeat = call("ask_human", { kind: "approval", message: "Again?", write_id: "a1" });
const askAnything = call("ask_human", { kind: "question", message: "And now?" });
const killBrowser = () => process.kill(rig.service.browserPids()[0], "SIGKILL");

describe("an action in doubt", () => {
  it("stops the same control at a new address and the same request by code, and lets other work go", async () => {
    let loads = 12;
    const pages = {
      "/": () =>
        `${button("Publish", `/posts/p${++loads}`, "title=a")}${button("Like", "/posts/p13", "action=like&by=me")}`,
      "/posts/p13": async (request) => ((await request.text()).includes("like") ? "Liked" : failing(520)()),
    };
    const code = call("evaluate", { expression: "post('/posts/p13', 'title=b').catch(() => {})" });
    const calls = [press("Publish"), reopen(), press("Publish", { again: true }), code, press("Like")];
    const { session, told } = await rig.run(pages, calls);
    expect(rig.site.writes().map(({ body }) => body)).toEqual(["title=a", "action=like&by=me"]);
    expect([outcomesOf(session), warningsOf(session)]).toEqual([
      ["in_doubt", "blocked", "blocked", "sent"],
      ["action_in_doubt", "action_blocked"],
    ]);
    expect(told[2]).toMatch(/repeats write w1, which is in doubt \(action a1\)/);
  });

  it("stops the page's own retry, though a field differs", async () => {
    const send = "post('/order', 'sku=1&try=' + Math.random(), { signal: AbortSignal.timeout(300) })";
    const pages = {
      "/": `<button onclick="${send}.catch(() => ${send}).catch(() => {})">Pay</button>`,
      "/order": never,
    };
    const { session } = await rig.run(pages, [press("Pay")]);
    expect([rig.got("/order").length, outcomesOf(session)]).toEqual([1, ["in_doubt"]]);
  });

  it("stops a second press while the first has no answer", async () => {
    const slow = Promise.withResolvers();
    const pages = {
      "/": `<button onclick="navigator.sendBeacon('/order', 'at=' + Date.now())">Pay</button>`,
      "/order": () => slow.promise,
    };
    const answer = () => slow.resolve("Done") ?? pause(0.2);
    const { session, told } = await rig.run(pages, [press("Pay"), press("Pay", { again: true }), answer]);
    expect([rig.got("/order").length, outcomesOf(session)]).toEqual([1, ["sent", "blocked"]]);
    expect(told[0]).toContain("no answer yet");
  });

  it("is confirmed only by new text that the site shows, and then the same action still needs a person", async () => {
    const pages = {
      "/": `Thanks for shopping <ul><li>Mug ${button("Pay", "/order", "sku=1")}<li>Cup ${button("Pay", "/order", "sku=2")}</ul>`,
      "/order": async (request) => ((await request.text()) === "sku=1" ? failing(503)() : "Done"),
      "/orders": (request) => `Order 17: one mug. ${new URL(request.url).searchParams.get("q") ?? ""}`,
    };
    const forge = call("evaluate", { expression: "document.body.append('All went well')" });
    const pay = (item) => press("Pay", { again: true }, { in: item });
    const calls = [
      ...[pay("Mug"), confirm("Thanks for shopping"), confirm("Order 17"), forge, confirm("All went well")],
      ...[
        reopen("/orders?q=It+is+paid"),
        confirm("It is paid"),
        confirm("order 17: one mug"),
        reopen(),
        pay("Mug"),
        pay("Cup"),
      ],
    ];
    const { session, told } = await rig.run(pages, calls);
    const reasons = ["before the action too", "not on the page", "your own code", "own address", "is confirmed"];
    expect([1, 2, 4, 6, 7].map((at) => told[at])).toEqual(reasons.map((reason) => expect.stringContaining(reason)));
    expect([rig.got("/order"), outcomesOf(session), session.writes_in_doubt]).toEqual([
      ["sku=1", "sku=2"],
      ["confirmed", "blocked", "sent"],
      0,
    ]);
  });

  it("ends when a person says that it happened, after which a repeat has to say `again`", async () => {
    let status = 500;
    const pages = { "/": button("Pay", "/order"), "/order": () => failing(status)() };
    const { session, told } = await rig.run(pages, [
      press("Pay"),
      askToRepeat,
      press("Pay"),
      press("Pay", { again: true }),
    ]);
    expect(session.interrupt).toMatchObject({
      action: { id: "a1", in_doubt: true },
      earlier: [{ outcome: "in_doubt" }],
    });
    expect((await rig.answer(session, { approved: true, happened: true })).status).toBe(400);
    status = 200;
    const ended = await rig.respond(session, { happened: true });
    expect([outcomesOf(ended), ended.writes_in_doubt, rig.got("/order").length]).toEqual([
      ["confirmed", "blocked", "sent"],
      0,
      2,
    ]);
    expect(told[2]).toContain("again: true");
  });

  it("never blocks a person in a takeover", async () => {
    const pages = { "/": `<button autofocus onclick="post('/order')">Pay</button>`, "/order": failing(500) };
    const { session } = await rig.run(pages, [
      press("Pay"),
      call("ask_human", { kind: "takeover", message: "Yours." }),
    ]);
    const link = session.interrupt.respond_url;
    await rig.api("POST", `${link}/takeover`, undefined, { key: null });
    const socket = new WebSocket(`${link.replace("http", "ws")}/live`);
    await new Promise((resolve) =>
      socket.addEventListener("message", ({ data }) => data.includes('"live"') && resolve()),
    );
    socket.send(JSON.stringify({ type: "key", action: "down", key: "Enter", code: "Enter", key_code: 13 }));
    await expect.poll(() => rig.got("/order"), SOON).toHaveLength(2);
    const { result } = await rig.respond(session, {});
    expect(result.actions[1]).toMatchObject({ tool: "takeover", writes: [{ by: "person" }] });
  });
});

it("lets a refused action go again, and a script repeat itself, but stops a model's repeat of what went through", async () => {
  const statuses = [422];
  const pages = { "/": button("Add", "/add"), "/add": () => failing(statuses.pop() ?? 200)() };
  const { session } = await rig.run(pages, [press("Add"), press("Add"), press("Add")]);
  expect([outcomesOf(session), rig.got("/add").length]).toEqual([["refused", "sent", "blocked"], 2]);
  const scripted = (await rig.run(pages, [], { script: [click("Add"), click("Add")] })).session;
  expect([outcomesOf(scripted), warningsOf(scripted)]).toEqual([["sent", "sent"], []]);
});

it("stops a request that one press sends twice, unless a timer asks for progress with it", async () => {
  const twice = (path) => `post('${path}').then(() => sleep(20)).then(() => post('${path}'))`;
  await rig.run(`<button onclick="${twice("/export/status")}; ${twice("/export")}">Export</button>`, [press("Export")]);
  expect([rig.got("/export/status").length, rig.got("/export").length]).toEqual([2, 1]);
});

describe("a new browser", () => {
  it("repeats no write of a page's load and no link that acts, and lets timers and known reads go", async () => {
    const pages = {
      "/": `<a href="/return">Pay</a>`,
      "/return": `<a target=_blank href="/items/7/delete">Drop</a><script>post("/capture"); setTimeout(() => post("/receipt"), 50);
        post("/list"); setInterval(() => post("/sync"), 100)</script>`,
    };
    const calls = [follow("Pay"), follow("Drop"), askAnything, pause(0.3)];
    const { session, told } = await rig.run(pages, calls, { ...PARK, allow: [{ url: "/list" }] });
    let syncs;
    const ended = await rig.respondLate(session, { answer: "Go on" }, () => (syncs = rig.got("/sync").length));
    expect(["/capture", "/receipt", "/items/7/delete", "/list"].map((path) => rig.got(path).length)).toEqual([
      1, 1, 1, 2,
    ]);
    expect([rig.got("/sync").length > syncs, ended.writes_in_doubt]).toEqual([true, 0]);
    expect(told.join()).toMatch(/Blocked POST \S+\/capture: the page sent it while it was being restored/);
  });

  it("doubts a load's write that failed, but not a heartbeat or a poll that is only still open", async () => {
    const pages = {
      "/": `<script>post("/capture", "id=1"); navigator.sendBeacon("/wait"); setInterval(() => post("/heartbeat"), 50)</script>`,
      "/capture": failing(500),
      "/heartbeat": failing(500),
      "/wait": never,
    };
    const { session } = await rig.run(pages, [pause(0.2), call("navigate", { url: "reload" })]);
    expect([rig.got("/capture").length, rig.got("/heartbeat").length > 2, session.writes_in_doubt]).toEqual([
      1,
      true,
      1,
    ]);
    expect(warningsOf(session)).toEqual(["write_in_doubt"]);
  });

  it("doubts an order whose confirmation was lost with the browser", async () => {
    const pages = { "/": button("Pay", "/order"), "/order": "Order confirmed" };
    const { session } = await rig.run(pages, [press("Pay"), askAnything, press("Pay", { again: true })]);
    killBrowser();
    const ended = await rig.respondLate(session, { answer: "Go on" });
    expect([outcomesOf(ended), rig.got("/order").length]).toEqual([["in_doubt", "blocked"], 1]);
    expect((await rig.get(session, WAIT)).writes_in_doubt).toBe(1);
  });
});

it("takes no action for a repeat because it loads a list as the page itself did", async () => {
  const remove = (name) => `<button onclick="post('/remove', 'name=${name}').then(list)">Remove ${name}</button>`;
  const page = `<script>list = () => post("/list").then(show); list()</script>${remove("Ana")}${remove("Bo")}`;
  const { session } = await rig.run(page, [press("Remove Ana"), press("Remove Bo")]);
  expect([outcomesOf(session), rig.got("/list").length]).toEqual([["sent", "sent"], 3]);
});
