import { expect, it } from "vitest";
import { useRig } from "../../support/rig.ts";
import { batchCalls } from "./support.ts";

const shop = { isClosed: false, hangs: false, hung: Promise.withResolvers<void>() };
const FORM = "<form method=post action=/order><label>Item <input name=item></label><button>Order</button></form>";
const rig = useRig({
  pages: {
    "/": FORM,
    "POST /order"() {
      if (!shop.hangs) return "Ordered";
      shop.hung.resolve();
      return new Promise(() => {});
    },
    "/receipt": () => (shop.isClosed ? "Back soon" : "<h1>Receipt</h1>"),
  },
});
const { routine, start, wait, send, rows, answer } = batchCalls(rig);

const ORDER = `
  await fill({ on: { role: "textbox", name: "Item" }, value: input.item });
  await click({ on: { role: "button", name: "Order" } });`;
const ordering = (...items: string[]) => items.map((item) => ({ item }));
const countOrders = (item: string) => rig.site.writes().filter(({ body }) => body === `item=${item}`).length;

it("asks once for a whole batch after an approval with always, and again in the next batch", async () => {
  const name = await routine({ start_url: rig.site.url, code: ORDER, writes: "ask" });
  const batch = await start({ routine: name, inputs: ordering("nail", "bolt") });
  await answer((await rows(batch))[0], { approved: true, always: true });
  expect(await wait(batch)).toMatchObject({ status: "completed", counts: { completed: 2 } });
  const next = await start({ routine: name, inputs: ordering("nut") });
  expect(next.counts.waiting_human).toBe(1);
  await send(next, "cancel");
  expect(["nail", "bolt", "nut"].map(countOrders)).toEqual([1, 1, 0]);
});

it("retries a row from the call that failed, and never a row whose order is in doubt", async () => {
  const code = `${ORDER} await navigate({ url: "${rig.site.url}/receipt" }); return text({ on: { role: "heading" } });`;
  const name = await routine({ start_url: rig.site.url, code });
  shop.isClosed = true;
  const batch = await start({ routine: name, inputs: ordering("saw") });
  expect(batch.counts.failed).toBe(1);
  shop.isClosed = false;
  expect((await send(batch, "retry")).counts).toMatchObject({ completed: 1, failed: 0 });
  expect((await rows(batch))[0].result.data).toBe("Receipt");

  shop.hangs = true;
  const doubtful = await start({ routine: name, inputs: ordering("axe", "file") }, "");
  await shop.hung.promise;
  shop.hangs = false;
  await rig.service.restart();
  expect((await wait(doubtful)).counts).toMatchObject({ completed: 1, failed: 1 });
  expect((await send(doubtful, "retry")).counts).toMatchObject({ completed: 1, failed: 1 });
  const [{ error }] = await rows(doubtful);
  expect(error).toEqual({ code: "in_doubt", message: expect.stringContaining("The row was not retried") });
  expect(["saw", "axe", "file"].map(countOrders)).toEqual([1, 1, 1]);
});
