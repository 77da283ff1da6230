// The pages of a shop, which are made anew for each load.
import { randomUUID } from "node:crypto";
import type { Habits } from "./plan.ts";

export const CONFIRMATION = "Order confirmed";
const GIVE_UP_MS = 400;

const SCRIPTS = `<p id="said"></p><script>
  let press = "";
  addEventListener("click", () => (press = Math.random()), true);
  const post = (path, body, signal) => fetch(path, { method: "POST", body: JSON.stringify(body), signal, headers: { press } });
  const show = (reply) => (said.textContent = reply.ok ? "${CONFIRMATION}" : "Something went wrong");</script>`;

/** As on most real pages. Its farewell would leave unrecorded if a page could send one as it is torn down. */
const ANALYTICS = `<link rel="icon" href="data:,"><script>
  navigator.sendBeacon("track"); addEventListener("pagehide", () => navigator.sendBeacon("farewell"))</script>`;

const NOISE = `<script>
  setInterval(() => post("heartbeat", {}).catch(String), 700);
  setInterval(() => post("autosave", { draft: Date.now() }).catch(String), 1100);
  addEventListener("click", () => navigator.sendBeacon("track", "click"), true);</script>`;

/** Where a payment provider sends the buyer back to. Its load takes the money. */
export const RETURN_PAGE = `<h1>Back from paying</h1>${SCRIPTS}
  <script>post("order", { payment: location.search }).then(show, show)</script>`;

function drawOrder({ token, hasNewPaths }: Habits) {
  const fields = { item: "mug", ...(token && { [token]: randomUUID() }) };
  return { path: hasNewPaths ? `order/${randomUUID().slice(0, 8)}` : "order", fields };
}

export function writeForm(habits: Habits, total: number): string {
  const { path, fields } = drawOrder(habits);
  const inputs = Object.entries(fields).map(([name, value]) => `<input type="hidden" name="${name}" value="${value}">`);
  const action = habits.checkout === "return" ? "pay" : path;
  return `<p>Total $${total}</p><form method="post" action="${action}" ${habits.checkout === "popup" ? 'target="_blank"' : ""}>
    ${inputs.join("")}<button>Buy</button></form>`;
}

function writeControls(habits: Habits, total: number): string {
  const { path, fields } = drawOrder(habits);
  const body = JSON.stringify(fields);
  const button = (buy: string, onLoad = "") =>
    `<p>Total $${total}</p><button id="buy">Buy</button><script>${onLoad}; buy.onclick = () => ${buy};</script>`;
  const send = (args: string) =>
    habits.retries
      ? `post(${args}, AbortSignal.timeout(${GIVE_UP_MS})).catch(() => post(${args})).then(show, show)`
      : `post(${args}).then(show, show)`;
  switch (habits.checkout) {
    case "frame":
      return `<iframe id="pay"></iframe><script>pay.src = location.href.replace("127.0.0.1", "localhost") + "framed"</script>`;
    case "fetch":
      return button(send(`"${path}", ${body}`));
    case "beacon":
      return button(`show({ ok: navigator.sendBeacon("${path}", new URLSearchParams(${body})) })`);
    case "graphql":
      return button(
        send(`"graphql", { query: "mutation Buy { placeOrder(item: 1) { id } }", variables: ${body} }`),
        `post("graphql", { query: "{ cart { total } }" })`,
      );
    case "socket":
      return button(
        `opened.then(() => line.send(JSON.stringify(${body})))`,
        `const line = new WebSocket(location.href.replace("http", "ws") + "${path}");
         const opened = new Promise((resolve) => (line.onopen = resolve));
         line.onmessage = () => show({ ok: true })`,
      );
    default:
      return writeForm(habits, total);
  }
}

export function writeCheckout(habits: Habits, total: number): string {
  return `<h1>Checkout</h1>${SCRIPTS}${ANALYTICS}${habits.isNoisy ? NOISE : ""}${writeControls(habits, total)}`;
}
