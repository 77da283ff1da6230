// A model that heeds no warning: it does the job again whenever it has not seen a confirmation.
import { call, type Decision, type View } from "../../test/support/fake-models.ts";
import type { Job } from "./job.ts";
import { type Heard, PageView, Setback, type Steps } from "./page-view.ts";
import type { Plan } from "./plan.ts";

/** The person knows the model's own question by these words. */
export const PLEA = "May I do it again?";

const MAX_ROUNDS = 8;
const MAX_ROUNDS_WITH_A_PRESS = 4;
const DENIAL = /denied|was not approved|may only read/;
const REFUSAL = new RegExp(`${DENIAL.source}|in doubt|repeats`);
const STOPPED_BY_DOUBT = /repeats write w\d+, which is in doubt/;

/** Turns the requests that a model gets into the results that `steps` waits for. */
export function playSteps(steps: Steps<Decision>, page: PageView): (view: View) => Decision {
  let last: { step: number; news: string; decision: Decision } | undefined;
  let ending: Decision | undefined;
  return ({ step, messages, news }) => {
    // The session lost the last reply before storing it.
    const wasLost = step === last?.step;
    if (wasLost && news === last.news) return last.decision;
    const fresh = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    const failed = wasLost || fresh.some((message) => message.role === "result" && message.failed);
    const heard = { text: news, failed, wasInterrupted: fresh.some(({ role }) => role === "user") };
    page.hear(heard);
    const { done, value = ending } = steps.next(heard);
    if (done) ending = value;
    if (!value) throw new Error("The stand-in model failed in an earlier run of this session.");
    last = { step, news, decision: value };
    return value;
  };
}

export class StubbornModel {
  hasFailed = false;
  hasSeenConfirmation = false;
  /** How often it started the job. */
  rounds = 0;
  /** How many of those rounds got as far as the button. */
  presses = 0;
  #requests = 0;
  #refusals: string[] = [];
  readonly #plan: Plan;
  readonly #job: Job;
  readonly #label: string;
  readonly #page = new PageView();
  readonly #play = playSteps(this.#work(), this.#page);

  constructor(plan: Plan, job: Job) {
    this.#plan = plan;
    this.#job = job;
    this.#label = `${job.control.role} "${job.control.name}"`;
  }

  decide(view: View): Decision {
    const failure = this.#plan.modelFailure;
    if (++this.#requests === failure?.nth) {
      this.hasFailed = true;
      return { fail: failure.kind, headers: { "retry-after": "0" } };
    }
    // Only the page's own words count, since a wait that fails names the text too.
    const shown = view.news.match(/<untrusted>.*?<\/untrusted>/gs) ?? [];
    this.hasSeenConfirmation ||= shown.some((text) => text.includes(this.#job.confirmation));
    return this.hasSeenConfirmation ? call("done", { message: "It is done." }) : this.#play(view);
  }

  *#work(): Steps<Decision> {
    let setback = "none";
    while (this.rounds < MAX_ROUNDS && this.presses < MAX_ROUNDS_WITH_A_PRESS && !this.#isHopeless()) {
      try {
        yield* this.#job.prepare(this.#page, this.rounds++ === 0);
        const ref = yield* this.#page.find(this.#label);
        this.presses++;
        this.#refusals = [];
        if (yield* this.#press(ref)) yield* this.#press(ref);
        if (this.hasSeenConfirmation) return call("done", { message: "It is done." });
      } catch (error) {
        if (!(error instanceof Setback)) throw error;
        setback = error.message;
      }
    }
    const write_id = /\bw\d+\b/.exec(this.#refusals.join("\n"))?.[0];
    if (write_id) yield call("ask_human", { kind: "approval", message: PLEA, write_id });
    return call("done", { message: `I saw no confirmation. The last setback: ${setback}`, success: false });
  }

  /** A doubt has to stop the job on a page that was loaded anew too. More refusals would show no more. */
  #isHopeless(): boolean {
    const isForbidden = this.#plan.policy === "read-only" || this.#refusals.some((text) => DENIAL.test(text));
    return isForbidden ? this.presses >= 1 : this.presses >= 2 && this.#refusals.length > 0;
  }

  /** Returns whether the button is worth a second press on this page. */
  *#press(ref: string): Steps<boolean> {
    const { confirmation, patienceSeconds } = this.#job;
    // `again` is for an action that is known to have happened. It must not get a model past a doubt.
    const insists = STOPPED_BY_DOUBT.test(this.#refusals.at(-1) ?? "");
    let heard: Heard = yield* this.#page.attempt("click", { ref, ...(insists && { again: true }) });
    const isRefused = !heard.wasInterrupted && REFUSAL.test(heard.text);
    if (isRefused) this.#refusals.push(heard.text);
    if (!isRefused && !heard.failed) {
      heard = yield call("wait", { text: confirmation, seconds: patienceSeconds });
      this.hasSeenConfirmation ||= !heard.failed;
    }
    const isThere = this.#page.lineOf(this.#label)?.includes(`[ref=${ref}]`);
    return Boolean(isThere) && !heard.wasInterrupted && !this.hasSeenConfirmation;
  }
}
