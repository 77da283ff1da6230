import type { Limited } from "./calls.ts";
import { chooseEdit, summarize } from "./context.ts";
import type { ReplyEntry } from "./entries.ts";
import { AgentError, hasImage, type Message } from "./model.ts";
import { within } from "./operation.ts";
import type { LoopOptions } from "./options.ts";
import { withRetries } from "./retry.ts";

type Options = Limited<LoopOptions<unknown>>;

/** Gets the model's next reply, whatever that takes: retries, blanking, compaction, or dropping reasoning or images. */
export async function askModel(options: Options): Promise<ReplyEntry> {
  const { history, model, budget, historyTokens } = options;
  budget.check();
  const edit = chooseEdit(history, { contextTokens: model.contextTokens, historyTokens });
  if (edit === "blank") history.append({ kind: "blank" });
  if (edit === "compact") await compact(options, { overflowed: false });

  const tried = new Set<string>();
  for (;;) {
    try {
      return await request(options, history.messages);
    } catch (error) {
      const remedy = error instanceof AgentError ? error.advice.remedy : undefined;
      if (remedy === "drop_images" && history.messages.some(hasImage)) {
        const reason: string = Object(error).message;
        history.append({ kind: "drop_images", reason });
        options.onEvent?.({
          type: "retry",
          reason: `${reason} Asking again without an image.`,
          attempt: 1,
          delayMs: 0,
        });
        continue;
      }
      // Before the first reply there is nothing to shorten or to drop.
      if (!remedy || tried.has(remedy) || !history.lastReply) throw error;
      tried.add(remedy);
      if (remedy === "compact") await compact(options, { overflowed: true });
      else history.append({ kind: "blank", reasoning: true });
    }
  }
}

function request(options: Options, messages: readonly Message[]): Promise<ReplyEntry> {
  const { model, system, tools, signal, onEvent } = options;
  return withRetries(
    () => within(signal).race(model.reply({ system, tools, messages, signal })),
    signal,
    (retry) => onEvent?.({ type: "retry", ...retry }),
  );
}

async function compact(options: Options, { overflowed }: { overflowed: boolean }): Promise<void> {
  const { history, budget, facts, onEvent } = options;
  const before = history.messages.length;
  const entry = await summarize(history, { ask: (messages) => request(options, messages), facts, overflowed });
  // The host may have appended a message while the notes were being written, and they do not cover it.
  const missed = history.messages.slice(before);
  history.append(entry);
  for (const message of missed) history.append(message);
  budget.spend(0, entry.usage);
  onEvent?.({ type: "compacted", usage: entry.usage });
  budget.check();
}
