// Makes the calls of one program, and journals what came of each.
import { failed } from "../../../agent/index.ts";
import { clip } from "../../../browser/clip.ts";
import { LOOKING_TOOLS } from "../../../browser/tools/index.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import { toScriptStep } from "../output/replay.ts";
import type { CallResult, Executor, Suspension } from "../run/executor.ts";
import { describeWrites } from "../run/notes.ts";
import { publishResult, showArgs } from "../run/progress-events.ts";
import { summarizeResult } from "../run/public-results.ts";
import type { Store } from "../storage/store.ts";
import type { Request } from "./interpret.ts";
import type { ProgramJournal } from "./journal.ts";
import { blameCall } from "./report.ts";
import { ENTERING_TOOLS, listLostCalls, needsNoPage } from "./resuming.ts";
import type { Fault, ProgramCall } from "./stored.ts";

const FAILURE_CHARS = 1500;

type Stop = Suspension | { is: "halted"; fault: Fault } | { is: "done"; args: unknown };

export class ProgramCalls {
  readonly journal: ProgramJournal;
  readonly #store: Store;
  readonly #executor: Executor;
  #valueBytes: number;

  constructor({ store, executor }: { store: Store; executor: Executor }, journal: ProgramJournal) {
    this.journal = journal;
    this.#store = store;
    this.#executor = executor;
    this.#valueBytes = journal.calls.reduce((sum, { result }) => sum + (result?.valueBytes ?? 0), 0);
  }

  async make({ tool, args, line, digest }: Request, signal: AbortSignal): Promise<Stop | undefined> {
    const { journal } = this;
    signal.throwIfAborted();
    if (tool === "done") return { is: "done", args };
    const obstacle = this.#findObstacle(tool, args);
    if (obstacle) return { is: "halted", fault: { text: obstacle, line, call: journal.calls.length } };

    // What goes into a file is the program's data, which events do not carry.
    const shown = showArgs(this.#store, tool === "save_file" ? { name: Object(args).name } : args);
    const call = journal.open({ tool, args: shown, line, digest });
    const caller = { is: "program", execution: journal.program.execution } as const;
    const end = await this.#executor.attempt({ id: "", name: tool, args }, caller, signal, shown);
    signal.throwIfAborted();
    if ("stop" in end) return end.stop === "suspend" ? end : undefined;
    this.#record(call, end, args);
    const { halt } = journal.program;
    return halt && { is: "halted", fault: halt };
  }

  /** A call that a crash cut off is made again if it sent nothing. */
  settleInterrupted(): void {
    const call = this.journal.openCall;
    if (!call) return;
    const sent = LOOKING_TOOLS.has(call.tool) ? [] : this.#store.writes.listWatchedAfter(call.writesBefore);
    const why = sent.length > 0 ? describeWrites("It is not made again, since it had sent", sent) : "It sent nothing.";
    this.takeAnswer({ ...failed(`This call was cut off, and has no result. ${why}`), redo: sent.length === 0 });
  }

  /** What came of an interrupt. Code cannot catch a failure here: a person said no, or a write may have left. */
  takeAnswer(result: CallResult): void {
    const { journal } = this;
    const call = journal.openCall;
    this.#store.commit(() => {
      if (!call) return this.halt(result.failed || result.halts ? (result.brief ?? result.text) : undefined);
      this.#record(call, { ...result, halts: result.failed ? !result.redo : result.halts }, call.args);
      if (result.failed && result.redo) journal.rewind(journal.calls.length - 1);
    });
  }

  /** Ends the program before its next call, for a reason that none of its calls gave. */
  halt(text: string | undefined): void {
    if (text && !this.journal.program.halt) this.journal.update({ halt: { text, call: this.journal.calls.length } });
  }

  /** Makes again what a restore has lost, such as a password that was filled in. Gives the reason if it cannot. */
  async mendPage(restore: { hasLosses: boolean; pressesAgain: boolean }): Promise<string | undefined> {
    const { calls, program } = this.journal;
    const latestWrite = this.#store.writes.latestWatched;
    for (const { tool, line, result } of listLostCalls(calls, { ...restore, latestWrite })) {
      const again = result?.repeat && (await this.#executor.repeat(result.repeat, program.execution));
      if (!again || again.failed || again.halts) return `it lacks what ${tool} did at line ${line}`;
    }
    return undefined;
  }

  #findObstacle(tool: string, args: unknown): string | undefined {
    const { calls, program } = this.journal;
    if (this.#store.spec.request.deny_tools.includes(tool)) return `${tool} is in this session's deny_tools.`;
    if (calls.length >= LIMITS.program_calls) return `It passed its limit of ${LIMITS.program_calls} calls.`;
    if (this.#valueBytes > LIMITS.program_journal_bytes) {
      return `The values of its calls passed their limit of ${LIMITS.program_journal_bytes} bytes in all.`;
    }
    if (!program.lostPage || needsNoPage(tool, args)) return undefined;
    return `${tool} was not called. The browser was replaced, and its page is not as the code left it: ${program.lostPage}.`;
  }

  /** One transaction holds the result, its event, its step for an exported script, and its safe point. */
  #record(call: ProgramCall, result: CallResult, args: unknown): void {
    const [store, journal] = [this.#store, this.journal];
    const { tool, number } = call;
    const { value, page, brief, text, halts } = result;
    const ok = !result.failed && !halts;
    const valueBytes = ok ? (JSON.stringify(value)?.length ?? 0) : 0;
    const isKept = !page || page.checkpoint !== undefined || LOOKING_TOOLS.has(tool);
    const step = toScriptStep({ id: "", name: tool, args }, result);
    store.commit((state) => {
      this.#executor.keep(result);
      // The steps of a program come in their order, and before the entry that will hold its result.
      if (step) store.records.put("script", state.entries - 1 / (number + 2), store.secrets.redactAll(step));
      const told = { text: clip(brief ?? text, FAILURE_CHARS), summary: summarizeResult(result) };
      const repeat = ENTERING_TOOLS.has(tool) || !isKept ? step : undefined;
      journal.answer(call, { at: Date.now(), ok, ...told, url: state.url, valueBytes, isKept, repeat }, value);
      publishResult(store, tool, { ...result, failed: !ok });
      if (halts) journal.update({ halt: blameCall(journal.calls, journal.calls.length - 1) });
      if (ok && tool === "navigate" && journal.program.lostPage) journal.update({ lostPage: undefined });
    });
    this.#valueBytes += valueBytes;
  }
}
