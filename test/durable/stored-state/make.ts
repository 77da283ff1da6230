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
for (const path of [...paths, "/v1/sessions", "/v1/profiles/login"]) replies[path] = await get(path);
await service.kill();

packFixture(`state-${version}.json.gz`, service.state, {
  ended: id,
  parked: parked.id,
  link: parked.interrupt.respond_url,
  replies,
});
await Promise.all([service.stop(), scene.stop()]);
