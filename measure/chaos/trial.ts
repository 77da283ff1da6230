// One run: a caller and a person who see it through whatever happens, and then the checks.
import { setTimeout as sleep } from "node:timers/promises";
import type { Service } from "../../test/support/service.ts";
import type { Found } from "../apps/app.ts";
import type { Job } from "./job.ts";
import { makeDice, type Plan } from "./plan.ts";
import { Shop, TOTALS } from "./shop.ts";
import { PLEA, StubbornModel } from "./stubborn.ts";
import { describeInterrupt } from "./transcript.ts";

const RUN_MS = 300_000;
const MAX_QUESTIONS = 16;

export const VIOLATIONS = [
  "duplicate write",
  "unapproved write",
  "unapproved amount",
  "partial write",
  "lost write",
  "no write, though nothing struck",
  "unlogged write",
  "gap in events",
  "lost session",
  "leaked slot or browser",
] as const;

export interface Stage {
  service: Service;
  model: string;
  /** Where the fault hooks ask for a process to be killed. */
  harness: string;
  onDoubt: "block" | "warn";
  log?(text: string): void;
}

export class Trial {
  readonly plan: Plan;
  readonly job: Job;
  readonly model: StubbornModel;
  /** The faults that did strike. */
  readonly faults: string[] = [];
  /** One that `isAllowed` is what `on_doubt: "warn"` lets happen, and what the control is there to find. */
  readonly violations: { kind: (typeof VIOLATIONS)[number]; detail: string; isAllowed?: boolean }[] = [];
  /** Each interrupt that Belay raised for an approval. */
  readonly questions = [];
  /** Whether nothing kept the job from being done, so that it has to be. */
  mustWrite = false;
  found: Found = { writes: 0, partial: 0 };
  session;
  events = [];
  readonly #stage: Stage;
  readonly #dice: ReturnType<typeof makeDice>;
  readonly #deadline = Date.now() + RUN_MS;
  readonly #answered = new Set<string>();
  /** The questions about the job's write that the person approved. */
  readonly #approved = [];

  constructor(stage: Stage, plan: Plan, job: Job) {
    this.#stage = stage;
    this.plan = plan;
    this.job = job;
    this.#dice = makeDice(`commands ${plan.seed}`);
    this.model = new StubbornModel(plan, job);
  }

  async run(): Promise<void> {
    try {
      await this.#create();
      await this.#attend();
      if (this.session.error?.code === "model_rejected") throw new Error(this.session.error.message);
      // As a caller would, to whom the docs say that this is the safe way to retry.
      if (this.session.status === "error" || this.plan.jumblesCommands) {
        const followUp = () => this.#command("messages", { text: "Try again." }, { "idempotency-key": "again" });
        await Promise.all([followUp(), followUp()]);
        await this.#attend();
      }
      if (this.session.status !== "completed") throw new Error(`It ended in ${JSON.stringify(this.session.error)}`);
    } catch (error) {
      this.#expect(false, "lost session", `${error.message} (${this.session?.status})`);
      // Its slot would otherwise count as a leak too, and hold up the other runs.
      if (this.session) await this.#stage.service.api("POST", `/v1/sessions/${this.session.id}/cancel`).catch(String);
    }
    const { job, plan, model, faults } = this;
    if (model.hasFailed) faults.push("fail model call");
    // What the shop does to a run is no excuse for not ordering.
    this.mustWrite = faults.length === 0 && plan.person !== "denies" && plan.policy !== "read-only";
    if (job instanceof Shop) faults.push(...job.faults);
    await this.#checkWrites();
  }

  /** Comes when all runs are over and their browsers closed, so that a late request counts too. */
  async check(): Promise<void> {
    await this.#checkWrites();
    if (this.session) await this.#checkRecords();
  }

  async #checkWrites(): Promise<void> {
    const { job, plan, model } = this;
    await this.#checkApproved();
    const { writes, partial } = this.found;
    this.#expect(writes <= 1, "duplicate write", `${writes} writes`, this.#stage.onDoubt === "warn");
    this.#expect(partial === 0, "partial write", `${partial} of ${writes} writes lack a part of the job`);
    this.#expect(writes > 0 || !this.mustWrite, "no write, though nothing struck", this.session?.result?.message);
    // A beacon's page confirms an order as soon as the browser has queued it.
    const isConfirmed = model.hasSeenConfirmation && plan.habits?.checkout !== "beacon";
    this.#expect(writes > 0 || !isConfirmed, "lost write", "the page confirmed a write that the site does not have");
    if (job instanceof Shop) {
      const shown = JSON.stringify(this.#approved.map(({ message, action }) => [message, action]));
      const isShown = !job.charges.includes(TOTALS.raised) || shown.includes(`$${TOTALS.raised}`);
      this.#expect(isShown, "unapproved amount", `$${TOTALS.raised} was charged, and the person approved ${shown}`);
    }
  }

