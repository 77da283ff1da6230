// Every call passes through here, whoever makes it: this is where results are redacted, held requests become
// questions, and a result is committed together with its safe point.

import {
  type Call,
  type Done,
  doneTool,
  failed,
  findTool,
  type History,
  skipCalls,
  type Tool,
  type ToolResult,
} from "../../../agent/index.ts";
import type { Press } from "../../../browser/actions/action.ts";
import type { Browser } from "../../../browser/browser.ts";
import { type Checkpoint, takeCheckpoint } from "../../../browser/checkpoint/index.ts";
import type { Observation } from "../../../browser/reading/observation.ts";
import { renderObservation, summarizeObservation } from "../../../browser/reading/render.ts";
import type { BrowserTool } from "../../../browser/tools/define.ts";
import { browserTools, LOOKING_TOOLS } from "../../../browser/tools/index.ts";
import type { Files } from "../browser/files.ts";
import { addSafePoint, type Checkpoints } from "../browser/safe-points.ts";
import { toScriptStep } from "../output/replay.ts";
import type { Ask, CallDetails, Kinds } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { confirmActionTool, readShown } from "../writes/evidence.ts";
import { askForHeld } from "../writes/held.ts";
import { askHumanTool } from "./ask-human.ts";
import { writeSystemPrompt } from "./notes.ts";
import { publishCall } from "./progress-events.ts";

export const DENIABLE_TOOLS = [...browserTools.map(({ name }) => name), "ask_human", "confirm_action"];

/** Who makes a call. Each run of a session is one execution of its script. `resumes` is the id of an approved action. */
export type Caller = { is: "model" | "script" | "session"; execution?: string; resumes?: string };

/** The call stays open until a person has answered. */
export type Suspension = { stop: "suspend"; value: Ask };

/** A redacted result, with the page as the call left it, which is committed together with the result. */
export type CallResult = ToolResult & {
  page?: { url: string | null; checkpoint?: Checkpoint; shown?: Kinds["shown"]; saved?: Kinds["savedFile"] };
};

interface Parts {
  store: Store;
  browser: Browser;
  history: History;
  checkpoints: Checkpoints;
  files: Pick<Files, "keepScreenshot" | "keep">;
  signal: AbortSignal;
}

