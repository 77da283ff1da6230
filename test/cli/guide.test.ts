import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { MAIN, makeUser } from "../support/cli.ts";
import { call, startFakeModel } from "../support/fake-models.ts";
import { startService } from "../support/service.ts";

const order = (quantity, address) => `await click({ on: { role: "link", name: "Blue mug" } });
await fill({ on: { role: "spinbutton", name: "Quantity" }, value: String(${quantity}) });
await click({ on: { role: "button", name: "Go to checkout" } });
await fill({ on: { role: "textbox", name: "Delivery address" }, value: ${address} });
await click({ on: { role: "button", name: "Place order" } });`;

function decide({ task, step, text }) {
  if (task.includes("cost?")) return call("done", { message: /Teapot.*?(\$\d+)/s.exec(text)[1] });
  const code = task.includes("Harbour") ? order(1, '"1 Harbour Road"') : order("input.quantity", "input.address");
  const saving = task.includes("Harbour") ? [] : [call("save_routine", { code })];
  return [call("run_code", { code }), ...saving, call("done", { message: "Ordered" })][step];
}

it("runs every command of the guide, with a person who approves", async () => {
  const user = makeUser();
  const shop = user.start(["demo", "--shop"]);
  const model = await startFakeModel("anthropic", decide);
  const service = await startService({ pooled: true, settings: model.settings });
  onTestFinished(() => Promise.all([service.stop(), model.stop()]));
  const [, SHOP] = await shop.see(/export SHOP=(\S+)/);
  const blocks = [...readFileSync("docs/guide.md", "utf8").matchAll(/^```sh\n(.*?)^```$/gms)].map(([, block]) => block);
  const script = ["set -eu", `belay() { "${process.execPath}" "${MAIN}" "$@"; }`, ...blocks].join("\n");
  const shell = user.launch("bash", ["-c", script], { BELAY_URL: service.url, BELAY_API_KEY: service.key, SHOP });

  while (shell.child.exitCode === null) {
    for (const { id } of (await service.api("GET", "/v1/sessions?status=waiting_human")).body.sessions) {
      const { interrupt, batch_id } = (await service.api("GET", `/v1/sessions/${id}`)).body;
      const answer = { approved: true, always: Boolean(batch_id) };
      if (interrupt) await service.api("POST", interrupt.respond_url, { answer });
    }
    await sleep(200);
  }
  const { code, stdout, stderr } = await shell.ended;
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/\$34.*input\.address.*mondays.*agent is revoked/s);
  expect(shop.output.stdout.match(/(?<=^Order \d+: ).*/gm)).toEqual([
    '1 × Blue mug to "1 Harbour Road"',
    '2 × Blue mug to "22 Mill Lane"',
    '3 × Blue mug to "3 Station Street"',
    '1 × Blue mug to "48 Orchard Way"',
  ]);
  expect(model.requests).toHaveLength(1 + 2 + 3);
  expect(readFileSync(join(user.folder, "results.csv"), "utf8").match(/completed/g)).toHaveLength(2);
  expect((await service.api("GET", "/v1/keys")).body.keys).toEqual([]);
}, 120_000);
