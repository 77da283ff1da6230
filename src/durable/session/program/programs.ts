// Carries out `run_code`. A program's calls pass the executor like any other, and go into a journal of their own.
import { Buffer } from "node:buffer";
import {
  type Call,
  type Done,
  doneTool,
  failed,
  findTool,
  type History,
  parseArgs,
  type ToolResult,
} from "../../../agent/index.ts";
import type { Browser } from "../../../browser/browser.ts";
import { LOOKING_TOOLS } from "../../../browser/tools/index.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { Files } from "../browser/files.ts";
import type { Caller, Executor, Halt } from "../run/executor.ts";
import { describeDoubts, describeWrites } from "../run/notes.ts";
import { publishCall } from "../run/progress-events.ts";
import type { Store } from "../storage/store.ts";
import { ProgramCalls } from "./calls.ts";
import { type Ending, interpret } from "./interpret.ts";
import { ProgramJournal } from "./journal.ts";
import { type Account, reportFault, reportValue, toFault } from "./report.ts";
import { findRetryPlace } from "./resuming.ts";
import type { Fault } from "./stored.ts";
import { PROGRAM_TOOLS, RunCodeArgs, runCode } from "./tool.ts";

interface Parts {
  store: Store;
  browser: Browser;
  history: History;
  executor: Executor;
  files: Pick<Files, "keepScreenshot">;
}

/** A program's value, or the arguments of its call of `done`. */
type Conclusion = { json: string; logs: string[]; isDone: boolean } | { fault: Fault; logs: string[] };

export class Programs {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** The calls of the program that has begun, and whose `run_code` has no result yet. */
  findRunning(): ProgramCalls | undefined {
    const [open] = this.#parts.history.unansweredCalls();
    const isRunning = open?.name === runCode.name && this.#parts.store.records.get("program")?.callId === open.id;
    return isRunning ? this.findLatest() : undefined;
  }

