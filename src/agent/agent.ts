import { doneTool } from "./done.ts";
import { addUsage, type Journal, NO_USAGE, type ToolResult, type Usage } from "./entries.ts";
import { History } from "./history.ts";
import type { Model } from "./model.ts";
import { createModel, resolveModelName } from "./models/index.ts";
import type { AgentEvent, Outcome, RunOptions } from "./options.ts";
import { runAgent } from "./run-agent.ts";
import { failed, type Tool } from "./tool.ts";

const DEFAULT_MAX_STEPS = 100;

export type AgentOptions<Context> = Pick<RunOptions<Context>, "mode" | "limits" | "historyTokens"> & {
  /** A name takes its key from the environment. Without one, the first provider with a key gives its default. */
  model?: Model | string;
  system?: string;
  /** `done` is added, unless one of these has that name. */
  tools?: readonly Tool<Context>[];
  /** JSON Schema for the `data` of `done`. */
  outputSchema?: object;
  /** Where the history is kept. Without one it lasts as long as the agent. */
  journal?: Journal;
} & (undefined extends Context ? { context?: Context } : { context: Context });

export type StreamEvent = AgentEvent | { type: "end"; outcome: Outcome };

/** A conversation with a model that has tools. Each run carries on from the one before. */
export class Agent<Context = undefined> {
  readonly #options: RunOptions<Context>;
  #usage = NO_USAGE;
  #isRunning = false;

  constructor(options: AgentOptions<Context>) {
    const { model, system = "", tools = [], context, outputSchema, journal, limits, ...rest } = options;
    const names = tools.map(({ name }) => name);
    const twice = names.find((name, index) => names.indexOf(name) !== index);
    if (twice) throw new Error(`Two tools are named ${twice}.`);
    const env = globalThis.process?.env ?? {};
    this.#options = {
      ...rest,
      model: typeof model === "object" ? model : createModel(resolveModelName(model, env), env),
      system,
      tools: names.includes("done") ? tools : [...tools, doneTool(outputSchema)],
      // AgentOptions lets it be left out only where Context allows undefined.
      context: context as Context,
      history: new History(journal),
      limits: { maxSteps: DEFAULT_MAX_STEPS, ...limits },
    };
  }

  /** Of all the runs of this object. */
  get usage(): Usage {
    return this.#usage;
  }

  /**
   * Runs to the end. After a tool has suspended the run, `text` is the answer that it waits for.
   * An abort of `signal` throws, and the agent can be run again.
   */
  async run(text: string, options: Pick<RunOptions<Context>, "signal" | "onEvent"> = {}): Promise<Outcome> {
    if (this.#isRunning) throw new Error("This agent is running already. Wait for it, or make another.");
    if (!text.trim()) throw new Error("The message is empty.");
    this.#isRunning = true;
    try {
      this.#tell(text);
      const onEvent = (event: AgentEvent) => {
        if (event.type === "reply") this.#usage = addUsage(this.#usage, event.entry.usage);
        if (event.type === "compacted") this.#usage = addUsage(this.#usage, event.usage);
        options.onEvent?.(event);
      };
      const outcome = await runAgent({ ...this.#options, signal: options.signal, onEvent });
      if (outcome.stop === "suspend") this.#answerCalls({ text: "Suspended. The next message holds the answer." });
      return outcome;
    } finally {
      this.#isRunning = false;
    }
  }

  /** Like `run`, as events. The last is `end`. Leaving the loop early stops the run. */
  async *stream(text: string, options: { signal?: AbortSignal } = {}): AsyncGenerator<StreamEvent> {
    const left = new AbortController();
    const signal = AbortSignal.any(options.signal ? [options.signal, left.signal] : [left.signal]);
    const queue: StreamEvent[] = [];
    let wake = () => {};
    const push = (event: StreamEvent) => {
      queue.push(event);
      wake();
    };
    const running = this.run(text, { signal, onEvent: push }).then((outcome) => push({ type: "end", outcome }));
    const settled = running.catch(() => {});
    try {
      for (;;) {
        if (queue.length === 0) await Promise.race([running, new Promise<void>((resolve) => (wake = resolve))]);
        for (const event of queue.splice(0)) {
          yield event;
          if (event.type === "end") return;
        }
      }
    } finally {
      left.abort();
      await settled;
    }
  }

  #tell(text: string): void {
    // A call that an abort or a crash left open is never run again.
    this.#answerCalls(failed("Interrupted. This call may or may not have taken effect."));
    this.#options.history.append({ kind: "user", text, pinned: true });
  }

  #answerCalls(first: ToolResult): void {
    const { history } = this.#options;
    for (const [index, call] of history.unansweredCalls().entries()) {
      history.answer(call, index === 0 ? first : failed("Not run: an earlier call stopped the run."));
    }
  }
}
