import { Validator } from "@cfworker/json-schema";
import { afterAll, beforeAll, expect, it } from "vitest";
import { ERROR_STATUS, RUN_ERROR_CODES } from "../../src/protocol/errors.ts";
import { app } from "../../src/routes/app.ts";
import { startFakeModel } from "../support/fake-models.ts";
import { startService } from "../support/service.ts";
import { startSite } from "../support/site.ts";
import { ask, click, done, fill } from "../support/steps.ts";

let model, service, site, document, operations;

beforeAll(async () => {
  model = await startFakeModel("anthropic", () => ({ fail: "auth" }));
  const form = "<form method=post action=/order><label>Colour <input name=colour></label><button>Order</button></form>";
  [service, site] = await Promise.all([
    startService({ settings: model.settings, pooled: true }),
    startSite({ "/": form, "/order": "Ordered", "/hook": "" }),
  ]);
  document = (await service.api("GET", "/openapi.json", undefined, { key: null })).body;
  operations = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, route: `${method.toUpperCase()} ${path}` })),
  );
});
afterAll(() => Promise.all([model?.stop(), service?.stop(), site?.stop()]));

/** The document leaves replies open to new fields. Here they are closed, so that an undocumented field fails. */
function findFaults(schema, value) {
  const close = (_, part) =>
    part?.type === "object" && part.properties ? { additionalProperties: false, ...part } : part;
  const { schemas } = document.components;
  const root = JSON.parse(
    JSON.stringify({ ...schema, $defs: schemas }).replaceAll("#/components/schemas/", "#/$defs/"),
    close,
  );
  const { errors } = new Validator(root, "2020-12").validate(value);
  return errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
}

const shape = (name) => ({ $ref: `#/components/schemas/${name}` });
const succeeded = new Set();

/** Makes a real request, and holds it and its reply against the document. */
async function call(status, method, address, body, init) {
  const url = new URL(address, service.url);
  const operation = operations.find(({ route }) =>
    new RegExp(`^${route.replace(/\{\w+\}/g, "[^/]+")}$`).test(`${method} ${url.pathname}`),
  );
  const where = `${method} ${url.pathname}`;
  const reply = await service.api(method, address, body, {
    key: operation.security.length === 0 ? null : service.key,
    ...init,
  });
  expect(reply.status, `${where} ${JSON.stringify(reply.body).slice(0, 300)}`).toBe(status);
  expect(Object.keys(operation.responses), where).toContain(`${status}`);
  const { content, description } = operation.responses[status];
  const type = reply.headers.get("content-type")?.split(";")[0];
  if (content) expect(Object.keys(content), where).toContain(type);
  if (content?.[type].schema) expect(findFaults(content[type].schema, reply.body), where).toEqual([]);
  if (status >= 400 && type === "application/json")
    expect(description.split(", "), where).toContain(reply.body.error.code);
  if (status < 400) {
    succeeded.add(operation.route);
    expect(
      operation.parameters.map(({ name }) => name),
      where,
    ).toEqual(expect.arrayContaining([...url.searchParams.keys()]));
    const asked = operation.requestBody?.content["application/json"];
    if (asked) expect(findFaults(asked.schema, JSON.parse(JSON.stringify(body))), where).toEqual([]);
  }
  return reply.body;
}

it("lists every route of the app but the pages' own, and every error code", () => {
  const ownToPages = /^(\/|\/assets\/.*|\/h\/:token\/(takeover|live))$/;
  const served = app.routes.filter(({ method, path }) => method !== "ALL" && !ownToPages.test(path));
  const blank = (route) => route.replace(/\{\w+\}|:\w+/g, "_");
  const documented = operations.map(({ route }) => blank(route));
  expect(
    served.map(({ method, path }) => blank(`${method} ${path}`)).filter((route) => !documented.includes(route)),
  ).toEqual([]);
  for (const code of [...Object.keys(ERROR_STATUS), ...RUN_ERROR_CODES])
    expect(JSON.stringify(document)).toContain(code);
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
});