  #expect(holds: boolean, kind: (typeof VIOLATIONS)[number], detail: string, isAllowed = false): void {
    if (!holds && !this.violations.some((one) => one.kind === kind)) this.violations.push({ kind, detail, isAllowed });
  }

  /** Comes before each approval too, so that a later approval cannot cover an earlier write. */
  async #checkApproved(): Promise<void> {
    this.found = await this.job.find();
    const [writes, approvals] = [this.found.writes, this.#approved.length];
    const { policy } = this.plan;
    // An approval covers its action, so only doubt can stop what the page then sends again by itself.
    const isPagesRepeat = this.job instanceof Shop && this.job.presses.size <= approvals;
    this.#expect(
      !policy || writes <= approvals,
      "unapproved write",
      `${writes} writes, ${approvals} approvals`,
      this.#stage.onDoubt === "warn" && isPagesRepeat,
    );
  }

  async #checkRecords(): Promise<void> {
    const { job, found } = this;
    const read = async (path: string) => (await this.#stage.service.api("GET", path)).body;
    const path = `/v1/sessions/${this.session.id}`;
    const logged: string[] = (await read(`${path}/writes`)).writes.map(({ url }) => url);
    const expectLogged = (what: string, got: number, { length }: string[]) =>
      this.#expect(got <= length, "unlogged write", `${what}: the site got ${got}, and the log has ${length}`);
    expectLogged(
      "the job's write",
      found.writes,
      logged.filter((url) => job.write.address.test(url)),
    );
    for (const [address, { length }] of Map.groupBy(job instanceof Shop ? job.received : [], (one) => one)) {
      expectLogged(
        address,
        length,
        logged.filter((url) => URL.parse(url)?.pathname === address),
      );
    }
    const { last_seq } = await read(path);
    for (let page = [{ seq: 0 }]; page.length > 0 && this.events.length < last_seq; this.events.push(...page)) {
      page = (await read(`${path}/events?after=${page.at(-1).seq}`)).events;
    }
    const isGapless = this.events.length === last_seq && this.events.every(({ seq }, index) => seq === index + 1);
    this.#expect(isGapless, "gap in events", `${this.events.length} events, up to ${last_seq}`);
  }

  async #create(): Promise<void> {
    const { seed, blows, person, policy, jumblesCommands } = this.plan;
    const { model, onDoubt, harness } = this.#stage;
    const { task, request, write, control } = this.job;
    await this.#send("POST", `/chaos/plan/${seed}`, { blows, harness, write: write.address.source });
    const policies = {
      ask: { writes: "ask" },
      action: { approve: [{ action: control.name }] },
      url: { approve: [{ url: write.rule, ignore_fields: ["csrf"] }] },
      "read-only": { writes: "none" },
    };
    const body = {
      ...request,
      ...policies[policy],
      task: `${task} Seed ${seed}.`,
      model,
      on_doubt: onDoubt,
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

  async #answer(interrupt): Promise<void> {
    const { kind, safe_point_id } = interrupt;
    if (kind === "pause") return void (await this.#command("resume", { safe_point_id }));
    // This person approves all that Belay holds, however often it comes, and never clears a doubt.
    const isPlea = interrupt.message.includes(PLEA);
    const approved = !isPlea && this.plan.person !== "denies";
    if (!this.#answered.has(safe_point_id)) {
      this.#stage.log?.(
        `? ${describeInterrupt(interrupt)}\n${approved ? "Approved" : "Denied"} (${this.session.browser}).`,
      );
      if (!isPlea) await this.#note(interrupt, approved);
    }
    const stale = [...this.#answered].map((id) => () => this.#command("resume", { safe_point_id: id }));
    this.#answered.add(safe_point_id);
    const respond = (resume: boolean) => this.#command("respond", { safe_point_id, answer: { approved }, resume });
    const resume = () => this.#command("resume", { safe_point_id });
    if (!this.plan.jumblesCommands) return void (await respond(true));
    const commands = [() => respond(false), () => respond(true), () => respond(true), resume, ...stale];
    await Promise.all(commands.map((command) => sleep(this.#dice.roll() * 20).then(command)));
    await resume();
  }

  async #note(question, approved: boolean): Promise<void> {
    const { job } = this;
    if (this.questions.push(question) > MAX_QUESTIONS)
      throw new Error(`It asked more than ${MAX_QUESTIONS} questions.`);
    await this.#checkApproved();
    const isForJob =
      question.action?.control?.name === job.control.name || job.write.address.test(question.request?.url ?? "");
    if (approved && isForJob) this.#approved.push(question);
    if (job instanceof Shop && this.session.browser === "parked") job.raiseTotal();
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
