import { equal } from "node:assert/strict";
import { startSite } from "../../test/support/site.ts";
import { ask, click, done } from "../../test/support/steps.ts";
import { openHeapGauge } from "../bench/heap.ts";
import { time, withService } from "./rig.ts";

const PAGES = {
  "/": "<form method=post action=/order><button>Pay</button></form>",
  "POST /order": "<a href=/receipt>Receipt</a>",
  "/receipt": () => new Response("Paid", { headers: { "content-disposition": "attachment; filename=receipt.txt" } }),
};

/** Sessions in real Chromium, one after another. In turn they finish, ask, are cancelled while asking, and are cancelled at once. */
export async function loadInARow(sized) {
  const site = await startSite(PAGES);
  return withService({ inspect: true }, async (rig) => {
    async function runOne(kind: number): Promise<void> {
      const script = [
        click("Pay"),
        ...(kind === 0 ? [] : [ask("question", "?")]),
        click("Receipt", "link"),
        done("ok"),
      ];
      let session = await rig.start({ start_url: site.url, script }, kind === 3 ? "" : undefined);
      if (kind === 1) session = await rig.answer(session, { answer: "x" });
      if (kind >= 2) session = await rig.api("POST", `/v1/sessions/${session.id}/cancel`);
      equal(`${session.status} ${session.files.length}`, kind >= 2 ? "cancelled 0" : "completed 1");
      await rig.api("DELETE", `/v1/sessions/${session.id}`);
    }

    const gauge = await openHeapGauge(rig.service.inspectorUrl());
    const columns = [];
    let count = 0;
    for (const goal of [sized(30), sized(150), sized(300)]) {
      const added = goal - count;
      const ms = await time(async () => {
        for (; count < goal; count++) await runOne(count % 4);
      });
      await rig.requireIdle();
      equal(await rig.api("POST", "/load/objects", {}), 0, "an object is left in R2");
      columns.push({
        "Sessions in a row": count,
        "Time for one, ms": ms / added,
        "Browsers, slots and R2 objects left": 0,
        "Heap after a collection, MB": await gauge.readLiveMegabytes(),
        "Memory of workerd, MB": rig.megabytes(),
      });
    }
    gauge.close();
    return columns;
  }).finally(site.stop);
}