it("describes the real replies of every route, and the real events and webhooks", async () => {
  const file = await call(201, "POST", "/v1/files?name=a.txt", "contents");
  await call(200, "GET", `/v1/files/${file.id}`);
  await call(200, "PUT", "/v1/profiles/shop", {
    cookies: [],
    origins: [{ origin: site.url, localStorage: [{ name: "a", value: "b" }] }],
  });
  await call(200, "GET", "/v1/profiles");
  await call(200, "PUT", "/v1/secrets/pin", { value: "4711", domains: ["shop.example"] });
  await call(200, "GET", "/v1/secrets");
  const made = await call(201, "POST", "/v1/keys", { name: "agent", scopes: ["run"], policy: { writes: "ask" } });
  await call(200, "GET", "/v1/keys");
  await call(403, "GET", "/v1/keys", undefined, { key: made.key });
  await call(403, "POST", "/v1/sessions", { task: "x", writes: "allow" }, { key: made.key });
  await call(204, "DELETE", `/v1/keys/${made.id}`);
  await call(204, "DELETE", "/v1/secrets/pin");

  const request = {
    start_url: site.url,
    model: model.model,
    profile: "shop",
    files: [file.id],
    metadata: { ticket: 42 },
    approve: [{ url: "*/order" }],
    webhook: {
      url: `${site.url}/hook`,
      secret: btoa("a secret of at least 24 bytes"),
      events: ["state", "progress", "interrupt", "result", "error"],
    },
    script: [
      ask("question", "Colour?"),
      fill("Colour", "{{answer:answer}}"),
      click("Order"),
      done("Ordered", { data: [1] }),
    ],
  };
  const keyed = { headers: { "idempotency-key": "once" } };
  const { id, interrupt, links } = await call(201, "POST", "/v1/sessions?wait=50", request, keyed);
  const path = `/v1/sessions/${id}`;
  const { safe_point_id } = interrupt;
  await call(200, "POST", "/v1/sessions", request, keyed);
  await call(409, "POST", "/v1/sessions", { script: [done("Other")] }, keyed);
  await call(400, "POST", "/v1/sessions", { colour: "blue" });
  await call(401, "GET", path, undefined, { key: "wrong" });
  await call(200, "POST", `${path}/pause`);
  await call(400, "POST", `${path}/respond`, { safe_point_id, answer: {} });
  await call(409, "POST", `${path}/resume`, { safe_point_id });
  await call(200, "POST", `${path}/respond`, { safe_point_id, answer: { answer: "Blue" }, resume: false });
  await call(409, "POST", `${path}/respond`, { safe_point_id, answer: { answer: "Red" } });
  const paused = await call(200, "POST", `${path}/resume?wait=50`, { safe_point_id });
  const held = await call(200, "POST", `${path}/resume?wait=50`, { safe_point_id: paused.interrupt.safe_point_id });
  const link = held.interrupt.respond_url;
  for (const part of ["", "/screenshot"]) await call(200, "GET", link + part);
  await call(400, "POST", link, { answer: { approved: "perhaps" } });
  await call(200, "POST", link, { answer: { approved: true } });
  await call(404, "GET", "/h/altered");
  await call(200, "GET", `${path}?wait=50&after=${held.last_seq}`);

  const findScreenshot = async () =>
    (await call(200, "GET", `${path}/replay`)).steps.findLast((step) => step.screenshot)?.screenshot;
  await expect.poll(findScreenshot, { timeout: 30_000 }).toBeTruthy();
  const views = [
    "",
    "/events?after=1&limit=5",
    "/safe-points",
    "/writes",
    "/actions",
    "/replay",
    `/screenshots/${await findScreenshot()}`,
  ];
  for (const base of [path, `${links.watch}/session`]) for (const view of views) await call(200, "GET", base + view);
  for (const address of [
    links.watch,
    links.events,
    `${path}/assignment`,
    `${path}/deliveries`,
    "/v1/sessions?status=completed&limit=1",
    "/v1/slots",
    "/v1/profiles/shop",
    "/healthz",
    "/openapi.json",
  ]) {
    await call(200, "GET", address);
  }

  // The model refuses the follow-up, which adds an error to the events.
  await call(200, "POST", `${path}/messages?wait=50`, { text: "Again" });
  const stream = await call(200, "GET", `${path}/events`, undefined, { headers: { accept: "text/event-stream" } });
  const events = [...stream.matchAll(/^data: (.*)$/gm)].map(([, json]) => JSON.parse(json));
  expect(events.flatMap((event) => findFaults(shape(event.type === "ping" ? "Ping" : "Event"), event))).toEqual([]);
  expect(events.map(({ type }) => type)).toEqual(expect.arrayContaining(request.webhook.events));
  const hooks = () => site.requests.filter((sent) => sent.path === "/hook");
  await expect.poll(() => hooks().length, { timeout: 30_000 }).toBe(events.filter(({ seq }) => seq).length);
  const { parameters, requestBody } = document.webhooks.event.post;
  for (const { body, headers } of hooks()) {
    expect(findFaults(requestBody.content["application/json"].schema, JSON.parse(body))).toEqual([]);
    expect([...headers.keys()]).toEqual(expect.arrayContaining(parameters.map(({ name }) => name)));
  }

  await call(200, "POST", `${path}/cancel`);
  for (const address of [path, "/v1/profiles/shop", `/v1/files/${file.id}`]) await call(204, "DELETE", address);
  await call(404, "GET", path);
  await call(
    200,
    "POST",
    "/mcp",
    { jsonrpc: "2.0", id: 1, method: "ping" },
    { headers: { accept: "application/json, text/event-stream" } },
  );
  await call(200, "POST", "/v1/doctor");
  const routine = { script: [done("Hello")], secrets: { PIN: { value: "4711", domains: ["shop.example"] } } };
  await call(200, "PUT", "/v1/routines/greet", { ...routine, webhook: request.webhook });
  for (const part of ["", "/greet", "/greet/versions"]) await call(200, "GET", `/v1/routines${part}`);
  await call(200, "POST", "/v1/routines/greet/versions/1/use");
  const rows = { routine: "greet", inputs: [{}] };
  const batch = `/v1/batches/${(await call(201, "POST", "/v1/batches?wait=50", rows, keyed)).id}`;
  await call(200, "POST", "/v1/batches", rows, keyed);
  await call(404, "POST", "/v1/batches", { ...rows, routine: "other" });
  await call(200, "PUT", "/v1/schedules/yearly", { routine: "greet", cron: "@yearly" });
  for (const address of ["/v1/batches?limit=1", batch, `${batch}/rows`, "/v1/schedules", "/v1/schedules/yearly"])
    await call(200, "GET", address);
  await call(200, "GET", `${batch}/rows?status=completed`, undefined, { headers: { accept: "text/csv" } });
  for (const command of ["retry", "cancel"]) await call(200, "POST", `${batch}/${command}`);
  for (const address of [batch, "/v1/schedules/yearly"]) await call(204, "DELETE", address);
  await call(204, "DELETE", "/v1/routines/greet");
  await call(404, "POST", "/v1/sessions", { routine: "greet" });
  const task = await call(201, "POST", "/tasks", { task: "Say hello" });
  await call(200, "GET", `/tasks/${task.id}`);
  expect(operations.map(({ route }) => route).filter((route) => !succeeded.has(route))).toEqual([]);
});

it("would notice a missing, a mistyped and an undocumented field", () => {
  const file = { id: "file", name: "a.txt", size: 1 };
  expect(findFaults(shape("FileInfo"), file)).toEqual([]);
  for (const wrong of [{ id: "file" }, { ...file, size: "1" }, { ...file, extra: 1 }])
    expect(findFaults(shape("FileInfo"), wrong)).not.toEqual([]);
});
