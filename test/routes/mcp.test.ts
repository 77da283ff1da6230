import { Client, InMemoryTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { CreateRequest } from "../../src/protocol/requests.ts";
import { createMcpServer } from "../../src/routes/mcp-tools.ts";
import { sessions } from "../../src/routes/sessions.ts";
import { startService } from "../support/service.ts";
import { startSite } from "../support/site.ts";
import { ask, click, done, fill } from "../support/steps.ts";

let service, site;

beforeAll(async () => {
  const form = "<form method=post action=/order><label>Colour <input name=colour></label><button>Order</button></form>";
  [service, site] = await Promise.all([startService({ pooled: true }), startSite({ "/": form, "/order": "Ordered" })]);
});
afterAll(() => Promise.all([service?.stop(), site?.stop()]));

async function connect(options = {}, key = service.key) {
  const client = new Client({ name: "test", version: "1" }, options);
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", service.url), { requestInit }));
  onTestFinished(() => client.close());
  /** Gives the report, which clients without structured results must get as text too, or the text of an error. */
  async function call(name, args) {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: args });
    if (isError) return content[0].text;
    expect(JSON.parse(content[0].text)).toEqual(structuredContent);
    return structuredContent;
  }
  return { client, call };
}

describe.each([
  ["2026-07-28", { versionNegotiation: { mode: "auto" } }],
  ["2025-06-18", { supportedProtocolVersions: ["2025-06-18"] }],
])("on protocol %s", (version, options) => {
  it("finishes a task with a question and an approval, by doing what each result says", async () => {
    const { client, call } = await connect(options);
    expect(client.getNegotiatedProtocolVersion()).toBe(version);
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name).filter((name) => name.startsWith("browser_"))).toEqual(
      ["start", "wait", "respond", "message", "cancel"].map((verb) => `browser_${verb}`),
    );

    const script = [
      ask("question", "Which colour?"),
      fill("Colour", "{{answer:answer}}"),
      click("Order"),
      done("Ordered"),
    ];
    const request = {
      start_url: site.url,
      approve: [{ url: "*/order" }],
      script,
      idempotency_key: version,
      wait_seconds: 50,
    };
    const asked = await call("browser_start", request);
    const {
      session_id,
      interrupt: { safe_point_id },
    } = asked;
    expect(asked.next).toContain(`browser_respond with safe_point_id "${safe_point_id}"`);
    expect((await call("browser_start", request)).session_id).toBe(session_id);

    const held = await call("browser_respond", {
      session_id,
      safe_point_id,
      answer: { answer: version },
      wait_seconds: 50,
    });
    expect(held.interrupt.request.fields).toEqual([{ name: "colour", value: version }]);
    expect(held.next).toContain(
      `interrupt.respond_url to your person, and call browser_wait with after=${held.last_seq}`,
    );
    const waiting = call("browser_wait", { session_id, after: held.last_seq, wait_seconds: 50 });
    await service.api("POST", held.interrupt.respond_url, { answer: { approved: true } }, { key: null });
    expect(await waiting).toMatchObject({
      status: "completed",
      result: { message: "Ordered" },
      next: expect.stringContaining("Done"),
    });
    expect(site.writes().filter(({ body }) => body === `colour=${version}`)).toHaveLength(1);
  });
});

it("names a warning in `next`, and does not say Done beside it", async () => {
  const { call } = await connect();
  const request = { start_url: site.url, approve: [{ action: "Publish" }], script: [click("Order"), done("Ordered")] };
  const { next, result } = await call("browser_start", { ...request, wait_seconds: 50 });
  expect(result).toMatchObject({ success: true, actions: [{ control: { name: "Order" }, outcome: "sent" }] });
  expect(next).toContain("rule_never_matched");
  expect(next).not.toContain("Done");
});

it("steers and cancels, and hands refusals to the model as errors that name the cause", async () => {
  const { call } = await connect();
  const script = [ask("question", "Password?", [{ name: "password", label: "Password", type: "secret" }])];
  const { session_id, interrupt, next } = await call("browser_start", {
    start_url: site.url,
    script,
    wait_seconds: 50,
  });
  expect(next).not.toContain("browser_respond");
  const { safe_point_id } = interrupt;
  expect(await call("browser_start", {})).toMatch(/task.*required/s);
  expect(await call("browser_start", { task: "x", model: "nobody/x" })).toMatch(/^invalid_request: .*nobody/);
  expect(await call("browser_wait", { session_id: "../slots" })).toMatch(/session_id/);
  expect(await call("browser_respond", { session_id, safe_point_id })).toMatch(/^answer_required/);
  expect(await call("browser_respond", { session_id, safe_point_id: "old", answer: {} })).toMatch(
    /^stale_safe_point.*browser_wait/,
  );
  expect(await (await connect({}, service.otherKey)).call("browser_cancel", { session_id })).toMatch(/^not_found/);

  expect(await call("browser_message", { session_id, text: "Be quick" })).toMatchObject({ status: "waiting_human" });
  expect(await call("browser_cancel", { session_id })).toMatchObject({ status: "cancelled" });
});

