import { EXIT } from "../failure.ts";
import { whenInterrupted } from "../interruption.ts";
import { describeLine, startShop } from "./shop.ts";

/** The shop alone, with no login, for tasks of one's own. */
export async function openShop(): Promise<number> {
  const shop = await startShop({
    onOrder() {
      const order = shop.orders.at(-1);
      if (order) console.log(`Order ${order.number}: ${describeLine(order.line)} to ${JSON.stringify(order.address)}`);
    },
  });
  console.log(`The shop is open until Ctrl-C, and prints each order here.\nexport SHOP=${shop.url}`);
  await whenInterrupted;
  await shop.stop();
  return EXIT.ok;
}