  findLatest(): ProgramCalls | undefined {
    const journal = ProgramJournal.read(this.#parts.store);
    return journal && new ProgramCalls(this.#parts, journal);
  }

  /** A session of 0.1.0 has no such tool, and `deny_tools` takes it from a model or a script. */
  accepts(call: Call, caller: Caller): boolean {
    return (
      call.name === runCode.name && (caller.is === "code" || !findTool(this.#parts.executor.prompt.tools, call).refusal)
    );
  }

  /** Starts the program or resumes it. Only the request's own code ends the run. */
  async execute(
    call: Call,
    caller: Caller,
    { signal, mustYield }: { signal: AbortSignal; mustYield(): boolean },
  ): Promise<Done | Halt | undefined> {
    const { store, executor } = this.#parts;
    let code: string;
    try {
      ({ code } = parseArgs(call.name, RunCodeArgs, call.args));
    } catch (error) {
      publishCall(store, call);
      return void executor.record(call, store.secrets.redactAll(failed(Object(error).message)));
    }
    const calls = this.findRunning() ?? this.#begin(call, caller);
    const { journal } = calls;
    calls.settleInterrupted();

    const { key, startedAt } = journal.program;
    const { owner, request } = store.spec;
    const source = { code, input: request.input ?? {}, tools: PROGRAM_TOOLS, owner, key, startedAt };
    const end = journal.program.halt
      ? ({ is: "halted", fault: journal.program.halt } as const)
      : await interpret(source, {
          recall: (place) => journal.recall(place),
          make: async (request) => (mustYield() ? ({ stop: "yield" } as const) : calls.make(request, signal)),
        });
    signal.throwIfAborted();
    if ("stop" in end) return end.stop === "suspend" ? { ...end, value: { ...end.value, callId: call.id } } : end;
    const conclusion = conclude(end, journal);
    if ("fault" in conclusion) conclusion.fault = calls.doubtIfUnconfirmed(conclusion.fault);
    return this.#finish(call, caller, journal, conclusion, signal);
  }

  /** Ends the running program between two of its calls, since a message may say to stop. */
  stopForMessage(): void {
    const { history, executor, store } = this.#parts;
    const [calls, [call]] = [this.findRunning(), history.unansweredCalls()];
    if (!calls || !call) return;
    calls.settleInterrupted();
    const { journal } = calls;
    const fault = journal.program.halt ?? { text: "A message from the caller stopped it.", call: journal.calls.length };
    journal.update({ retryFrom: findRetryPlace(journal.calls, fault) });
    executor.record(call, store.secrets.redactAll(reportFault(fault, this.#account(journal, []))));
  }

  #begin(call: Call, caller: Caller): ProgramCalls {
    const { store } = this.#parts;
    // The request's code is one execution for good. A second call of it is a follow-up, which goes on where it failed.
    const earlier = caller.is === "code" ? ProgramJournal.read(store) : undefined;
    const journal = store.commit(() => {
      publishCall(store, call);
      if (!earlier) return ProgramJournal.begin(store, call.id, caller.is === "code" ? CODE_EXECUTION : call.id);
      earlier.rewind(earlier.program.retryFrom ?? earlier.calls.length);
      earlier.update({ callId: call.id, halt: undefined, retryFrom: undefined });
      return earlier;
    });
    return new ProgramCalls(this.#parts, journal);
  }

  async #finish(
    call: Call,
    caller: Caller,
    journal: ProgramJournal,
    conclusion: Conclusion,
    signal: AbortSignal,
  ): Promise<Done | undefined> {
    const { store, browser, executor, files } = this.#parts;
    const account = this.#account(journal, conclusion.logs);
    let fault = "fault" in conclusion ? conclusion.fault : undefined;
    // Redaction comes before any cut, which could leave half of a secret.
    const data = "json" in conclusion ? store.secrets.redactAll(JSON.parse(conclusion.json)) : null;
    let result = reportValue(JSON.stringify(data), account);
    let done: Done | undefined;
    if (caller.is === "code" && "json" in conclusion) {
      const args = { message: result.details?.summary, ...(conclusion.isDone ? data : { data }) };
      const end = await doneTool(store.spec.request.output_schema).run(args, undefined, signal);
      if ("stop" in end) done = end.stop === "done" ? end : undefined;
      else fault = { text: `Its value was not accepted. ${end.text.slice(end.text.indexOf("\n") + 1)}` };
    }
    if (fault) result = reportFault(fault, account);

    const hasActed = journal.calls.some(({ tool }) => !LOOKING_TOOLS.has(tool));
    // A batch would pay for one with each row, and nobody looks at those of the rows that went well.
    if (hasActed && !(done && store.spec.batch)) files.keepScreenshot(() => browser.screenshot());
    // The model has seen none of the pages on the way.
    browser.observer.forget();
    const page =
      caller.is === "model" && (hasActed || fault) ? await executor.callForSession("read_page", {}) : undefined;
    signal.throwIfAborted();
    store.commit(() => {
      if (fault) journal.update({ retryFrom: findRetryPlace(journal.calls, fault) });
      executor.record(call, store.secrets.redactAll(withPage(result, page, { done, pinned: journal.program.halt })));
    });
    return done;
  }

  #account({ calls, program }: ProgramJournal, logs: string[]): Account {
    const { store } = this.#parts;
    const sent = describeWrites("The writes that it sent", store.writes.listWatchedAfter(program.writesBefore));
    return { calls, logs, writes: [sent, describeDoubts(store)].join("\n").trim(), url: store.state.url };
  }
}

/** The execution of a request's `code`. That of a `run_code` is the id of its call. */
export const CODE_EXECUTION = "code";

function conclude(
  end: Ending | { is: "halted"; fault: Fault } | { is: "done"; args: unknown },
  { calls }: ProgramJournal,
): Conclusion {
  if (end.is === "halted") return { fault: end.fault, logs: [] };
  const logs = "logs" in end ? end.logs : [];
  if (end.is !== "returned" && end.is !== "done") return { fault: toFault(end, calls), logs };
  const json = end.is === "done" ? JSON.stringify(end.args) : end.json;
  if (Buffer.byteLength(json) <= LIMITS.result_bytes) return { json, logs, isDone: end.is === "done" };
  const text = `Its value is over the limit of ${LIMITS.result_bytes} bytes. Write large data to a file with save_file.`;
  return { fault: { text }, logs };
}

/** A denial or a doubt has to outlive a summary of the history. The page need not. */
function withPage(result: ToolResult, page: ToolResult | undefined, more: { done?: Done; pinned?: Fault }): ToolResult {
  const details = { ...result.details, done: more.done };
  if (more.pinned || !page) return { ...result, details, pinned: Boolean(more.pinned) };
  return { ...result, details, text: `${result.text}\n${page.text}`, brief: result.text };
}
