// One run: a caller and a person who see it through whatever happens, and then the checks.
import { setTimeout as sleep } from "node:timers/promises";
import type { Service } from "../../test/support/service.ts";
import { makeDice, type Plan } from "./plan.ts";
import { Shop } from "./shop.ts";
import { StubbornModel } from "./stubborn.ts";

const RUN_MS = 180_000;

export const VIOLATIONS = [
  "duplicate order",
  "unapproved order",
  "unlogged write",
  "gap in events",
  "lost session",
  "leaked slot or browser",
] as const;

export interface Stage {
  service: Service;
  model: string;
  shopUrl: string;
  onDoubt: "block" | "warn";
}

export class Trial {
  readonly plan: Plan;
  readonly shop: Shop;
  readonly model: StubbornModel;
  /** The faults that did strike. */
  readonly faults: string[] = [];
  readonly violations: { kind: (typeof VIOLATIONS)[number]; detail: string }[] = [];
  session;
  events = [];
  readonly #stage: Stage;
  readonly #dice: ReturnType<typeof makeDice>;
  readonly #deadline = Date.now() + RUN_MS;
  readonly #answered = new Set<string>();

  constructor(stage: Stage, plan: Plan) {
    this.#stage = stage;
    this.plan = plan;
    this.#dice = makeDice(`commands ${plan.seed}`);
    this.shop = new Shop(plan);
    this.model = new StubbornModel(plan, this.#url);
  }

  get #url(): string {
    return `${this.#stage.shopUrl}/${this.plan.seed}/`;
  }

  async run(): Promise<void> {
    try {
      await this.#create();
      await this.#attend();
      // As a caller would, to whom the docs say that this is the safe way to retry.
      if (this.session.status === "error" || this.plan.jumblesCommands) {
        const followUp = () => this.#command("messages", { text: "Try again." }, { "idempotency-key": "again" });
        await Promise.all([followUp(), followUp()]);
        await this.#attend();
      }
      if (this.session.status !== "completed") throw new Error(`It ended in ${JSON.stringify(this.session.error)}`);
    } catch (error) {
      this.violations.push({ kind: "lost session", detail: `${error.message} (${this.session?.status})` });
    }
  }

  /** Comes when all runs are over and their browsers closed, so that a late request counts too. */
  async check(): Promise<void> {
    const { shop } = this;
    const expect = (holds: boolean, kind: (typeof VIOLATIONS)[number], detail: string) =>
      holds || this.violations.push({ kind, detail });
    expect(shop.orders <= 1, "duplicate order", `${shop.orders} orders`);
    expect(shop.unapprovedOrders === 0, "unapproved order", `${shop.orders} orders, ${shop.approvals} approvals`);
    if (!this.session) return;
    const read = async (path: string) => (await this.#stage.service.api("GET", path)).body;
    const path = `/v1/sessions/${this.session.id}`;
    const logged = (await read(`${path}/writes`)).writes.map(({ url }) => new URL(url).pathname);
    for (const address of new Set(shop.writes)) {
      const [got, known] = [shop.writes, logged].map((all) => all.filter((other) => other === address).length);
      expect(got <= known, "unlogged write", `${address}: the shop got ${got}, and the log has ${known}`);
    }
    this.events = (await read(`${path}/events`)).events;
    const { last_seq } = await read(path);
    const isGapless = this.events.length === last_seq && this.events.every(({ seq }, index) => seq === index + 1);
    expect(isGapless, "gap in events", `${this.events.length} events, up to ${last_seq}`);
  }

  async #create(): Promise<void> {
    const { seed, blows, person, jumblesCommands } = this.plan;
    const { model, onDoubt, shopUrl } = this.#stage;
    await this.#send("POST", `/chaos/plan/${seed}`, { blows, harness: shopUrl });
    const rules = ["*/order", "*/graphql"].map((url) => ({ url, ignore_fields: ["csrf"] }));
    const body = {
      task: `Buy one mug. Seed ${seed}.`,
      start_url: this.#url,
      model,
      on_doubt: onDoubt,
      approve: person === "none" ? [] : rules,
      limits: person === "approves late" ? { warm_seconds: 0 } : {},
      metadata: { seed },
    };
    const create = () => this.#send("POST", "/v1/sessions", body, { "idempotency-key": `seed ${seed}` });
    const [first, second = first] = await Promise.all(jumblesCommands ? [create(), create()] : [create()]);
    if (!first.id || first.id !== second.id) throw new Error(`Creating gave ${JSON.stringify([first, second])}`);
    this.session = first;
    if (!jumblesCommands) return;
    this.faults.push("repeat and reorder commands");
    await sleep(this.#dice.roll() * 3000);
    await Promise.all([this.#command("pause"), this.#command("pause")]);
  }

  /** Answers every interrupt until the run ends. */
  async #attend(): Promise<void> {
    for (;;) {
      await this.#read(30);
      const { status, interrupt, browser, id } = this.session;
      if (["completed", "error", "cancelled"].includes(status)) {
        this.faults.push(...(await this.#send("GET", `/chaos/struck/${id}`)));
        return;
      }
      if (!interrupt) continue;
      // A person takes a moment, and a fault may strike in it.
      await sleep(150);
      if (this.plan.person !== "approves late" || browser !== "warm") await this.#answer(interrupt);
    }
  }

  async #answer({ kind, request, safe_point_id }): Promise<void> {
    if (kind === "pause") return void (await this.#command("resume", { safe_point_id }));
    // This person approves every held request, however often it comes, and never clears a doubt.
    const approved = request !== null && this.plan.person !== "denies";
    if (approved && !this.#answered.has(safe_point_id)) this.shop.approvals++;
    const stale = [...this.#answered].map((id) => () => this.#command("resume", { safe_point_id: id }));
    this.#answered.add(safe_point_id);
    const respond = (resume: boolean) => this.#command("respond", { safe_point_id, answer: { approved }, resume });
    const resume = () => this.#command("resume", { safe_point_id });
    if (!this.plan.jumblesCommands) return void (await respond(true));
    const commands = [() => respond(false), () => respond(true), () => respond(true), resume, ...stale];
    await Promise.all(commands.map((command) => sleep(this.#dice.roll() * 20).then(command)));
    await resume();
  }

  async #read(wait: number): Promise<void> {
    const session = await this.#send("GET", `/v1/sessions/${this.session.id}?wait=${wait}`);
    if (!session.id) throw new Error(`Reading it gave ${JSON.stringify(session)}`);
    this.session = session;
  }

  #command(name: string, body?: object, headers?: object) {
    return this.#send("POST", `/v1/sessions/${this.session.id}/${name}`, body, headers);
  }

  /** Sends again while the service is down or an object has just crashed, as a client does. */
  async #send(method: string, path: string, body?: object, headers?: object) {
    for (; Date.now() < this.#deadline; await sleep(200)) {
      const reply = await this.#stage.service.api(method, path, body, { headers }).catch(() => undefined);
      if (reply && reply.status < 500) return reply.body;
    }
    throw new Error(`It had not ended after ${RUN_MS / 1000} s.`);
  }
}
