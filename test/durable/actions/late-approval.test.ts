import { expect, it } from "vitest";
import { enter, outcomesOf, PARK, press, useActionRig } from "../../support/action-rig.ts";
import { call } from "../../support/fake-models.ts";

const rig = useActionRig();
const LATE = { writes: "ask", ...PARK };
const YES = { approved: true };
const hidden = (name, value) => `<input type=hidden name=${name} value=${value}>`;

it("presses the control itself when all is the same but a token and a time ago, with no model turn", async () => {
  let loads = 0;
  const row = (name) => `<tr><td>${name}<td>${++loads} minutes ago<td><form method=post action=/pay/${name}>
    ${hidden("csrfmiddlewaretoken", loads)}<label>Note <input name=note></label><button>Pay</button></form>`;
  const note = call("fill", { ref: '{"role":"textbox","name":"Note","in":"Bo"}', value: "Thanks" });
  const { session, told } = await rig.run(
    () => `<table>${row("Ana")}${row("Bo")}</table>`,
    [note, call("keys", { keys: "Enter" })],
    LATE,
  );
  const ended = await rig.respondLate(session, YES);
  expect([outcomesOf(ended), ended.step, told[1]]).toEqual([["sent"], 3, expect.stringContaining("It was sent.")]);
  expect(rig.site.writes()).toMatchObject([{ path: "/pay/Bo", body: "csrfmiddlewaretoken=4&note=Thanks" }]);
});

it("lets the model's second press send the approved write once, and not what the first press sent beside it", async () => {
  const page = `<form method=post action=/order><button onclick="navigator.sendBeacon('/track')">Pay</button></form>`;
  const calls = [press("Pay"), press("Pay"), call("navigate", { url: rig.site.url }), press("Pay")];
  const { session, told } = await rig.run(page, calls, { approve: [{ url: "*/order" }], ...PARK });
  expect((await rig.respondLate(session, YES)).status).toBe("completed");
  expect([rig.got("/track").length, rig.got("/order").length]).toEqual([1, 1]);
  expect(told[3]).toMatch(/Blocked POST \S+\/order: it repeats/);
});

it("asks again when an amount differs, though the request does not, and shows the difference", async () => {
  let total = 24;
  const page = () =>
    `<h1>Total $${total}</h1><form method=post action=/order>${hidden("cart", "c_81")}<button>Pay</button></form>`;
  const { session } = await rig.run(page, [press("Pay")], LATE);
  const again = await rig.respondLate(session, { ...YES, always: true }, () => (total = 990));
  expect([again.interrupt.action.differences, rig.got("/order")]).toEqual([
    [{ label: "Total", was: "$24", now: "$990" }],
    [],
  ]);
  expect(again.interrupt.message).toContain("was $24, is now $990");
  expect([outcomesOf(await rig.respondLate(again, YES)), rig.got("/order")]).toEqual([["sent"], ["cart=c_81"]]);
});

it("asks again when a payee's id changes, and after that lets only that field change", async () => {
  let [loads, fee] = [0, 1];
  const page = () =>
    `<form method=post action=/order>${hidden("payee", `9f3a${++loads}c77e`)}${hidden("fee", fee)}<button>Pay</button></form>`;
  const second = await rig.respondLate((await rig.run(page, [press("Pay")], LATE)).session, YES);
  expect(second.interrupt.request.changed).toEqual([{ name: "payee", was: "9f3a1c77e", now: "9f3a2c77e" }]);
  const third = await rig.respondLate(second, YES, () => (fee = 5));
  expect([third.interrupt.request.changed, rig.got("/order")]).toEqual([[{ name: "fee", was: "1", now: "5" }], []]);
  expect([outcomesOf(await rig.respondLate(third, YES)), rig.got("/order")]).toEqual([
    ["sent"],
    ["payee=9f3a4c77e&fee=5"],
  ]);
});

it("sends nothing if the restore lost a widget's value, and lets the redone action go with no second question", async () => {
  const page = `<script>tags = ""</script><button onclick="tags = 'urgent'">Urgent</button>
    <button onclick="post('/issues', 'labels=' + tags)">Create</button>`;
  const work = [press("Urgent"), press("Create")];
  const { session, told } = await rig.run(page, [...work, ...work], LATE);
  const ended = await rig.respondLate(session, YES);
  expect(told[1]).toMatch(/NOT sent: the restored page has lost .*labels/);
  expect([ended.status, ended.result.warnings, rig.got("/issues")]).toEqual(["completed", [], ["labels=urgent"]]);
});

it("sends nothing if the restore lost a chosen file, and a script then fails with that reason", async () => {
  const file = (await rig.api("POST", "/v1/files?name=bill.txt", "due")).body;
  const page =
    "<form method=post action=/send enctype=multipart/form-data><label>Bill <input type=file name=bill></label><button>Send</button></form>";
  const upload = { tool: "upload", on: { role: "file", name: "Bill" }, args: { file: "bill.txt" } };
  const script = [upload, { tool: "click", on: { role: "button", name: "Send" } }];
  const { session } = await rig.run(page, [], { ...LATE, script, files: [file.id] });
  const { error } = await rig.respondLate(session, YES);
  expect([error.code, error.message, rig.got("/send")]).toEqual([
    "script_failed",
    expect.stringContaining('lost "Bill"'),
    [],
  ]);
});

it("masks a field that got a secret, whatever the page made of its value", async () => {
  const page = `<form method=post action=/order><label>Card <input name=n oninput="this.value = [...this.value].reverse().join('')"></label><button>Pay</button></form>`;
  const secrets = { card: { value: "4000056655665556", domains: ["127.0.0.1"] } };
  const { session } = await rig.run(page, [enter("Card", "{{secret:card}}"), press("Pay")], { writes: "ask", secrets });
  expect(session.interrupt.request.fields).toEqual([{ name: "n", value: "••••••" }]);
  await rig.respond(session, YES);
  const [sent] = rig.got("/order");
  expect([sent, JSON.stringify(await rig.events(session)).includes(sent.slice(2))]).toEqual([
    expect.stringMatching(/^n=\d{16}$/),
    false,
  ]);
});

it("binds the page's amounts to the approval of the model's own code", async () => {
  let total = 24;
  const pay = call("evaluate", { expression: "post('/order', 'cart=1'); 0" });
  const { session } = await rig.run(() => `<h1>Total $${total}</h1>`, [pay, pay], LATE);
  const again = await rig.respondLate(session, YES, () => (total = 990));
  expect([again.interrupt?.action.differences, rig.got("/order")]).toMatchObject([[{ was: "$24", now: "$990" }], []]);
  await rig.send(again, "cancel");
});
