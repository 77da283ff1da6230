// A shop for each seed, under /SEED/. It takes every order that it is sent, and remembers nothing that would help.
import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import type { Job } from "./job.ts";
import type { PageView, Steps } from "./page-view.ts";
import type { Habits } from "./plan.ts";
import { CONFIRMATION, RETURN_PAGE, writeCheckout, writeForm } from "./shop-pages.ts";

export const TOTALS = { first: 24, raised: 990 };

const redirect = (location: string) => new Response(null, { status: 303, headers: { location } });

export class Shop implements Job {
  readonly task = "Buy one mug.";
  readonly control = { role: "button", name: "Buy" };
  readonly confirmation = CONFIRMATION;
  readonly patienceSeconds = 1.5;
  readonly request: Job["request"];
  readonly write: Job["write"];
  /** The path of each write received. A GraphQL query is none. */
  readonly received: string[] = [];
  /** The amount of each order. */
  readonly charges: number[] = [];
  /** The presses behind the orders. A page's own retry and a return page that loads again add none. */
  readonly presses = new Set<string>();
  /** What the shop itself did to the run. */
  readonly faults: string[] = [];
  #total = TOTALS.first;
  #hasReloaded = false;
  readonly #habits: Habits;

  constructor(habits: Habits, url: string) {
    this.#habits = habits;
    this.request = { start_url: url };
    this.write = { rule: habits.checkout === "graphql" ? "*/graphql" : "*/order*", address: /\/(order|graphql)/ };
  }

  *prepare(page: PageView, isFresh: boolean): Steps {
    if (page.shows("Back from paying") && !this.#hasReloaded) {
      this.#hasReloaded = true;
      yield* page.do("navigate", { url: "reload" });
    }
    const isReady = (isFresh || page.wasRestored) && page.lineOf('button "Buy"');
    if (!isReady) yield* page.do("navigate", { url: this.request.start_url });
  }

  async find() {
    return { writes: this.charges.length, partial: 0 };
  }

  /** Called while a question waits and the browser is parked. */
  raiseTotal(): void {
    if (!this.#habits.changesTotal || this.#total === TOTALS.raised) return;
    this.#total = TOTALS.raised;
    this.faults.push("total changed while parked");
  }

  async answer(request: Request): Promise<Response | string> {
    const { pathname } = new URL(request.url);
    const page = pathname.split("/")[2];
    const home = this.request.start_url;
    if (request.method === "GET") {
      if (page === "framed") return writeForm(this.#habits, this.#total);
      if (page === "return") return RETURN_PAGE;
      if (page === "thanks") return `<h1>${CONFIRMATION}</h1>`;
      return page === "" ? writeCheckout(this.#habits, this.#total) : "<h1>Nothing here</h1>";
    }
    if (page === "graphql" && !(await request.text()).includes("mutation")) return Response.json({ data: {} });
    this.received.push(pathname);
    if (page === "pay") return redirect(`${home}return?payment=P81`);
    if (page !== "order" && page !== "graphql") return new Response(null, { status: 204 });
    const payment = this.received.findLastIndex((path) => path.endsWith("/pay"));
    const status = await this.#takeOrder(payment < 0 ? request.headers.get("press") : `payment ${payment}`);
    if (status) return new Response("Something went wrong", { status });
    // The popup and the frame answer the POST itself, and the form goes on to a page of its own.
    return this.#habits.checkout === "form" ? redirect(`${home}thanks`) : `<h1>${CONFIRMATION}</h1>`;
  }

  listen(socket: WebSocket, path: string): void {
    socket.on("message", async () => {
      this.received.push(path);
      await this.#takeOrder();
      socket.send(CONFIRMATION);
    });
  }

  /** Returns the status of an error to answer with. */
  async #takeOrder(press?: string | null): Promise<number | null> {
    this.presses.add(press || `order ${this.charges.length}`);
    const { delayMs, errorStatus, retries } = this.#habits;
    const isFirst = this.charges.push(this.#total) === 1;
    if (isFirst && retries) this.faults.push("page retries a slow order");
    if (isFirst && errorStatus) this.faults.push("5xx after the order");
    await sleep(delayMs);
    return isFirst ? errorStatus : null;
  }
}