export class Executor {
  /** What the model is shown. A script may call the same tools. */
  readonly prompt: Kinds["prompt"];
  readonly #parts: Parts;
  /** The session's own tools, which act on no page. */
  readonly #ownTools: Tool<unknown, Ask>[];

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#ownTools = [
      askHumanTool(parts.store),
      confirmActionTool(parts.store, parts.browser),
      doneTool(parts.store.spec.request.output_schema),
    ];
    this.prompt = loadPrompt(parts.store, [...browserTools.filter(({ isUnlisted }) => !isUnlisted), ...this.#ownTools]);
  }

  /** Makes a call that is open in the history, and answers it there unless a person must be asked first. */
  async execute(call: Call, caller: Caller, signal: AbortSignal): Promise<Done | Suspension | undefined> {
    const { store, history } = this.#parts;
    const end = await this.#attempt(call, caller, signal);
    signal.throwIfAborted();
    if (!("stop" in end)) return void this.record(call, end);
    if (end.stop === "suspend") return { ...end, value: { ...end.value, callId: call.id } };
    store.commit(() => {
      history.answer(call, { text: "Reported." });
      skipCalls(history, "an earlier call ended the run");
    });
    return end;
  }

  /** Makes a call and leaves the journal alone. */
  async #attempt(call: Call, caller: Caller, signal: AbortSignal): Promise<CallResult | Done | Suspension> {
    const { store } = this.#parts;
    signal.throwIfAborted();
    publishCall(store, call);
    const unlisted = browserTools.filter(
      ({ name, isUnlisted }) => isUnlisted && !store.spec.request.deny_tools.includes(name),
    );
    const { refusal } = findTool([...this.prompt.tools, ...unlisted], call);
    if (refusal) return store.secrets.redactAll(refusal);
    const tool = findBrowserTool(call.name);
    if (!tool) {
      const end = await this.#ownTools.find(({ name }) => name === call.name)?.run(call.args, undefined, signal);
      return end && "stop" in end ? end : store.secrets.redactAll(end ?? failed("This tool no longer exists."));
    }
    const observation = await this.#runTool(tool, call.args, caller, signal);
    const acts = !LOOKING_TOOLS.has(tool.name);
    const ask = acts && askForHeld(this.#parts.browser);
    if (!ask) return this.finish(observation, { acts, signal });
    const details = { on: observation.on, args: observation.scriptArgs };
    return { stop: "suspend", value: { ...ask, details } };
  }

  /** The session's own call, which is no step and ignores `deny_tools`. A request that it holds is asked about next. */
  async callForSession(name: "navigate" | "read_page", args: object): Promise<CallResult> {
    const tool = findBrowserTool(name);
    if (!tool) throw new Error(`There is no tool ${name}.`);
    const observation = await this.#runTool(tool, args, { is: "session" }, this.#parts.signal);
    // A safe point for a mere look after a restore would reset the count of recoveries in a row.
    return LOOKING_TOOLS.has(name) ? this.word(observation) : this.finish(observation);
  }

  /** Makes a call of an approved action again. The gate lets it send only what was approved. */
  pressAgain({ tool: name, args, execution }: Press, actionId: string): Promise<Observation> {
    const tool = findBrowserTool(name);
    if (!tool) throw new Error(`There is no tool ${name}.`);
    return this.#runTool(tool, args, { is: "session", resumes: actionId, execution }, this.#parts.signal);
  }

  /** Words an observation, and readies the safe point that is committed with it. */
  async finish(observation: Observation, { acts = true, signal = this.#parts.signal } = {}): Promise<CallResult> {
    const { store, browser, files } = this.#parts;
    const page = acts || store.writes.has("told") ? await this.capturePage() : { url: browser.url };
    signal.throwIfAborted();
    if (acts && store.state.step > 0) files.keepScreenshot(() => browser.screenshot());
    return { ...this.word(observation), page: page && { ...page, saved: observation.saved } };
  }

  /** No checkpoint is taken over a held request. */
  async capturePage(): Promise<CallResult["page"]> {
    const { browser, checkpoints } = this.#parts;
    if (browser.gate.held) return { url: browser.url };
    const [checkpoint, shown] = await Promise.all([takeCheckpoint(browser, checkpoints.latest), readShown(browser)]);
    return { url: browser.url, checkpoint, shown };
  }

  word(observation: Observation): CallResult {
    const { secrets } = this.#parts.store;
    const { image, ...result } = renderObservation(observation);
    const summary = summarizeObservation(observation, (text) => secrets.redact(text));
    const details: CallDetails = { on: observation.on, args: observation.scriptArgs, summary };
    return { ...secrets.redactAll({ ...result, details }), ...(image && { image }) };
  }

  /** One transaction holds the result, its event, its step for an exported script, and its safe point. */
  record(call: Call, { page, ...result }: CallResult): void {
    const { store, history } = this.#parts;
    store.commit((state) => {
      const step = toScriptStep(call, result);
      if (step) store.records.put("script", state.entries, store.secrets.redactAll(step));
      history.answer(call, result, findBrowserTool(call.name));
      this.#keepPage(page);
    });
  }

  /** Records a result that answers no call. If it is a failure, a script stops there, and `occasion` says where. */
  recordAside({ page, text, brief = text, pinned, failed }: CallResult, occasion: string): void {
    this.#parts.store.commit(() => {
      this.#parts.history.append({ kind: "user", text, pinned, failure: failed ? `${occasion}: ${brief}` : undefined });
      this.#keepPage(page);
    });
  }

  /** The one place where a browser tool runs. */
  async #runTool(
    tool: BrowserTool,
    args: unknown,
    { execution, resumes }: Caller,
    signal: AbortSignal,
  ): Promise<Observation> {
    const observation = await tool.run(args, this.#parts.browser, signal, { execution, resumes });
    signal.throwIfAborted();
    return observation;
  }

  #keepPage(page: CallResult["page"]): void {
    const { store, checkpoints, files } = this.#parts;
    if (page?.saved) files.keep(page.saved);
    if (page) store.update({ url: store.secrets.redactAll(page.url) });
    if (!page?.checkpoint) return;
    checkpoints.save(page.checkpoint);
    if (page.shown) store.records.put("shown", 0, page.shown);
    else if (page.shown === null) store.records.remove("shown");
    addSafePoint(store);
  }
}

function findBrowserTool(name: string): BrowserTool | undefined {
  return browserTools.find((tool) => tool.name === name);
}

/** The prompt and the tool list are frozen at a session's start: a change would void the provider's cache and signatures. */
function loadPrompt(
  store: Pick<Store, "records" | "spec" | "secrets">,
  current: Kinds["prompt"]["tools"],
): Kinds["prompt"] {
  const frozen = store.records.get("prompt");
  if (frozen) return frozen;
  const allowed = current.filter(({ name }) => !store.spec.request.deny_tools.includes(name));
  const tools = allowed.map(({ name, description, parameters }) => ({ name, description, parameters }));
  const prompt = { system: writeSystemPrompt(store), tools };
  store.records.put("prompt", 0, prompt);
  return prompt;
}
