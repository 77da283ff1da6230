// Stores this version's state under test/fixtures. Run it with `node` for each release that changes what is stored.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { startService } from "../../support/service.ts";
import { packFixture } from "./fixture.ts";
import { startScene } from "./scene.ts";

const { version } = JSON.parse(readFileSync("package.json", "utf8"));
const scene = await startScene();
const service = await startService({ settings: scene.settings, entry: "test/durable/stored-state/worker.ts" });
const post = async (path, body) => (await service.api("POST", `${path}?wait=60`, body)).body;
const get = async (path) => (await service.api("GET", path)).body;

const request = {
  task: "Send the form.",
  start_url: `${scene.url}/login`,
  secrets: { pin: { value: "246810", domains: ["127.0.0.1"] } },
  limits: { warm_seconds: 0 },
};
const { id, interrupt } = await post("/v1/sessions", { ...request, profile: "login", metadata: { kind: "ended" } });
await post(`/v1/sessions/${id}/respond`, { safe_point_id: interrupt.safe_point_id, answer: { answer: "Yes" } });
const parked = await post("/v1/sessions", request);
while ((await get("/v1/slots")).browsers.open > 0) await sleep(100);

const paths = ["/events", "/writes", "/safe-points", "/replay"].map((path) => `/v1/sessions/${id}${path}`);
const replies = {};
for (const path of [...paths, "/v1/profiles/login"]) replies[path] = await get(path);
const put = async (path, body) => (await service.api("PUT", path, body)).body;
await put("/v1/secrets/pin", { value: "135790", domains: ["127.0.0.1"] });
await put("/v1/routines/send", {
  start_url: `${scene.url}/login`,
  secrets: { pin: { stored: "pin" } },
  code: `await fill({ on: { role: "textbox", name: "Name" }, value: input.name });
    await fill({ on: { role: "textbox", name: "Pin" }, value: "{{secret:pin}}" });
    await click({ on: { role: "button", name: "Send" } });`,
  learn: "off",
});
const { key } = await post("/v1/keys", { name: "agent", scopes: ["run", "read"], policy: { routines: ["send"] } });
const rows = { routine: "send", inputs: [{ name: "Ada" }, { name: "Bo" }] };
const batch = (await service.api("POST", "/v1/batches?wait=60", rows, { key })).body.id;
await put("/v1/schedules/yearly", { routine: "send", input: { name: "Cy" }, cron: "0 9 1 1 *", enabled: false });
while ((await get("/v1/slots")).browsers.open > 0) await sleep(100);
const kept = ["secrets", "routines/send", "schedules", "keys", "sessions", `batches/${batch}`, `batches/${batch}/rows`];
for (const path of kept) replies[`/v1/${path}`] = await get(`/v1/${path}`);
await service.kill();

packFixture(`state-${version}.json.gz`, service.state, {
  ended: id,
  parked: parked.id,
  link: parked.interrupt.respond_url,
  replies,
  key,
});
await Promise.all([service.stop(), scene.stop()]);
