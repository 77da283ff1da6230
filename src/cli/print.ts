import { styleText } from "node:util";
import type { Interrupt, Session, SessionEvent } from "../client/index.ts";
import { DOUBT_MEANS, OUTCOME_WORDS, splitValues, wordAction } from "../protocol/action-words.ts";
import type { Action, AskedAction, Change, Write } from "../protocol/actions.ts";
import type { Progress } from "../protocol/events.ts";
import type { TokenUsage } from "../protocol/session.ts";
import { EXIT } from "./failure.ts";

type Style = Parameters<typeof styleText>[0];

/** Text from sites and models must not move the cursor, or reorder what a person is about to approve. */
export function toPlain(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "");
}

export function toLine(text: string, width = 200): string {
  const line = toPlain(text).replace(/\s+/g, " ").trim();
  return line.length > width ? `${line.slice(0, width - 1)}…` : line;
}

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}

/** Prints the API's reply for `--json`, and else the text. */
export function printReply({ json }: { json?: boolean }, reply: unknown, text: string): number {
  if (json) printJson(reply);
  else if (text) console.log(text);
  return EXIT.ok;
}

/** Prints the API's reply for `--json`, and else the cells in columns. */
export function printList(flags: { json?: boolean }, reply: object, lines: string[][], whenEmpty: string): number {
  const plain = lines.map((cells) => cells.map((cell) => toLine(cell)));
  const widths = plain[0]?.map((_, at) => Math.max(...plain.map((cells) => cells[at]?.length ?? 0))) ?? [];
  const pad = (cells: string[]) => cells.map((cell, at) => cell.padEnd(widths[at] ?? 0));
  printReply(flags, reply, plain.map((cells) => pad(cells).join("  ").trimEnd()).join("\n"));
  if (flags.json) return EXIT.ok;
  if (lines.length === 0) console.error(whenEmpty);
  if ("next_cursor" in reply && reply.next_cursor) console.error(`There are more: add --cursor ${reply.next_cursor}`);
  return EXIT.ok;
}

/** A name and its value on each line. Those without a value are left out. */
export function toFacts(facts: Record<string, string | null | undefined>): string {
  const indent = (value: string) => toPlain(value).replaceAll("\n", `\n${" ".repeat(10)}`);
  return Object.entries(facts)
    .flatMap(([name, value]) => (value ? name.padEnd(10) + indent(value) : []))
    .join("\n");
}

export const toMinute = (time: string) => `${time.slice(0, 16)}Z`;

export function describeWrite({ method, url, status, in_doubt }: Write): string {
  return toLine(`${method} ${url}${status ? ` → ${status}` : ""}${in_doubt ? " (in doubt)" : ""}`);
}

function nameAction(action: Pick<AskedAction, "tool" | "control" | "answer">): string {
  return wordAction(action, (text) => JSON.stringify(toLine(text, Number.POSITIVE_INFINITY))).join("");
}

export function describeAction(action: Action): string {
  return `${nameAction(action)} (step ${action.step}): ${OUTCOME_WORDS[action.outcome]}`;
}

export function describeWarnings({ result }: Pick<Session, "result">): string[] {
  return (result?.warnings ?? []).map(({ code, message }) => toLine(`${message} (${code})`, Number.POSITIVE_INFINITY));
}

export function describeCall(tool: string, args: unknown): string {
  // A script's ref is JSON already, and reads better unquoted.
  const show = (name: string, value: unknown) => (name === "ref" ? value : JSON.stringify(value));
  return toLine([tool, ...Object.entries(args ?? {}).map(([name, value]) => `${name}=${show(name, value)}`)].join(" "));
}

export function describeTokens(usage: TokenUsage): string {
  const cost = usage.cost_usd ? `, $${usage.cost_usd.toFixed(4)}` : "";
  return `${(usage.input_tokens + usage.output_tokens).toLocaleString("en")} tokens${cost}`;
}

export function describeUsage({ step, usage }: Pick<Session, "step" | "usage">): string {
  return `${step} ${step === 1 ? "step" : "steps"}, ${describeTokens(usage)}, ${Math.round(usage.browser_seconds)} s of browser`;
}

