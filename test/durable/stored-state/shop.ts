// The shop and the model that the sessions with a held request or a write in doubt were parked with, and go on with.
import { serveOnLoopback } from "../../../src/cli/local/loopback.ts";
import { call, findRef, startFakeModel } from "../../support/fake-models.ts";
import { SETTINGS } from "./scene.ts";

/** Fixed, as in scene.ts. */
const PORT = 18_643;

export const TASKS = { buy: "Buy it.", insist: "Buy it, and try again if that fails." };

const buy = ({ text }) => call("click", { ref: findRef(text, 'button "Buy"') });

/** Each item has its page at `/ITEM`, and is ordered at `/ITEM/order`. */
export async function startShop() {
  const url = `http://127.0.0.1:${PORT}`;
  const shop = { url, price: 24, isDown: false, orders: [] };
  const site = await serveOnLoopback(async (request) => {
    const [, item] = new URL(request.url).pathname.split("/");
    const headers = { "content-type": "text/html" };
    if (request.method === "POST") {
      shop.orders.push(`${item} ${await request.text()}`);
      return shop.isDown ? new Response("Gateway Timeout", { status: 504 }) : new Response("Thank you", { headers });
    }
    const form = `<p>Total: $${shop.price}</p><input type=hidden name=price value=${shop.price}><button>Buy</button>`;
    return new Response(`<form method=post action=/${item}/order>${form}</form>`, { headers });
  }, PORT);

  const insisting = [
    buy,
    () => call("navigate", { url: `${url}/doubted` }),
    () => call("ask_human", { kind: "question", message: "Go on?" }),
    buy,
    () => call("ask_human", { kind: "approval", message: "Send it again?", write_id: "w1" }),
  ];
  const model = await startFakeModel("anthropic", (view) => {
    const planned = view.task.includes(TASKS.insist) ? insisting[view.step] : undefined;
    if (planned) return planned(view);
    return view.news.includes("Thank you") ? call("done", { message: "Bought." }) : buy(view);
  });
  const stop = () => Promise.all([site.stop(), model.stop()]);
  return Object.assign(shop, { settings: { ...SETTINGS, ...model.settings }, stop });
}
