// Makes the calls of one program, and journals what came of each.
import { failed } from "../../../agent/index.ts";
import { clip } from "../../../browser/clip.ts";
import { LOOKING_TOOLS } from "../../../browser/tools/index.ts";
import type { Write } from "../../../protocol/actions.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import { toScriptStep } from "../output/replay.ts";
import type { CallResult, Executor, Suspension } from "../run/executor.ts";
import { describeWrites } from "../run/notes.ts";
import { publishCall, publishResult, showArgs } from "../run/progress-events.ts";
import { summarizeResult } from "../run/public-results.ts";
import type { Asked, State } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { numberOf } from "../writes/rows.ts";
import type { Request } from "./interpret.ts";
import type { ProgramJournal } from "./journal.ts";
import { blameCall } from "./report.ts";
import { ENTERING_TOOLS, isReading, listLostCalls, needsNoPage } from "./resuming.ts";
import type { Fault, ProgramCall } from "./stored.ts";
import { PROGRAM_TOOLS } from "./tool.ts";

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
    const call = this.#store.commit(() => {
      publishCall(this.#store, { name: tool, args: shown });
      return journal.open({ tool, args: shown, line, digest });
    });
    const caller = { is: "program", execution: journal.program.execution } as const;
    const end = await this.#executor.attempt({ id: "", name: tool, args }, caller, signal);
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
    this.#answer(call, { ...failed(`This call was cut off, and has no result. ${why}`), redo: sent.length === 0 });
  }

  /** Takes what came of an interrupt, if there was one, and the writes on which a browser was lost. */
  catchUp(answer: CallResult | undefined, doubted: Write[]): void {
    const { journal } = this;
    if (answer && journal.openCall) this.#answer(journal.openCall, answer);
    else if (answer?.failed || answer?.halts) this.#halt(answer.brief ?? answer.text);

    // The writes of a call that was cut off are that call's to answer for.
    const limit = journal.openCall?.writesBefore ?? Infinity;
    const earlier = doubted.filter(({ id, action_id }) => action_id && numberOf(id) <= limit);
    if (earlier.length === 0 || this.#store.spec.request.on_doubt === "warn") return;
    this.#halt(describeWrites("The browser was lost before a page had shown what came of", earlier));
  }

  /** Makes again what a restore has lost, such as a password that was filled in, and notes what stays lost. */
  async noteRestore({ lost, report }: NonNullable<State["restored"]>, asked: Asked | undefined): Promise<void> {
    const { records, writes } = this.#store;
    const { calls, program } = this.journal;
    const shownBy = lost ? records.get("shown")?.actionId : undefined;
    const hasLosses = Boolean(report?.losses.length);
    const latestWrite = numberOf(writes.listWatchedAfter(program.writesBefore).at(-1)?.id ?? "w0");
    let lostPage =
      shownBy && writes.doubts().some(({ action_id }) => action_id === shownBy)
        ? `it no longer shows what came of action ${shownBy}, which is now in doubt`
        : undefined;
    for (const call of listLostCalls(calls, { hasLosses, latestWrite, pressesAgain: Boolean(asked?.grant) })) {
      const step = lostPage ? undefined : call.result?.repeat;
      const again = step && (await this.#executor.repeat(step, program.execution));
      if (!again || again.failed || again.halts) lostPage ??= `it lacks what ${call.tool} did at line ${call.line}`;
    }
    if (lostPage) this.journal.update({ lostPage });
    else if (shownBy) this.journal.update({ restoredAfter: shownBy });
  }

  /** A confirmation that a site shows only once is gone after a restore, so code that misses it proves nothing. */
  doubtIfUnconfirmed(fault: Fault): Fault {
    const { calls, program } = this.journal;
    const blamed = calls[fault.call ?? calls.length];
    if (!program.restoredAfter || (blamed && !isReading(blamed.tool))) return fault;
    this.#store.writes.doubtAction(program.restoredAfter);
    const text = `${fault.text}\nThe browser was replaced after action ${program.restoredAfter}, and may have lost its confirmation.`;
    return { ...fault, text };
  }

  /** Code cannot catch a failure that is given here: a person said no, or a write may have left. */
  #answer(call: ProgramCall, result: CallResult): void {
    const { journal } = this;
    this.#store.commit(() => {
      this.#record(call, { ...result, halts: result.failed ? !result.redo : result.halts }, call.args);
      if (result.failed && result.redo) journal.rewind(journal.calls.length - 1);
    });
  }

  #halt(text: string): void {
    if (!this.journal.program.halt) this.journal.update({ halt: { text, call: this.journal.calls.length } });
  }

  #findObstacle(tool: string, args: unknown): string | undefined {
    const { calls, program } = this.journal;
    if (!PROGRAM_TOOLS.includes(tool)) return `A program cannot call ${JSON.stringify(tool)}.`;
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
      if (ok && !isReading(tool) && journal.program.restoredAfter) journal.update({ restoredAfter: undefined });
      if (ok && tool === "navigate" && journal.program.lostPage) journal.update({ lostPage: undefined });
    });
    this.#valueBytes += valueBytes;
  }
}
