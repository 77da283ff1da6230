import { serveOnLoopback } from "../../src/cli/local/loopback.ts";

export const SUBRESOURCES = 200;

const PIXEL = Buffer.from("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7", "base64");
const CITIES = ["Lisbon", "Nairobi", "Osaka", "Quito", "Tartu"];
const COUNTER = `<button onclick="count.textContent = 'Count ' + ++clicks">Add one</button>
  <p id="count">Count 0</p><script>let clicks = 0</script>`;

const STEPS = `<label>Note <input></label><button onclick="count.textContent = 'Count ' + ++clicks">Add one</button>
  <button onclick="fetch('/order/' + ++orders, { method: 'POST' }).then(() => (said.textContent = 'Ordered ' + orders))">Order</button>
  <p id="count">Count 0</p><p id="said"></p><a href="/next">Next page</a><script>let [clicks, orders] = [0, 0]</script>`;

const repeat = (count: number, write: (number: number) => string) =>
  Array.from({ length: count }, (_, at) => write(at + 1)).join("\n");

export const nameRow = (number: number) => `INV-${String(number).padStart(5, "0")}`;

function writeTable(rows: number): string {
  const row = (number: number) =>
    `<tr><td>${nameRow(number)}<td>Customer ${number}<td>${CITIES[number % 5]}<td>$${(number * 37) % 1000}.00<td><a href="/open/${number}">Open</a>`;
  return `<table><tr><th>Invoice<th>Customer<th>City<th>Amount<th>Action${repeat(rows, row)}</table>`;
}

/** Four images to each script or style sheet. */
function writeSubresource(number: number): string {
  if (number % 10 === 0) return `<script defer src="/asset/${number}.js"></script>`;
  if (number % 10 === 5) return `<link rel="stylesheet" href="/asset/${number}.css">`;
  return `<img src="/asset/${number}.gif" alt="">`;
}

const PAGES: Record<string, () => string> = {
  "/counter": () => COUNTER + writeTable(10),
  "/counter-and-table": () => COUNTER + writeTable(200),
  "/steps": () => STEPS + writeTable(10),
  "/next": () => `<p>Arrived</p>${writeTable(10)}`,
  "/table/2000": () => writeTable(2000),
  "/table/20000": () => writeTable(20_000),
  "/assets": () => repeat(SUBRESOURCES, writeSubresource),
};

const ASSETS = { js: ["text/javascript", "0"], css: ["text/css", "p{}"], gif: ["image/gif", PIXEL] };

/** The pages that every tool is measured on. Nothing may be cached, so each load asks for everything. */
export async function startPages() {
  const served = { assets: 0 };
  const site = await serveOnLoopback((request) => {
    const { pathname } = new URL(request.url);
    const asset = pathname.startsWith("/asset/") && ASSETS[pathname.split(".")[1]];
    const page = PAGES[pathname]?.();
    if (!asset && !page) return new Response(null, { status: 204 });
    if (asset) served.assets += 1;
    const [type, body] = asset || ["text/html", `<!doctype html><title>Bench</title><h1>Invoices</h1>${page}`];
    return new Response(body, { headers: { "content-type": type, "cache-control": "no-store" } });
  });
  return { ...site, served };
}
