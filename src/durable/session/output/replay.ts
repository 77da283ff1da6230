import { addUsage, type Call, type Entry, NO_USAGE, type ToolResult } from "../../../agent/index.ts";
import { clip } from "../../../browser/clip.ts";
import { LOOKING_TOOLS } from "../../../browser/tools/index.ts";
import type { Replay, ReplayStep } from "../../../protocol/replies.ts";
import { type PageQuery, ScriptStep } from "../../../protocol/requests.ts";
import type { ProgramCall } from "../program/stored.ts";
import { runCode } from "../program/tool.ts";
import { detailsOf, isPrivate, OWNER_ONLY } from "../run/public-results.ts";
import type { Kinds } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { type Audience, showUsage } from "./view.ts";

const RESULT_CHARS = 4000;
/** Journals of release 0.1.0 mark a caller's message only by these first words. */
const OLD_MESSAGE_MARK = "A message from the caller:\n";

export function readReplay(store: Store, { after, limit }: PageQuery, audience: Audience): Replay {
  const records = [...store.records.range("step", after + 1, after + limit + 1)];
  const steps = records.slice(0, limit).map((record, index) => readStep(store, audience, record, records[index + 1]));
  return { steps, has_more: records.length > limit, script: readScript(store) };
}

function readStep(store: Store, audience: Audience, record: Kinds["step"], next?: Kinds["step"]): ReplayStep {
  const { step, run, at, firstEntry, firstSafePoint, screenshot = null } = record;
  const entries = [...store.records.range("entry", step === 1 ? 0 : firstEntry, (next?.firstEntry ?? Infinity) - 1)];
  const reply = entries.find((entry) => entry.kind === "reply");
  const results = entries.filter((entry) => entry.kind === "result");
  const lastCall = (next?.firstProgramCall ?? Infinity) - 1;
  const inner = [...store.records.range("programCall", record.firstProgramCall ?? Infinity, lastCall)];
  const calls = (reply?.calls ?? []).flatMap(({ id, name, args }) => {
    const result = results.find(({ callId }) => callId === id);
    const isHidden = audience === "link" && isPrivate(name);
    const text = isHidden ? OWNER_ONLY : result?.text;
    const call = {
      tool: name,
      args,
      ok: result ? !result.failed : null,
      ...(result?.skipped && { skipped: true }),
      result: text ? clip(text, RESULT_CHARS) : null,
    };
    return [call, ...inner.filter(({ callId }) => callId === id).map((one) => showProgramCall(one, audience))];
  });
  const safePoints = [...store.records.range("safePoint", firstSafePoint, (next?.firstSafePoint ?? Infinity) - 1)];
  const answers = safePoints.flatMap(({ id }) => store.records.get("asked", id)?.answer ?? []);
  return {
    step,
    run,
    at,
    ...store.secrets.redactAll({ message: reply?.text ?? "", calls }),
    messages: entries.flatMap(readMessage),
    // What `start_url` sent goes with the first step.
    writes: store.writes.list(step === 1 ? 0 : step, step),
    answers: answers.map(({ shown, by, key }) => ({ answer: shown, answered_by: by, ...key })),
    safe_points: safePoints,
    screenshot,
    usage: showUsage(entries.flatMap((entry) => ("usage" in entry ? entry.usage : [])).reduce(addUsage, NO_USAGE)),
  };
}

function showProgramCall({ tool, args, line, result }: ProgramCall, audience: Audience): ReplayStep["calls"][number] {
  const text = audience === "link" && isPrivate(tool) ? OWNER_ONLY : result?.text;
  return { tool, args, line, ok: result?.ok ?? null, result: text ?? null };
}

function readMessage(entry: Entry): string | [] {
  if (entry.kind !== "user") return [];
  return (
    entry.message?.text ?? (entry.text.startsWith(OLD_MESSAGE_MARK) ? entry.text.slice(OLD_MESSAGE_MARK.length) : [])
  );
}

/** The step that repeats a call, if the call is worth repeating. */
export function toScriptStep(call: Call, result: ToolResult): Kinds["script"] | undefined {
  const details = detailsOf(result);
  const { ref, on, ...args } = { ref: Object(call.args).ref, ...Object(details.args ?? call.args) };
  if (result.failed || LOOKING_TOOLS.has(call.name) || args.write_id || args.action_id) return undefined;
  // A program is exported as the calls that it made.
  if (call.name === runCode.name) return undefined;
  const step = ScriptStep.safeParse({
    tool: call.name,
    on: details.on ?? on,
    args: details.on ? args : { ref, ...args },
  });
  return step.success ? { ...step.data, answer: details.answer } : undefined;
}

function readScript({ records, spec, secrets }: Store): Replay["script"] {
  const url = spec.request.start_url;
  const script: Replay["script"] = url ? [{ tool: "navigate", args: { url: secrets.redact(url) } }] : [];
  const answered = new Map<string, string>();
  for (const { answer, ...step } of records.range("script")) {
    // It holds the recording's result, which a repeat has not found on any page.
    if (step.tool === "done") continue;
    // What a person answered is asked again, and not replayed.
    const field = step.tool === "fill" ? answered.get(String(step.args?.value)) : undefined;
    script.push(field ? { ...step, args: { ...step.args, value: `{{answer:${field}}}` } } : step);
    for (const [name, value] of Object.entries(Object(answer))) {
      if (typeof value !== "boolean" && !String(value).startsWith("{{secret:")) answered.set(String(value), name);
    }
  }
  return script;
}
