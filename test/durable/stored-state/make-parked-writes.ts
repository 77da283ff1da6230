// Parks sessions with a held request or a write in doubt, and stores them under test/fixtures.
// Run it with `node`, from the root of a checkout of the release whose state is wanted.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { click, done } from "../../support/steps.ts";
import { packFixture } from "./fixture.ts";
import { startShop, TASKS } from "./shop.ts";

const { startService } = await import(pathToFileURL(resolve("test/support/service.ts")).href);
const { version } = JSON.parse(readFileSync("package.json", "utf8"));
const shop = await startShop();
const service = await startService({ settings: shop.settings, entry: "test/durable/stored-state/worker.ts" });

async function park(item: string, request: object) {
  const whole = { ...request, start_url: `${shop.url}/${item}`, limits: { warm_seconds: 0 } };
  const { body } = await service.api("POST", "/v1/sessions?wait=60", whole);
  if (body.status !== "waiting_human") throw new Error(`${item} did not park: ${JSON.stringify(body)}`);
  return [item, body];
}

try {
  const approve = [{ url: "*/order" }];
  shop.isDown = true;
  const sessions = Object.fromEntries([
    await park("held", { task: TASKS.buy, approve }),
    await park("scripted", { script: [click("Buy"), done("Bought.")], approve }),
    await park("repriced", { task: TASKS.buy, approve }),
    await park("doubted", { task: TASKS.insist }),
  ]);
  while ((await service.api("GET", "/v1/slots")).body.browsers.open > 0) await sleep(100);
  await service.kill();
  packFixture(`parked-writes-${version}.json.gz`, service.state, { sessions, orders: shop.orders });
} finally {
  await Promise.all([service.stop(), shop.stop()]);
}
