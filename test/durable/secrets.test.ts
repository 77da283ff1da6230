import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { call, findRef } from "../support/fake-models.ts";
import { SOON, useRig } from "../support/rig.ts";
import { click, fill } from "../support/steps.ts";

const PASSWORD = 'Pl4nted p&ss/"wörd"+1';
const CODE = "73914628";
const COOKIE = "planted-cookie-5f1c09ab";
const HOOK_SECRET = Buffer.from("planted-webhook-secret-0123456789").toString("base64");

const toHtml = (text) => text.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
const rig = useRig({
  pages: {
    "/": `<form method=post action=/login><input aria-label=Password type=password name=pw><input aria-label=Code name=code><button>Go</button></form>`,
    async "POST /login"(request) {
      const location = `/home?${await request.text()}`;
      return new Response(null, { status: 303, headers: { location, "set-cookie": `sid=${COOKIE}; HttpOnly` } });
    },
    "/home"(request) {
      const { pw, code } = Object.fromEntries(new URL(request.url).searchParams);
      const beacon = `navigator.sendBeacon("/log?p=" + encodeURIComponent(document.title))`;
      return `<title>${toHtml(pw)}</title><h1>Hello ${toHtml(pw)} ${code}</h1><a href="/?${encodeURIComponent(pw)}">Out</a><script>${beacon}</script>`;
    },
    "/key": `<form method=post action=/login><textarea aria-label=Key name=key></textarea><button>Go</button></form>`,
    "/card": `<input aria-label=Card oninput="value = value.replace(/\\D/g, '').replace(/\\d{4}(?=.)/g, '$&-')">`,
    "/hook": "",
  },
});

function formsOf(value) {
  const encoded = [encodeURIComponent(value), new URLSearchParams({ v: value }).toString().slice(2)];
  return [value, JSON.stringify(value).slice(1, -1), value.slice(0, 7), ...encoded];
}

it("fills secrets, and lets no secret, cookie or provider key reach a model, a reply, a webhook, a log or the disk", async () => {
  const steps = [
    ({ text }) => call("fill", { ref: findRef(text, "Password"), value: "{{secret:password}}" }),
    () => call("ask_human", { kind: "question", message: "Code?", fields: [{ name: "code", type: "secret" }] }),
    // The browser was parked meanwhile, and passwords are never kept.
    ({ text }) => call("fill", { ref: findRef(text, "Password"), value: "{{secret:password}}" }),
    ({ text }) => call("fill", { ref: findRef(text, '"Code"'), value: "{{secret:code}}" }),
    () => call("evaluate", { expression: "[...document.forms[0].elements].map((input) => input.value)" }),
    ({ text }) => call("click", { ref: findRef(text, 'button "Go"') }),
    () => call("read_page", { format: "text" }),
    () => call("evaluate", { expression: "[location.href, document.documentElement.outerHTML]" }),
    ({ text }) => call("done", { message: text.slice(-3000) }),
  ];
  const task = `${rig.play((view) => steps[view.step](view))} The password is ${PASSWORD}.`;
  const asking = await rig.start({
    task,
    start_url: rig.site.url,
    profile: "planted",
    secrets: { password: { value: PASSWORD, domains: ["127.0.0.1"] } },
    approve: [{ url: "*/login" }],
    webhook: {
      url: `${rig.site.url}/hook`,
      secret: `whsec_${HOOK_SECRET}`,
      events: ["state", "progress", "interrupt", "result"],
    },
    limits: { warm_seconds: 0 },
  });
  await expect.poll(async () => (await rig.get(asking)).browser, SOON).toBe("parked");
  await rig.send(asking, "messages", { text: "Take your time.", limits: { warm_seconds: 60 } });
  const held = (await rig.answer(asking, { code: ` ${CODE}\n` })).body;
  const replies = [asking, held, await rig.api("GET", held.interrupt.respond_url)];
  expect(held.interrupt.request.body).toContain("{{secret:password}}");
  const last = (await rig.answer(held, { approved: true })).body;
  expect(last.result?.message, JSON.stringify(last.error)).toContain("Hello {{secret:password}} {{secret:code}}");
  const [login] = rig.site.writes().filter(({ path }) => path === "/login");
  expect(Object.fromEntries(new URLSearchParams(login.body))).toEqual({ pw: PASSWORD, code: CODE });
  expect((await rig.api("GET", "/v1/profiles/planted")).body.cookies).toMatchObject([{ value: COOKIE }]);

  for (const path of ["", "/events", "/replay", "/writes", "/safe-points", "/deliveries"])
    replies.push(await rig.get(last, path));
  for (const path of ["/v1/sessions", "/v1/profiles", `/tasks/${last.id}`]) replies.push(await rig.api("GET", path));
  const hooks = () => rig.site.requests.filter(({ path }) => path === "/hook").map(({ body }) => body);
  await expect.poll(() => hooks().length, SOON).toBe(last.last_seq);
  await rig.service.kill();
  const files = readdirSync(rig.service.state, { recursive: true, withFileTypes: true }).filter((file) =>
    file.isFile(),
  );
  const disk = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8")).join();
  expect(disk).toContain("/login");

  const places = {
    model: rig.model.requests.map(({ body }) => body),
    replies,
    webhooks: hooks(),
    logs: rig.service.logs(),
    disk,
  };
  const planted = [
    ...formsOf(PASSWORD),
    CODE,
    COOKIE,
    HOOK_SECRET,
    rig.model.settings.ANTHROPIC_API_KEY,
    rig.service.key,
  ];
  for (const [place, content] of Object.entries(places)) {
    const text = typeof content === "string" ? content : JSON.stringify(content);
    expect({ place, found: planted.filter((value) => text.includes(value)) }).toEqual({ place, found: [] });
  }
  await rig.service.restart();
});

