import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, it, onTestFinished } from "vitest";
import { call, findRef, startFakeModel } from "../support/fake-models.ts";
import { startService } from "../support/service.ts";
import { startSite } from "../support/site.ts";

it("delegates an errand, answers its question itself and passes the approval to its person", async () => {
  const form = "<form method=post action=/order><label>Colour <input name=colour></label><button>Order</button></form>";
  const site = await startSite({ "/": form, "/order": "Order 1001" });
  const browsing = await startFakeModel("openai", ({ step, text, news }) => {
    if (step === 0) return call("ask_human", { kind: "question", message: "Which colour?" });
    if (step === 1) return call("read_page");
    if (step === 2) return call("fill", { ref: findRef(text, 'textbox "Colour"'), value: /teal/.exec(text)[0] });
    if (step === 3) return call("click", { ref: findRef(text, 'button "Order"') });
    return call("done", { message: /Order \d+/.exec(news)[0] });
  });
  const parent = await startFakeModel("anthropic", ({ step, news }) => {
    if (step === 0) return call("browse", { task: "Order a mug", start_url: site.url });
    const { id, safe_point_id, result } = JSON.parse(news);
    return result
      ? call("done", { message: result.message })
      : call("answer", { id, safe_point_id, values: { answer: "teal" } });
  });
  const service = await startService({ settings: browsing.settings, pooled: true });
  const env = { ...parent.settings, BELAY_URL: service.url, BELAY_API_KEY: service.key };
  const child = spawn(process.execPath, ["examples/parent-agent/main.ts", "Get me a teal mug"], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill();
    await Promise.all([service, site, browsing, parent].map((server) => server.stop()));
  });

  const lines = [];
  for await (const line of createInterface(child.stdout)) {
    lines.push(line);
    if (!line.startsWith("Please open ")) continue;
    expect(site.writes()).toEqual([]);
    await service.api("POST", line.split(" ")[2], { answer: { approved: true } }, { key: null });
  }
  expect([lines.at(-1), await exited]).toEqual(["Order 1001", [0, null]]);
  expect(lines.filter((line) => line.startsWith("Please open "))).toHaveLength(1);
  expect(site.writes().map(({ body }) => body)).toEqual(["colour=teal"]);
});