function describeChange({ label, was, now }: Change): string {
  const show = (value: string | null) => (value === null ? "absent" : value || "empty");
  return `${label} was ${show(was)}, is ${show(now)}`;
}

/** Each line starts with a word of Belay's, so that no label of a site's can pose as another kind of line. */
function describeView(action: AskedAction): string[] {
  const { dialogs, amounts, others } = splitValues(action);
  return [
    ...(action.in_doubt ? [`IN DOUBT: ${DOUBT_MEANS}`] : []),
    ...action.differences.map((change) => `DIFFERS from what was approved: ${describeChange(change)}`),
    ...dialogs.map((text) => `dialog: ${text}`),
    ...amounts.map(({ label, value }) => `amount: ${label}: ${value}`),
    ...action.changes.map((it) =>
      it.was ? `changed: ${describeChange(it)}` : `entered: ${it.label}: ${it.now ?? ""}`,
    ),
    ...others.map(({ label, value }) => `value: ${label}: ${value}`),
  ];
}

/** Shows an action and its request whole: a person approves what they see. */
export function describeInterrupt(interrupt: Interrupt): string {
  const { kind, message, action, earlier = [], request, url, respond_url } = interrupt;
  const whole = (text: string) => toLine(text, Number.POSITIVE_INFINITY);
  const body = request?.fields.length ? request.fields.map(({ name, value }) => `${name}: ${value}`) : [request?.body];
  const changed = request?.changed ?? [];
  const indent = (depth: string, lines: (string | null | undefined)[]) =>
    lines.flatMap((line) => (line ? depth + whole(line) : []));
  return [
    `${kind}: ${whole(action ? nameAction(action) : message)}`,
    ...indent("  ", [
      ...(action ? describeView(action) : []),
      // The message of a held action only repeats the action. That of a doubt has the reason of the model.
      action?.in_doubt ? `message: ${message}` : undefined,
      ...changed.map((it) => `DIFFERS in the request: ${describeChange({ ...it, label: it.name })}`),
      ...earlier.map((sent) => `before: ${describeAction(sent)}`),
      url && `page: ${url}`,
      request && `request: ${request.method} ${request.url} ${request.operation ?? ""}`,
    ]),
    ...indent("    ", body),
    ...indent("  ", [respond_url && `link: ${respond_url}`]),
  ].join("\n");
}

function describeProgress(progress: Progress): [Style, string] | undefined {
  switch (progress.kind) {
    case "message":
      return ["italic", toLine(progress.text, 1000)];
    case "action":
      return ["bold", `${progress.step}. ${describeCall(progress.tool, progress.args)}`];
    case "action_result":
      return [progress.ok ? "dim" : "red", `   ${toLine(progress.summary)}`];
    case "write": {
      // A write comes again with its answer, which is news only if it went wrong.
      const { status, in_doubt, step } = progress.write;
      if (status && status < 400 && !in_doubt) return undefined;
      // It also comes again when its doubt ends, which must not read as a second sending.
      const label = step < progress.step ? `about the write of step ${step}` : "write";
      return ["magenta", `   ${label}: ${describeWrite(progress.write)}`];
    }
    case "answer":
      return ["cyan", `answered by ${progress.answered_by}`];
    case "recovered":
      return ["yellow", `recovered: ${toLine(progress.reason)} (writes in doubt: ${progress.writes_in_doubt})`];
    case "retry":
      return ["yellow", `retry ${progress.attempt} in ${Math.round(progress.delay_ms)} ms: ${toLine(progress.reason)}`];
    case "compacted":
      return ["dim", "history compacted"];
    default:
      return undefined;
  }
}

/** Prints how a run goes. Its interrupts and its outcome are printed by whoever acts on them. */
export function printEvent(event: SessionEvent, stream: NodeJS.WriteStream): void {
  const shown = event.type === "progress" ? describeProgress(event.data) : undefined;
  if (shown) stream.write(`${styleText(shown[0], shown[1], { stream })}\n`);
  if (event.type === "state") stream.write(`${styleText("cyan", `[${event.data.status}]`, { stream })}\n`);
}