it("masks a secret of several lines in the form that sends it", async () => {
  const session = await rig.start({
    start_url: `${rig.site.url}/key`,
    script: [fill("Key", "{{secret:key}}"), click("Go")],
    secrets: { key: { value: "BEGIN KEY\nAAAAB3Nz\nEND KEY", domains: ["127.0.0.1"] } },
    approve: [{ url: "*/login" }],
  });
  expect(session.interrupt.request).toMatchObject({
    body: "key={{secret:key}}",
    fields: [{ value: "{{secret:key}}" }],
  });
  await rig.send(session, "cancel");
});

it("hides a secret in a script's arguments from the model that takes over", async () => {
  const task = rig.play(() => call("done", { message: "Over." }));
  const script = [
    { tool: "navigate", args: { url: `${rig.site.url}/?token=${CODE}` } },
    { tool: "dialog", args: { accept: true } },
  ];
  await rig.start({
    task,
    script,
    model: rig.model.model,
    secrets: { token: { value: CODE, domains: ["127.0.0.1"] } },
  });
  const sent = JSON.stringify(rig.model.requests.at(-1).body);
  expect([sent.includes(task), sent.includes("?token={{secret:token}}"), sent.includes(CODE)]).toEqual([
    true,
    true,
    false,
  ]);
});

it("hides a secret that the page reformatted after a new browser has refilled it, and one that evaluate cut", async () => {
  const number = "document.querySelector('input').value.replaceAll('-', '')";
  const cut = `const b = document.createElement("b"); b.append("x".repeat(485) + ${number})`;
  const steps = [
    ({ text }) => call("fill", { ref: findRef(text, "Card"), value: "{{secret:card}}" }),
    () => call("ask_human", { kind: "question", message: "Go on?" }),
    () => call("evaluate", { expression: `${cut}; b` }),
    () => call("evaluate", { expression: `throw "x".repeat(1988) + ${number}` }),
    () => call("done", { message: "Over." }),
  ];
  const asking = await rig.start({
    task: rig.play((view) => steps[view.step](view)),
    start_url: `${rig.site.url}/card`,
    secrets: { card: { value: "5105105105105100", domains: ["127.0.0.1"] } },
    limits: { warm_seconds: 0 },
  });
  await expect.poll(async () => (await rig.get(asking)).browser, SOON).toBe("parked");
  await rig.answer(asking, { [asking.interrupt.fields[0].name]: "Yes" });
  const sent = JSON.stringify(rig.model.requests.at(-1).body);
  expect(sent.match(/x\{\{secret:card\}\}…/g)).toHaveLength(2);
  expect(sent).not.toMatch(/5105-?1051/);
});

it("fills a secret on no other host", async () => {
  const steps = [
    ({ text }) => call("fill", { ref: findRef(text, '"Code"'), value: "{{secret:password}}" }),
    () => call("evaluate", { expression: "'length ' + document.forms[0].code.value.length" }),
    ({ text }) => call("done", { message: text }),
  ];
  const secrets = { password: { value: PASSWORD, domains: ["shop.example"] } };
  const { result } = await rig.start({
    task: rig.play((view) => steps[view.step](view)),
    start_url: rig.site.url,
    secrets,
  });
  expect(result.message).toMatch(/may be filled on shop.example[\s\S]*length 0/);
});
