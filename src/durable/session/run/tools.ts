// The tools of a session: the browser's own, wrapped in redaction, approval and safe points, and then the two that stop.
import { doneTool, failed, type Tool, type ToolResult } from "../../../agent/index.ts";
import type { Browser } from "../../../browser/browser.ts";
import { takeCheckpoint } from "../../../browser/checkpoint/index.ts";
import { browserTools, LOOKING_TOOLS } from "../../../browser/tools/index.ts";
import type { Ask } from "../storage/state.ts";
import { askHumanTool, suspendFor } from "./ask-human.ts";
import { writeSystemPrompt } from "./notes.ts";
import type { Run } from "./run.ts";

export const DENIABLE_TOOLS = [...browserTools.map(({ name }) => name), "ask_human"];

export function askForHeld({ gate }: Browser): Ask | undefined {
  if (!gate.held) return undefined;
  const { request, grant } = gate.held;
  const place = URL.parse(request.url)?.host ?? "the site";
  const message =
    request.changed.length > 0
      ? `The request to ${place} has changed since it was approved, and was not sent. Send it as it is now?`
      : `The browser is about to send this request to ${place}. Nothing has been sent yet.`;
  return { kind: "approval", message, fields: [], request, grant };
}

/** Redacts a result, and readies the safe point that is committed with it. */
export async function finishCall(run: Run, { image, ...result }: ToolResult, hasActed = true): Promise<ToolResult> {
  const { store, seat, browser, journal, signal } = run;
  const isDue = (hasActed || store.writes.has("told")) && !browser.gate.held;
  const checkpoint = isDue ? await takeCheckpoint(browser, seat.checkpoints.latest) : undefined;
  signal.throwIfAborted();
  journal.stage({ url: browser.url, checkpoint });
  if (hasActed && store.state.step > 0) seat.files.keepScreenshot(() => browser.screenshot());
  return { ...store.secrets.redactAll(result), ...(image && { image }) };
}

function guard(run: Run, tool: Tool<Browser>): Tool<Browser> {
  const acts = !LOOKING_TOOLS.has(tool.name);
  return {
    ...tool,
    async run(args, browser, signal) {
      const outcome = await tool.run(args, browser, signal);
      signal.throwIfAborted();
      if ("stop" in outcome) return outcome;
      const ask = acts && askForHeld(browser);
      if (!ask) return finishCall(run, outcome, acts);
      const { writes, state } = run.store;
      const sentBeside = writes.uncovered().flatMap(({ id, step }) => (step === state.step ? id : []));
      return suspendFor({ ...ask, details: outcome.details, sentBeside });
    },
  };
}

/** The prompt and the tool list are frozen at a session's first step: a change would void the provider's cache and signatures. */
export function loadPrompt(run: Run): { system: string; tools: Tool<Browser>[] } {
  const { store } = run;
  const { deny_tools, output_schema } = store.spec.request;
  const current: Tool<Browser>[] = [
    ...browserTools.map((tool) => guard(run, tool)),
    askHumanTool(store),
    doneTool(output_schema),
  ];
  let frozen = store.records.get("prompt");
  if (!frozen) {
    const allowed = current.filter(({ name }) => !deny_tools.includes(name));
    const tools = allowed.map(({ name, description, parameters }) => ({ name, description, parameters }));
    frozen = { system: writeSystemPrompt(store), tools };
    store.records.put("prompt", 0, frozen);
  }
  const gone = { run: async () => failed("This tool no longer exists.") };
  const tools = frozen.tools.map((shown) => ({
    ...(current.find(({ name }) => name === shown.name) ?? gone),
    ...shown,
  }));
  return { system: frozen.system, tools };
}

/** Makes a call for the session itself, whatever `deny_tools` says. */
export async function useTool({ browser, signal }: Run, name: string, args: object): Promise<ToolResult> {
  const outcome = await browserTools.find((tool) => tool.name === name)?.run(args, browser, signal);
  if (!outcome || "stop" in outcome) throw new Error(`${name} gave no result.`);
  return outcome;
}
