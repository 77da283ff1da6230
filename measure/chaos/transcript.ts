// A run in words, for whoever looks into it.
import type { Decision, View } from "../../test/support/fake-models.ts";

const LINE_CHARS = 400;

/** The first lines of each message that the model has just got, and what it answers. */
export function describeTurn({ messages }: View, decision: Decision, count: number): string {
  const fresh = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const heard = fresh.flatMap((message) => {
    const lines = message.text.split("\n").filter((line) => !/^<\/?untrusted>$/.test(line));
    const mark = message.role === "user" ? "note" : "failed" in message && message.failed ? "fail" : "    ";
    const rest = lines.length > count ? [`(${lines.length - count} more lines)`] : [];
    return [...lines.slice(0, count), ...rest].map((line) => `${mark} ${line.slice(0, LINE_CHARS)}`);
  });
  const [first] = ("calls" in decision && decision.calls) || [];
  return [...heard, `> ${first ? `${first.name} ${JSON.stringify(first.args)}` : JSON.stringify(decision)}`].join("\n");
}

/** The control that a question names, or else its request. */
export function nameQuestion({ action, request }): string {
  if (action?.control) return `${action.control.role} "${action.control.name}"`;
  return request ? `${request.method} ${request.url.replace(/^\w+:\/\/[^/]+/, "").slice(0, 80)}` : "no control";
}

export function describeInterrupt({ kind, message, action, request, earlier }): string {
  const held = request && { method: request.method, url: request.url, changed: request.changed };
  const parts = Object.entries({ action, request: held, earlier }).filter(([, value]) => value);
  const lines = parts.map(([name, value]) => `  ${name}: ${JSON.stringify(value).slice(0, LINE_CHARS * 4)}`);
  return [`${kind}: ${message}`, ...lines].join("\n");
}

export function printTable(head: string[], rows: unknown[][]): void {
  const lines = [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`\n${lines.join("\n")}`);
}
