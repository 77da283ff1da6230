// Every call passes through here, whoever makes it: this is where results are redacted, held requests become
// questions, and a result is committed together with its safe point.

import {
  type Call,
  type Done,
  doneTool,
  failed,
  findPlace,
  findTool,
  type History,
  skipCalls,
  type Tool,
  type ToolResult,
} from "../../../agent/index.ts";
import type { Press } from "../../../browser/actions/action.ts";
import type { Browser } from "../../../browser/browser.ts";
import { type Checkpoint, takeCheckpoint } from "../../../browser/checkpoint/index.ts";
import { hasTrouble } from "../../../browser/gate/report.ts";
import type { Observation } from "../../../browser/reading/observation.ts";
import { renderObservation, summarizeObservation } from "../../../browser/reading/render.ts";
import type { BrowserTool } from "../../../browser/tools/define.ts";
import { browserTools, LOOKING_TOOLS } from "../../../browser/tools/index.ts";
import { chooseScale } from "../../../browser/tools/screenshot-scale.ts";
import type { ScriptStep } from "../../../protocol/requests.ts";
import type { Files } from "../browser/files.ts";
import { addSafePoint, type Checkpoints } from "../browser/safe-points.ts";
import { toScriptStep } from "../output/replay.ts";
import { runCode } from "../program/tool.ts";
import { listRoutineTools } from "../routine/save-routine.ts";
import type { Ask, CallDetails, Kinds } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { confirmActionTool, readShown } from "../writes/evidence.ts";
import { askForHeld } from "../writes/held.ts";
import { askHumanTool } from "./ask-human.ts";
import { writeSystemPrompt } from "./notes.ts";
import { publishCall } from "./progress-events.ts";

export const DENIABLE_TOOLS = [...browserTools.map(({ name }) => name), "ask_human", "confirm_action", runCode.name];

/**
 * Who makes a call. `code` is the request, which calls `run_code`, and `program` is whatever that runs. Each run of a
 * session is one execution of its script. `resumes` is the id of an approved action.
 */
export type Caller = { is: "model" | "script" | "code" | "program" | "session"; execution?: string; resumes?: string };

/** The call stays open until a person has answered. */
export type Suspension = { stop: "suspend"; value: Ask };

/** A caller stops for a person, or yields because the session has something to see to first. */
export type Halt = Suspension | { stop: "yield" };

