import { randomInt, randomUUID } from "node:crypto";
import { type Context, Hono } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { html } from "hono/html";
import { serveOnLoopback } from "../local/loopback.ts";

const PRODUCTS = [
  { id: "blue-mug", name: "Blue mug", price: 12 },
  { id: "red-mug", name: "Red mug", price: 12 },
  { id: "teapot", name: "Teapot", price: 34 },
];

interface Line {
  id: string;
  name: string;
  quantity: number;
  price: number;
}

interface Order {
  number: number;
  line: Line;
  address: string;
}

interface ShopHooks {
  /** Stands for the text message that a real shop would send. Without it, guests may order. */
  onCode?(code: string): void;
  /** The order has been taken, and the reply waits for this. */
  onOrder(): Promise<void> | void;
}

type Markup = ReturnType<typeof html>;

function page(c: Context, title: string, body: Markup) {
  return c.html(html`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>${title} · Mug Shop</title>
<style>
  body { font: 18px/1.5 system-ui, sans-serif; max-width: 36rem; margin: 2rem auto; padding: 0 1rem; color: #1c2733 }
  nav { display: flex; gap: 1.5rem; padding-bottom: 1rem; border-bottom: 1px solid #ccd5df } nav b { margin-right: auto }
  a { color: #1558b0 } label { display: block; margin: 1rem 0 } [role=alert] { color: #b3261e }
  input { display: block; box-sizing: border-box; width: 100%; padding: .5rem; font: inherit }
  button { padding: .6rem 1.4rem; border: 0; border-radius: .4rem; font: inherit; color: white; background: #1558b0 }
</style>
<nav><b>Mug Shop</b><a href="/">Products</a><a href="/orders">Orders</a></nav>
<main><h1>${title}</h1>${body}</main></html>`);
}

function readLine({ product, quantity }: Record<string, unknown>): Line | undefined {
  const found = PRODUCTS.find(({ id }) => id === product);
  return found && /^[1-9]\d?$/.test(String(quantity)) ? { ...found, quantity: Number(quantity) } : undefined;
}

export const describeLine = ({ quantity, name }: Line) => `${quantity} × ${name}`;
const showLine = (line: Line) => html`<p>Total for ${describeLine(line)}: $${line.quantity * line.price}</p>`;

/** A password and then a one-time code, in front of every other page. */
function createLogin(account: { email: string; password: string }, hooks: ShopHooks): Hono {
  const codes = new Map<string, string>();
  const visitors = new Set<string>();
  const alert = (c: Context, text: string) => (c.req.query("wrong") ? html`<p role="alert">${text}</p>` : "");
  return new Hono()
    .get("/login", (c) =>
      page(
        c,
        "Sign in",
        html`${alert(c, "Wrong email or password.")}<form method="post">
        <label>Email <input name="email" type="email" required></label>
        <label>Password <input name="password" type="password" required></label><button>Sign in</button></form>`,
      ),
    )
    .post("/login", async (c) => {
      const { email, password } = await c.req.parseBody();
      if (email !== account.email || password !== account.password) return c.redirect("/login?wrong=1", 303);
      const [visitor, code] = [randomUUID(), String(randomInt(100_000, 1_000_000))];
      codes.set(visitor, code);
      setCookie(c, "visitor", visitor, { httpOnly: true });
      hooks.onCode?.(code);
      return c.redirect("/verify", 303);
    })
    .get("/verify", (c) =>
      page(
        c,
        "Two-step verification",
        html`${alert(c, "Wrong code.")}<p>We have texted you a six-digit code.</p>
        <form method="post"><label>One-time code <input name="code" autocomplete="one-time-code" required></label><button>Verify</button></form>`,
      ),
    )
    .post("/verify", async (c) => {
      const visitor = getCookie(c, "visitor") ?? "";
      if (String((await c.req.parseBody()).code) !== codes.get(visitor)) return c.redirect("/verify?wrong=1", 303);
      visitors.add(visitor);
      return c.redirect("/", 303);
    })
    .use(async (c, next) => (visitors.has(getCookie(c, "visitor") ?? "") ? next() : c.redirect("/login", 303)));
}

/**
 * A small shop on loopback. It keeps no cart, so the order is its only write after the sign-in.
 * Like many real shops, it takes the same order twice if it is sent twice.
 */
export async function startShop(hooks: ShopHooks) {
  const account = { email: "demo@shop.example", password: randomUUID() };
  const orders: Order[] = [];
  const labels = { order: "Place order" };

  const app = new Hono()
    .route("/", hooks.onCode ? createLogin(account, hooks) : new Hono())
    .get("/", (c) => {
      const items = PRODUCTS.map(
        ({ id, name, price }) => html`<li><a href="/products/${id}">${name}</a> $${price}</li>`,
      );
      return page(c, "Products", html`<ul>${items}</ul>`);
    })
    .get("/products/:id", (c) => {
      const product = PRODUCTS.find(({ id }) => id === c.req.param("id"));
      if (!product) return c.notFound();
      return page(
        c,
        product.name,
        html`<p>$${product.price}</p><form action="/checkout"><input type="hidden" name="product" value="${product.id}">
        <label>Quantity <input name="quantity" type="number" min="1" max="99" value="1" required></label>
        <button>Go to checkout</button></form>`,
      );
    })
    .get("/checkout", (c) => {
      const line = readLine(c.req.query());
      if (!line) return c.redirect("/", 303);
      return page(
        c,
        "Checkout",
        html`${showLine(line)}<form method="post" action="/checkout">
        <input type="hidden" name="product" value="${line.id}"><input type="hidden" name="quantity" value="${line.quantity}">
        <label>Delivery address <input name="address" required></label><button>${labels.order}</button></form>`,
      );
    })
    .post("/checkout", async (c) => {
      const form = await c.req.parseBody();
      const line = readLine(form);
      if (!line) return c.notFound();
      orders.push({ number: 1001 + orders.length, line, address: String(form.address) });
      await hooks.onOrder();
      return c.redirect("/orders", 303);
    })
    .get("/orders", (c) => {
      const items = orders.map(
        ({ number, line, address }) =>
          html`<h2>Order ${number} is confirmed</h2>${showLine(line)}<p>To: ${address}</p>`,
      );
      return page(c, "Orders", orders.length > 0 ? html`${items}` : html`<p>You have no orders.</p>`);
    });
  return { ...(await serveOnLoopback(app.fetch)), account, orders, labels };
}
