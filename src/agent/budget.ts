import { addUsage, NO_USAGE, type Usage } from "./entries.ts";
import { AgentError } from "./model.ts";

export interface Limits {
  maxSteps?: number | null;
  maxSeconds?: number | null;
  /** Input and output together, cached ones included. */
  maxTokens?: number | null;
  maxCostUsd?: number | null;
}

export interface Spent {
  steps: number;
  seconds: number;
  usage: Usage;
}

/** `setTimeout` fires at once for anything longer. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const GO_ON = "Raise the limit, or send a message to carry on from here.";

/** Counts what a run spends against its four limits. */
export class Budget {
  /** Aborts when the time is up. */
  readonly signal: AbortSignal;
  readonly #limits: Limits;
  readonly #timer: ReturnType<typeof setTimeout> | undefined;
  #steps: number;
  #usage: Usage;

  constructor(limits: Limits = {}, spent: Spent = { steps: 0, seconds: 0, usage: NO_USAGE }) {
    this.#limits = limits;
    this.#steps = spent.steps;
    this.#usage = spent.usage;
    const clock = new AbortController();
    this.signal = clock.signal;
    const timeUp = () =>
      clock.abort(new AgentError("max_seconds", `The run reached its limit of ${limits.maxSeconds} s. ${GO_ON}`));
    const leftMs = ((limits.maxSeconds ?? Infinity) - spent.seconds) * 1000;
    if (leftMs <= 0) timeUp();
    else if (leftMs <= LONGEST_TIMER_MS) this.#timer = setTimeout(timeUp, leftMs);
  }

  spend(steps: number, usage: Usage): void {
    this.#steps += steps;
    this.#usage = addUsage(this.#usage, usage);
  }

  /** Throws unless there is room for another model request. */
  check(): void {
    const { maxSteps, maxTokens, maxCostUsd } = this.#limits;
    const { inputTokens, outputTokens, costUsd } = this.#usage;
    const tokens = inputTokens + outputTokens;
    if (this.#steps >= (maxSteps ?? Infinity)) {
      throw new AgentError("max_steps", `The run reached its limit of ${maxSteps} steps. ${GO_ON}`);
    }
    if (tokens >= (maxTokens ?? Infinity)) {
      throw new AgentError("max_tokens", `The run used ${tokens} tokens, and its limit is ${maxTokens}. ${GO_ON}`);
    }
    if (maxCostUsd === undefined || maxCostUsd === null) return;
    if (costUsd === null) {
      throw new AgentError("max_cost_usd", "This model has no known price, so limit its tokens and not its cost.");
    }
    if (costUsd >= maxCostUsd) {
      const cost = costUsd.toFixed(4);
      throw new AgentError("max_cost_usd", `The run cost $${cost}, and its limit is $${maxCostUsd}. ${GO_ON}`);
    }
  }

  close(): void {
    clearTimeout(this.#timer);
  }
}