it("saves a routine, and runs it once, in a batch and on a schedule, with no secret's value", async () => {
  const { client, call } = await connect();
  const { tools } = await client.listTools();
  expect(JSON.stringify(tools.filter(({ name }) => !name.startsWith("browser_"))).length).toBeLessThan(12_000);

  const code = `if (!input.n) throw new Error("None"); return input.n * 2;`;
  const secrets = { pin: { value: "1234", domains: ["shop.example"] } };
  expect(await call("routine_save", { name: "twice", code, secrets })).toMatch(/takes no value here/);
  expect(await call("routine_get", { name: ".." })).toMatch(/name: must be letters/);
  await call("routine_save", { name: "twice", code, deny_tools: ["cdp"] });
  const saved = await call("routine_get", { name: "twice@1" });
  expect(await call("routine_save", saved)).toMatchObject({ version: 1, code, deny_tools: ["cdp"] });
  expect(await call("routine_use", { name: "twice", version: 2 })).toMatch(/^not_found/);
  expect((await call("browser_start", { routine: "twice", input: { n: 4 }, wait_seconds: 50 })).result.data).toBe(8);

  const { batch_id, next } = await call("batch_start", {
    routine: "twice",
    inputs: [{ n: 1 }, { n: 0 }],
    wait_seconds: 50,
  });
  expect(next).toMatch(/do not report success.*batch_rows.*batch_retry/);
  expect((await call("batch_rows", { batch_id, status: "failed" })).rows).toMatchObject([{ index: 1 }]);
  expect((await call("batch_retry", { batch_id, wait_seconds: 50 })).counts).toMatchObject({ completed: 1, failed: 1 });

  await call("schedule_save", { name: "daily", routine: "twice", cron: "0 8 * * *", enabled: false });
  expect((await call("schedule_list", {})).schedules).toMatchObject([{ name: "daily", next_at: null }]);
  expect(await call("schedule_delete", { name: "daily" })).toEqual({ deleted: true });
});

it("refuses a request with no key, or from another site's page", async () => {
  const post = (init) => service.api("POST", "/mcp", { jsonrpc: "2.0", id: 1, method: "ping" }, init);
  const keyless = await post({ key: null });
  expect([keyless.status, keyless.headers.get("www-authenticate")]).toEqual([401, expect.stringMatching(/^Bearer/)]);
  expect((await post({ headers: { origin: "https://other.example" } })).status).toBe(403);
  expect((await service.api("GET", "/mcp")).status).toBe(405);
});

it("waits for less than a client's usual time-out, whatever it is asked", async () => {
  const paths = [];
  const server = createMcpServer(sessions, async (path) => {
    paths.push(path);
    return Response.json({ error: { code: "not_found", message: "" } }, { status: 404 });
  });
  const [near, far] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: "test", version: "1" });
  await Promise.all([server.connect(far), client.connect(near)]);
  for (const wait_seconds of [undefined, 3600])
    await client.callTool({ name: "browser_wait", arguments: { session_id: "s", wait_seconds } });
  expect(paths).toEqual(["/v1/sessions/s?wait=25&after=0", "/v1/sessions/s?wait=50&after=0"]);
});

it("lists every tool and every field of a create request in under 10 KB", async () => {
  const { tools } = await (await connect()).client.listTools();
  expect(Buffer.byteLength(JSON.stringify({ tools }))).toBeLessThan(10_000);
  expect(tools).toHaveLength(21);
  const { properties } = tools.find(({ name }) => name === "browser_start").inputSchema;
  expect(Object.keys(properties)).toEqual([...Object.keys(CreateRequest.shape), "wait_seconds", "idempotency_key"]);
  expect(properties).toMatchObject({
    writes: { enum: ["allow", "ask", "none"] },
    files: { items: { type: "string" } },
  });
});

it("takes and gives files as text or as bytes, and names the route for one that is too large", async () => {
  const { client, call } = await connect();
  const get = async ({ id }) => (await client.callTool({ name: "file_get", arguments: { file_id: id } })).content;
  expect(await get(await call("file_put", { name: "größe.csv", text: "a,b\nü,2" }))).toMatchObject([
    { text: '{"name":"größe.csv","size":8}' },
    { text: "a,b\nü,2" },
  ]);
  const [, { resource }] = await get(await call("file_put", { name: "dot.png", base64: "iVBO\nRw0K/wA=" }));
  expect(resource).toMatchObject({ mimeType: "image/png", blob: "iVBORw0K/wA=" });
  expect(await call("file_put", { name: "x", base64: "not base64!" })).toMatch("must be base64");
  expect(await call("file_put", { name: "x" })).toMatch("either text or base64");
  const large = await service.api("POST", "/v1/files?name=large.bin", new Uint8Array(5 * 2 ** 20));
  expect((await get(large.body))[0].text).toMatch(`GET /v1/files/${large.body.id}`);
});
