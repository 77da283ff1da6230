import { createHmac } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { call } from "../support/fake-models.ts";
import { SOON, useRig, WAIT } from "../support/rig.ts";
import { click, fill } from "../support/steps.ts";

const PASSWORD = "planted-stored-password";
const SEED = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";
const PERIOD = 4;
const ADDRESS = `otpauth://totp/Shop?secret=${SEED}&period=${PERIOD}`;
const domains = ["127.0.0.1"];
const typed: string[] = [];
const sent: string[] = [];
let wasKilled = false;

/** Made without the product's library. */
function codeAt(counter: number): string {
  const message = Buffer.alloc(8);
  message.writeBigUInt64BE(BigInt(counter));
  const hash = createHmac("sha1", "12345678901234567890").update(message).digest();
  return String((hash.readUInt32BE(hash[19] & 15) & 0x7fffffff) % 1e6).padStart(6, "0");
}

const rig = useRig({
  pages: {
    "/": `<form method=post action=/pay><input aria-label=Code name=x onchange="fetch('/typed?' + value)"><button>Pay</button></form>`,
    "/killed": () => `<title>${wasKilled}</title>`,
    "/typed": (request) => `${typed.push(new URL(request.url).search.slice(1))}`,
    async "POST /pay"(request) {
      sent.push(new URLSearchParams(await request.text()).get("x"));
      return `<h1>Paid with ${sent.at(-1)}</h1>`;
    },
    "/list"(request) {
      const first = Number(new URL(request.url).searchParams.get("page")) * 50;
      const names = [`=1+1`, PASSWORD, `Ann, "A"`];
      const rows = Array.from({ length: 50 }, (_, at) => `<tr><td>${first + at}<td>${names[first + at] ?? "x"}<td>-5`);
      return `<title>Users</title><table><tr><th>Id<th>Name<th>__proto__${rows.join("")}</table>`;
    },
  },
});

const download = async ({ id }) => (await rig.api("GET", `/v1/files/${id}`)).body;

it("stores a secret for its owner alone, and returns no value, not even in an error", async () => {
  const replies = [];
  const send = async (status: number, ...args) => {
    const reply = await rig.api(...args);
    replies.push(reply.body);
    expect(reply.status, JSON.stringify(reply.body)).toBe(status);
    return reply.body.error?.message ?? reply.body;
  };
  await send(200, "PUT", "/v1/secrets/password", { value: PASSWORD, domains });
  await send(200, "PUT", "/v1/secrets/shop.otp", { totp: ADDRESS, domains });
  expect((await send(200, "GET", "/v1/secrets")).secrets).toEqual([
    { name: "password", type: "value", domains, updated_at: expect.any(String) },
    { name: "shop.otp", type: "totp", domains, updated_at: expect.any(String) },
  ]);
  expect(await send(400, "PUT", "/v1/secrets/a", { value: PASSWORD })).toBe("domains: required");
  expect(await send(400, "PUT", "/v1/secrets/a", { value: PASSWORD, totp: SEED, domains })).toContain("only one of");
  expect(await send(400, "PUT", "/v1/secrets/a", { totp: `${SEED}!`, domains })).toContain("base32");
  await send(400, "PUT", "/v1/secrets/a", `{"value": "${PASSWORD}`);
  await send(404, "GET", "/v1/secrets/password");

  const asOther = { key: rig.service.otherKey };
  const request = { code: "return 1", secrets: { pw: { stored: "password" } } };
  expect(await send(400, "POST", "/v1/sessions", request, asOther)).toContain(
    'secrets.pw.stored: there is no stored secret "password"',
  );
  const widened = { ...request, secrets: { pw: { stored: "password", domains: ["other.example"] } } };
  expect(await send(400, "POST", "/v1/sessions", widened)).toContain("secrets.pw.domains");
  await send(404, "DELETE", "/v1/secrets/password", undefined, asOther);
  await send(200, "PUT", "/v1/secrets/gone", { value: "x", domains });
  await send(204, "DELETE", "/v1/secrets/gone");
  await send(400, "POST", "/v1/sessions", { ...request, secrets: { pw: { stored: "gone" } } });
  expect(JSON.stringify(replies)).not.toMatch(new RegExp(`${PASSWORD}|${SEED}`));
});

