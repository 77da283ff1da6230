import type { Message } from "./model.ts";

function toLine(text: string, chars: number): string {
  const line = text
    .slice(0, chars * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > chars ? `${line.slice(0, chars)}…` : line;
}

/** The steps as plain lines, made without a model. The latest ones that fit in `maxChars` stay. */
export function recap(messages: readonly Message[], maxChars = 4000): string {
  const lines: string[] = [];
  const args = new Map<string, unknown>();
  for (const [index, message] of messages.entries()) {
    if (message.kind === "reply") {
      if (message.text.trim()) lines.push(`Said: ${toLine(message.text, maxChars / 4)}`);
      for (const call of message.calls) args.set(call.id, call.args);
    } else if (message.kind === "result") {
      const call = `${message.name} ${toLine(JSON.stringify(args.get(message.callId) ?? {}), 200)}`;
      lines.push(`${call} ${message.failed ? "failed" : "gave"}: ${toLine(message.brief ?? message.text, 300)}`);
    } else if (message.summary) {
      lines.push(`Earlier: ${toLine(message.notes ?? message.text, maxChars / 2)}`);
    } else if (index > 0 && !message.nudge) {
      lines.push(`Was told: ${toLine(message.text, maxChars / 4)}`);
    }
  }
  let chars = 0;
  const lastLeftOut = lines.findLastIndex((line) => {
    chars += line.length + 1;
    return chars > maxChars;
  });
  const gap = lastLeftOut < 0 ? [] : [`(${lastLeftOut + 1} earlier lines left out)`];
  return [...gap, ...lines.slice(lastLeftOut + 1)].join("\n");
}
