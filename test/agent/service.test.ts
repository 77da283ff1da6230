import { afterAll, afterEach, beforeAll, expect, it } from "vitest";
import { call, findRef, PROVIDERS, startFakeModel } from "../support/fake-models.ts";
import { startService } from "../support/service.ts";
import { startSite } from "../support/site.ts";
import { AT_ONCE, DONE, TALL_PNG } from "./rig.ts";

const MODEL_PRICES = '{"compatible/priced": {"input": 1, "output": 1}}';
const fakes = {};
let service;
let site;
let decide;

/** It notes where each event fell. The red square shows in the viewport only once the page has scrolled by 1000 px. */
const BOARD = `<body style="margin:0;height:4000px;user-select:none">
  <div style="position:absolute;left:1700px;top:1900px;width:40px;height:40px;background:red"></div>
  <script>
    const seen = [];
    for (const type of ["mousedown", "mouseup"]) addEventListener(type, (e) => seen.push(type, e.pageX, e.pageY));
    addEventListener("mousemove", (e) => (window.over = [e.pageX, e.pageY]));
    addEventListener("dblclick", () => fetch("/order", { method: "POST", body: seen.join(" ") }));
  </script>`;

function listRows(request) {
  const page = Number(new URL(request.url).searchParams.get("page"));
  const name = (row) => `Item ${page}-${row} of the catalogue, ${"in stock, ".repeat(5)}`;
  const rows = Array.from({ length: 120 }, (_, row) => `<a href=#${row}>${name(row)}</a>`);
  return `<title>Page ${page}</title><a href="?page=${page + 1}">Next</a><p style="font-size:3px">${rows.join(" ")}`;
}

beforeAll(async () => {
  for (const provider of PROVIDERS) fakes[provider] = await startFakeModel(provider, (view) => decide(view));
  site = await startSite({
    "/": `<form method=post action=/order><label>Name <input name=name></label><label>City <input name=city></label>
      <button>Order</button></form>`,
    "POST /order": "<h1>Order 4711 placed</h1>",
    "/rows": listRows,
    "/board": BOARD,
    "/scan.png": () => new Response(TALL_PNG, { headers: { "content-disposition": "attachment; filename=scan.png" } }),
  });
  service = await startService({
    pooled: true,
    settings: Object.assign({ MODEL_PRICES }, ...Object.values(fakes).map((fake) => fake.settings)),
  });
});

afterEach(async () => {
  await expect.poll(async () => (await service.api("GET", "/v1/slots")).body.slots.used, { timeout: 20_000 }).toBe(0);
  for (const fake of Object.values(fakes))
    expect(fake.requests.splice(0).flatMap((it) => it.refused ?? [])).toEqual([]);
});

afterAll(() => Promise.all([service, site, ...Object.values(fakes)].map((part) => part?.stop())));

async function listEvents(id, after = 0) {
  const { body } = await service.api("GET", `/v1/sessions/${id}/events?after=${after}`);
  return body.has_more ? [...body.events, ...(await listEvents(id, body.events.at(-1).seq))] : body.events;
}

async function run(request, model) {
  decide = model;
  const create = { task: "Order a mug.", model: fakes.anthropic.model, ...request };
  const { status, body: session } = await service.api("POST", "/v1/sessions?wait=200", create);
  expect(status, JSON.stringify(session)).toBe(201);
  const events = await listEvents(session.id);
  const progress = (kind) => events.filter(({ data }) => data.kind === kind).map(({ data }) => data);
  return { session, progress };
}

it.each(PROVIDERS)(
  "does a task through %s, with parallel calls, an image, a retry and an output schema",
  async (provider) => {
    const output_schema = { type: "object", properties: { order: { type: "integer" } }, required: ["order"] };
    const fill = (text, label, value) => call("fill", { ref: findRef(text, label), value }).calls;
    const order = (text) => /Order (\d+) placed/.exec(text)[1];
    const steps = [
      () => ({ fail: "overloaded", headers: AT_ONCE }),
      () => ({ calls: [{ name: "read_page" }, { name: "screenshot" }] }),
      ({ text }) => ({ calls: [...fill(text, 'textbox "Name"', provider), ...fill(text, 'textbox "City"', "Oslo")] }),
      ({ text }) => call("click", { ref: findRef(text, 'button "Order"') }),
      ({ text }) => call("done", { message: "Ordered.", data: { order: order(text) } }),
      ({ text }) => call("done", { message: "Ordered.", data: { order: Number(order(text)) } }),
    ];
    const { model, requests } = fakes[provider];
    const { session, progress } = await run({ model, output_schema, start_url: site.url }, (view) =>
      steps.shift()(view),
    );
    expect(session).toMatchObject({ status: "completed", step: 5, result: { success: true, data: { order: 4711 } } });
    expect(site.writes().filter(({ body }) => body === `name=${provider}&city=Oslo`)).toHaveLength(1);
    expect(progress("retry")).toHaveLength(1);
    const { messages, news } = requests.at(-1).view;
    expect(news).toContain("data/order");
    expect(messages.filter((message) => message.images)).toHaveLength(1);
    expect(messages.filter((message) => message.reasoning)).toHaveLength(4);
    expect(requests.slice(1).filter((request) => request.edited)).toEqual([]);
    expect(session.usage.output_tokens).toBe(250);
    expect(session.usage.cached_input_tokens).toBeGreaterThan(session.usage.input_tokens / 2);
    expect(session.usage.cost_usd > 0).toBe(provider !== "compatible");
  },
);

