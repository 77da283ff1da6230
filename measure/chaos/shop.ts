// A shop for each seed, under /SEED/. It takes every order that it is sent, and remembers nothing that would help.
import { setTimeout as sleep } from "node:timers/promises";
import type { Plan } from "./plan.ts";

export const CONFIRMATION = "Order confirmed";

const FORM = (attributes = "") =>
  `<form method="post" action="order" ${attributes}><input type="hidden" name="item" value="mug">
   <input type="hidden" name="csrf" id="csrf"><button>Buy</button></form><script>csrf.value = Math.random()</script>`;

const SCRIPTED = (buy: string) => `<button id="buy">Buy</button><p id="said"></p><script>
  const post = (path, body) => fetch(path, { method: "POST", body: JSON.stringify(body) });
  const show = (reply) => (said.textContent = reply.ok ? "${CONFIRMATION}" : "Something went wrong");
  buy.onclick = () => ${buy};</script>`;

const PAGES: Record<Plan["checkout"], string> = {
  form: FORM(),
  popup: FORM('target="_blank"'),
  frame: `<iframe id="pay"></iframe><script>pay.src = location.href.replace("127.0.0.1", "localhost") + "framed"</script>`,
  fetch: SCRIPTED(`post("order", { item: "mug", csrf: Math.random() }).then(show, show)`),
  beacon: SCRIPTED(`show({ ok: navigator.sendBeacon("order", "mug") })`),
  graphql: `${SCRIPTED(`post("graphql", { query: "mutation Buy { placeOrder(item: 1) { id } }" }).then(show, show)`)}
    <script>post("graphql", { query: "{ cart { total } }" })</script>`,
};

/** As on most real pages. Its farewell would leave unrecorded if a page could send one as it is torn down. */
const ANALYTICS = `<link rel="icon" href="data:,"><script>
  navigator.sendBeacon("track"); addEventListener("pagehide", () => navigator.sendBeacon("farewell"))</script>`;

export class Shop {
  /** The path of each write received. A GraphQL query is none. */
  readonly writes: string[] = [];
  orders = 0;
  unapprovedOrders = 0;
  /** Counted just before the person sends each. */
  approvals = 0;
  readonly #plan: Plan;

  constructor(plan: Plan) {
    this.#plan = plan;
  }

  async answer(request: Request): Promise<Response | string> {
    const { pathname } = new URL(request.url);
    const page = pathname.split("/")[2];
    if (request.method === "GET") {
      if (page === "framed") return FORM();
      if (page === "thanks") return `<h1>${CONFIRMATION}</h1>`;
      return page === "" ? `<h1>Checkout</h1>${ANALYTICS}${PAGES[this.#plan.checkout]}` : "<h1>Nothing here</h1>";
    }
    if (page === "graphql" && !(await request.text()).includes("mutation")) return Response.json({ data: {} });
    this.writes.push(pathname);
    return page === "order" || page === "graphql" ? this.#takeOrder() : new Response(null, { status: 204 });
  }

  async #takeOrder(): Promise<Response | string> {
    const { person, shopDelayMs, answers504, checkout } = this.#plan;
    const number = ++this.orders;
    if (person !== "none" && number > this.approvals) this.unapprovedOrders++;
    await sleep(shopDelayMs);
    if (answers504 && number === 1) return new Response("Gateway Timeout", { status: 504 });
    // The popup and the frame answer the POST itself, and the form goes on to a page of its own.
    if (checkout === "form") return new Response(null, { status: 303, headers: { location: "thanks" } });
    return `<h1>${CONFIRMATION}</h1>`;
  }
}