it("gives each fill a code of its own, across sessions and a parked approval, and shows nobody a code or a seed", async () => {
  await rig.api("PUT", "/v1/secrets/shop.otp", { totp: ADDRESS, domains });
  const firstCounter = Math.floor(Date.now() / 1000 / PERIOD);
  const steps = [fill("Code", "{{secret:otp}}"), click("Pay")];
  const seen = [];
  const task = rig.play((view) => {
    seen.push(view);
    const step = [...steps, { tool: "text" }][view.step];
    return step ? call(step.tool, { on: step.on, ...step.args }) : call("done", { message: view.text.slice(-200) });
  });
  const [byModel, held] = await Promise.all([
    rig.start({ task: `${task} ${SEED}`, start_url: rig.site.url, secrets: { otp: { totp: ADDRESS, domains } } }),
    rig.start({
      code: steps.map(({ tool, on, args }) => `await ${tool}(${JSON.stringify({ on, ...args })});`).join("\n"),
      start_url: rig.site.url,
      secrets: { otp: { stored: "shop.otp" } },
      approve: [{ url: "*/pay" }],
      limits: { warm_seconds: 0 },
    }),
  ]);
  expect(byModel.result?.message, JSON.stringify(byModel.error)).toContain("Paid with {{secret:otp}}");
  await expect.poll(async () => (await rig.get(held)).browser, SOON).toBe("parked");
  await rig.service.restart();
  const approved = (await rig.answer(held, { approved: true })).body;
  expect(approved.status, JSON.stringify([approved.error, approved.interrupt])).toBe("completed");

  const counters = Math.floor(Date.now() / 1000 / PERIOD) - firstCounter + 1;
  const valid = Array.from({ length: counters }, (_, at) => codeAt(firstCounter + at));
  expect(valid).toEqual(expect.arrayContaining(typed));
  expect([new Set(typed).size, new Set(sent).size, sent.at(-1)]).toEqual([3, 2, typed.at(-1)]);

  const records = [byModel, held].flatMap((session) =>
    ["/events", "/replay", "/writes"].map((path) => rig.get(session, path)),
  );
  const shown = JSON.stringify([seen, byModel, held, approved, await Promise.all(records), rig.service.logs()]);
  expect(shown).not.toMatch(new RegExp(`${SEED}|\\b(${typed.join("|")})\\b`));
  const files = readdirSync(rig.service.state, { recursive: true, withFileTypes: true }).filter((entry) =>
    /\.sqlite(-wal)?$/.test(entry.name),
  );
  const disk = files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join();
  expect(disk).toContain("shop.otp");
  expect(disk).not.toMatch(new RegExp(`${PASSWORD}|${SEED}`));
});

it("exports 5,000 rows to one CSV, and appends each row once though the service is killed on the way", async () => {
  const code = `for (const page of [0, 1]) {
    const { title } = await navigate({ url: input.url + page });
    if (title !== "Users") throw new Error(title);
    await save_file({ name: "users.csv", rows: await table({}), append: true });
  }
  const more = Array.from({ length: 4900 }, (_, at) => ({ Id: 100 + at }));
  await save_file({ name: "users.csv", rows: more, append: true });
  await save_file({ name: "note.txt", text: "old" });
  let count = 0;
  do {
    for (const end = count + 10; count < end; count++) await save_file({ name: "count.txt", text: count + ",", append: true });
  } while ((await navigate({ url: "/killed" })).title !== "true");
  return { count, note: await save_file({ name: "note.txt", text: "=kept" }) };`;
  const secrets = { pw: { value: PASSWORD, domains } };
  const session = await rig.start({ code, input: { url: `${rig.site.url}/list?page=` }, secrets }, "");
  const midway = await vi.waitUntil(async () => {
    const { files } = await rig.get(session);
    return files.length === 3 && files;
  }, SOON);
  await rig.service.kill();
  wasKilled = true;
  await rig.service.restart();
  const { result, files, error } = await rig.get(session, WAIT);
  expect(result?.files, JSON.stringify(error)).toEqual(files);
  expect(files).toMatchObject([{ name: "users.csv" }, result.data.note, { name: "count.txt" }]);
  const lines = (await download(files[0])).split("\r\n");
  expect(lines.slice(0, 4)).toEqual(["Id,Name,__proto__", "0,'=1+1,-5", "1,{{secret:pw}},-5", '2,"Ann, ""A""",-5']);
  expect(lines.slice(1, -1).map((line) => Number.parseInt(line, 10))).toEqual([...Array(5000).keys()]);
  expect(await download(files[1])).toBe("=kept");
  expect(await download(files[2])).toBe(`${[...Array(result.data.count).keys()]},`);
  expect((await rig.api("GET", `/v1/files/${midway[1].id}`)).status).toBe(404);
});