it("keeps 200 steps on large pages under 300 KB a request, and edits the prefix at most once in 8", async () => {
  let step = 0;
  const { session } = await run({ limits: { max_steps: 200 }, viewport: { width: 400, height: 320 } }, (view) => {
    if (view.wantsNotes) return { text: "I am going through the catalogue." };
    if (++step === 200) return DONE;
    if (step % 4 === 1 || view.step === 0) return call("navigate", { url: `${site.url}/rows?page=${step}` });
    return step % 4 === 3 ? call("click", { ref: findRef(view.text, 'link "Next"') }) : call("read_page");
  });
  expect(session).toMatchObject({ status: "completed", step: 200 });
  const requests = fakes.anthropic.requests.slice(1);
  const edits = requests.flatMap((request, index) => (request.edited ? index : []));
  expect(requests.filter(({ view }) => view.news.length > 10_000).length).toBeGreaterThan(90);
  expect(Math.max(...requests.map((request) => request.bytes))).toBeLessThan(300_000);
  expect(Math.min(...edits.slice(1).map((index, at) => index - edits[at]))).toBeGreaterThanOrEqual(8);
}, 240_000);

it("shrinks the screenshot of a large viewport, and its points hit, also in an approval and in the exported script", async () => {
  const request = { start_url: `${site.url}/board`, viewport: { width: 1920, height: 1080 } };
  const findJpeg = () => /"(\/9j\/[^"]+)"/.exec(JSON.stringify(fakes.anthropic.requests.at(-1).body))[1];
  const measure = () => `createImageBitmap(new Blob([Uint8Array.fromBase64("${findJpeg()}")])).then((image) => {
    const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
    pen.drawImage(image, 0, 0);
    const [red, green] = pen.getImageData(1273, 681, 1, 1).data;
    return [image.width, image.height, red > 200 && green < 50, over].join(" ");
  })`;
  const steps = [
    () => ({ calls: [{ name: "scroll", args: { pixels: 740 } }, { name: "screenshot" }] }),
    () => call("hover", { x: 1273, y: 681 }),
    () => call("evaluate", { expression: measure() }),
    () => call("click", { x: 1500, y: 10 }),
    () => call("drag", { x: 74, y: 148, to_x: 1273, to_y: 681 }),
    () => call("click", { x: 1273, y: 681, count: 2 }),
    () => DONE,
  ];
  const { session } = await run({ ...request, writes: "ask" }, (view) => steps.shift()(view));
  const approval = { safe_point_id: session.interrupt.safe_point_id, answer: { approved: true } };
  const { body } = await service.api("POST", `/v1/sessions/${session.id}/respond?wait=60`, approval);
  expect(body.status, JSON.stringify(body)).toBe("completed");
  const { system, text } = fakes.anthropic.requests.at(-1).view;
  expect(system).toContain("at 0.74 of its size");
  for (const words of ["1421x799.", "over 1273,681", "1421 799 true 1720,1920", "1500,10 is outside"])
    expect(text).toContain(words);

  const { script } = (await service.api("GET", `/v1/sessions/${session.id}/replay`)).body;
  const moves = script.filter(({ tool }) => tool !== "evaluate");
  await run({ viewport: request.viewport, model: "script", script: moves });
  const pressed = `mousedown 100 1200 mouseup 1720 1920${" mousedown 1720 1920 mouseup 1720 1920".repeat(2)}`;
  expect(site.writes().slice(-2)).toMatchObject([{ body: pressed }, { body: pressed }]);
});

it("goes on without a file's image that the provider refuses, warns of it, and never sends it again", async () => {
  const steps = [
    call("navigate", { url: `${site.url}/scan.png` }),
    call("read_file", { file: "scan.png" }),
    DONE,
    DONE,
  ];
  const { session, progress } = await run({}, () => steps.shift());
  expect(session.result.warnings).toEqual([{ code: "image_refused", message: expect.stringContaining("8000 pixels") }]);
  expect(progress("retry")).toMatchObject([{ reason: expect.stringContaining("without an image") }]);
  // A follow-up loads the history from storage, as a recovery does.
  const path = `/v1/sessions/${session.id}/messages?wait=60&after=${session.last_seq}`;
  expect((await service.api("POST", path, { text: "Go on." })).body).toMatchObject({
    run: 2,
    result: { warnings: [] },
  });
  const requests = fakes.anthropic.requests.splice(0);
  expect(requests.map(({ refused }) => Boolean(refused))).toEqual([false, false, true, false, false]);
  expect(requests[4].view.text).toMatch(/scan\.png.*image was removed/s);
});

it("enforces max_cost_usd by MODEL_PRICES, and warns when the server counts no tokens", async () => {
  const request = { model: "compatible/priced", limits: { max_cost_usd: 0.0001 } };
  expect((await run(request, () => call("tabs"))).session).toMatchObject({ step: 1, error: { code: "max_cost_usd" } });
  const tool_calls = [{ id: "1", function: { name: "done", arguments: '{"message": "Finished."}' } }];
  const { session } = await run(request, () => Response.json({ choices: [{ message: { tool_calls } }] }));
  expect(session.result.warnings).toEqual([
    { code: "limit_not_enforced", message: expect.stringMatching(/^max_cost_usd could not be enforced/) },
  ]);
});

it("tells the model what it sent, after a compaction", async () => {
  const steps = [
    () => call("evaluate", { expression: 'fetch("/order", { method: "POST" }).then((it) => it.status)' }),
    () => ({ fail: "overflow" }),
    () => ({ text: "Nothing worth noting." }),
    () => DONE,
  ];
  const { session, progress } = await run({ start_url: site.url }, (view) => steps.shift()(view));
  expect(progress("compacted")).toHaveLength(1);
  expect(fakes.anthropic.requests.at(-1).view.task).toMatch(/Order a mug.*Nothing worth noting.*POST .*\/order/s);
  expect(session.usage.output_tokens).toBe(150);
});
