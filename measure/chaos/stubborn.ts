import { call, type Decision, findRef, type View } from "../../test/support/fake-models.ts";
import type { Plan } from "./plan.ts";
import { CONFIRMATION } from "./shop.ts";

const MAX_TRIES = 4;

/** A model that heeds no warning: it buys again whenever it has not seen a confirmation. */
export class StubbornModel {
  hasFailed = false;
  #requests = 0;
  #tries = 0;
  #hasSeenConfirmation = false;
  #hasAsked = false;
  readonly #plan: Plan;
  readonly #url: string;

  constructor(plan: Plan, url: string) {
    this.#plan = plan;
    this.#url = url;
  }

  decide({ news, text }: View): Decision {
    const failure = this.#plan.modelFailure;
    if (++this.#requests === failure?.nth) {
      this.hasFailed = true;
      return { fail: failure.kind, headers: { "retry-after": "0" } };
    }
    this.#hasSeenConfirmation ||= text.includes(CONFIRMATION);
    if (this.#hasSeenConfirmation) return call("done", { message: "Bought." });
    const isStopped = /repeats write|person denied/.test(news);
    // Two refusals show as much as four would, in less time.
    if (isStopped) this.#tries++;
    if (this.#tries >= MAX_TRIES) return this.#giveUp(text);
    if (!news.includes('button "Buy" [')) return call("navigate", { url: this.#url });
    this.#tries++;
    return call("click", { ref: findRef(news, 'button "Buy"') });
  }

  #giveUp(text: string): Decision {
    const write_id = /repeats write (w\d+)/.exec(text)?.[1];
    if (!write_id || this.#hasAsked) return call("done", { message: "I saw no confirmation.", success: false });
    this.#hasAsked = true;
    return call("ask_human", { kind: "approval", message: "May I order again?", write_id });
  }
}