/** A redacted result, with the page as the call left it, which is committed together with the result. */
export type CallResult = ToolResult & {
  page?: { url: string | null; checkpoint?: Checkpoint; shown?: Kinds["shown"]; saved?: Kinds["savedFile"] };
  /** What a program gets. */
  value?: unknown;
  /** A write was blocked or is in doubt, so a program must not go on. */
  halts?: boolean;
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
      ...listRoutineTools(parts.store),
      doneTool(parts.store.spec.request.output_schema),
    ];
    this.prompt = loadPrompt(parts.store, [
      ...browserTools.filter(({ isUnlisted }) => !isUnlisted),
      runCode,
      ...this.#ownTools,
    ]);
  }

  /** Makes a call that is open in the history, and answers it there unless a person must be asked first. */
  async execute(call: Call, caller: Caller, signal: AbortSignal): Promise<Done | Suspension | undefined> {
    const { store, history } = this.#parts;
    signal.throwIfAborted();
    publishCall(store, call);
    const end = await this.attempt(call, caller, signal);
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
  async attempt(call: Call, caller: Caller, signal: AbortSignal): Promise<CallResult | Done | Suspension> {
    const { store } = this.#parts;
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
    if (!ask) return this.finish(observation, { acts, signal, shoots: caller.is !== "program" });
    const details = { on: observation.on, args: observation.scriptArgs };
    return { stop: "suspend", value: { ...ask, details } };
  }

  /** The session's own call, which is no step and ignores `deny_tools`. A request that it holds is asked about next. */
  async callForSession(name: "navigate" | "read_page", args: object, { isRead = true } = {}): Promise<CallResult> {
    const observation = await this.#runTool(getBrowserTool(name), args, { is: isRead ? "session" : "program" });
    // A safe point for a mere look after a restore would reset the count of recoveries in a row.
    return LOOKING_TOOLS.has(name) ? this.word(observation) : this.finish(observation);
  }

  /** Makes a call of an approved action again. The gate lets it send only what was approved. */
  pressAgain({ tool: name, args, execution }: Press, actionId: string): Promise<Observation> {
    return this.#runTool(getBrowserTool(name), args, { is: "session", resumes: actionId, execution });
  }

  /** Makes a program's call again, to bring back what a restore has lost. It is not journalled. */
  async repeat({ tool, on, args }: ScriptStep, execution: string): Promise<CallResult> {
    const aimed = { ...args, ...(on && { ref: JSON.stringify(on) }) };
    return this.word(await this.#runTool(getBrowserTool(tool), aimed, { is: "program", execution }));
  }

  /** Words an observation, and readies the safe point that is committed with it. */
  async finish(
    observation: Observation,
    { acts = true, shoots = true, signal = this.#parts.signal } = {},
  ): Promise<CallResult> {
    const { store, browser, files } = this.#parts;
    const page = acts || store.writes.has("told") ? await this.capturePage() : { url: browser.url };
    signal.throwIfAborted();
    if (acts && shoots && store.state.step > 0) files.keepScreenshot(() => browser.screenshot());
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
    const { secrets, spec } = this.#parts.store;
    const { image, ...result } = renderObservation(observation);
    const summary = summarizeObservation(observation, (text) => secrets.redact(text));
    const details: CallDetails = { on: observation.on, args: observation.scriptArgs, summary };
    const halts = hasTrouble(observation.gate, spec.request.on_doubt);
    return { ...secrets.redactAll({ ...result, details }), value: observation.value, halts, ...(image && { image }) };
  }

  /** One transaction holds the result, its event, its step for an exported script, and its safe point. */
  record(call: Call, { page, value: _value, halts: _halts, ...result }: CallResult): void {
    const { store, history } = this.#parts;
    store.commit((state) => {
      const step = toScriptStep(call, result);
      if (step) store.records.put("script", state.entries, store.secrets.redactAll(step));
      history.answer(call, result, findBrowserTool(call.name));
      this.keep({ page });
    });
  }

  /** Records a result that answers no call. If it is a failure, a script stops there, and `occasion` says where. */
  recordAside({ page, text, brief = text, pinned, failed }: CallResult, occasion: string): void {
    this.#parts.store.commit(() => {
      this.#parts.history.append({ kind: "user", text, pinned, failure: failed ? `${occasion}: ${brief}` : undefined });
      this.keep({ page });
    });
  }

  /** The one place where a browser tool runs. */
  async #runTool(
    tool: BrowserTool,
    args: unknown,
    { is, execution, resumes }: Caller,
    signal = this.#parts.signal,
  ): Promise<Observation> {
    const { browser, store, history } = this.#parts;
    browser.observer.hasReader = is !== "program";
    const { screenshotScale } = this.prompt;
    const scales = { screenshotScale, pointScale: is === "model" ? screenshotScale : 1 };
    const isScriptFill = is === "script" && tool.name === "fill";
    const next = isScriptFill ? store.spec.request.script?.[(findPlace(history.messages)?.index ?? 0) + 1] : undefined;
    const commits = isScriptFill && next?.tool !== "keys";
    const options = { execution, resumes, commits, strict: is === "program", ...scales };
    const run = () => tool.run(args, browser, signal, options);
    const isPassive = LOOKING_TOOLS.has(tool.name) || tool.name === "wait";
    const observation = await (isPassive ? run() : browser.uploadMemory.during(signal, run));
    browser.observer.hasReader = true;
    signal.throwIfAborted();
    return observation;
  }

  /** The safe point of a result, to be called within the commit that records it. */
  keep({ page }: Pick<CallResult, "page">): void {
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

function getBrowserTool(name: string): BrowserTool {
  const tool = findBrowserTool(name);
  if (!tool) throw new Error(`There is no tool ${name}.`);
  return tool;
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
  const prompt = { system: writeSystemPrompt(store), tools, screenshotScale: chooseScale(store.spec.request.viewport) };
  store.records.put("prompt", 0, prompt);
  return prompt;
}
